"""How a row of a CSV file spells each form of value.

A reader gives what an app would pass to `record`, or None for a missing value.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from deniable_server.tools.csv_input.errors import quoted
from deniable_server.tools.csv_input.numbers import NumberParser, parse_number, unit_remover
from deniable_server.tools.csv_input.spelling import (
    FLAGS,
    MISSING,
    fold_value,
    trim,
    unit_spellings,
)
from deniable_shared.errors import UnusableValue
from deniable_shared.metric_types import MetricType
from deniable_shared.metric_types.base import Form

# Tools write a column of whole numbers as 1.0, 2.0 once it has a gap.
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")
_AGE = re.compile(r"(\d{1,9})(?:[.,]00?|\+)?")
_WITH_UNIT = re.compile(
    r"[-+]?\d[\d.,\s]*+(?P<after>(?:[^\W\d_]|[%°])[^\s\d;,|]{0,12}\d?)"
    r"|(?P<before>[A-Z]{3}) ?[-\d.,]+"
)
_BRACKETS = ("[]", "()", "{}")

# Takes the texts in a metric's columns.
Reader = Callable[[Sequence[str]], Any]


class AmbiguousValue(Exception):
    """The message continues "the value in this column ...", and ends with the fix."""


class Notation(NamedTuple):
    """A parser for each of a metric's columns that holds a lone number; --decimal; the unit."""

    parsers: Sequence[NumberParser]
    decimal: str | None
    unit: str | None


def word_matcher(listed: Sequence[str]) -> Callable[[str], str | None]:
    """Gives the listed word that a text spells; else None if it is missing, or else the text."""
    by_fold: dict[str, list[str]] = {}
    for word in listed:
        by_fold.setdefault(fold_value(word), []).append(word)

    @lru_cache(maxsize=4096)
    def match(text: str) -> str | None:
        trimmed, folded = trim(text), fold_value(text)
        if folded not in by_fold and (whole := _WHOLE_NUMBER.fullmatch(folded)):
            folded = whole[1]
        words = by_fold.get(folded)
        if words is None:
            return None if trimmed in MISSING else trimmed
        if len(words) == 1:
            return words[0]
        if text in words or trimmed in words:
            return text if text in words else trimmed
        raise AmbiguousValue(f"could be {words[0]!r} or {words[1]!r}; spell it as one of them")

    return match


def _flag_reader(_: MetricType, __: Notation) -> Reader:
    match = word_matcher(list(FLAGS))

    def read(texts: Sequence[str]) -> Any:
        word = match(texts[0])
        return word and FLAGS.get(word, word)

    return read


def _word_reader(kind: MetricType, _: Notation) -> Reader:
    match = word_matcher(kind.names)
    return lambda texts: match(texts[0])


def _words_reader(kind: MetricType, _: Notation) -> Reader:
    match, listed = word_matcher(kind.names), frozenset(kind.names)

    def read(texts: Sequence[str]) -> list[str] | None:
        whole = match(texts[0])
        if whole is None or whole in listed:
            return None if whole is None else [whole]
        words = []
        for item in re.split(r"[,;|]", _unbracketed(whole)):
            word = match(item.strip().strip("'\""))
            words += [word] if word is None or word in listed else list(map(match, word.split()))
        return [word for word in words if word is not None]

    return read


def _text_reader(_: MetricType, __: Notation) -> Reader:
    """Any text may be a value, `None` and `NA` too, so only `?` and an empty cell are missing."""
    return lambda texts: None if (text := trim(texts[0])) in ("", "?") else text


def _number_reader(_: MetricType, notation: Notation) -> Reader:
    (parse,) = notation.parsers
    return lambda texts: _number(texts[0], parse, notation.unit)


def _numbers_reader(_: MetricType, notation: Notation) -> Reader:
    def read_columns(texts: Sequence[str]) -> list[float | None] | None:
        numbers = [
            _number(*each, notation.unit) for each in zip(texts, notation.parsers, strict=True)
        ]
        return None if numbers.count(None) == len(numbers) else numbers

    if notation.parsers:
        return read_columns
    remove_unit = unit_remover(notation.unit)
    return lambda texts: _numbers_in(trim(texts[0]), notation, remove_unit)


