"""That a device ran in a window, and how many windows ago it first did. It has no noise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal, NoReturn

from deniable_shared.errors import UnusableValue
from deniable_shared.mechanisms.exact import Exact
from deniable_shared.metric_types.base import Calibration, Choice
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_AGE = 1000
EARLIER: Final = "earlier"


class Presence(Choice):
    """A cleaned value is an age in windows, or None or EARLIER for a ledger older than it."""

    name = "presence"
    first_format = 2
    schema_keys = ("max_age", "window")
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda kind, *_: Exact(len(kind.names))
    }
    collects = ()
    collected = "its age"
    estimated = "exact counts, by age, of"
    form = "nothing"

    def __init__(self, max_age: int) -> None:
        self.max_age = max_age
        self.names = (*map(str, range(max_age)), f"{max_age}+", EARLIER)

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        return cls(table.integer("max_age", 0, MAX_AGE) if "max_age" in table else 0)

    def keys(self) -> dict[str, Any]:
        return {"max_age": self.max_age}

    def clean(self, value: Any) -> NoReturn:
        raise UnusableValue("presence is sent without being recorded")

    def encode(self, cleaned: int | Literal["earlier"] | None) -> int:
        return (
            self.max_age + 1
            if cleaned is None or cleaned == EARLIER
            else min(max(cleaned, 0), self.max_age)
        )

    def merged_with(self, older: Sequence[Self]) -> Self:
        return min([self, *older], key=lambda each: each.max_age)

    def places_of(self, part: Self) -> list[int]:
        return [self.encode(age) for age in (*range(part.max_age + 1), None)]

    def probes(self) -> list[int | None]:
        return [0, None, self.max_age]

    def example(self) -> None:
        return None

    def bounds_text(self, unit: str | None) -> str:
        return (
            f"windows since the first run, 0 to {self.max_age}+" if self.max_age else "that it ran"
        )
