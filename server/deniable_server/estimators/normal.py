"""From a confidence to a z-score and back, for one look at the data or for any number."""

from collections.abc import Callable
from functools import lru_cache
from math import erfc, log, pi, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from deniable_server.estimators.base import Floats

LARGEST_Z = 37.0  # a float cannot hold the tail beyond it
# Any number of looks means all of them while the reports grow by this factor.
_GROWTH = 1e6
_erfc = np.vectorize(erfc, otypes=[np.float64])


def z_above(tail: float) -> float:
    """The z-score with this much of a normal distribution above it."""
    return -NormalDist().inv_cdf(tail)


def tail_above(z: Floats) -> Floats:
    tails: Floats = _erfc(z / sqrt(2)) / 2
    return tails


def solve(holds: Callable[[Floats], Any], most: float) -> Floats:
    """For each entry, the number up to `most` at which `holds` stops being true."""
    low, step = np.zeros(1), most
    for _ in range(24):
        step /= 2
        low = low + step * holds(low + step)
    return low


class Confidence(NamedTuple):
    """`renewals` is how many times a moving range can be replaced whole while it is watched.

    A range of one window `starts_afresh` each time; a longer one slides.
    """

    level: float
    any_looks: bool = False
    renewals: float = 0.0
    starts_afresh: bool = False

    @property
    def z(self) -> float:
        """How many standard errors an interval reaches to each side."""
        if self.any_looks:
            return _boundary(1 - self.level, self._watch)
        return z_above((1 - self.level) / 2)

    def p_values(self, z: Floats) -> Floats:
        """Two-sided, for z-scores that are not negative."""
        return _crossing_chance(z, self._watch) if self.any_looks else 2 * tail_above(z)

    def findings(self, p_values: Floats, tests: int) -> Any:
        """Bonferroni's rule."""
        return p_values * tests < 1 - self.level

    @property
    def _watch(self) -> float:
        """How long noise is watched, in units in which it forgets as it does under e-fold growth.

        The difference of two adjacent sliding ranges forgets three such units in one's length.
        """
        return log(_GROWTH) + self.renewals * (log(_GROWTH) if self.starts_afresh else 3)


def _crossing_chance(z: Floats, watch: float) -> Floats:
    """That noise alone ever has this z-score, if it is watched without a break.

    This is the approximation for a maximally selected statistic (Miller and Siegmund 1982). It
    depends neither on when the looks are nor on how fast reports come.
    """
    z = np.maximum(z, 1)
    density = np.exp(-(z**2) / 2) / sqrt(2 * pi)
    return np.minimum(density * ((z - 1 / z) * watch + 4 / z) + (z < 1.5), 1)


@lru_cache(maxsize=64)
def _boundary(error_rate: float, watch: float) -> float:
    return float(solve(lambda z: _crossing_chance(z, watch) > error_rate, LARGEST_Z)[0])
