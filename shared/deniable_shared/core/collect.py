"""How the values that are recorded for one report become the one that is randomized."""

from __future__ import annotations

from operator import add
from typing import Any, NamedTuple

from deniable_shared import entropy
from deniable_shared.core.manifest import Metric

Labels = dict[str, str]
_COMBINE: dict[Any, Any] = {"sum": add, "mean": add, "max": max, "any": max}


class Gathered(NamedTuple):
    """`records` true values as one. The time and labels are the first's, or for `last` the last's.

    They never follow the value that `max` or `random` picked, since that would tell which it was.
    """

    value: Any
    at: float
    labels: Labels
    records: int = 1

    def __repr__(self) -> str:
        return "<Gathered>"  # no true value may reach a log

    def result(self, metric: Metric) -> Any:
        if metric.collect != "mean":
            return self.value
        if isinstance(self.value, list):
            return [total / self.records for total in self.value]
        return self.value / self.records


def merge(metric: Metric, one: Gathered | None, other: Gathered) -> Gathered:
    if one is None:
        return other
    first, last = (other, one) if other.at < one.at else (one, other)
    value, records = first.value, one.records + other.records
    if metric.collect == "last":
        return Gathered(last.value, last.at, last.labels, records)
    if combine := _COMBINE.get(metric.collect):
        is_vector = isinstance(value, list)
        value = list(map(combine, value, last.value)) if is_vector else combine(value, last.value)
    elif metric.collect is None:
        value = metric.encoding.combine(value, last.value)
    elif metric.collect == "random" and entropy.below(records) < last.records:
        value = last.value
    return Gathered(value, first.at, first.labels, records)


def belongs(metric: Metric, report: Labels, recorded: Labels) -> bool:
    """Whether a value recorded under these labels goes into a report with those."""
    if metric.any_labels:
        return True
    if metric.always_answers:
        return all(report.get(name, value) == value for name, value in recorded.items())
    return recorded == report
