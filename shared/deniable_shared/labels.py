"""Labels: public facts about a device, sent as they are."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from deniable_shared import label_values
from deniable_shared.label_values import MAX_VALUE_LENGTH as MAX_VALUE_LENGTH
from deniable_shared.label_values import OTHER as OTHER
from deniable_shared.toml_table import TomlTable

ABSENT = "(none)"
CAPPED = "(capped)"  # the aggregator's name for a value past the label's max_values
MAX_LABELS = 8
MAX_LABEL_VALUES = 1000
DEFAULT_MAX_LABEL_VALUES = 50


_ESCAPE = r"\\[dDwWsS -/:-@\[-`{-~]"
_PORTABLE_PIECE = re.compile(
    rf"{_ESCAPE}|\[(?:\^|(?!\^))(?:{_ESCAPE}|(?!--|&&|~~|\|\|)[^\\\[\]])+\]|\(\?:|\((?!\?)"
    r"|(?:[*+?]|\{\d+(?:,\d*)?\})(?:\?|(?!\?))(?!\+)|[^\\\[\]{}(*+?]",
    re.ASCII,
)


class Label(NamedTuple):
    """Either a list of `values`, or a `pattern` with a cap on distinct values per window."""

    name: str
    values: tuple[str, ...] = ()
    pattern: str | None = None
    max_values: int | None = None

    def allows(self, value: str) -> bool:
        if self.pattern is None:
            return value in self.values
        return label_values.allows(self.to_json(), value)

    def resolve(self, value: str) -> str:
        """What a device sends for this value."""
        return value if self.allows(value) else OTHER

    def to_json(self) -> dict[str, Any]:
        if self.pattern is None:
            return {"values": list(self.values)}
        return {"pattern": self.pattern, "max_values": self.max_values}

    @classmethod
    def from_json(cls, name: str, rule: dict[str, Any]) -> Label:
        return cls(name, tuple(rule.get("values", ())), rule.get("pattern"), rule.get("max_values"))


def unportable_part(pattern: str) -> str | None:
    """The pattern from its first piece that SDKs could read differently, if it has one."""
    at = 0
    while piece := _PORTABLE_PIECE.match(pattern, at):
        at = piece.end()
    return pattern[at:] or None


def unportable_text(part: str) -> str:
    return f"from '{part:.20}' on, it does not mean the same in Python and JavaScript"


def read_labels(top: TomlTable) -> dict[str, Label]:
    if "labels" not in top:
        return {}
    table = top.table("labels", "a table, [labels]")
    if len(table.content) > MAX_LABELS:
        top.refuse("labels", f"has too many labels; keep at most {MAX_LABELS}")
    return {table.check_name(name, name): _read_label(name, table) for name in table.content}


def _read_label(name: str, table: TomlTable) -> Label:
    expected = "a list of values, or { pattern = '...', max_values = 50 }"
    if isinstance(table.get(name, expected, list, dict), list):
        values = table.words(name, 1, MAX_LABEL_VALUES)
        for value in values:
            if value in (ABSENT, OTHER):
                table.refuse(name, f"'{value}' is counted without being listed; remove it")
            if len(value) > MAX_VALUE_LENGTH or not value.isprintable():
                limit = MAX_VALUE_LENGTH
                table.refuse(name, f"{value!r:.40} is not up to {limit} printable characters")
        return Label(name, tuple(values))
    rule = table.table(name, expected)
    rule.allow_only(("pattern", "max_values"))
    pattern = rule.get("pattern", "a regular expression in single quotes", str)
    try:
        re.compile(pattern, re.ASCII)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        rule.refuse("pattern", f"is not a regular expression ({error}); correct it")
    if rule.format > 1 and (part := unportable_part(pattern)):
        rule.refuse("pattern", f"{unportable_text(part)}; spell it out with classes and counts")
    if "max_values" not in rule:
        return Label(name, (), pattern, DEFAULT_MAX_LABEL_VALUES)
    return Label(name, (), pattern, rule.integer("max_values", 1, MAX_LABEL_VALUES))
