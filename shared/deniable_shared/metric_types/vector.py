"""Several numbers that share one report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from deniable_shared.core import encoding
from deniable_shared.mechanisms import one_cell
from deniable_shared.mechanisms.base import MAX_REPORT_LENGTH, Mechanism
from deniable_shared.mechanisms.vector import GaussianVector, LaplaceVector, SampledVector
from deniable_shared.metric_types.base import NARROWEST_RANGE, Calibration, Scaled
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self


class Vector(encoding.Vector, Scaled):
    """Each coordinate lies in `range`, or the whole vector in a ball of radius `bound`."""

    name = "vector"
    schema_keys = ("size", "range", "norm", "bound", "names")
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda kind, epsilon, _: SampledVector.calibrate(kind.size, epsilon),
        "laplace": lambda kind, epsilon, _: LaplaceVector.calibrate(kind.size, kind.norm, epsilon),
        "gaussian": lambda kind, *cost: GaussianVector.calibrate(kind.size, kind.norm, *cost),
    }
    estimated = "each coordinate's mean over"
    form = "numbers"

    def __init__(
        self,
        size: int,
        range: Sequence[float] | None = None,
        norm: float | str | None = None,
        bound: float = 0.0,
    ) -> None:
        super().__init__(size, range, norm, bound)
        self.scale = self.low, self.high
        self.names = _numerals(size)

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        size = table.integer("size", 1, MAX_REPORT_LENGTH)
        if "norm" not in table and "bound" not in table:
            return cls(size, cls._read_range(table))
        if "range" in table:
            table.refuse("range", "cannot go with `norm` and `bound`; keep one or the other")
        bound = float(table.number("bound", NARROWEST_RANGE))
        return cls(size, norm=cls._read_norm(table), bound=bound)

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        return one_cell.for_vector(self.size, epsilon)

    def keys(self) -> dict[str, Any]:
        if self.norm is None:
            return {"size": self.size, "range": [self.low, self.high]}
        return {"size": self.size, "norm": self._norm_key(), "bound": self.high}

    def scores(self, cleaned: list[float]) -> Iterable[tuple[str, float]]:
        return zip(self.names, self.clip(cleaned))

    def value_at(self, position: float) -> float:
        """Shrunken under a norm, so that any `size` of these lie inside the ball."""
        shrink: float = 1 if self.norm is None else self.size ** (1 / self.norm)
        return super().value_at(position) / shrink

    def probes(self) -> list[list[float]]:
        return [[self.low] * self.size, [self.high] * self.size, [self.high, *self.example()[1:]]]

    def example(self) -> list[float]:
        return [self.value_at(0.5)] * self.size

    def bounds_text(self, unit: str | None) -> str:
        if self.norm is None:
            return f"{self.size} numbers, each {self._clipped_text(unit)}"
        return f"{self.size} numbers, scaled to an L{self.norm:g} norm of at most {self.high:,.15g}"


def _numerals(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
