"""One metric of a schema, and how its [metrics.NAME] table is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from fractions import Fraction
from typing import Any, NamedTuple

from deniable_shared.accounting import Budget, Cost
from deniable_shared.definition import Definition, Draw
from deniable_shared.dummy_accounting import Price
from deniable_shared.errors import CalibrationError, UnusableValue
from deniable_shared.metric_types import TYPES, MetricType, Presence, Set
from deniable_shared.mixing import Pool
from deniable_shared.toml_table import TomlTable
from deniable_shared.windows import WINDOWS

MIN_EPSILON, MAX_EPSILON = 0.001, 20
MIN_DELTA, MAX_DELTA = 1e-18, 0.1
MAX_WEIGHT = 1000
MIXED_EPSILON = Fraction(4)

_COMMON_KEYS = ("type", "description", "expires", "by")
_PRIVATE_KEYS = (
    *("collect", "epsilon", "delta", "mechanism"),
    *("unit", "if_unrecorded", "scope", "weight"),
)
_FORMAT_2_KEYS = ("scope", "weight", "names")


class Metric(NamedTuple):
    """A definition, and the keys that can change without changing what its reports mean.

    With a mixer, `by` has the labels that travel with it, and `price` its dummies.
    """

    definition: Definition
    description: str = ""
    expires: date | None = None
    weight: int = 1
    own_names: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    price: Price | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """What to call each estimate."""
        return self.own_names or self.definition.type.names

    def pool(self, app: str, key: bytes) -> Pool:
        """With a mixer."""
        assert self.price
        own, cells = self.definition, self.definition.mechanism.cell_count
        return Pool(app, key, own.id, own.window, cells, self.price.dummies, self.by)

    def to_json(self, format: int) -> dict[str, Any]:
        stored = {
            **self.definition.to_json(),
            "description": self.description,
            "expires": self.expires and self.expires.isoformat(),
        }
        if format > 1 and not self.definition.is_presence:
            stored["weight"] = self.weight
        if self.own_names:
            stored["names"] = list(self.own_names)
        if self.price:
            cells = self.definition.mechanism.cell_count
            stored |= {"by": list(self.by), "cells": cells, **self.price._asdict()}
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Metric:
        return cls(
            Definition.from_json(stored),
            stored["description"],
            stored["expires"] and date.fromisoformat(stored["expires"]),
            stored.get("weight", 1),
            tuple(stored.get("names", ())),
            tuple(stored.get("by", ())),
            Price(stored["dummies"], stored["charge"]) if "dummies" in stored else None,
        )


def read_metrics(
    tables: Mapping[str, TomlTable], window: str, budget: Budget, is_mixed: bool
) -> dict[str, Metric]:
    kinds = {name: _read_type(table) for name, table in tables.items()}
    weights = {
        name: _read_weight(tables[name], budget)
        for name in kinds
        if not isinstance(kinds[name], Presence)
    }
    metrics = {}
    for name, table in tables.items():
        kind, weight = kinds[name], weights.get(name, 1)
        if "by" in table and not is_mixed:
            table.refuse("by", "is for a schema with a `mixer`; remove it, as every label is sent")
        if isinstance(kind, Presence):
            definition = _read_public(name, table, kind, window)
        else:
            share = Fraction(weight, sum(weights.values()))
            draw = Draw(budget.draws, budget.period, share) if budget.draws else None
            epsilon = _read_epsilon(table, budget, is_mixed)
            definition = _read_private(name, table, kind, window, draw, epsilon, is_mixed)
        description, expires = table.text("description") or "", _read_expires(table)
        metrics[name] = Metric(definition, description, expires, weight, _read_names(table, kind))
    return metrics


def _read_epsilon(table: TomlTable, budget: Budget, is_mixed: bool) -> Fraction:
    if "epsilon" not in table and table.format >= 3:
        if is_mixed:
            return MIXED_EPSILON
        if budget.draws and budget.epsilon / budget.draws >= MIN_EPSILON:
            return min(budget.epsilon / budget.draws, Fraction(MAX_EPSILON))
    return table.number("epsilon", MIN_EPSILON, MAX_EPSILON)


def _read_private(
    name: str,
    table: TomlTable,
    kind: MetricType,
    window: str,
    draw: Draw | None,
    epsilon: Fraction,
    is_mixed: bool,
) -> Definition:
    choice = table.choice("mechanism", kind.mechanisms, "auto")
    delta = Fraction(0)
    if choice == "gaussian":
        delta = table.number("delta", MIN_DELTA, MAX_DELTA)
    elif "delta" in table:
        table.refuse("delta", 'only mechanism = "gaussian" takes a delta; remove it')
    if_unrecorded = _read_if_unrecorded(table, kind)
    hides_occurrence = table.format >= 3 and if_unrecorded is None
    sent = _or_nothing(table, kind, choice) if hides_occurrence else kind
    try:
        if is_mixed and choice == "auto":
            mechanism = sent.one_cell(epsilon)
        else:
            mechanism = sent.calibrate(choice, epsilon, delta)
    except CalibrationError as error:
        if is_mixed and choice == "auto":
            table.refuse("type", str(error))
        table.refuse("mechanism", f'{error}; use "auto", or change epsilon')
    return Definition(
        name=name,
        type=kind,
        window=window,
        mechanism=mechanism,
        epsilon=epsilon,
        delta=delta,
        collect=_read_collect(table, kind),
        unit=table.text("unit") or None,
        if_unrecorded=if_unrecorded,
        scope=table.choice("scope", ("window", "run"), "run" if table.format >= 3 else "window"),
        draw=draw,
        hides_occurrence=hides_occurrence,
    )


def _or_nothing(table: TomlTable, kind: MetricType, choice: str) -> MetricType:
    with suppress(CalibrationError):
        if choice in (sent := kind.or_nothing()).mechanisms:
            return sent
    subject = f"a {kind.name}" if choice == "auto" else f"'{choice}'"
    table.refuse(
        "if_unrecorded",
        f"is missing, and {subject} has no way to say that nothing was recorded; "
        "set it to the value that such a run should report",
    )


def _read_public(name: str, table: TomlTable, kind: MetricType, window: str) -> Definition:
    for key in filter(table.content.__contains__, _PRIVATE_KEYS):
        reason = "is sent with no noise in each of its windows, and is never recorded"
        table.refuse(key, f"a {kind.name} metric {reason}; remove this key")
    return Definition(
        name=name,
        type=kind,
        window=table.choice("window", WINDOWS, window),
        mechanism=kind.calibrate("auto", Fraction(0)),
        epsilon=Fraction(0),
    )


def _read_type(table: TomlTable) -> MetricType:
    # A misspelt key comes first: it is the cause of the "missing" errors that would follow.
    type_keys = dict.fromkeys(key for kind in TYPES.values() for key in kind.schema_keys)
    table.allow_only([*_COMMON_KEYS, *_PRIVATE_KEYS, *type_keys])
    kind = TYPES[table.choice("type", TYPES)]
    table.require_format(kind.first_format, "type", f"a {kind.name} metric")
    for key in table.content:
        if key in type_keys and key not in kind.schema_keys:
            table.refuse(key, f"a {kind.name} metric does not take this key; remove it")
        if key in _FORMAT_2_KEYS:
            table.require_format(2, key)
    return kind.read(table)


def _read_weight(table: TomlTable, budget: Budget) -> int:
    if "weight" not in table:
        return 1
    if not budget.draws:
        table.refuse("weight", "only a drawn metric has one; set `draws` in [budget], or remove it")
    return table.integer("weight", 1, MAX_WEIGHT)


def _read_names(table: TomlTable, kind: MetricType) -> tuple[str, ...]:
    count = len(kind.names)
    return tuple(table.words("names", count, count)) if "names" in table else ()


def _read_collect(table: TomlTable, kind: MetricType) -> str | None:
    if kind.collects:
        default = kind.default_collect if table.format >= 3 else None
        return table.choice("collect", kind.collects, default)
    if "collect" in table:
        table.refuse("collect", f"a {kind.name} reports {kind.collected}; remove this key")
    return None


def _read_if_unrecorded(table: TomlTable, kind: MetricType) -> Any:
    if "if_unrecorded" not in table:
        return [] if isinstance(kind, Set) and table.format >= 3 else None
    value = table.content["if_unrecorded"]
    if not kind.is_listed(value):
        table.refuse_value("if_unrecorded", "something that the metric lists")
    try:
        cleaned = kind.clean(value)
    except UnusableValue as error:
        table.refuse("if_unrecorded", f"{error}; set it to a value of this {kind.name} metric")
    if kind.clips(cleaned):
        table.refuse_value("if_unrecorded", "a value inside the metric's bounds")
    return cleaned


def _read_expires(table: TomlTable) -> date | None:
    if "expires" not in table:
        return None
    expected = "a date such as 2030-12-31"
    value = table.get("expires", expected, date, str)
    with suppress(ValueError):
        return date.fromisoformat(str(value))
    table.refuse_value("expires", expected)


def report_costs(metrics: Mapping[str, Metric], windows: int) -> Counter[Cost]:
    """The reports of a device that sends every metric in this many windows."""
    reports: Counter[Cost] = Counter()
    for metric in metrics.values():
        if not metric.definition.is_presence:
            reports[metric.definition.cost] += windows
    return reports
