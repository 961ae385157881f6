"""A string: the shares of the candidates that a query names, or else of those discovered."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby

import numpy as np

from deniable_server.estimators.base import Floats, Moments
from deniable_server.estimators.intervals import Quantities, Sample
from deniable_server.estimators.listed import Listed, luck
from deniable_server.estimators.strings import FALSE_LISTING_RATE
from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Estimates
from deniable_server.query.metric_types.shares import ShareReadout
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Channel, Pool
from deniable_shared.errors import UnusableValue
from deniable_shared.metric_types import String

# A share that loses more than this part of itself to luck gets a note.
_NOTABLE_LUCK = 0.1


class StringReadout(ShareReadout[String]):
    noun = "string"
    parameters = ("candidate",)

    def __init__(self, kind: String, query: Query, pools: Sequence[Pool]) -> None:
        super().__init__(kind, query, pools)
        self._has_nothing = False  # its shares are of all runs
        try:
            asked = list(dict.fromkeys(map(kind.clean, query.candidates)))
        except UnusableValue as error:
            raise BadParameter("candidate", f"no device could send it: {error}") from None
        found = _discover([pool for pool in pools if pool.reports])
        self._frequent = sorted({text for texts in found.values() for text in texts})
        self._is_discovery = not asked
        self.names = asked or self._frequent
        # For each of the pools searched: the share that each string had to spare, and its luck.
        self._listings: dict[Pool, tuple[Floats, Floats]] = {}
        if self._is_discovery and self.names:
            self._rank(found)

    def _rank(self, found: Mapping[Pool, Mapping[str, float]]) -> None:
        listings, counts = {}, np.zeros(len(self.names))
        for pool, texts in found.items():
            sample = self._shares(pool)
            shares = sample.moments.mean
            spare = np.maximum(shares, 0) * [texts.get(text, 0) for text in self.names]
            # What another pool lists would be here whatever this one's noise had been.
            elsewhere = {text for other in found if other is not pool for text in found[other]}
            spare[[text in elsewhere for text in self.names]] = np.inf
            listings[pool] = spare, luck(sample, spare)
            counts += (shares - listings[pool][1]) * pool.device_windows
        order = np.argsort(-counts)
        self.names = [self.names[at] for at in order]
        for pool, (spare, lucky) in listings.items():
            self._listings[pool] = spare[order], lucky[order]

    def _measure(self, channel: Channel) -> Moments:
        moments: Moments = channel.estimator.measure(
            channel.counts, channel.reports, self.names, self._frequent
        )
        return moments

    def _quantities(self, pool: Pool) -> Quantities:
        return self._given_listing(pool, self._shares(pool))

    def _given_listing(self, pool: Pool, sample: Sample) -> Quantities:
        if not self._is_discovery:
            return sample
        # A group shares the whole selection's luck, but must fall further to undo the listing.
        searched = pool if pool in self._listings else next(iter(self._listings))
        spare, lucky = self._listings[searched]
        return Listed(sample, spare * searched.device_windows / pool.device_windows, lucky)

    def _section(self, pool: Pool) -> Estimates:
        sample = self._shares(pool)
        interval = self._given_listing(pool, sample).interval(self._one_look.z)
        section = self._share_section(pool, sample.moments, interval)
        if pool in self._listings:
            barely = self._listings[pool][1] > _NOTABLE_LUCK * np.abs(sample.moments.mean)
            if barely.any():
                section["notes"] = [
                    f"{barely.sum():,} of the strings barely made the list, which takes some luck. "
                    "Their shares are lowered to allow for it, and are rough."
                ]
        return section

    def estimates(self, pool: Pool) -> Estimates:
        section = super().estimates(pool)
        if self._is_discovery and pool.reports:
            section["detectable"] = min(
                sketch.estimator.detectable_share(sketch.reports) or 1.0
                for sketch in _sketches(pool)
            )
        return section


def _discover(pools: Sequence[Pool]) -> dict[Pool, dict[str, float]]:
    """Each pool is searched apart, so that a string of a small arm is not drowned by a large."""
    searches = sum(1 for pool in pools for _ in _sketches(pool))
    found: dict[Pool, dict[str, float]] = {pool: {} for pool in pools}
    for pool in pools:
        for sketch in _sketches(pool):
            listed = sketch.estimator.discover(sketch.counts, FALSE_LISTING_RATE / searches)
            for text, spare in listed.items():
                found[pool][text] = max(spare, found[pool].get(text, 0))
    return found


def _sketches(pool: Pool) -> Iterator[Channel]:
    """Definitions that differ only in their draws fill the same sketch, so they are added up."""
    for _, alike in groupby(pool.channels(), lambda each: each.definition.mechanism.parameters):
        yield reduce(
            lambda a, b: a._replace(counts=a.counts + b.counts, reports=a.reports + b.reports),
            alike,
        )
