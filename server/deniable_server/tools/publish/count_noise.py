"""Noise for exact counts, so that none gives a small group away, alone or by subtraction."""

from fractions import Fraction

from deniable_shared import entropy
from deniable_shared.exact import exp_below

EPSILON = 1
_SCALE = 1 << 48


def noisy(count: int, most_per_device: int = 1) -> int:
    """Adds discrete Laplace noise (Ghosh, Roughgarden and Sundararajan 2009), from the system."""
    decay = int(_SCALE / exp_below(Fraction(EPSILON, most_per_device))) + 1
    return max(count + _geometric(decay) - _geometric(decay), 0)


def _geometric(decay: int) -> int:
    steps = 0
    while entropy.below(_SCALE) < decay:
        steps += 1
    return steps
