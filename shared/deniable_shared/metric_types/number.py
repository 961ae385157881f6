"""A number in a range, whose mean is estimated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from deniable_shared.core import encoding
from deniable_shared.mechanisms import one_cell
from deniable_shared.mechanisms.band import Band, Hybrid
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.mechanisms.gaussian import Gaussian
from deniable_shared.mechanisms.laplace import Laplace, Mdm
from deniable_shared.mechanisms.levels import Levels
from deniable_shared.metric_types.base import (
    Calibration,
    MetricType,
    Scaled,
)
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self


class Number(encoding.Number, Scaled):
    name = "number"
    schema_keys = ("range", "norm")
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda _, epsilon, __: Hybrid.calibrate(epsilon),
        "laplace": lambda _, epsilon, __: Laplace.calibrate(epsilon),
        "gaussian": lambda _, epsilon, delta: Gaussian.calibrate(epsilon, delta),
        "exponential": lambda _, epsilon, __: Band.calibrate(epsilon),
        "mdm": lambda _, epsilon, __: Mdm.calibrate(epsilon),
    }
    estimated = "the mean over"
    names = ("mean",)

    def __init__(self, range: Sequence[float], norm: float | str | None = None) -> None:
        super().__init__(range, norm)
        self.scale = self.low, self.high
        self.form = "number" if norm is None else "numbers"

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        return cls(cls._read_range(table), cls._read_norm(table) if "norm" in table else None)

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        return one_cell.for_number(epsilon, takes_nothing=False)

    def or_nothing(self) -> MetricType:
        return _NumberOrNothing(**self.keys())

    def keys(self) -> dict[str, Any]:
        return {"range": [self.low, self.high], "norm": self._norm_key()}

    def scores(self, cleaned: float) -> Iterable[tuple[str, float]]:
        return ((self.names[0], self.clip(cleaned)),)

    def probes(self) -> list[float]:
        # A norm is never negative. Values beyond the range check the clipping too.
        return [0 if self.norm else self.value_at(-1), self.value_at(2), self.value_at(0.3)]

    def example(self) -> float | list[float]:
        return [self.value_at(0.5)] if self.norm else self.value_at(0.5)

    def bounds_text(self, unit: str | None) -> str:
        return (f"L{self.norm:g} norm " if self.norm else "") + self._clipped_text(unit)


class _NumberOrNothing(Number):
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda _, epsilon, __: Levels.calibrate(epsilon, takes_nothing=True)
    }

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        return one_cell.for_number(epsilon, takes_nothing=True)
