"""A funnel: the share that reached each step, and the conversion from each step to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deniable_server.estimators import estimator_for
from deniable_server.estimators.base import Floats
from deniable_server.estimators.intervals import Quantities
from deniable_server.estimators.ratios import Ratio
from deniable_server.estimators.shares import ShareEstimator, project_to_simplex
from deniable_server.estimators.sums import Sums
from deniable_server.query.estimate_types import Differences, Estimates
from deniable_server.query.metric_types.readout import Columns, rows
from deniable_server.query.metric_types.shares import ShareReadout
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Pool
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import Funnel


class FunnelReadout(ShareReadout[Funnel]):
    noun = "step"

    def __init__(self, kind: Funnel, query: Query, pools: Sequence[Pool]) -> None:
        super().__init__(kind, query, pools)
        steps = np.arange(len(kind.names))
        self._reached = Sums.onward(steps)
        self._went_on = Sums.onward(steps[1:])
        self._stopped = Sums.of_groups(steps[:-1, None])
        self._came = Sums(steps, steps[:-1], np.array(len(steps)))

    @classmethod
    def worst_variance(cls, kind: Funnel, mechanism: Mechanism) -> float:
        estimator = estimator_for(kind, mechanism)
        assert isinstance(estimator, ShareEstimator)
        later_steps = Sums.onward(np.arange(1, len(kind.steps)))
        return estimator.sum_noise(later_steps).worst_total_variance()

    def _no_estimates(self) -> Estimates:
        return {"estimates": [], "conversions": []}

    def _no_differences(self) -> Differences:
        return {"estimates": [], "conversions": []}

    def _section(self, pool: Pool) -> Estimates:
        conversions = self._conversions(pool).interval(self._one_look.z)
        section = super()._section(pool)
        # Every run that is counted reached the first step, so there is no doubt of it.
        if (first := section["estimates"][0])["estimate"] is not None:
            first.update({"stderr": 0.0, "low": 1.0, "high": 1.0, "in_noise": False})
        return {**section, "conversions": self._steps(conversions._asdict())}

    def _differences(self, a: Pool, b: Pool) -> Differences:
        changes = self._compare(self._conversions(a), self._conversions(b), self._tests())
        differences = super()._differences(a, b)
        if (first := differences["estimates"][0])["estimate"] is not None:
            first.update({"stderr": 0.0, "low": 0.0, "high": 0.0, "p_value": 1.0})
        return {**differences, "conversions": self._steps(changes)}

    def _quantities(self, pool: Pool) -> Quantities:
        return self._among_recorded(pool, self._reached)

    def _conversions(self, pool: Pool) -> Ratio:
        return self._ratio(pool, self._went_on, self._came, rest=self._stopped)

    def _consistent(self, shares: Floats) -> Floats:
        furthest = project_to_simplex(-np.diff(shares, append=0))
        return np.minimum(np.cumsum(furthest[::-1])[::-1], 1)

    def _tests(self) -> int:
        return len(self.names) - 1

    def _steps(self, columns: Columns) -> list[Any]:
        del columns["stderr"]
        return [
            {"from": row.pop("name"), "to": step, **row}
            for row, step in zip(rows(self.names[:-1], columns), self.names[1:], strict=True)
        ]
