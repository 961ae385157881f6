"""Text that nobody listed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar
from unicodedata import is_normalized, normalize

from deniable_shared.core import encoding
from deniable_shared.mechanisms.sketch import Sketch
from deniable_shared.metric_types.base import (
    Calibration,
    MetricType,
)
from deniable_shared.toml_table import TomlTable

if TYPE_CHECKING:
    from typing import Self

MAX_BYTES = 128


class String(encoding.String, MetricType):
    """Encoded as symbols: places in the alphabet or, without one, UTF-8 bytes."""

    name = "string"
    schema_keys = ("max_length", "alphabet")
    mechanisms: ClassVar[Mapping[str, Calibration]] = {
        "auto": lambda kind, epsilon, _: Sketch.calibrate(
            kind.alphabet_size, kind.max_length, epsilon
        ),
    }
    estimated = "each string's share of"
    form = "text"
    names = ()  # they are discovered, or asked for

    def __init__(self, max_length: int, alphabet: str | None = None) -> None:
        super().__init__(max_length, alphabet)
        self.alphabet_size = len(alphabet) if alphabet else 256

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        max_length = table.integer("max_length", 1, MAX_BYTES)
        if "alphabet" not in table:
            return cls(max_length)
        expected = 'text that spells out 2 to 256 different characters, such as "abcdef0123456789"'
        characters = sorted(set(normalize("NFC", table.get("alphabet", expected, str))))
        if not 2 <= len(characters) <= 256:
            table.refuse_value("alphabet", expected)
        if shorthand := re.search("a-z|A-Z|0-9", table.content["alphabet"]):
            table.refuse(
                "alphabet", f"'{shorthand[0]}' is not a range here; spell out each character"
            )
        return cls(max_length, "".join(characters))

    def or_nothing(self) -> MetricType:
        return self  # the sketch sends a random slot for it

    def keys(self) -> dict[str, Any]:
        return {"max_length": self.max_length, "alphabet": self.alphabet}

    def decode(self, symbols: Sequence[int]) -> str | None:
        """The text with these symbols, if a device could have sent it."""
        if self.alphabet:
            text = "".join(self.alphabet[symbol] for symbol in symbols)
        else:
            text = bytes(symbols).decode(errors="ignore")
        is_possible = is_normalized("NFC", text) and len(text.encode()) <= self.max_length
        return text if is_possible and len(self.encode(text)) == len(symbols) else None

    def scores(self, cleaned: str) -> Iterable[tuple[str, float]]:
        return ((cleaned, 1),)

    def probes(self) -> list[str]:
        return [*(letter * self.max_length for letter in (self.alphabet or "aé")[:2]), ""]

    def example(self) -> str:
        return (self.alphabet or "example")[:7]

    def bounds_text(self, unit: str | None) -> str:
        alphabet = f", in a {self.alphabet_size}-character alphabet" if self.alphabet else ""
        return f"text cut to {self.max_length} bytes{alphabet}"