def _pair_reader(kind: Any, notation: Notation) -> Reader:
    """From a column for each side, or from one that holds `row|column`."""
    parsers, sides = iter(notation.parsers), []
    for side in (kind.rows, kind.columns):
        own = [next(parsers, None) or _plain_parser(notation)] if side.kind.form == "number" else []
        sides.append(READERS[side.kind.form](side.kind, notation._replace(parsers=own)))

    def read(texts: Sequence[str]) -> list[Any] | None:
        if len(texts) == 1:
            if (text := trim(texts[0])) in MISSING:
                return None
            inner = _unbracketed(text)
            texts = inner.split(next((mark for mark in "|;" if mark in inner), ","))
            if len(texts) != 2:
                raise UnusableValue("the value is not a pair, such as `row|column`")
            texts = [each.strip().strip("'\"") for each in texts]
        pair = [side([text]) for side, text in zip(sides, texts, strict=True)]
        return None if None in pair else pair

    return read


def _plain_parser(notation: Notation) -> NumberParser:
    """For a number that shares its cell, so that no pass over its column settled the mark."""
    remove_unit = unit_remover(notation.unit)

    def parse(text: str) -> float | None:
        if notation.decimal is None and re.search(r"\d,\d", text):
            raise AmbiguousValue("has a comma in a number; say --decimal point or --decimal comma")
        return parse_number(remove_unit(text), notation.decimal or "point")

    return parse


def _age_reader(kind: MetricType, _: Notation) -> Reader:
    """With no column, every device is new."""
    match = word_matcher(kind.names)

    def read(texts: Sequence[str]) -> int | str | None:
        word = match(texts[0]) if texts else "0"
        if word is None or word == kind.names[-1]:
            return word
        if not (age := _AGE.fullmatch(word)):
            raise UnusableValue(f"the value is not an age in windows, or `{kind.names[-1]}`")
        return int(age[1])

    return read


def _number(text: str, parse: NumberParser, unit: str | None) -> float | None:
    number = parse(text)
    if number is None and trim(text) not in MISSING:
        _refuse_unit(text, unit)
        raise UnusableValue("the value is not a number")
    return number


def _refuse_unit(text: str, declared: str | None) -> None:
    """Rows in another unit are the large ones or the small, so leaving them out would mislead."""
    found = _WITH_UNIT.fullmatch(trim(text))
    if not found or (unit := found["after"] or found["before"]) in unit_spellings(declared):
        return
    if declared:
        fix = f"the schema's unit is {quoted(declared)}; convert the value, or change `unit`"
        raise AmbiguousValue(f"is in {quoted(unit)}, but {fix}")
    raise AmbiguousValue(f"has a unit; to read it, give the metric unit = {quoted(unit)}")


def _numbers_in(
    text: str, notation: Notation, remove_unit: Callable[[str], str]
) -> list[float | None] | None:
    if text in MISSING:
        return None
    inner, decimal = _unbracketed(text), notation.decimal
    if inner != text and not re.search(r"[;|]|\d\s+[-\d]", inner):
        decimal = "point"  # a list as programs write it, in which only commas separate
    if decimal is None and re.search(r"\d,\d", inner):
        raise AmbiguousValue(
            "has a comma that could separate numbers (--decimal point) "
            "or start a fraction (--decimal comma); say which"
        )
    items = re.split(r"[\s;|]+|,\s+" if decimal == "comma" else r"\s*[,;|]\s*|\s+", inner.strip())
    # A unit may stand apart, but an empty item is a missing number.
    bare = [remove_unit(item) for item in items if remove_unit(item) or not item]
    numbers = [parse_number(item, decimal or "point") for item in bare] if inner.strip() else []
    if None in numbers:
        _refuse_unit(re.split(r"[;|]|, ", inner)[-1], notation.unit)
    return numbers


def _unbracketed(text: str) -> str:
    return text[1:-1] if text[0] + text[-1] in _BRACKETS else text


READERS: dict[Form, Callable[[MetricType, Notation], Reader]] = {
    "flag": _flag_reader,
    "word": _word_reader,
    "words": _words_reader,
    "text": _text_reader,
    "number": _number_reader,
    "numbers": _numbers_reader,
    "pair": _pair_reader,
    "nothing": _age_reader,
}
