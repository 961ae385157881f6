"""Discrete Laplace noise with folded tails: `laplace` and `mdm`."""

from __future__ import annotations

from fractions import Fraction
from math import ceil, sqrt

from deniable_shared.core.mechanisms.numbers import DECAY_SCALE as DECAY_SCALE
from deniable_shared.core.mechanisms.numbers import laplace_totals
from deniable_shared.exact import exp_below, log_above
from deniable_shared.mechanisms.base import Scalar

STEPS_PER_NOISE_SCALE = 16
NOISE_SCALES_KEPT = 10
MDM_STEPS = 255


def decay_for(loss_per_step: Fraction) -> int:
    """The smallest decay with decay / DECAY_SCALE >= e**-loss_per_step."""
    return ceil(DECAY_SCALE / exp_below(loss_per_step))


class Laplace(Scalar):
    """Rounds to a grid, adds Z with P(Z = z) proportional to a**|z|, and clamps.

    steps: the grid's intervals across the range. margin: the cells beyond each of its ends.
    decay: each weight's ratio to the one before, over DECAY_SCALE.
    """

    name = "laplace"

    def __init__(self, steps: int, margin: int, decay: int) -> None:
        self.parameters = {"steps": steps, "margin": margin, "decay": decay}
        self.steps, self.margin, self.decay = steps, margin, decay
        self.cell_count = steps + 2 * margin + 1

    @classmethod
    def calibrate(cls, epsilon: Fraction) -> Laplace:
        steps = ceil(STEPS_PER_NOISE_SCALE * epsilon)
        return cls(steps, ceil(NOISE_SCALES_KEPT * steps / epsilon), decay_for(epsilon / steps))

    @property
    def cumulative_weights(self) -> list[int]:
        """Running totals over Z = -reach..reach. Any Z further out lands in an end cell too."""
        return laplace_totals(self.steps + self.margin, self.decay)

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return self.steps * log_above(Fraction(DECAY_SCALE, self.decay))

    def noise(self) -> float:
        return sqrt(2 * self.decay * DECAY_SCALE) / (DECAY_SCALE - self.decay) / self.steps


class Mdm(Laplace):
    """M = C * e**(epsilon * t) with a fresh C for each report, clamped to [1, e**epsilon].

    This is our reading of Mejri, Dorafshanian and Mouheb (IEEE Access 2025). With
    ln C = Z * epsilon / 255, ln M is Laplace noise on a grid, folded at the ends of the range.
    """

    name = "mdm"

    @classmethod
    def calibrate(cls, epsilon: Fraction) -> Mdm:
        return cls(MDM_STEPS, 0, decay_for(epsilon / MDM_STEPS))
