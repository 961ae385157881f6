"""A crosstab: each pair's share, one side's totals (`only`), or one side `given` the other."""

from collections.abc import Sequence

import numpy as np

from deniable_server.estimators.association import independence_scores
from deniable_server.estimators.intervals import Quantities
from deniable_server.estimators.sums import Sums
from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Estimates, known
from deniable_server.query.metric_types.distribution import BucketReadout
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Pool
from deniable_server.tally import Counts
from deniable_shared.errors import suggest
from deniable_shared.metric_types import Crosstab
from deniable_shared.metric_types.crosstab import Side


class CrosstabReadout(BucketReadout[Crosstab]):
    noun = "pair"
    parameters = ("only", "given")

    def __init__(self, kind: Crosstab, query: Query, pools: Sequence[Pool]) -> None:
        super().__init__(kind, query, pools)
        self._given = query.given
        self._shown: Sums | None = None
        if query.only and query.given:
            raise BadParameter("only", "cannot go with `given`, which already shows one side")
        if query.only:
            side, _, pairs = self._side(query.only, "only")
            self._show(side, pairs)
        if query.given:
            name, value = query.given
            side, other, pairs = self._side(name, "given")
            if value not in side.kind.names:
                hint = suggest(value, side.kind.names)
                raise BadParameter("given", f"'{name}' has no value '{value}'; {hint}")
            among = pairs[side.kind.names.index(value)]
            self._show(other, among[:, None])
            self._base = Sums.of_groups(among[None])

    def _side(self, name: str, parameter: str) -> tuple[Side, Side, Counts]:
        """The side of this name, the other, and a row of pairs for each of the first's values."""
        rows, columns = self.kind.sides
        pairs = np.arange(len(self.kind.names)).reshape(len(rows.kind.names), -1)
        sides = {rows.name: (rows, columns, pairs), columns.name: (columns, rows, pairs.T)}
        if name not in sides:
            raise BadParameter(parameter, f"no side '{name}'; {suggest(name, sides)}")
        return sides[name]

    def _show(self, side: Side, pairs: Counts) -> None:
        self.names, self.edges = side.kind.names, side.keys().get("edges", ())
        self._shown, self._under_edges = Sums.of_groups(pairs), Sums.before(pairs)

    def _quantities(self, pool: Pool) -> Quantities:
        return self._among(pool, self._shown) if self._shown else super()._quantities(pool)

    def _below(self, pool: Pool) -> Quantities:
        return self._among(pool, self._under_edges)

    def _among(self, pool: Pool, sums: Sums) -> Quantities:
        if self._given:
            return self._ratio(pool, sums, self._base)
        return self._among_recorded(pool, sums)

    def overall(self, pool: Pool) -> Estimates:
        section = super().overall(pool)
        if not self._shown and known(section["estimates"]):
            sample, shape = self._sums(pool, self._each), (len(self.kind.rows.kind.names), -1)
            scores = independence_scores(sample, shape)
            is_clear = self._one_look.findings(self._one_look.p_values(np.abs(scores)), len(scores))
            names = np.array(self.names)
            section["association"] = {
                "together": names[is_clear & (scores > 0)].tolist(),
                "apart": names[is_clear & (scores < 0)].tolist(),
            }
        return section

    def _section(self, pool: Pool) -> Estimates:
        section = super()._section(pool)
        if self._given:
            section["base"] = self._lone_share(self._sums(pool, self._base))
            if section["estimates"][0]["estimate"] is None:
                name, value = self._given
                section["notes"] = [
                    f"Too few devices with {name} {value} stand out from the noise to give shares "
                    "among them. A longer range would have more reports."
                ]
        return section
