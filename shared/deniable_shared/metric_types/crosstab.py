"""Two values in one report, so that one can be read by the other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from deniable_shared.core import encoding
from deniable_shared.metric_types.base import Choice
from deniable_shared.metric_types.category import Category
from deniable_shared.metric_types.distribution import Distribution
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

SEPARATOR = "|"
# The covariance of a side's totals can take time in the square of this.
MAX_PAIRS = 2048


class Side(NamedTuple):
    name: str
    kind: Any  # a Category or a Distribution

    @classmethod
    def of(cls, name: str, **keys: Any) -> Side:
        return cls(name, (Distribution if "edges" in keys else Category)(**keys))

    @classmethod
    def read(cls, metric: TomlTable, key: str) -> Side:
        table = metric.table(key, '{ name = "plan", values = [...] }, or a name and edges')
        table.allow_only(("name", "values", "other", "edges"))
        name = table.check_name("name", table.get("name", "this side's name in quotes", str))
        if "edges" in table and ("values" in table or "other" in table):
            table.refuse("edges", "cannot go with `values` or `other`; keep one or the other")
        return cls(name, (Distribution if "edges" in table else Category).read(table))

    def keys(self) -> dict[str, Any]:
        keys = {"name": self.name, **self.kind.keys()}
        return {key: value for key, value in keys.items() if value is not None}

    def merged_with(self, older: Sequence[Side]) -> Side | None:
        if any((each.name, each.kind.name) != (self.name, self.kind.name) for each in older):
            return None
        kind = self.kind.merged_with([each.kind for each in older])
        return Side(self.name, kind) if kind else None


class Crosstab(encoding.Crosstab, Choice):
    """A category of pairs, row by row."""

    name = "crosstab"
    first_format = 2
    schema_keys = ("rows", "columns")
    estimated = "each pair's share of"
    form = "pair"

    def __init__(self, rows: Mapping[str, Any], columns: Mapping[str, Any]) -> None:
        super().__init__(rows, columns)
        self.rows, self.columns = self.sides = Side.of(**rows), Side.of(**columns)
        self.names = tuple(
            row + SEPARATOR + column
            for row in self.rows.kind.names
            for column in self.columns.kind.names
        )

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        rows, columns = Side.read(table, "rows"), Side.read(table, "columns")
        if rows.name == columns.name:
            table.refuse("columns", f"is called '{rows.name}', as `rows` is; rename one")
        if (pairs := len(rows.kind.names) * len(columns.kind.names)) > MAX_PAIRS:
            table.refuse("columns", f"makes {pairs:,} pairs with `rows`; keep to {MAX_PAIRS:,}")
        kind = cls(rows.keys(), columns.keys())
        if len(set(kind.names)) < pairs:
            table.refuse("rows", f"two pairs read the same; leave '{SEPARATOR}' out of the values")
        return kind

    def keys(self) -> dict[str, Any]:
        return {"rows": self.rows.keys(), "columns": self.columns.keys()}

    def _place(self, row: int, column: int) -> int:
        return row * len(self.columns.kind.names) + column

    def is_listed(self, value: Any) -> bool:
        halves = zip(self.sides, self.halves(value))
        return all(side.kind.is_listed(half) for side, half in halves)

    def merged_with(self, older: Sequence[Self]) -> Self | None:
        rows = self.rows.merged_with([each.rows for each in older])
        columns = self.columns.merged_with([each.columns for each in older])
        return type(self)(rows.keys(), columns.keys()) if rows and columns else None

    def places_of(self, part: Self) -> list[int]:
        columns = self.columns.kind.places_of(part.columns.kind)
        rows = self.rows.kind.places_of(part.rows.kind)
        return [self._place(row, column) for row in rows for column in columns]

    def probes(self) -> list[tuple[Any, Any]]:
        return list(zip(self.rows.kind.probes(), self.columns.kind.probes()))

    def example(self) -> list[Any]:
        return [side.kind.example() for side in self.sides]

    def bounds_text(self, unit: str | None) -> str:
        return " by ".join(f"{side.name} ({side.kind.bounds_text(unit)})" for side in self.sides)
