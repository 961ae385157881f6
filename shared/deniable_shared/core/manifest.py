"""The manifest: a schema as a device needs it, with every default and mechanism worked out."""

from __future__ import annotations

from datetime import date
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from deniable_shared.core.encoding import encoding_for
from deniable_shared.core.mechanisms import sampler

VERSION = 3


class Cost(NamedTuple):
    """What one report is charged."""

    epsilon: Fraction
    delta: Fraction = Fraction(0)
    rho: Fraction | None = None  # zero-concentrated cost, for Gaussian noise alone


class Budget(NamedTuple):
    epsilon: Fraction
    delta: Fraction
    lifetime_epsilon: Fraction | None
    period: str
    draws: int | None
    renyi_order: float | None  # None for basic accounting


class Entry:
    """What metrics and presence have in common. `entry` is the manifest's own JSON."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.entry = entry
        self.id, self.name, self.window = str(entry["id"]), str(entry["name"]), str(entry["window"])
        self.expiry = inf  # the first moment at which it is no longer collected
        if entry.get("expires"):
            self.expiry = (
                (date.fromisoformat(entry["expires"]) - date(1970, 1, 1)).days + 1
            ) * 86_400
        # What a mixer must be told, as it was when the report was paid for.
        keys = ("window", "cells", "dummies", "by")
        self.pool = [entry[key] for key in keys] if "dummies" in entry else None


class Presence(Entry):
    """That the device ran in a window, and its age in windows. It is sent with no noise."""

    def cell(self, age: int | None) -> int:
        """An age of None is `earlier`: the device first ran before it counted its age."""
        oldest: int = self.entry["max_age"]
        return oldest + 1 if age is None else min(max(age, 0), oldest)


class Metric(Entry):
    def __init__(self, entry: dict[str, Any]) -> None:
        super().__init__(entry)
        self.scope: str = entry["scope"]
        self.collect: str | None = entry["collect"]
        self.any_labels: bool = entry["any_labels"]
        self.weight: int = entry["weight"]
        self.charge: int = entry.get("charge", 0)  # its share of a mixer's limit
        self.cost = Cost(*(entry[key] and Fraction(entry[key]) for key in Cost._fields))
        self.always_answers = entry["unrecorded"] is not None
        self.is_final_at_once = self.collect == "first" and not self.always_answers
        self.encoding = encoding_for(entry["type"], entry["keys"])

    def randomize(self, cleaned: Any) -> list[int]:
        """The cells of one report, of a cleaned value or, for None, of nothing recorded."""
        encoded = self.entry["unrecorded"] if cleaned is None else self.encoding.encode(cleaned)
        return sampler(self.entry["mechanism"], self.entry["parameters"])(encoded)


class Manifest:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.app, self.window = str(stored["app"]), str(stored["window"])
        budget = [stored["budget"][key] for key in Budget._fields]
        budget[:3] = [text and Fraction(text) for text in budget[:3]]
        self.budget = Budget(*budget)
        self.mixer: dict[str, Any] | None = stored["mixer"]
        self.labels: dict[str, dict[str, Any]] = stored["labels"]
        self.metrics = {entry["name"]: Metric(entry) for entry in stored["metrics"]}
        self.presence = {entry["name"]: Presence(entry) for entry in stored["presence"]}
