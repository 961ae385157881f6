"""How the values recorded in one window are checked, and become the one that is reported."""

from collections.abc import Callable
from operator import add
from typing import Any, NamedTuple

from deniable_shared import entropy
from deniable_shared.definition import Definition
from deniable_shared.errors import UnknownMetric, UnusableValue
from deniable_shared.schema import Schema

Labels = dict[str, str]

_COMBINE: dict[str | None, Callable[[Any, Any], Any]] = {
    "sum": add,
    "mean": add,
    "max": max,
    "any": max,
}


def check_record(schema: Schema, metric: object, value: Any) -> tuple[Definition, Any]:
    """The metric's definition, and the cleaned value. No error holds the value."""
    if not isinstance(metric, str) or (
        metric not in schema.entries and isinstance(value, str) and value in schema.entries
    ):
        # Swapped arguments put the value where a name would be quoted.
        raise UnknownMetric("record takes a metric's name first, and then the value")
    definition = schema.definition(metric)
    try:
        return definition, definition.type.clean(value)
    except UnusableValue as error:
        reason = str(error)
    except Exception as error:  # the value's own methods ran, and their message may quote it
        reason = f"reading the value raised {type(error).__name__}"
    # Raised out here, so that it has no context to carry the value either.
    raise UnusableValue(f"metric '{definition.name}' was not recorded: {reason}")


class Gathered:
    """True values, folded. Its repr is the default one, which shows none of them.

    The labels are those of the first record, or of the last for `last`. They never follow the
    value that `max` or `random` picked, since that would tell which one it was.
    """

    __slots__ = ("at", "count", "labels", "value")

    def __init__(self, value: Any, at: float, labels: Labels, count: int = 1) -> None:
        self.value, self.at, self.labels, self.count = value, at, labels, count

    def to_json(self) -> list[Any]:
        return [self.value, self.at, self.labels, self.count]

    def add(
        self, definition: Definition, value: Any, at: float, labels: Labels, count: int = 1
    ) -> None:
        """Fold in `count` later values, which are already folded into `value`."""
        collect = definition.collect
        self.count += count
        if combine := _COMBINE.get(collect):
            if type(value) is list:
                self.value = list(map(combine, self.value, value))
            else:
                self.value = combine(self.value, value)
        elif collect == "last":
            self.value, self.at, self.labels = value, at, labels
        elif collect == "random":
            if entropy.below(self.count) < count:
                self.value = value
        elif collect is None:
            self.value = definition.type.combine(self.value, value)

    def result(self, definition: Definition) -> Any:
        if definition.collect != "mean":
            return self.value
        if type(self.value) is list:
            return [total / self.count for total in self.value]
        return self.value / self.count


class Unsaved(NamedTuple):
    """What one client gathered for a metric in a window, on its way to the ledger."""

    metric: str
    definition_id: bytes
    window: int
    destination: str
    run: str
    gathered: Gathered
    is_randomized: bool = False  # then the gathered value is a report's cells


def merge(definition: Definition, saved: Gathered | None, fresh: Gathered) -> Gathered:
    """Both folded together, whichever process gathered them. Neither is changed."""
    if saved is None:
        return fresh
    earlier, later = (fresh, saved) if fresh.at < saved.at else (saved, fresh)
    merged = Gathered(earlier.value, earlier.at, earlier.labels, earlier.count)
    merged.add(definition, later.value, later.at, later.labels, later.count)
    return merged


def is_due_at_once(definition: Definition) -> bool:
    return definition.collect == "first" and definition.if_unrecorded is None


def belongs(definition: Definition, report: Labels, recorded: Labels) -> bool:
    """Under format 2, whether a value recorded under these labels goes into a report with those."""
    if not _minds_labels(definition):
        return True
    if definition.if_unrecorded is None:
        return recorded == report
    return all(report.get(name, value) == value for name, value in recorded.items())


def must_keep_labels_apart(schema: Schema, metric: str) -> bool:
    return schema.format > 1 and _minds_labels(schema.definition(metric))


def _minds_labels(definition: Definition) -> bool:
    brings_its_own = definition.collect == "last" and definition.if_unrecorded is None
    return definition.type.follows_labels and not brings_its_own
