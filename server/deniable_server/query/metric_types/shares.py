"""What the types whose estimates are shares of devices have in common."""

from collections.abc import Sequence

import numpy as np

from deniable_server.estimators.base import Floats, Moments
from deniable_server.estimators.intervals import Interval, Quantities, Sample
from deniable_server.estimators.normal import z_above
from deniable_server.estimators.ratios import Ratio
from deniable_server.estimators.sums import Sums
from deniable_server.query.estimate_types import Estimates
from deniable_server.query.metric_types.readout import Kind, Readout, rows
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Channel, Pool
from deniable_server.tally import Counts
from deniable_shared.definition import Definition
from deniable_shared.metric_types import MetricType


class ShareReadout(Readout[Kind]):
    """`kind` may be merged from several definitions, whose own values have places in it."""

    def __init__(self, kind: Kind, query: Query, pools: Sequence[Pool]) -> None:
        super().__init__(kind, query, pools)
        self._places: dict[Definition, Counts] = {}
        self._own_sums: dict[tuple[Definition, Sums], Sums] = {}
        values = np.arange(len(kind.names))
        self._each, self._all = Sums.of_groups(values[:, None]), Sums.of_groups(values[None])

    def _section(self, pool: Pool) -> Estimates:
        quantities = self._quantities(pool)
        interval = quantities.interval(self._one_look.z)
        if isinstance(quantities, Ratio):
            return self._ratio_section(pool, quantities, interval)
        assert isinstance(quantities, Sample)
        return self._share_section(pool, quantities.moments, interval)

    def _ratio_section(self, pool: Pool, ratio: Ratio, interval: Interval) -> Estimates:
        if not np.isfinite(interval).all():
            nothing = np.full(len(self.names), np.nan)
            columns = dict.fromkeys((*interval._fields, "count", "consistent"), nothing)
            return {"estimates": rows(self.names, {**columns, "in_noise": np.isnan(nothing)})}
        base = float(ratio.base.moments.mean[0])
        return self._share_section(pool, ratio.part.moments, interval, base)

    def _share_section(
        self, pool: Pool, moments: Moments, interval: Interval, base: float = 1.0
    ) -> Estimates:
        """`base` is the share of all runs that the interval's shares are among."""
        threshold = self._noise_threshold()
        noise = np.sqrt(moments.null_variance / np.maximum(moments.reports, 1)).max()
        columns = {
            **interval._asdict(),
            "count": interval.estimate * base * pool.device_windows,
            "consistent": self._consistent(interval.estimate),
            "in_noise": moments.evidence <= threshold,
        }
        detectable = threshold * float(noise) / base
        return {"estimates": rows(self.names, columns), "detectable": detectable}

    def _noise_threshold(self) -> float:
        return z_above((1 - self._one_look.level) / len(self.names))

    def _consistent(self, shares: Floats) -> Floats:
        return np.clip(shares, 0, 1)

    def _quantities(self, pool: Pool) -> Quantities:
        return self._among_recorded(pool, self._each) if self._has_nothing else self._shares(pool)

    def _recorded(self, pool: Pool) -> Sample | None:
        return self._sums(pool, self._all) if self._has_nothing else None

    def _among_recorded(self, pool: Pool, sums: Sums) -> Quantities:
        """`sums` are slices of a list of all the values."""
        if self._has_nothing:
            return self._ratio(pool, sums, self._all)
        return self._sums(pool, sums)

    def _shares(self, pool: Pool) -> Sample:
        return pool.sample(self._measure)

    def _measure(self, channel: Channel) -> Moments:
        definition, counts, reports, *_ = channel
        if definition.type.names == self.kind.names:
            return super()._measure(channel)
        places, size = self._places_of(definition), len(self.kind.names)
        moments: Moments = channel.estimator.measure_placed(counts, reports, places, size)
        return moments

    def _sums(self, pool: Pool, sums: Sums) -> Sample:
        def measure(channel: Channel) -> Moments:
            definition, counts, reports, *_ = channel
            if (definition, sums) not in self._own_sums:
                own = sums.through(self._places_of(definition), len(self.kind.names))
                self._own_sums[definition, sums] = own
            moments: Moments = channel.estimator.measure_sums(
                counts, reports, self._own_sums[definition, sums]
            )
            return moments

        return pool.sample(measure)

    def _ratio(self, pool: Pool, part: Sums, base: Sums, rest: Sums | None = None) -> Ratio:
        samples = [self._sums(pool, sums) for sums in (part, rest or part.rest, base)]
        return Ratio(samples[0], samples[1], samples[2], self._one_look.z)

    def _places_of(self, definition: Definition) -> Counts:
        if definition not in self._places:
            kind: MetricType = self.kind
            self._places[definition] = np.array(kind.places_of(definition.type))
        return self._places[definition]
