"""Split text into records with the csv module, keeping line numbers."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from deniable_server.tools.csv_input.errors import CsvError

# The line on which it starts, and its cells.
Record = tuple[int, list[str]]


def records(
    lines: Iterable[str], delimiter: str, skip: Sequence[range], name: str | None = None
) -> Iterator[Record]:
    """Given the file's `name`, a stray quote is an error. Without, it may be a title's."""
    # Strict parsing catches unclosed quotes, but would also refuse spaces after a closing one.
    padding = re.compile(f'" +(?={re.escape(delimiter)}|$)')
    numbers: list[int] = []  # of the lines of the record that is being read

    def kept() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if not any(number in each for each in skip):
                numbers.append(number)
                yield (padding.sub('"', line) if '" ' in line else line).rstrip("\x1a")

    reader = csv.reader(kept(), delimiter=delimiter, skipinitialspace=True, strict=bool(name))
    try:
        for cells in reader:
            if name and len(numbers) > 1 and _swallows_rows(cells, delimiter):
                raise csv.Error("it takes in the rows below")
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        if name:
            fix = 'close it, and write a quote inside a quoted cell as ""'
            problem = f"a quote is not closed where its cell ends ({error}); {fix}"
            raise CsvError(name, numbers[0], problem) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Two stray quotes in one column make a valid cell, with a row's delimiters per line break."""
    return len(cells) == 1 or any(
        cell.count(delimiter) == cell.count("\n") * (len(cells) - 1) > 0 for cell in cells
    )


def filled_width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)
