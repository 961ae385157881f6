"""Presence: exact counts by age. Only a comparison treats the devices as a sample."""

from statistics import fmean

import numpy as np

from deniable_server.query.cohorts import Ages, LabelHistory, retention
from deniable_server.query.estimate_types import Estimates
from deniable_server.query.metric_types.category import CategoryReadout
from deniable_server.query.metric_types.readout import rows
from deniable_server.query.pool import Pool
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import Presence


class PresenceReadout(CategoryReadout[Presence]):
    noun = "age"
    history: LabelHistory | None = None

    @classmethod
    def worst_variance(cls, kind: Presence, mechanism: Mechanism) -> float:
        return 0.0

    def _section(self, pool: Pool) -> Estimates:
        counts = np.zeros(len(self.names))
        for definition, tally in pool.exact:
            np.add.at(counts, self._places_of(definition)[tally.cells], tally.counts)
        shares = counts / pool.reports
        columns = {
            "estimate": shares,
            "stderr": np.zeros(len(shares)),
            "low": shares,
            "high": shares,
            "count": counts.astype(np.int64),
            "consistent": shares,
            "in_noise": np.zeros(len(shares), bool),
        }
        ages = Ages(pool.exact)
        active = ages.active()
        whole = [each["devices"] for each in active if not each["running"]]
        section: Estimates = {
            "estimates": rows(self.names, columns),
            "devices": round(fmean(whole or [active[-1]["devices"]])),
            "active": active,
            "retention": [],
            "cohorts": [],
        }
        if self.history is None:
            return section
        if changing := " and ".join(sorted(self.history.changing)):
            section["notes"] = [
                f"There is no retention by {changing}, which changes as a device ages."
            ]
        else:
            section["cohorts"] = list(ages.cohorts(self.history.windows))
            section["retention"] = retention(section["cohorts"])
        return section

    def _no_estimates(self) -> Estimates:
        return {"estimates": [], "devices": 0, "active": [], "retention": [], "cohorts": []}
