"""Any few of a list of values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from deniable_shared.core import encoding
from deniable_shared.mechanisms import one_cell
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.mechanisms.subset import Subset
from deniable_shared.metric_types.base import Calibration, MetricType, all_names
from deniable_shared.metric_types.category import Category
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_VALUES, MAX_ITEMS = 4096, 64


class Set(encoding.Set, MetricType):
    """A cleaned set is a sorted list of listed values; a window's value is their union."""

    name = "set"
    schema_keys = ("values", "max_items")
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda kind, epsilon, _: Subset.calibrate_for_sets(
            len(kind.names), kind.max_items, epsilon
        ),
    }
    collected = "all the values recorded"
    form = "words"
    collects = ()

    def __init__(self, values: Sequence[str], max_items: int) -> None:
        super().__init__(values, max_items)
        self._member = Category(values)
        self.names = self._member.names

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        values = table.words("values", 2, MAX_VALUES)
        return cls(values, table.integer("max_items", 1, min(len(values), MAX_ITEMS)))

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        return one_cell.for_set(len(self.names), self.max_items, epsilon)

    def keys(self) -> dict[str, Any]:
        return {"values": list(self.names), "max_items": self.max_items}

    def is_listed(self, value: Any) -> bool:
        return all(map(self._member.is_listed, value if isinstance(value, list) else [value]))

    def merged_with(self, older: Sequence[Self]) -> Self | None:
        if any(each.max_items != self.max_items for each in older):
            return None
        return type(self)(all_names([self, *older]), self.max_items)

    def scores(self, cleaned: list[str]) -> Iterable[tuple[str, float]]:
        # A device with too many items keeps a random few, so each counts by its chance.
        return [(item, min(1, self.max_items / len(cleaned))) for item in cleaned]

    def probes(self) -> list[Sequence[str]]:
        items = min(self.max_items, len(self.names) // 2)
        return [self.names[:items], self.names[-items:], []]

    def bounds_text(self, unit: str | None) -> str:
        return f"up to {self.max_items} of {len(self.names):,} values"
