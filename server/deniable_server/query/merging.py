"""Which of a metric's definitions are read together, and how two of them differ."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from deniable_shared.definition import Definition
from deniable_shared.metric_types import MetricType
from deniable_shared.schema import Schema

# The keys whose items may come and go without splitting a metric's history.
MERGING_KEYS = ("values", "edges")
# Reports at a rate this many times lower each weigh so much that a few give no sound interval.
RATE_GAP = 10
FEW_REPORTS = 30
_MOST_NAMED = 5

_Key = TypeVar("_Key")


class MergeRules:
    """The rules for one app, from its schemas, oldest first. Definitions come newest first."""

    def __init__(self, schemas: Sequence[Schema]) -> None:
        self._schemas = schemas
        self.merges_meanings = schemas[-1].format >= 2
        self._sampled = {
            metric.definition.id
            for schema in schemas
            if schema.budget.when_short
            for metric in schema.metrics.values()
        }

    def definitions(self, metric: str) -> list[Definition]:
        """Every definition that the metric has had."""
        known: dict[bytes, Definition] = {}
        for schema in reversed(self._schemas):
            if metric in schema.entries:
                definition = schema.definition(metric)
                known.setdefault(definition.id, definition)
        return list(known.values())

    def rate(self, definition: Definition, window: int) -> float | None:
        """None if devices may skip windows, at a rate that no report tells."""
        return None if definition.id in self._sampled else float(definition.rate(window))

    def rates_clash(self, definitions: Collection[Definition]) -> bool:
        """Drawn reports are weighted by their rate, so they cannot join any of unknown rate."""
        is_drawn = any(each.draw for each in definitions)
        return is_drawn and any(each.id in self._sampled for each in definitions)

    def can_merge(self, definitions: Sequence[Definition], is_asked: bool = False) -> bool:
        """Under format 1, different meanings merge only when `definition=` asks for it."""
        return not self.rates_clash(definitions) and self.meanings_merge(definitions, is_asked)

    def meanings_merge(self, definitions: Sequence[Definition], is_asked: bool = False) -> bool:
        newest, *others = _one_of_each_meaning(definitions)
        if not others:
            return True
        return (is_asked or self.merges_meanings) and newest.merged_type(others) is not None

    def family(self, definitions: Sequence[Definition]) -> list[Definition]:
        """The first definition and as many of the others as merge with it, the newer first."""
        if self.can_merge(definitions):
            return list(definitions)
        first, *others = definitions
        others = [each for each in others if self.can_merge([first, each])]
        if self.can_merge([first, *others]):
            return [first, *others]
        family = [first]
        for each in others:
            if self.can_merge([*family, each]):
                family.append(each)
        return family

    def families(self, metric: str) -> list[list[Definition]]:
        """The metric's definitions, in sets that can each be read together."""
        families, rest = [], self.definitions(metric)
        while rest:
            families.append(self.family(rest))
            rest = [each for each in rest if each not in families[-1]]
        return families

    def by_default(self, metric: str, reported: Collection[Definition]) -> list[Definition]:
        """What a query includes unless it says otherwise.

        Only definitions with reports can crowd another out, so one that was registered and never
        shipped splits no more than its own meaning does.
        """
        definitions = self.definitions(metric)
        if self.can_merge(definitions):
            return definitions
        candidates = [each for each in definitions if each in reported]
        while candidates and not self.meanings_merge([definitions[0], candidates[0]]):
            del candidates[0]
        if not candidates:
            return self.family(definitions)
        counted = self.family(candidates)
        return [
            each
            for each in definitions
            if each in counted
            or (
                each not in reported
                and self.meanings_merge([counted[0], each])
                and not self.rates_clash([*counted, each])
            )
        ]


def merged_type(definitions: Sequence[Definition]) -> MetricType:
    """The type in which definitions that can be merged are read together."""
    newest, *others = _one_of_each_meaning(definitions)
    kind = newest.merged_type(others) if others else newest.type
    assert kind is not None
    return kind


def _one_of_each_meaning(definitions: Sequence[Definition]) -> Iterator[Definition]:
    seen = []
    for definition in definitions:
        if (meaning := definition.meaning) not in seen:
            seen.append(meaning)
            yield definition


def rarely_reported(reports: Mapping[_Key, int], rates: Mapping[_Key, float]) -> list[_Key]:
    """Of merged definitions, those of each far lower rate that has few reports."""
    at_rate: Counter[float] = Counter()
    for definition, count in reports.items():
        at_rate[rates[definition]] += count
    highest = max(at_rate)
    return [
        each
        for each in reports
        if round(highest / rates[each], 9) > RATE_GAP and at_rate[rates[each]] < FEW_REPORTS
    ]


def differences(old: Definition, new: Definition) -> list[str]:
    """How the meaning changed, a clause for each key."""
    before, after = ({**each.meaning} for each in (old, new))
    old_keys, new_keys = before.pop("keys"), after.pop("keys")
    if old.type.name == new.type.name:
        before, after = {**old_keys, **before}, {**new_keys, **after}
    before["scope"], after["scope"] = old.scope, new.scope
    flags = [each.pop("hides_occurrence", False) for each in (before, after)]
    hidden = [f"a run that records nothing {'now answers' if flags[1] else 'no longer says so'}"]
    return [*_differences(before, after), *hidden * (flags[0] != flags[1])]


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from (f"in {key}, {each}" for each in _differences(old, new))
        elif key in MERGING_KEYS and old and new:
            yield f"{key} {_list_change(old, new)}"
        else:
            yield f"{key} changed from {_value_text(old)} to {_value_text(new)}"


def _list_change(old: Sequence[Any], new: Sequence[Any]) -> str:
    olds, news = set(old), set(new)
    parts = {
        "gained": [item for item in new if item not in olds],
        "lost": [item for item in old if item not in news],
    }
    changes = [f"{verb} {named(items)}" for verb, items in parts.items() if items]
    return " and ".join(changes) or "were reordered"


def named(items: Sequence[Any]) -> str:
    rest = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(map(_value_text, items[:_MOST_NAMED])) + rest


def _value_text(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    return f"'{value}'" if isinstance(value, str) else json.dumps(value)
