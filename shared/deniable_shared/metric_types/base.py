"""What every metric type offers, so that no other code needs to ask which type it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from fractions import Fraction
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from deniable_shared.core.encoding import Encoding
from deniable_shared.errors import CalibrationError
from deniable_shared.mechanisms import one_cell
from deniable_shared.mechanisms.auto import best_for_category
from deniable_shared.mechanisms.base import MAX_CELLS, NOTHING_NAME, Mechanism
from deniable_shared.mechanisms.projective import Projective
from deniable_shared.mechanisms.rr import RandomizedResponse
from deniable_shared.mechanisms.subset import Subset
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

# What an app passes to `record`. A word is listed in the schema, and text is not.
Form = Literal["flag", "word", "words", "text", "number", "numbers", "pair", "nothing"]
# Takes the metric's type, epsilon and delta.
Calibration = Callable[[Any, Fraction, Fraction], Mechanism]

PICKS = ("first", "last", "random")
FOLDS = (*PICKS, "sum", "mean", "max")
NARROWEST_RANGE = 1e-100


class MetricType(Encoding, ABC):
    """An encoding, and what only the compiler and the server need to know about it."""

    name: ClassVar[str]
    first_format: ClassVar[int] = 1  # of the schemas that may have it
    schema_keys: ClassVar[tuple[str, ...]] = ()  # beside those that every metric takes
    mechanisms: ClassVar[Mapping[str, Calibration]]  # by the name that a schema gives
    collects: ClassVar[tuple[str, ...]] = PICKS
    default_collect: ClassVar[str | None] = "last"  # from format 3
    collected: ClassVar[str]  # with no `collects`: in words, what `combine` leaves
    estimated: ClassVar[str] = "each value's share of"  # and then who is counted
    estimates_means: ClassVar[bool] = False
    form: Form
    names: tuple[str, ...]  # of the quantities that are estimated
    scale: tuple[float, float] | None = None  # the range of a mean

    @classmethod
    @abstractmethod
    def read(cls, table: TomlTable) -> Self:
        """Validate `schema_keys` in a metric's table."""

    @abstractmethod
    def keys(self) -> dict[str, Any]:
        """The type's schema keys in canonical form, which its constructor takes back."""

    def calibrate(self, name: str, epsilon: Fraction, delta: Fraction = Fraction(0)) -> Mechanism:
        """Build the mechanism that a schema names, at no more than its declared cost."""
        mechanism = self.mechanisms[name](self, epsilon, delta)
        if mechanism.cell_count > MAX_CELLS:
            raise CalibrationError(
                f"'{name}' needs {mechanism.cell_count:,} counters here, "
                f"and the limit is {MAX_CELLS:,}"
            )
        if mechanism.privacy_loss(delta) > epsilon:
            raise CalibrationError(f"'{name}' cannot stay within this epsilon")
        return mechanism

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        """What `auto` picks with a mixer."""
        raise CalibrationError(f"a mixer cannot carry a {self.name}; list the values in a category")

    def or_nothing(self) -> MetricType:
        """The type that a mechanism is built for, when "nothing was recorded" is an input too."""
        raise CalibrationError(f"a {self.name} cannot say that nothing was recorded")

    def is_listed(self, value: Any) -> bool:
        """False for a schema's own value that `clean` would quietly replace or leave out."""
        return True

    def merged_with(self, older: Sequence[Self]) -> Self | None:
        """The type that values of this one and of older ones all map into, if there is one."""
        return self if all(each.keys() == self.keys() for each in older) else None

    def places_of(self, part: Self) -> list[int]:
        """For each of the `names` of a type that was merged into this one, its place here."""
        places = {name: place for place, name in enumerate(self.names)}
        return [places[name] for name in part.names]

    @abstractmethod
    def scores(self, cleaned: Any) -> Iterable[tuple[str, float]]:
        """What a device adds to each true quantity, by name. Zeros may be left out."""

    def value_at(self, position: float) -> float:
        """For a numeric form: a number from the low end (0) to the high end (1) of what counts."""
        raise NotImplementedError

    @abstractmethod
    def probes(self) -> list[Any]:
        """Values to audit with. The first two are as far apart as values can be."""

    def example(self) -> Any:
        """A usable value, for sample code."""
        return self.names[0]

    @abstractmethod
    def bounds_text(self, unit: str | None) -> str:
        """What a value is cut down to before it is randomized."""


class Choice(MetricType):
    """A type whose value is one of `names`, encoded as its index."""

    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda kind, epsilon, _: best_for_category(len(kind.names), epsilon),
        "rr": lambda kind, epsilon, _: RandomizedResponse.calibrate(len(kind.names), epsilon),
        "subset": lambda kind, epsilon, _: Subset.calibrate(len(kind.names), epsilon),
        "projective": lambda kind, epsilon, _: Projective.calibrate(len(kind.names), epsilon),
    }

    def scores(self, cleaned: Any) -> Iterable[tuple[str, float]]:
        return ((self.names[self.encode(cleaned)], 1),)

    def one_cell(self, epsilon: Fraction) -> Mechanism:
        return one_cell.for_category(len(self.names), epsilon)

    def or_nothing(self) -> MetricType:
        wider = copy(self)
        wider.names = (*self.names, NOTHING_NAME)
        return wider


class Scaled(MetricType):
    """A type whose values are clipped to [low, high] and encoded as positions."""

    collects = FOLDS
    default_collect = None
    estimates_means = True
    low: float
    high: float
    norm: float | None

    def value_at(self, position: float) -> float:
        return self.low + (self.high - self.low) * position

    def _norm_key(self) -> float | str | None:
        return "inf" if self.norm == inf else self.norm  # JSON has no infinity

    def _clipped_text(self, unit: str | None) -> str:
        return f"clipped to {span_text(self.low, self.high, unit)}"

    @staticmethod
    def _read_range(table: TomlTable) -> list[float]:
        expected = "two finite numbers, [low, high]"
        bounds = table.numbers("range", expected)
        if len(bounds) != 2:
            table.refuse_value("range", expected)
        if bounds[1] - bounds[0] < NARROWEST_RANGE:
            table.refuse_value("range", "[low, high] with low below high")
        return bounds

    @staticmethod
    def _read_norm(table: TomlTable) -> float:
        expected = "a number of at least 1, or inf"
        power = table.get("norm", expected)
        if power in ("inf", inf):
            return inf
        if type(power) not in (int, float) or not 1 <= power <= 1e100:
            table.refuse_value("norm", expected)
        return float(power)


def all_names(kinds: Iterable[MetricType]) -> list[str]:
    return list(dict.fromkeys(name for kind in kinds for name in kind.names))


def span_text(low: float, high: float, unit: str | None) -> str:
    return f"{low:,.15g} to {high:,.15g} {unit or ''}".rstrip()
