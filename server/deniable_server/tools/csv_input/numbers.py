"""Numbers with a decimal point or comma, and with or without thousands separators."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from deniable_server.tools.csv_input.csv_file import CsvFile, open_csv
from deniable_server.tools.csv_input.options import DECIMAL_MARKS, FileOptions
from deniable_server.tools.csv_input.spelling import MISSING, trim, unit_spellings

_SPACERS = " '\u2019\u00a0\u2009\u202f"
# Full-width characters and the typographic minus sign, as ASCII.
_TO_ASCII = {**{code + 0xFEE0: code for code in range(0x21, 0x7F)}, 0x2212: ord("-")}
_CURRENCY = re.compile(r"^([-+(]?)[$€£¥₹]\s*|\s*[$€£¥₹](\)?)$")
_ACCOUNTING_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")

# Gives None for text that is not a number.
NumberParser = Callable[[str], float | None]


def _grammar(mark: str, grouper: str) -> re.Pattern[str]:
    in_threes = rf"[1-9]\d{{0,2}}(?:[{grouper}{_SPACERS}]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:{grouper}\d\d)+{grouper}\d{{3}}"
    grouped = f"{in_threes}|{in_lakhs}"
    digits = rf"(?:{grouped})(?:{mark}\d*)?|(?:\d+(?:{mark}\d*)?|{mark}\d+)(?:e[-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{digits}|inf|infinity)", re.ASCII | re.IGNORECASE)


_GRAMMARS = {"point": _grammar(r"\.", ","), "comma": _grammar(",", r"\.")}
_TO_PLAIN = {
    "point": str.maketrans("", "", "," + _SPACERS),
    "comma": str.maketrans(",", ".", "." + _SPACERS),
}


def parse_number(text: str, decimal: str) -> float | None:
    text = text.strip()
    if text.isdecimal():
        return float(text)
    grammar = _GRAMMARS[decimal]
    if grammar.fullmatch(text) or grammar.fullmatch(text := _without_formatting(text)):
        return float(text.translate(_TO_PLAIN[decimal]))
    return None


def unit_remover(unit: str | None) -> Callable[[str], str]:
    """Gives `20` for `20 ms` or `EUR 20`. Letter case matters only between bits and bytes."""
    spellings = "|".join(
        re.sub("[bB]", r"(?-i:\g<0>)", re.escape(each)) for each in unit_spellings(unit)
    )
    if not spellings:
        return lambda text: text
    around = re.compile(rf"(?<=[\d.,])\s*(?:{spellings})\.?(?=\)?$)|^(?:{spellings})\s*", re.I)

    def remove(text: str) -> str:
        # Superscripts would fold into digits, so text that has no unit is left as it is.
        bare, found = around.subn("", unicodedata.normalize("NFKC", trim(text)), count=1)
        return bare if found else text

    return remove


def _without_formatting(text: str) -> str:
    """What a spreadsheet shows as `($1,200)` or `1,200-` is -1,200."""
    text = _CURRENCY.sub(r"\1\2", trim(text).translate(_TO_ASCII), count=1)
    negative = _ACCOUNTING_NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def decimal_mark(file: CsvFile, units: Mapping[int, str | None]) -> str:
    """The mark of the columns that `units` has. Any row may settle it, so this reads them all."""
    removers = {column: unit_remover(unit) for column, unit in units.items()}
    seen: dict[str | None, tuple[int, int, str]] = {}  # the first cell that shows each
    for line, cells in file.rows():
        for column, remove_unit in removers.items():
            if not (text := cells[column]).isdecimal():
                seen.setdefault(_mark_shown(text := remove_unit(text)), (line, column, text))
    shown = [mark for mark in seen if mark in DECIMAL_MARKS]
    mark = file.options.decimal or next(iter(shown), None)
    for other in set(shown) - {mark}:
        fix = f"line {seen[mark][0]} has a {mark}" if mark in seen else f"give --decimal {other}"
        raise file.cell_error(*seen[other], f"has a decimal {other}, not a {mark}: {fix}")
    # Programs that write decimal commas separate their cells with something else.
    doubt = seen.get("either,") or (file.delimiter != "," and seen.get("either."))
    if mark or not doubt:
        return mark or "point"
    readings = (f"{parse_number(doubt[2], each):g} (--decimal {each})" for each in DECIMAL_MARKS)
    raise file.cell_error(*doubt, f"could be {' or '.join(readings)}; say which")


def number_parser(decimal: str, unit: str | None = None) -> NumberParser:
    remove_unit = unit_remover(unit)
    return lambda text: parse_number(text if text.isdecimal() else remove_unit(text), decimal)


@lru_cache(maxsize=4096)
def _mark_shown(text: str) -> str | None:
    with_point, with_comma = parse_number(text, "point"), parse_number(text, "comma")
    if with_point == with_comma:
        return None
    if None in (with_point, with_comma):
        return "comma" if with_point is None else "point"
    return "either," if "," in text else "either."


def read_numbers(
    path: str, names: Sequence[str], options: FileOptions
) -> Iterator[list[float | None]]:
    """Each row's values in the named columns: None where missing, CsvError for other text."""
    with open_csv(path, names, options) as file:
        indexes = [file.require(name) for name in names]
        parse = number_parser(decimal_mark(file, dict.fromkeys(indexes)))
        for line, cells in file.rows():
            numbers = [parse(cells[index]) for index in indexes]
            for index, number in zip(indexes, numbers, strict=True):
                if number is None and trim(cells[index]) not in MISSING:
                    problem = "is not a number; correct it, or leave the cell empty"
                    raise file.cell_error(line, index, cells[index], problem)
            yield numbers
