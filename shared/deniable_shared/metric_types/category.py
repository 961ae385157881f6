"""One of a list of values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from deniable_shared.core import encoding
from deniable_shared.metric_types.base import (
    Choice,
    all_names,
)
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_VALUES = 65_536


class Category(encoding.Category, Choice):
    name = "category"
    schema_keys = ("values", "other")
    form = "word"

    def __init__(self, values: Sequence[str], other: str | None = None) -> None:
        super().__init__(values, other)
        self.names = tuple(values)

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        values = table.words("values", 2, MAX_VALUES)
        if "other" not in table:
            return cls(values)
        other = str(table.get("other", "one of `values`", str, int))
        if other not in values:
            table.refuse(
                "other", f"'{other}' is not in `values`; add it there, or name one of them"
            )
        return cls(values, other)

    def keys(self) -> dict[str, Any]:
        return {"values": list(self.names), "other": self.other}

    def is_listed(self, value: Any) -> bool:
        return str(value) in self.indexes or str(value).lower() in self.indexes

    def merged_with(self, older: Sequence[Self]) -> Self | None:
        """A value that some lack is folded into `other`, since that is where they put it."""
        if any(each.other != self.other for each in older):
            return None
        if self.other is None:
            return type(self)(all_names([self, *older]))
        common = [name for name in self.names if all(name in each.indexes for each in older)]
        return type(self)(common, self.other)

    def places_of(self, part: Self) -> list[int]:
        return [self.encode(self.clean(name)) for name in part.names]

    def probes(self) -> list[str]:
        return [self.names[0], self.names[-1], self.names[len(self.names) // 2]]

    def bounds_text(self, unit: str | None) -> str:
        return f"one of {len(self.names):,} values"
