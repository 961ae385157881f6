"""What a `mixer` changes: the budget's meaning, and each metric's labels and dummies."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fractions import Fraction

from deniable_shared.accounting import Budget
from deniable_shared.dummy_accounting import Price, price
from deniable_shared.errors import CalibrationError, suggest
from deniable_shared.labels import MAX_LABELS
from deniable_shared.mechanisms.one_cell import refusal
from deniable_shared.schema.metric import MAX_DELTA, MIN_DELTA, MIN_EPSILON, Metric
from deniable_shared.toml_table import TomlTable

MIXED_BUDGET = Budget(Fraction(8), "year", delta=Fraction(1, 10**6))
_MAX_NAME_LENGTH = 100


def read_mixer(top: TomlTable) -> str | None:
    if "mixer" not in top:
        return None
    if top.format < 3:
        top.refuse("mixer", "needs schema format 3; run `deniable upgrade` on this file first")
    expected = f"the name of whoever runs the mixer, in up to {_MAX_NAME_LENGTH} characters"
    name: str = top.get("mixer", expected, str).strip()
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        top.refuse_value("mixer", expected)
    return name


def read_mixed_budget(top: TomlTable) -> Budget:
    if "budget" not in top:
        return MIXED_BUDGET
    table, budget = top.table("budget", "a [budget] table"), MIXED_BUDGET
    for key in {"draws", "lifetime_epsilon", "accounting", "when_short"} & table.content.keys():
        table.refuse(key, "cannot go with a `mixer`, where every metric answers; remove it")
    table.allow_only(("epsilon", "delta", "period"))
    table.choice("period", ("year",), "year")
    if "epsilon" in table:
        budget = budget._replace(epsilon=table.number("epsilon", MIN_EPSILON, 1000))
    if "delta" in table:
        budget = budget._replace(delta=table.number("delta", MIN_DELTA, MAX_DELTA))
    return budget


def with_dummies(
    top: TomlTable,
    tables: Mapping[str, TomlTable],
    metrics: Mapping[str, Metric],
    budget: Budget,
    window: str,
    labels: Collection[str],
) -> dict[str, Metric]:
    private = sum(not each.definition.is_presence for each in metrics.values())
    try:
        each_costs = price(budget.epsilon, budget.delta, window, private)
    except CalibrationError as error:
        top.refuse("mixer", str(error))
    mixed = {}
    for name, metric in metrics.items():
        table, is_presence = tables[name], metric.definition.is_presence
        own = Price(0, 0) if is_presence else each_costs
        if problem := refusal(metric.definition.mechanism, own.dummies):
            table.refuse("mechanism" if "mechanism" in table else "type", problem)
        by = table.words("by", 0, MAX_LABELS) if "by" in table else labels if is_presence else ()
        for label in by:
            if label not in labels:
                table.refuse("by", f"'{label}' is not in [labels]; {suggest(label, labels)}")
        mixed[name] = metric._replace(by=tuple(by), price=own)
    return mixed
