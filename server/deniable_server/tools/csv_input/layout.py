"""Find the delimiter and the header in a file's first lines."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from deniable_server.tools.csv_input.errors import CsvError, NoHeader, quoted
from deniable_server.tools.csv_input.options import DELIMITERS, FileOptions
from deniable_server.tools.csv_input.records import Record, filled_width, records
from deniable_server.tools.csv_input.spelling import FLAGS, bare_name, is_figure

# The delimiter of a file with one column: a control character that text does not hold.
_NO_DELIMITER = "\x1f"


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    first_line: int  # where the header is, or the rows start if there is none
    has_header: bool


def find_layout(
    sample: list[str], name: str, wanted: Collection[str], options: FileOptions
) -> Layout:
    marks, skip = list(DELIMITERS.values()), list(options.skip or ())
    if declared := re.fullmatch(r'"?sep=([^\w"\n])"?[,;\s]*', "".join(sample[:1]), re.IGNORECASE):
        marks, skip = [declared[1]], [*skip, range(2)]
    readings = {
        mark: [row for row in records(sample, mark, skip) if filled_width(row[1])]
        for mark in ([DELIMITERS[options.delimiter]] if options.delimiter else marks)
    }
    if not any(readings.values()):
        raise CsvError(name, None, "is empty; give a file with one row for each device")
    if options.columns is None:
        return _by_header(readings, name, wanted)
    return _by_columns(readings, name, options.columns)


def _by_header(readings: dict[str, list[Record]], name: str, wanted: Collection[str]) -> Layout:
    """The header is the first of the lines that hold the most `wanted` names."""
    folded, found = set(map(bare_name, wanted)), []
    for mark, rows in readings.items():
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            texts = (text for cell in cells for text in (cell, cell.replace("%", " percent")))
            named = folded.intersection(map(bare_name, texts))
            # Beside a number, `y` is a value. A title may hold a name too, but has no row's shape.
            if named and not (named <= FLAGS.keys() and any(map(is_figure, cells))):
                width = filled_width(cells)
                is_row = 1 < width <= len(below) and width <= len(rows[len(rows) // 2][1])
                layout = Layout(mark if cells[1:] else _NO_DELIMITER, cells[:width], line, True)
                heads_figures = is_row and is_figure(below[width - 1])
                found.append(((len(named), is_row, -line, len(cells)), layout, heads_figures))
    if not found:
        line, cells = max((rows[0] for rows in readings.values() if rows), key=lambda r: len(r[1]))
        problem = f"no column of {quoted(', '.join(cells))} is named {' or '.join([*wanted][:6])}"
        raise NoHeader(
            name, line, f"{problem}; rename one, or give --columns if there is no header"
        )
    best = max(found)[1]
    for _, (mark, _, line, _), heads_figures in found:
        if heads_figures and mark == best.delimiter and line < best.first_line:
            fix = f"read one, with --skip {best.first_line}- or --skip 1-{best.first_line - 1}"
            raise CsvError(name, line, f"a table starts here and on line {best.first_line}; {fix}")
    return best


def _by_columns(readings: dict[str, list[Record]], name: str, columns: Sequence[str]) -> Layout:
    """The delimiter is the one that gives most rows a cell for each of the `columns`."""
    width = len(columns)
    usual = {
        mark: sorted(len(c) for _, c in rows)[len(rows) // 2] for mark, rows in readings.items()
    }
    widest = max(usual, key=usual.__getitem__)
    fitting = [mark for mark in usual if usual[mark] == width > 1] or [widest]
    rows = readings[fitting[0]]
    if fitting[1:] or (width == 1 and usual[widest] > 1):
        problem = "could be split into cells in more than one way; give --delimiter"
        raise CsvError(name, rows[-1][0], f"{problem}, and name every column in --columns")
    mark, folded = fitting[0] if width > 1 else _NO_DELIMITER, list(map(bare_name, columns))
    for line, cells in rows:
        pairs = zip(folded, map(bare_name, cells), strict=False)
        named = len(cells) >= width and all(given in ("", found) for given, found in pairs)
        # Under a name such as `y`, a line that holds it is a row if others hold it too.
        if named and not any(map(is_figure, cells)) and [c for _, c in rows].count(cells) < 3:
            return Layout(mark, list(columns), line, True)
    # Words too few for a row are a title.
    starts = (line for line, cells in rows if len(cells) >= width or any(map(is_figure, cells)))
    return Layout(mark, list(columns), next(starts, rows[0][0]), False)
