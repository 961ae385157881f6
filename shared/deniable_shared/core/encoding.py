"""For each type of metric: which values it takes, and the integers that stand for them.

`clean` checks a value as it is recorded. What it gives is plain, not yet clipped, and fit for JSON.
`encode` clips a cleaned value and gives a mechanism's input. A class takes its type's schema keys.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from collections.abc import Set as Unordered
from itertools import islice
from typing import Any
from unicodedata import normalize

from deniable_shared import entropy
from deniable_shared.core.mechanisms import FULL_SCALE
from deniable_shared.core.plain import is_sequence, lp_norm, to_number, to_numbers, to_text, unwrap
from deniable_shared.errors import SchemaError, UnusableValue


class Encoding:
    choices = 0  # for a type that is encoded as one index: how many there are

    def clean(self, value: Any) -> Any:
        raise NotImplementedError

    def encode(self, cleaned: Any) -> Any:
        raise NotImplementedError

    def combine(self, earlier: Any, later: Any) -> Any:
        """Two cleaned values as one, for a type that takes no `collect`."""
        raise NotImplementedError

    def clips(self, cleaned: Any) -> bool:
        """Whether `encode` must cut this value down to fit."""
        return False


class Boolean(Encoding):
    choices = 2

    def clean(self, value: Any) -> bool:
        value = unwrap(value)
        if hasattr(value, "__float__") and to_number(value) in (0, 1):
            return bool(value)
        raise UnusableValue("the value is not true or false")

    def encode(self, cleaned: bool) -> int:
        return 0 if cleaned else 1


class Category(Encoding):
    def __init__(self, values: Sequence[str], other: str | None = None) -> None:
        self.indexes = {value: index for index, value in enumerate(values)}
        self.other, self.choices = other, len(values)

    def clean(self, value: Any) -> str:
        text = to_text(value)
        if text in self.indexes:
            return text
        if self.other is None:
            raise UnusableValue("the value is not listed in `values`, and there is no `other`")
        return self.other

    def encode(self, cleaned: str) -> int:
        return self.indexes[cleaned]


class Distribution(Encoding):
    """A number, encoded as the bucket that holds it."""

    def __init__(self, edges: Sequence[float]) -> None:
        self.edges, self.choices = tuple(map(float, edges)), len(edges) + 1

    def clean(self, value: Any) -> float:
        return to_number(value)

    def encode(self, cleaned: float) -> int:
        return bisect_right(self.edges, cleaned)


class Funnel(Encoding):
    def __init__(self, steps: Sequence[str]) -> None:
        self.steps, self.choices = tuple(steps), len(steps)

    def clean(self, value: Any) -> str:
        if (text := to_text(value)) not in self.steps:
            raise UnusableValue("the value is not listed in `steps`")
        return text

    def combine(self, earlier: str, later: str) -> str:
        return max(earlier, later, key=self.encode)

    def encode(self, cleaned: str) -> int:
        return self.steps.index(cleaned)


class Crosstab(Encoding):
    """A pair of categories or distributions, numbered row by row."""

    def __init__(self, rows: Mapping[str, Any], columns: Mapping[str, Any]) -> None:
        self._names = rows["name"], columns["name"]
        self._row, self._column = (
            Distribution(side["edges"])
            if "edges" in side
            else Category(side["values"], side.get("other"))
            for side in (rows, columns)
        )
        self.choices = self._row.choices * self._column.choices

    def halves(self, value: Any) -> list[Any]:
        if isinstance(value, Mapping):
            return [value[name] for name in self._names if name in value]
        is_ordered = is_sequence(value) and not isinstance(value, Unordered)
        return list(islice(value, 3)) if is_ordered else []

    def clean(self, value: Any) -> list[Any]:
        if len(pair := self.halves(value)) != 2:
            raise UnusableValue(f"the value is not a pair, ({', '.join(self._names)})")
        return [self._row.clean(pair[0]), self._column.clean(pair[1])]

    def encode(self, cleaned: list[Any]) -> int:
        return self._row.encode(cleaned[0]) * self._column.choices + self._column.encode(cleaned[1])


class Set(Encoding):
    def __init__(self, values: Sequence[str], max_items: int) -> None:
        self.indexes, self.max_items = Category(values).indexes, max_items

    def clean(self, value: Any) -> list[str]:
        value = unwrap(value)
        texts = {to_text(item) for item in value} if is_sequence(value) else {to_text(value)}
        listed = sorted(text for text in texts if text in self.indexes)
        if texts and not listed:
            raise UnusableValue("the value is not listed in `values`")
        return listed

    def combine(self, earlier: list[str], later: list[str]) -> list[str]:
        return sorted({*earlier, *later})

    def clips(self, cleaned: list[str]) -> bool:
        return len(cleaned) > self.max_items

    def encode(self, cleaned: list[str]) -> list[int]:
        """Exactly `max_items` indexes: a random few of too many, or padded past the values."""
        indexes = sorted(self.indexes[item] for item in cleaned)
        if len(indexes) > self.max_items:
            return [indexes[at] for at in sorted(entropy.sample(len(indexes), self.max_items))]
        first_pad = len(self.indexes)
        return [*indexes, *range(first_pad, first_pad + self.max_items - len(indexes))]


class String(Encoding):
    """Encoded as symbols: places in the alphabet or, without one, UTF-8 bytes."""

    def __init__(self, max_length: int, alphabet: str | None = None) -> None:
        self.max_length, self.alphabet = max_length, alphabet

    def clean(self, value: Any) -> str:
        """Cut at once, unlike other types, so that a device keeps no more than it could send."""
        text = normalize("NFC", to_text(value))
        whole = text.encode(errors="ignore")
        if whole.decode() != text:
            raise UnusableValue("the value is not valid Unicode")
        text = whole[: self.max_length].decode(errors="ignore")
        if self.alphabet and text.strip(self.alphabet):
            raise UnusableValue("the value has a character that is not in `alphabet`")
        return text

    def encode(self, cleaned: str) -> list[int]:
        return list(map(self.alphabet.index, cleaned) if self.alphabet else cleaned.encode())


class Number(Encoding):
    """Encoded as a position in its range. With a `norm`, the number is a sequence's L_p norm."""

    def __init__(self, range: Sequence[float], norm: float | str | None = None) -> None:
        self.low, self.high = map(float, range)
        self.norm = None if norm is None else float(norm)

    def clean(self, value: Any) -> float:
        return to_number(value) if self.norm is None else lp_norm(to_numbers(value), self.norm)

    def clip(self, cleaned: float) -> float:
        return min(max(cleaned, self.low), self.high)

    def clips(self, cleaned: float) -> bool:
        return not self.low <= cleaned <= self.high

    def encode(self, cleaned: float) -> int:
        return int((self.clip(cleaned) - self.low) / (self.high - self.low) * FULL_SCALE)


