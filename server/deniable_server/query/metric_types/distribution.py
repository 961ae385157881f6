"""A distribution: the share in each bucket, and quantiles."""

from collections.abc import Sequence
from math import isfinite
from typing import Literal

import numpy as np

from deniable_server.estimators.intervals import Interval, Quantities
from deniable_server.estimators.quantiles import quantile
from deniable_server.estimators.sums import Sums
from deniable_server.query.estimate_types import (
    Differences,
    Estimates,
    Quantile,
    QuantileDifference,
)
from deniable_server.query.metric_types.category import CategoryReadout
from deniable_server.query.metric_types.readout import Columns, Kind, rows
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Pool
from deniable_shared.metric_types import Distribution

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
COMPARED_LEVELS = (0.5, 0.95)


class BucketReadout(CategoryReadout[Kind]):
    """Adds quantiles, if the names are the buckets between some `edges`."""

    edges: Sequence[float] = ()
    _under_edges: Sums

    def _no_estimates(self) -> Estimates:
        return {"estimates": [], "quantiles": []} if self.edges else {"estimates": []}

    def _no_differences(self) -> Differences:
        if not self.edges:
            return {"estimates": []}
        return {"estimates": [], "quantiles": [], "below": [], "shift": None}

    def estimates(self, pool: Pool) -> Estimates:
        section = super().estimates(pool)
        if self.edges and pool.reports:
            below = self._below(pool).interval(self._one_look.z)
            levels = LEVELS if np.isfinite(below).all() else ()
            section["quantiles"] = [_quantile(self.edges, below, level) for level in levels]
        return section

    def _differences(self, a: Pool, b: Pool) -> Differences:
        differences = super()._differences(a, b)
        if self.edges:
            before, after = self._below(a), self._below(b)
            sides = before.interval(self.test.z), after.interval(self.test.z)
            levels = COMPARED_LEVELS if np.isfinite(sides).all() else ()
            differences["quantiles"] = [_change(self.edges, *sides, level) for level in levels]
            changes = self._compare(before, after, len(self.edges))
            names = ["<" + repr(edge).removesuffix(".0") for edge in self.edges]
            differences["below"], differences["shift"] = rows(names, changes), _shift(changes)
        return differences

    def _below(self, pool: Pool) -> Quantities:
        return self._among_recorded(pool, self._under_edges)


class DistributionReadout(BucketReadout[Distribution]):
    noun = "bucket"

    def __init__(self, kind: Distribution, query: Query, pools: Sequence[Pool]) -> None:
        super().__init__(kind, query, pools)
        self.edges = kind.edges
        self._under_edges = Sums.before(np.arange(len(kind.names))[:, None])


def _quantile(edges: Sequence[float], below: Interval, level: float) -> Quantile:
    estimate, low, high = map(_finite, quantile(edges, below, level))
    name, is_censored = f"p{level * 100:g}", estimate is None
    return Quantile(name=name, q=level, estimate=estimate, low=low, high=high, censored=is_censored)


def _change(edges: Sequence[float], a: Interval, b: Interval, level: float) -> QuantileDifference:
    before, after = quantile(edges, a, level), quantile(edges, b, level)
    low, high = after.low - before.high, after.high - before.low
    estimate = _finite(after.estimate - before.estimate)
    return {
        "name": f"p{level * 100:g}",
        "q": level,
        "estimate": estimate,
        "low": _finite(low),
        "high": _finite(high),
        "censored": estimate is None,
        "significant": low >= 0 or high <= 0,  # a bucket stops short of its upper edge
    }


def _shift(below: Columns) -> Literal["higher", "lower", "mixed"] | None:
    found = below["estimate"][below["significant"]]
    if not len(found):
        return None
    return "lower" if (found > 0).all() else "higher" if (found < 0).all() else "mixed"


def _finite(number: float) -> float | None:
    return number if isfinite(number) else None
