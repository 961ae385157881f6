"""From a resolved schema to its manifest, by spelling out all that the schema leaves implied.

Manifests of version 1 and 2 were resolved schemas, so this both compiles today's and opens those.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from deniable_shared.core.encoding import encoding_for
from deniable_shared.core.manifest import VERSION
from deniable_shared.core.mechanisms import NOTHING
from deniable_shared.errors import SchemaError

WHEN_SHORT_RETIRED = (
    "when_short is retired; remove it and set draws in [budget], "
    "or run deniable upgrade on the schema"
)
_PRESENCE_KEYS = ("id", "name", "window", "expires", "description", "by", "cells", "dummies")


def wait_days(window: str) -> int:
    """How long after its window a report still counts. A quarterly user must not be dropped."""
    return 120 if window == "month" else 30


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    budget = {"draws": None, **stored["budget"], "renyi_order": stored.get("renyi_order")}
    if budget.pop("when_short", None):
        raise SchemaError(WHEN_SHORT_RETIRED)
    entries = [{"by": list(stored["labels"]), **each} for each in stored["metrics"]]
    return {
        "format": VERSION,
        "app": stored["app"],
        "window": stored["window"],
        "budget": budget,
        "mixer": stored.get("mixer"),
        "labels": stored["labels"],
        "metrics": [upgraded_metric(each) for each in entries if each["type"] != "presence"],
        "presence": [upgraded_presence(each) for each in entries if each["type"] == "presence"],
    }


def upgraded_entry(entry: dict[str, Any]) -> dict[str, Any]:
    return upgraded_presence(entry) if entry["type"] == "presence" else upgraded_metric(entry)


def upgraded_presence(entry: dict[str, Any]) -> dict[str, Any]:
    kept = {key: entry[key] for key in _PRESENCE_KEYS if key in entry}
    return {**kept, "max_age": entry["keys"]["max_age"], "wait_days": wait_days(entry["window"])}


def upgraded_metric(entry: dict[str, Any]) -> dict[str, Any]:
    unrecorded, collect = unrecorded_input(entry), entry.get("collect")
    sigma, distance = map(entry["parameters"].get, ("sigma", "distance"))
    return {
        **entry,
        "scope": entry.get("scope", "window"),
        "collect": collect,
        "unrecorded": unrecorded,
        # A funnel's step, such as paying, is often what changes a label.
        "any_labels": (collect == "last" and unrecorded is None) or entry["type"] == "funnel",
        "rho": str(Fraction(distance**2, 2 * sigma**2)) if sigma else None,
        "weight": entry.get("weight", 1),
        "wait_days": wait_days(entry["window"]),
    }


def unrecorded_input(entry: dict[str, Any]) -> Any:
    """What the mechanism is given when nothing was recorded, or None if nothing is sent."""
    encoding = encoding_for(entry["type"], entry["keys"])
    if "if_unrecorded" in entry:
        return encoding.encode(entry["if_unrecorded"])
    if not entry.get("hides_occurrence"):
        return None
    return encoding.choices or NOTHING