class Vector(Encoding):
    """Each coordinate lies in `range`, or the whole vector in a ball of radius `bound`."""

    def __init__(
        self,
        size: int,
        range: Sequence[float] | None = None,
        norm: float | str | None = None,
        bound: float = 0.0,
    ) -> None:
        self.size, self._coordinate = size, Number(range or (-bound, bound))
        self.low, self.high = self._coordinate.low, self._coordinate.high
        self.norm = None if norm is None else float(norm)

    def clean(self, value: Any) -> list[float]:
        numbers = to_numbers(value)
        if len(numbers) != self.size:
            raise UnusableValue(f"the value is not a sequence of {self.size} numbers")
        return numbers

    def clip(self, cleaned: list[float]) -> list[float]:
        if self.norm is None:
            return list(map(self._coordinate.clip, cleaned))
        # Measured on a shrunken copy, since lp_norm saturates on huge input.
        largest = max(map(abs, cleaned)) or 1.0
        length = lp_norm([number / largest for number in cleaned], self.norm)
        if length * largest <= self.high:
            return cleaned
        return [number / largest / length * self.high for number in cleaned]

    def clips(self, cleaned: list[float]) -> bool:
        return self.clip(cleaned) != cleaned

    def encode(self, cleaned: list[float]) -> list[int]:
        return list(map(self._coordinate.encode, self.clip(cleaned)))


_ENCODINGS = {kind.__name__.lower(): kind for kind in Encoding.__subclasses__()}


def encoding_for(type: str, keys: Mapping[str, Any]) -> Encoding:
    if type not in _ENCODINGS:
        raise SchemaError(f"the metric type '{type}' needs a newer Deniable")
    return _ENCODINGS[type](**keys)
