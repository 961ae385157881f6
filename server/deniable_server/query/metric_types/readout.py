"""Turn pooled counts into the estimates of a reply."""

from collections.abc import Sequence
from math import isnan
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from deniable_server.estimators import estimator_for
from deniable_server.estimators.base import Moments
from deniable_server.estimators.intervals import Interval, Quantities, Sample
from deniable_server.estimators.normal import Confidence
from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Differences, Estimates, Share
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Channel, Pool
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import MetricType

Kind = TypeVar("Kind", bound=MetricType)
Columns = dict[str, NDArray[Any]]


class Readout(Generic[Kind]):
    """The quantities that one query estimates, the same in each of its groups."""

    noun: ClassVar[str] = "value"  # what one of the names is called
    headline: ClassVar[str | None] = None  # the name that stands for the whole metric
    parameters: ClassVar[tuple[str, ...]] = ()  # those of a query that only this type takes
    takes_names: ClassVar[bool] = False

    def __init__(self, kind: Kind, query: Query, pools: Sequence[Pool]) -> None:
        for parameter, value, taker in (
            ("candidate", query.candidates, "string"),
            ("only", query.only, "crosstab"),
            ("given", query.given, "crosstab"),
        ):
            if value and parameter not in self.parameters:
                raise BadParameter(parameter, f"only a {taker} metric takes it")
        self.kind = kind
        self.names: Sequence[str] = kind.names
        # Its estimates are then among the runs that recorded a value.
        self._has_nothing = any(pool.hides_occurrence for pool in pools)
        self._one_look = Confidence(query.confidence)
        self.test = Confidence(query.confidence, any_looks=query.looks == "any")

    @classmethod
    def worst_variance(cls, kind: Kind, mechanism: Mechanism) -> float:
        """A bound on one report's variance in any of the estimates, on the unit scale."""
        return estimator_for(kind, mechanism).worst_total_variance()

    def estimates(self, pool: Pool) -> Estimates:
        if not (pool.reports and self.names):
            return self._no_estimates()
        section = self._section(pool)
        if recorded := self._recorded(pool):
            section["recorded"] = self._lone_share(recorded)
        return section

    def _recorded(self, pool: Pool) -> Sample | None:
        """The share of runs that recorded a value, if the estimates are among those."""
        return None

    def _lone_share(self, sample: Sample) -> Share:
        estimate, stderr, low, high = (float(each[0]) for each in sample.interval(self._one_look.z))
        return {"estimate": estimate, "stderr": stderr, "low": low, "high": high}

    def tighter_in(self, pool: Pool) -> int | None:
        """How many more windows like these would halve the widest interval, if any would.

        Time averages the noise away, but not the luck of which devices make up the fleet.
        """
        now, later = (
            self._quantities(each).interval(self._one_look.z).stderr ** 2
            for each in (pool, pool.repeated(4))
        )
        if not np.isfinite([now, later]).all():
            return None
        widest = now.argmax()
        lasting = max((4 * later[widest] - now[widest]) / 3, 0)
        if 4 * lasting >= 0.9 * now[widest]:
            return None
        times = (now[widest] - lasting) / (now[widest] / 4 - lasting)
        return round(float(times - 1) * len(pool.window_reports))

    def overall(self, pool: Pool) -> Estimates:
        """For all of a selection, with what is too dear to work out for each group."""
        section = self.estimates(pool)
        if section["estimates"] and "devices" not in section:
            section["tighter_in"] = self.tighter_in(pool)
        return section

    def differences(self, a: Pool, b: Pool) -> Differences:
        has_data = a.reports and b.reports and self.names
        differences = self._differences(a, b) if has_data else self._no_differences()
        if self.headline:
            differences["headline"] = self.headline
        return differences

    def _no_estimates(self) -> Estimates:
        return {"estimates": []}

    def _no_differences(self) -> Differences:
        return {"estimates": []}

    def _section(self, pool: Pool) -> Estimates:
        interval = self._quantities(pool).interval(self._one_look.z)
        return {"estimates": rows(self.names, self._in_units(interval))}

    def _differences(self, a: Pool, b: Pool) -> Differences:
        changes = self._compare(self._quantities(a), self._quantities(b), self._tests())
        return {"estimates": rows(self.names, changes)}

    def _quantities(self, pool: Pool) -> Quantities:
        return pool.sample(self._measure)

    def _measure(self, channel: Channel) -> Moments:
        moments: Moments = channel.estimator.measure(channel.counts, channel.reports)
        return moments

    def _tests(self) -> int:
        """How many chances a comparison has of a false finding."""
        return len(self.names)

    def _compare(self, a: Quantities, b: Quantities, tests: int) -> Columns:
        interval, scores = a.change_to(b, self.test.z)
        p_values = self.test.p_values(scores)
        return {
            **self._in_units(interval, is_difference=True),
            "p_value": p_values,
            "significant": self.test.findings(p_values, tests),
        }

    def _in_units(self, interval: Interval, is_difference: bool = False) -> Columns:
        low, high = self.kind.scale or (0.0, 1.0)
        return {
            name: column * (high - low) + (0.0 if is_difference or name == "stderr" else low)
            for name, column in interval._asdict().items()
        }


def rows(names: Sequence[str], columns: Columns) -> list[Any]:
    keys = ("name", *columns)
    cells = zip(names, *map(_plain, columns.values()), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in cells]


def _plain(column: NDArray[Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    return [None if isnan(each) else each for each in values] if np.isnan(column).any() else values
