"""A number, reported as the bucket that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from deniable_shared.core import encoding
from deniable_shared.metric_types.base import (
    FOLDS,
    Choice,
    span_text,
)
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_EDGES = 1023


class Distribution(encoding.Distribution, Choice):
    name = "distribution"
    schema_keys = ("edges",)
    estimated = "each bucket's share of"
    form = "number"
    collects = FOLDS
    default_collect = None

    def __init__(self, edges: Sequence[float]) -> None:
        super().__init__(edges)
        texts = [repr(edge).removesuffix(".0") for edge in self.edges]
        inner = (f"[{low},{high})" for low, high in zip(texts, texts[1:]))
        self.names = (f"(-inf,{texts[0]})", *inner, f"[{texts[-1]},inf)")

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        expected = f"1 to {MAX_EDGES:,} finite numbers in increasing order, such as [1, 10, 100]"
        edges = table.numbers("edges", expected)
        if not 0 < len(edges) <= MAX_EDGES or edges != sorted(set(edges)):
            table.refuse_value("edges", expected)
        return cls(edges)

    def keys(self) -> dict[str, Any]:
        return {"edges": list(self.edges)}

    def merged_with(self, older: Sequence[Self]) -> Self | None:
        common = set(self.edges).intersection(*(each.edges for each in older))
        return type(self)(sorted(common)) if common else None

    def places_of(self, part: Self) -> list[int]:
        return [0, *map(self.encode, part.edges)]

    def value_at(self, position: float) -> float:
        """Each bucket takes an equal part of the positions, however the edges are spaced."""
        first, last = self.edges[0], self.edges[-1]
        ends = (first - (abs(first) or 1), *self.edges, last + (abs(last) or 1))
        place = position * len(self.names)
        bucket = min(int(place), len(self.edges))
        return ends[bucket] + (ends[bucket + 1] - ends[bucket]) * (place - bucket)

    def probes(self) -> list[float]:
        return [-1e150, self.edges[-1], self.edges[len(self.edges) // 2]]

    def example(self) -> float:
        return self.edges[0]

    def bounds_text(self, unit: str | None) -> str:
        return (
            f"{len(self.names):,} buckets, edges {span_text(self.edges[0], self.edges[-1], unit)}"
        )
