"""The server half of the string sketch."""

from collections.abc import Sequence
from math import isnan, sqrt
from typing import Any

import numpy as np

from deniable_server.estimators import discovery
from deniable_server.estimators.base import Estimator, Floats, Moments, WeightedCounts
from deniable_server.estimators.normal import z_above
from deniable_server.estimators.shares import ShareEstimator, share_moments
from deniable_server.tally import Counts
from deniable_shared.core.mechanisms import NOTHING
from deniable_shared.core.mechanisms.many_values import SHARE_SCALE, fingerprint
from deniable_shared.mechanisms.sketch import Sketch
from deniable_shared.metric_types import String

# The chance that a query lists any string that no device has.
FALSE_LISTING_RATE = 0.001
_MAD_TO_SIGMA = 1.4826
# The z-scores that a string needs to stay in the beam at each level, and then to be listed.
_BEAM_EVIDENCE = 3.5
_LISTING_EVIDENCE = z_above(FALSE_LISTING_RATE / 100)


class StringEstimator(Estimator):
    def __init__(self, kind: String, sketch: Sketch, oracle: ShareEstimator) -> None:
        self._kind, self._sketch, self.oracle = kind, sketch, oracle
        self._whole_rows = range(sketch.prefix_rows, sketch.prefix_rows + sketch.whole_rows)
        self._whole_share = sketch.whole_share / SHARE_SCALE
        # Any other string shares a given string's slot in one row out of `slots`.
        self._miss = oracle.miss + (oracle.hit - oracle.miss) / sketch.slots

    def _slots(self, texts: Sequence[str]) -> Counts:
        states = np.array([fingerprint(self._kind.encode(text)) for text in texts], np.uint64)
        return np.array([self._sketch.slot(states, row) for row in self._whole_rows], np.int64)

    def discover(self, counts: WeightedCounts, error_rate: float) -> dict[str, float]:
        """The strings that devices surely have, and how much of its share each had to spare."""
        table = counts.reshape(-1, self._sketch.slots)

        def row_scores(row: int) -> Floats:
            supported = self.oracle.supported(table[row])
            excess = supported - np.median(supported)
            # With very many reports, collisions spread the slots more than randomization does.
            noise = sqrt(table[row].sum() * self._miss * (1 - self._miss))
            spread = max(noise, _MAD_TO_SIGMA * float(np.median(np.abs(excess))), 0.5)
            return np.asarray(excess / spread)

        grown = discovery.grow(
            self._sketch, self._kind.alphabet_size, lambda row: discovery.tempered(row_scores(row))
        )
        texts = [text for each in grown if (text := self._kind.decode(each.symbols)) is not None]
        whole_scores = np.array([row_scores(row) for row in self._whole_rows])
        spare = discovery.confirm(whole_scores, self._slots(texts), error_rate).tolist()
        return {text: part for text, part in zip(texts, spare, strict=True) if not isnan(part)}

    def measure(
        self,
        counts: WeightedCounts,
        reports: float,
        texts: Sequence[str] = (),
        frequent: Sequence[str] = (),
    ) -> Moments:
        """The shares of `texts`, each from the whole rows where no `frequent` string hits it."""
        table = counts.reshape(-1, self._sketch.slots)[self._sketch.prefix_rows :]
        supported = np.array([self.oracle.supported(row) for row in table])
        row_reports = table.sum(axis=1, keepdims=True).astype(np.float64)
        holders = np.array(
            [np.bincount(row, minlength=self._sketch.slots) for row in self._slots(frequent)]
        )
        slots = self._slots(texts)
        is_clear = np.take_along_axis(holders, slots, 1) <= [text in frequent for text in texts]
        is_clear |= ~is_clear.any(axis=0)

        # The slots of no frequent string show what the rare ones add, and how unevenly.
        is_quiet = holders == 0
        quiet_reports = max(float((row_reports * is_quiet).sum()), 1)
        miss = self.oracle.miss
        miss = min(max(float(supported[is_quiet].sum()) / quiet_reports, miss), self._miss)
        scatter = float(((supported - row_reports * miss)[is_quiet] ** 2).sum()) / quiet_reports
        inflation = max(scatter / (miss * (1 - miss)), 1)

        moments = share_moments(
            (np.take_along_axis(supported, slots, 1) * is_clear).sum(axis=0),
            (row_reports * is_clear).sum(axis=0),
            self.oracle.hit + miss - self.oracle.miss,
            miss,
        )
        return moments._replace(
            square=moments.square + (inflation - 1) * moments.null_variance,
            null_variance=inflation * moments.null_variance,
            evidence=moments.evidence / sqrt(inflation),
        )

    def cell_probabilities(self, encoded: Any) -> Floats:
        sketch, rows = self._sketch, []
        for row in range(self._whole_rows.stop):
            chance = (1 - self._whole_share) / sketch.prefix_rows
            if row in self._whole_rows:
                chance = self._whole_share / sketch.whole_rows
            if encoded == NOTHING:
                rows.append(np.full(sketch.slots, chance / sketch.slots))
            else:
                slot = sketch.slot(fingerprint(encoded[: sketch.prefix_length(row)]), row)
                rows.append(chance * self.oracle.cell_probabilities(slot))
        return np.concatenate(rows)

    def worst_total_variance(self) -> float:
        return self.oracle.worst_total_variance() / self._whole_share

    def largest_score(self) -> float:
        return self.oracle.largest_score() / self._whole_share

    def detectable_share(self, devices: int) -> float | None:
        per_level = devices * (1 - self._whole_share) / len(self._sketch.lengths)
        # Every level must keep the string, so the weakest of several draws decides.
        unlucky = z_above(0.2 / len(self._sketch.lengths)) - z_above(0.2)
        found = self.oracle.share_to_reach(_BEAM_EVIDENCE + unlucky, per_level)
        listed = self.oracle.share_to_reach(_LISTING_EVIDENCE, devices * self._whole_share)
        return found and listed and max(found, listed)
