"""The exact (epsilon, delta) curve of Gaussian noise (Balle and Wang 2018), in decimals."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache

from deniable_shared.exact import context, to_decimal

_ROOT_TWO_PI = Decimal("2.50662827463100050241576528481104525300698674060993831662992")
_FAR = 14  # standard deviations, beyond which less than 1e-44 lies
_SLACK = Decimal("1e-28")  # covers that, rounding, and the discrete noise's distance from this
_EPSILON_STEP = Fraction(1, 1 << 44)


def _tail(z: Decimal) -> Decimal:
    """P(N(0, 1) > z), from a series with positive terms."""
    if abs(z) > _FAR:
        return Decimal(z < 0)
    square = z * z
    term = total = z
    odd = 1
    while True:
        odd += 2
        term = term * square / odd
        if total + term == total:
            return Decimal("0.5") - total * (-square / 2).exp() / _ROOT_TWO_PI
        total += term


def _holds(distance: int, sigma: int, epsilon: Fraction, delta: Fraction) -> bool:
    with localcontext(context()):
        ratio, loss = Decimal(distance) / sigma, to_decimal(epsilon)
        needed = _tail(loss / ratio - ratio / 2) - loss.exp() * _tail(loss / ratio + ratio / 2)
        return needed + _SLACK <= to_decimal(delta)


def _least(holds: Callable[[int], bool], start: int) -> int:
    """The least positive integer that passes a test which all larger ones pass too."""
    low, high = 0, start
    while not holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@lru_cache(maxsize=64)
def least_sigma(distance: int, epsilon: Fraction, delta: Fraction) -> int:
    reachable = epsilon - epsilon % _EPSILON_STEP
    return _least(lambda sigma: _holds(distance, sigma, reachable, delta), distance)


@lru_cache(maxsize=64)
def least_epsilon(distance: int, sigma: int, delta: Fraction) -> Fraction:
    if delta <= _SLACK:
        raise ValueError("Gaussian noise has no finite epsilon without a delta")
    steps = _least(lambda step: _holds(distance, sigma, step * _EPSILON_STEP, delta), 1 << 44)
    return steps * _EPSILON_STEP
