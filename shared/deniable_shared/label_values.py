"""Which values a label takes. A rule is a label as the manifest has it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

OTHER = "(other)"
MAX_VALUE_LENGTH = 64


def allows(rule: Mapping[str, Any], value: str) -> bool:
    if "pattern" not in rule:
        return value in rule["values"]
    from deniable_shared.patterns import matches

    fits = 0 < len(value) <= MAX_VALUE_LENGTH and value.isprintable()
    return fits and matches(rule["pattern"], value)
