"""The schema: one app's metrics, labels and budget."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from os import PathLike
from typing import TYPE_CHECKING, Any

from deniable_shared.accounting import Budget, Cost, affordable_windows, filter_order
from deniable_shared.definition import Definition
from deniable_shared.dummy_accounting import LIMIT
from deniable_shared.errors import SchemaError, UnknownMetric, suggest
from deniable_shared.labels import Label
from deniable_shared.manifest_upgrade import upgraded
from deniable_shared.schema.file import FORMAT, load, parse
from deniable_shared.schema.metric import Metric, report_costs
from deniable_shared.windows import most_windows

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

__all__ = ["Metric", "Schema"]


class Schema:
    """A validated schema. Get one from `Schema.load` or `Schema.parse`.

    `entries` has every [metrics.NAME] table. Each is in `presence`, or else in `metrics`.
    """

    def __init__(
        self,
        app: str,
        window: str,
        budget: Budget,
        labels: Mapping[str, Label],
        entries: Mapping[str, Metric],
        format: int = 1,
        mixer: str | None = None,
    ) -> None:
        self.app, self.window, self.budget = app, window, budget
        self.labels, self.entries, self.format, self.mixer = labels, entries, format, mixer
        self.presence = {
            name: each for name, each in entries.items() if each.definition.is_presence
        }
        self.metrics = {name: each for name, each in entries.items() if name not in self.presence}

    def __repr__(self) -> str:
        return f"<Schema {self.app}: {', '.join(self.entries)}>"

    @staticmethod
    def load(source: str | PathLike[str] | Traversable) -> Schema:
        """Read a schema from a path or a package resource."""
        return Schema(*load(source))

    @staticmethod
    def parse(text: str, name: str = "schema") -> Schema:
        """Read a schema from TOML text; errors call it `name`."""
        return Schema(*parse(text, name))

    def definition(self, metric: str) -> Definition:
        if metric not in self.entries:
            hint = suggest(str(metric), self.entries)
            raise UnknownMetric(f"app '{self.app}' has no metric '{metric}'; {hint}")
        return self.entries[metric].definition

    def randomize(self, metric: str, value: Any) -> list[int]:
        """The cells of one report. This charges no budget: each call spends epsilon anew."""
        definition = self.definition(metric)
        if value is None and definition.always_answers:
            return definition.randomize(definition.if_unrecorded)
        return definition.randomize(definition.type.clean(value))

    def costs(self, windows: int | None = None) -> Counter[Cost]:
        """The dearest reports that a device can send, by default in the longest period."""
        if windows is None:
            windows = most_windows(self.window, self.budget.period)
        if not (self.budget.draws and self.metrics):
            return report_costs(self.metrics, windows)
        dearest = max(report_costs(self.metrics, 1), key=lambda cost: (cost.epsilon, cost.delta))
        return Counter({dearest: min(windows, self.budget.draws)})

    def paid_windows(self) -> int:
        """The most windows of one period in which a device sends private reports."""
        windows = most_windows(self.window, self.budget.period)
        if self.mixer:
            return windows
        return self.budget.draws or affordable_windows(self.budget, self.costs(1), windows)

    def to_json(self) -> dict[str, Any]:
        """The schema with its mechanisms resolved. Fractions are exact, as text like "1/10"."""
        budget = {
            key: str(value) if isinstance(value, Fraction) else value
            for key, value in self.budget._asdict().items()
            if key != "draws" or self.format > 1
        }
        return {
            "format": self.format,
            "app": self.app,
            "window": self.window,
            **({"mixer": self.mixer} if self.mixer else {}),
            "budget": budget,
            "labels": {name: label.to_json() for name, label in self.labels.items()},
            "metrics": [metric.to_json(self.format) for metric in self.entries.values()],
        }

    def manifest(self) -> dict[str, Any]:
        """What drives a device."""
        resolved, budget = self.to_json(), self.budget
        if budget.accounting == "renyi":
            resolved["renyi_order"] = filter_order(budget.epsilon, budget.delta)
        if self.mixer:
            resolved["mixer"] = {"name": self.mixer, "limit": LIMIT}
        return upgraded(resolved)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Schema:
        if stored["format"] not in range(1, FORMAT + 1):
            raise SchemaError(f"schema format {stored['format']} needs a newer Deniable")
        budget = dict(stored["budget"])
        for key in ("epsilon", "lifetime_epsilon", "delta"):
            budget[key] = budget[key] and Fraction(budget[key])
        metrics = {metric["name"]: Metric.from_json(metric) for metric in stored["metrics"]}
        labels = {name: Label.from_json(name, label) for name, label in stored["labels"].items()}
        parts = stored["app"], stored["window"], Budget(**budget), labels, metrics
        return cls(*parts, stored["format"], stored.get("mixer"))
