"""The furthest of several ordered steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from deniable_shared.core import encoding
from deniable_shared.metric_types.base import Choice
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_STEPS = 64


class Funnel(encoding.Funnel, Choice):
    name = "funnel"
    first_format = 2
    schema_keys = ("steps",)
    collects = ()
    collected = "the furthest step recorded"
    estimated = "the share that reached each step, among"
    form = "word"

    def __init__(self, steps: Sequence[str]) -> None:
        super().__init__(steps)
        self.names = self.steps

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        return cls(table.words("steps", 2, MAX_STEPS))

    def keys(self) -> dict[str, Any]:
        return {"steps": list(self.names)}

    def scores(self, cleaned: str) -> Iterable[tuple[str, float]]:
        return [(step, 1) for step in self.names[: self.encode(cleaned) + 1]]

    def probes(self) -> list[str]:
        return [self.names[0], self.names[-1], self.names[len(self.names) // 2]]

    def bounds_text(self, unit: str | None) -> str:
        return f"one of {len(self.names)} steps"
