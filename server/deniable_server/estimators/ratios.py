"""A share among some of the devices: those that recorded a value, or reached a step."""

from typing import Self

import numpy as np

from deniable_server.estimators.base import Floats
from deniable_server.estimators.intervals import STANDARD_PADDING, Interval, Quantities, Sample
from deniable_server.estimators.normal import LARGEST_Z, solve

# A base must stand this many standard errors further from zero than an interval reaches.
_BASE_MARGIN = 1.0


class Ratio(Quantities):
    """part / base, where `rest` is the base less the part. Intervals are Fieller's."""

    def __init__(self, part: Sample, rest: Sample, base: Sample, z: float) -> None:
        self.part, self._rest, self.base = part, rest, base
        share = base.moments.mean
        stderr = np.sqrt(base.spread(STANDARD_PADDING).variance)
        clearance = np.minimum(share / stderr, base.moments.evidence) - z - _BASE_MARGIN
        self._estimate = part.moments.mean / np.where(clearance > 0, share, np.nan)
        # A base that barely cleared the bar is more often a lucky one, which calls for more room.
        self._extra_z = 0.7 * _BASE_MARGIN * np.clip(1 - clearance / 2, 0, 1)

        variances = [each.moments.square - each.moments.mean**2 for each in (base, part, rest)]
        self._report_covariance = (variances[0] - variances[1] - variances[2]) / 2
        both = np.clip(part.returning.mean, 0, 1) * np.clip(rest.returning.mean, 0, 1)
        # The mean of part * rest within a device: zero for shares, but not for a number.
        squares = [each.returning.truth_square for each in (base, part, rest)]
        within = np.clip((squares[0] - squares[1] - squares[2]) / 2, 0, both)
        self._lasting_covariance = (within - both) * base.overlap.shared

    def _moments(self, padding: float | Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The part and the base, then the part's variance, their covariance and the base's."""
        part, rest = self.part.spread(padding), self._rest.spread(padding)
        covariance = self._report_covariance / (self.part.moments.reports + padding)
        most = 0.999999 * np.sqrt(part.variance * rest.variance)
        covariance = np.clip(covariance + self._lasting_covariance, -most, most)
        return (
            part.centre,
            part.centre + rest.centre,
            part.variance,
            part.variance + covariance,
            part.variance + rest.variance + 2 * covariance,
        )

    def _reaches(self, z: float | Floats) -> tuple[Floats, Floats]:
        """How far below and above the estimate lie the r for which part - r * base may be zero."""
        squared = (z + self._extra_z * np.minimum(z, 1)) ** 2
        part, base, part_variance, covariance, base_variance = self._moments(squared)
        curve = base**2 - squared * base_variance
        curve = np.where(curve > 0, curve, np.nan)
        middle = (part * base - squared * covariance) / curve
        half = np.sqrt(np.maximum(middle**2 - (part**2 - squared * part_variance) / curve, 0))
        off = middle - self._estimate
        return np.maximum(half - off, 0), np.maximum(half + off, 0)

    def interval(self, z: float) -> Interval:
        below, above = self._reaches(z)
        ratio = np.where(np.isnan(below), np.nan, self._estimate)
        _, base, part_variance, covariance, base_variance = self._moments(STANDARD_PADDING)
        stderr = np.sqrt(part_variance - 2 * ratio * covariance + ratio**2 * base_variance) / base
        return Interval(ratio, stderr, ratio - below, ratio + above)

    def change_to(self, after: Self, z: float) -> tuple[Interval, Floats]:
        """The sides' own intervals are lopsided, so the reaches that face each other combine."""
        a, b = self.interval(z), after.interval(z)
        change = b.estimate - a.estimate

        def reaches(z: float | Floats) -> tuple[Floats, Floats]:
            (a_below, a_above), (b_below, b_above) = self._reaches(z), after._reaches(z)
            return np.hypot(b_below, a_above), np.hypot(b_above, a_below)

        below, above = reaches(z)
        scores = solve(lambda z: np.where(change > 0, *reaches(z)) < np.abs(change), LARGEST_Z)
        interval = Interval(change, np.hypot(a.stderr, b.stderr), change - below, change + above)
        return interval, np.where(np.isnan(change), np.nan, scores)
