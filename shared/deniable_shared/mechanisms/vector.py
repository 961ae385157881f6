"""Mechanisms for vectors, built from those for numbers."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, inf

from deniable_shared.exact import exp_below, log_above
from deniable_shared.mechanisms.band import Hybrid
from deniable_shared.mechanisms.base import FULL_SCALE, Mechanism, Scalar
from deniable_shared.mechanisms.gaussian import Gaussian
from deniable_shared.mechanisms.laplace import DECAY_SCALE, NOISE_SCALES_KEPT, Laplace

# Past about this epsilon, a second coordinate gains more than less noise on the first would.
BEST_COORDINATE_EPSILON = 4
_BALL_STEPS_PER_NOISE_SCALE = 64
_FLOAT_ALLOWANCE = 1 + Fraction(1, 1 << 20)


def diameter(size: int, norm: float | None, power: int) -> int:
    """An upper bound on the L1 or L2 distance between two encoded vectors, in positions."""
    exponent = Fraction(1, power)
    if norm is not None and norm != inf:
        exponent = max(exponent - 1 / Fraction(norm), Fraction(0))
    growth = exp_below(exponent * log_above(Fraction(size)))
    # Clipping is done in floats, and each position is rounded down.
    return ceil(FULL_SCALE * growth * _FLOAT_ALLOWANCE) + size


class PerCoordinate(Mechanism):
    """Randomizes `length` coordinates, chosen blindly. Each has its own run of cells.

    size: the vector's coordinates. length: how many of them a report carries.
    A subclass passes its other parameters on to the mechanism of one coordinate.
    """

    def __init__(self, size: int, length: int, coordinate: Scalar) -> None:
        self.size, self.report_length, self.coordinate = size, length, coordinate
        self.cell_count = size * coordinate.cell_count

    @property
    def title(self) -> str:
        return self.coordinate.name

    def truth_text(self) -> str:
        carried = f"{self.report_length} of the {self.size} numbers"
        return f"carries {carried}, and each {self.coordinate.truth_text()}"

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        return f"{self.report_length} of {self.size} numbers, with noise added"


class SampledVector(PerCoordinate):
    """Spends epsilon on a few coordinates, so variance grows with size and not with its square."""

    name = "sampled_vector"

    def __init__(self, size: int, length: int, **hybrid: int) -> None:
        super().__init__(size, length, Hybrid(**hybrid))
        self.parameters = {"size": size, "length": length, **hybrid}

    @classmethod
    def calibrate(cls, size: int, epsilon: Fraction) -> SampledVector:
        length = min(max(round(epsilon / BEST_COORDINATE_EPSILON), 1), size)
        return cls(size, length, **Hybrid.calibrate(epsilon / length).parameters)

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return self.report_length * self.coordinate.privacy_loss(delta)


class LaplaceVector(PerCoordinate):
    """Laplace noise on every coordinate.

    distance: a bound on the L1 distance between two inputs, in positions.
    """

    name = "laplace_vector"
    coordinate: Laplace

    def __init__(self, size: int, distance: int, **laplace: int) -> None:
        super().__init__(size, size, Laplace(**laplace))
        self.parameters = {"size": size, "distance": distance, **laplace}
        self.distance = distance

    @classmethod
    def calibrate(cls, size: int, norm: float | None, epsilon: Fraction) -> LaplaceVector:
        distance = diameter(size, norm, 1)
        per_range = epsilon * FULL_SCALE / distance
        if per_range * size < epsilon * Fraction(101, 100):
            return cls(size, distance, **Laplace.calibrate(epsilon / size).parameters)
        steps = ceil(_BALL_STEPS_PER_NOISE_SCALE * per_range)
        margin = ceil(NOISE_SCALES_KEPT * steps / per_range)
        decay = ceil(DECAY_SCALE / (1 + per_range / steps))
        return cls(size, distance, steps=steps, margin=margin, decay=decay)

    def privacy_loss(self, delta: Fraction) -> Fraction:
        per_step = Fraction(DECAY_SCALE, self.coordinate.decay) - 1
        by_distance = per_step * self.coordinate.steps * self.distance / FULL_SCALE
        return min(by_distance, self.size * self.coordinate.privacy_loss(delta))


class GaussianVector(PerCoordinate):
    """Gaussian noise on every coordinate, calibrated to the whole vector's L2 distance."""

    name = "gaussian_vector"

    def __init__(self, size: int, **gaussian: int) -> None:
        super().__init__(size, size, Gaussian(**gaussian))
        self.parameters = {"size": size, **gaussian}
        self.rho = self.coordinate.rho

    @classmethod
    def calibrate(
        cls, size: int, norm: float | None, epsilon: Fraction, delta: Fraction
    ) -> GaussianVector:
        return cls(size, **Gaussian.calibrate(epsilon, delta, diameter(size, norm, 2)).parameters)

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return self.coordinate.privacy_loss(delta)
