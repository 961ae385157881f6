"""Typed access to one TOML table, with errors that name the file, the key and a remedy."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from fractions import Fraction
from typing import Any, NoReturn

from deniable_shared.errors import SchemaError, suggest

LARGEST_NUMBER = 1e100
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")


class TomlTable:
    """`format` is that of the schema, once it has been read."""

    def __init__(self, content: dict[str, Any], file: str, path: str = "", format: int = 1) -> None:
        self.content, self._file, self._path, self.format = content, file, path, format

    def __contains__(self, key: str) -> bool:
        return key in self.content

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise SchemaError(f"{self._file}: {self._path}{key}: {problem}") from None

    def require_format(self, needed: int, key: str, subject: str = "this key") -> None:
        if key in self and self.format < needed:
            remedy = f"set format = {needed} at the top of the file, which changes no definition"
            self.refuse(key, f"{subject} needs schema format {needed}; {remedy}")

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.content:
            if key not in keys:
                self.refuse(key, f"unknown key; {suggest(key, keys)}")

    def get(self, key: str, expected: str, *types: type) -> Any:
        """A required value of one of these types; `expected` describes it to the user."""
        if key not in self.content:
            self.refuse(key, f"is missing; set it to {expected}")
        if types and type(self.content[key]) not in types:
            is_quoted = type(self.content[key]) is str
            self.refuse_value(key, expected + (", not text in quotes" if is_quoted else ""))
        return self.content[key]

    def refuse_value(self, key: str, expected: str) -> NoReturn:
        self.refuse(key, f"cannot be {self.content[key]!r:.60}; set it to {expected}")

    def table(self, key: str, expected: str) -> TomlTable:
        return TomlTable(
            self.get(key, expected, dict), self._file, f"{self._path}{key}.", self.format
        )

    def text(self, key: str) -> str | None:
        return self.get(key, "text in quotes", str) if key in self else None

    def check_name(self, key: str, name: str) -> str:
        if not NAME.fullmatch(name):
            self.refuse(key, "is not a valid name; use up to 64 letters, digits, '_', '-' or '.'")
        return name

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        if default is not None and key not in self:
            return default
        value: str = self.get(key, "one of " + ", ".join(f'"{word}"' for word in choices), str)
        if value not in choices:
            self.refuse(key, f"cannot be '{value}' here; {suggest(value, choices)}")
        return value

    def integer(self, key: str, lowest: int, highest: int) -> int:
        expected = f"a whole number from {lowest} to {highest:,}"
        value: int = self.get(key, expected, int)
        if not lowest <= value <= highest:
            self.refuse_value(key, expected)
        return value

    def number(self, key: str, lowest: float, highest: float = LARGEST_NUMBER) -> Fraction:
        """The decimal number as written, so that three times 0.1 is exactly 0.3."""
        expected = f"a number from {lowest:g} to {highest:g}"
        if highest == LARGEST_NUMBER:
            expected = f"a finite number of at least {lowest:g}"
        value = self.get(key, expected, int, float)
        if not lowest <= value <= highest:
            self.refuse_value(key, expected)
        return Fraction(repr(value))

    def numbers(self, key: str, expected: str) -> list[float]:
        values = self.get(key, expected, list)
        if not all(
            type(value) in (int, float) and abs(value) <= LARGEST_NUMBER for value in values
        ):
            self.refuse_value(key, expected)
        return [value + 0.0 for value in values]  # also turns -0.0 into 0.0

    def words(self, key: str, fewest: int, most: int) -> list[str]:
        """A list of distinct values. Whole numbers stand for their digits."""
        expected = 'a list of values in quotes, such as ["light", "dark"]'
        values = self.get(key, expected, list)
        if not all(type(value) in (str, int) and value != "" for value in values):
            self.refuse_value(key, expected)
        words = list(map(str, values))
        for word, count in Counter(words).most_common(1):
            if count > 1:
                self.refuse(key, f"has the duplicate value '{word}'; list each value once")
        if len(words) < fewest:
            self.refuse(key, f"has too few values; list at least {fewest}")
        if len(words) > most:
            self.refuse(key, f"has {len(words):,} values; list at most {most:,}")
        return words
