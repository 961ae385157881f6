"""True or false."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from deniable_shared.core import encoding
from deniable_shared.metric_types.base import (
    PICKS,
    Calibration,
    Choice,
)
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self


class Boolean(encoding.Boolean, Choice):
    name = "boolean"
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        name: Choice.mechanisms[name] for name in ("auto", "rr")
    }
    form = "flag"
    collects = (*PICKS, "any")
    names = ("true", "false")

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        return cls()

    def keys(self) -> dict[str, Any]:
        return {}

    def probes(self) -> list[bool]:
        return [True, False]

    def example(self) -> bool:
        return True

    def bounds_text(self, unit: str | None) -> str:
        return "true or false"
