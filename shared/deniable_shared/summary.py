"""What a report says, in words that the device's user can read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from deniable_shared.definition import Definition
from deniable_shared.mechanisms.exact import Exact
from deniable_shared.metric_types import Presence


def summary(definition: Definition, cells: Sequence[int]) -> str:
    return (
        f"{definition.name}: {definition.mechanism.report_text(cells, definition.sent_type.names)}"
    )


def summary_of(entry: dict[str, Any], cells: Sequence[int]) -> str:
    """From a manifest's entry, for a metric or for presence."""
    if "max_age" not in entry:
        return summary(Definition.from_json(entry), cells)
    ages = Presence(entry["max_age"]).names
    return f"{entry['name']}: {Exact(len(ages)).report_text(cells, ages)}"
