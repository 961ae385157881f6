"""The flags that say what a file leaves open."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import NamedTuple

DECIMAL_MARKS = ("point", "comma")
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}


class FileOptions(NamedTuple):
    columns: Sequence[str] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: Sequence[range] | None = None
    all_rows: bool | None = None

    @staticmethod
    def add_to(parser: ArgumentParser) -> None:
        add = parser.add_argument_group("what the file leaves open").add_argument
        add("--columns", type=_names, metavar="A,B,..", help="the names, if it has no header")
        add("--encoding", help="such as cp1252 or utf-16; default: utf-8")
        add("--delimiter", choices=DELIMITERS, help="what separates its cells")
        add("--decimal", choices=DECIMAL_MARKS, help="the decimal mark")
        add("--skip", type=_ranges, action="extend", metavar="LINES", help="such as 2-3,90-")
        add("--all-rows", action="store_const", const=True, help="no row is a heading or a total")

    @classmethod
    def given(cls, arguments: Namespace) -> "FileOptions":
        return cls(*(getattr(arguments, name) for name in cls._fields))


def _names(text: str) -> list[str]:
    return text.split(",")


def _ranges(text: str) -> list[range]:
    ranges = []
    for part in text.split(","):
        ends = re.fullmatch(r"\s*(\d+)(-(\d*))?\s*", part)
        last = ends and (ends[3] or (10**12 if ends[2] else ends[1]))
        if not (ends and last and int(ends[1]) <= int(last)):
            raise ArgumentTypeError(f"'{part}' is not a line or a range, such as 2, 2-3 or 90-")
        ranges.append(range(int(ends[1]), int(last) + 1))
    return ranges
