"""A number: its mean."""

from deniable_server.estimators.intervals import Quantities, Sample
from deniable_server.estimators.ratios import Ratio
from deniable_server.query.metric_types.readout import Readout
from deniable_server.query.pool import Pool
from deniable_shared.metric_types import Number


class NumberReadout(Readout[Number]):
    noun = headline = "mean"

    def _recorded(self, pool: Pool) -> Sample | None:
        if not self._has_nothing:
            return None
        return pool.sample(lambda each: each.estimator.measure_recorded(each.counts, each.reports))

    def _quantities(self, pool: Pool) -> Quantities:
        total = pool.sample(self._measure)
        if not (recorded := self._recorded(pool)):
            return total
        rest = pool.sample(lambda each: each.estimator.measure_rest(each.counts, each.reports))
        return Ratio(total, rest, recorded, self._one_look.z)
