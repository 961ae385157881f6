"""What the aggregator knows of an app: the metrics and labels of all its schemas."""

import time
from collections.abc import Sequence

from deniable_server.query.errors import BadParameter, NotFound
from deniable_server.query.merging import MergeRules, differences
from deniable_server.query.parameters import LABEL_PREFIX, TIME_GROUPS, Query
from deniable_server.query.replies import About, ListedLabel, ListedMetric, Listing
from deniable_server.tally import TallySource
from deniable_shared.definition import Definition
from deniable_shared.errors import suggest
from deniable_shared.labels import ABSENT, CAPPED, OTHER, Label
from deniable_shared.mixing import FEW
from deniable_shared.schema import Metric, Schema
from deniable_shared.windows import start_of


class AppSchemas:
    """For one request: it remembers what it has asked the source."""

    def __init__(self, source: TallySource, app: str) -> None:
        self.source, self.app = source, app
        self.schemas = source.schemas(app)
        if not self.schemas:
            raise NotFound("unknown_app", f"no app '{app}'; {suggest(app, source.apps())}")
        self.rules = MergeRules(self.schemas)
        self.metrics: dict[str, Metric] = {}
        self.labels: dict[str, list[Label]] = {}
        self._newest_schemas: dict[bytes, Schema] = {}
        self._first_windows: dict[bytes, int | None] = {}
        for schema in reversed(self.schemas):
            for name, metric in schema.entries.items():
                self.metrics.setdefault(name, metric)
                self._newest_schemas.setdefault(metric.definition.id, schema)
            for name, label in schema.labels.items():
                self.labels.setdefault(name, []).append(label)

    def definitions(self, metric: str) -> list[Definition]:
        """Every definition that the metric has had, newest first."""
        if metric not in self.metrics:
            hint = suggest(metric, self.metrics)
            raise NotFound("unknown_metric", f"'{self.app}' has no metric '{metric}'; {hint}")
        return self.rules.definitions(metric)

    def families(self, metric: str) -> list[list[Definition]]:
        """The definitions, in sets that `definition=` can read together; the newest's first."""
        self.definitions(metric)
        return self.rules.families(metric)

    def chosen(self, metric: str, ids: Sequence[str]) -> list[Definition]:
        """The definitions with these ids, newest first, if they can be merged."""
        known = {definition.id.hex(): definition for definition in self.definitions(metric)}
        for each in ids:
            if each not in known:
                raise BadParameter("definition", f"cannot be '{each}'; {suggest(each, known)}")
        chosen = [definition for key, definition in known.items() if key in ids]
        if chosen and not self.rules.meanings_merge(chosen, is_asked=True):
            apart = (each for each in chosen if chosen[0].merged_type([each]) is None)
            what = "; ".join(differences(next(apart, chosen[-1]), chosen[0]))
            raise BadParameter(
                "definition", f"these differ in meaning, so they cannot be merged: {what}"
            )
        if self.rules.rates_clash(chosen):
            raise BadParameter(
                "definition",
                "one was under when_short and has no known rate, so it cannot be merged with a "
                "drawn one",
            )
        return chosen

    def included(self, metric: str, ids: Sequence[str]) -> list[Definition]:
        """The chosen definitions, or else the newest and those that merge with it."""
        return self.chosen(metric, ids) or self.rules.family(self.definitions(metric))

    def schema_of(self, definition: Definition) -> Schema:
        """The newest schema that has it."""
        return self._newest_schemas[definition.id]

    def metric_of(self, definition: Definition) -> Metric:
        return self.schema_of(definition).entries[definition.name]

    def since(self, definition: Definition) -> int | None:
        """The first window in which it was ever reported."""
        if definition.id not in self._first_windows:
            self._first_windows[definition.id] = self.source.first_window(self.app, definition)
        return self._first_windows[definition.id]

    def label_values(self, name: str) -> list[str]:
        """The values that any schema listed. A label with a pattern can take others too."""
        return list(dict.fromkeys(value for label in self.labels[name] for value in label.values))

    def check(self, query: Query, parameter: str | None = None) -> None:
        """Refuse a misspelt label or value, which would otherwise look like "no data"."""
        groups = [*TIME_GROUPS, *(LABEL_PREFIX + name for name in self.labels)]
        for group in query.by:
            if group not in groups:
                raise BadParameter("by", f"cannot be '{group}'; {suggest(group, groups)}")
        for name, values in query.labels.items():
            blamed = parameter or LABEL_PREFIX + name
            if name not in self.labels:
                raise BadParameter(blamed, f"no label '{name}'; {suggest(name, self.labels)}")
            for value in sorted(values - {ABSENT, OTHER, CAPPED, FEW}):
                if not any(label.allows(value) for label in self.labels[name]):
                    hint = suggest(value, [*self.label_values(name), ABSENT, OTHER])
                    raise BadParameter(blamed, f"'{name}' never takes '{value}'; {hint}")

    def describe(self, definition: Definition, window: int | None = None) -> About:
        """The rate is that of the window, by default the current one."""
        if window is None:
            window = start_of(definition.window, time.time())
        return {
            "app": self.app,
            "metric": definition.name,
            "type": definition.type.name,
            "description": self.metric_of(definition).description,
            "unit": definition.unit,
            "window": definition.window,
            "collect": definition.collect,
            "mechanism": definition.mechanism.title,
            "epsilon": float(definition.cost.epsilon),
            "delta": float(definition.cost.delta),
            "rate": self.rules.rate(definition, window),
        }

    def listing(self) -> Listing:
        labels: list[ListedLabel] = [
            {"name": name, "values": self.label_values(name), "pattern": versions[0].pattern}
            for name, versions in self.labels.items()
        ]
        metrics: list[ListedMetric] = [
            {"name": name, **self.describe(metric.definition)}
            for name, metric in self.metrics.items()
        ]
        return {"app": self.app, "labels": labels, "metrics": metrics}
