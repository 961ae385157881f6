"""A file as one table: named columns, and rows of equal width."""

import io
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO

from deniable_server.tools.csv_input.errors import CsvError, quoted
from deniable_server.tools.csv_input.layout import find_layout
from deniable_server.tools.csv_input.options import FileOptions
from deniable_server.tools.csv_input.records import Record, filled_width, records
from deniable_server.tools.csv_input.spelling import bare_name, fold_name, trim
from deniable_server.tools.csv_input.strays import Strays
from deniable_shared.errors import suggest

_SAMPLE_LINES = 200
_UNIT = re.compile(r"\s*(-|\([^\d()]+\))?\s*")
# From the strictest, so that `Change` and `Change %` can stand side by side.
_FOLDS = (fold_name, lambda name: bare_name(name.replace("%", " percent")), bare_name)


class CsvFile:
    """`skipped` counts, by kind, the lines that the latest pass over the rows left out."""

    def __init__(
        self,
        name: str,
        text: IO[str],
        wanted: Collection[str],
        options: FileOptions,
        listed: Collection[str],
    ) -> None:
        self.name, self._text, self.options = name, text, options
        # The header may lie far down, below lines that --skip leaves out.
        start = max((each.stop for each in options.skip or () if each.start <= 1), default=0)
        first_lines = list(islice(self._lines(), start + _SAMPLE_LINES))
        self._layout = find_layout(first_lines, name, wanted, options)
        self.delimiter, self.names = self._layout.delimiter, list(map(trim, self._layout.names))
        self._spellings = {fold: list(map(fold, self.names)) for fold in _FOLDS}
        self.skipped: Counter[str] = Counter()
        self._sample = [record for record, _ in islice(self._records(), _SAMPLE_LINES)]
        self._strays = Strays([cells for _, cells in self._sample], listed)

    def find(self, name: str) -> int | None:
        """The index of the column with this name, whatever its case, spacing and punctuation."""
        found: list[int] = []
        for fold, spellings in self._spellings.items():
            folded = fold(name)
            found = found or [at for at, other in enumerate(spellings) if other == folded]
        if len(found) > 1:
            problem = f"columns {found[0] + 1} and {found[1] + 1} are both named '{name}'"
            raise CsvError(self.name, self._layout.first_line, f"{problem}; rename one")
        return found[0] if found else None

    def require(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            hint = suggest(name, filter(str.isprintable, filter(None, self.names)))
            raise CsvError(self.name, None, f"has no column '{name}'; {hint}")
        return index

    def cell_error(self, line: int, column: int, text: str, problem: str) -> CsvError:
        place = f"{quoted(text.strip())} in column {quoted(self.names[column])}"
        return CsvError(self.name, line, f"{place} {problem}")

    def rows(self) -> Iterator[Record]:
        """Each row's line number and cells. Every call starts again, so run one at a time."""
        named, width = len(self.names), 0
        for (line, cells), after_gap in self._records():
            if not self.options.all_rows:
                self._refuse_stray(line, cells, after_gap, width)
            if self._is_header(cells):
                self.skipped["repeating the header"] += 1
                continue
            # A delimiter may end every row, but an odd one out means that cells have shifted.
            width = width or max(len(cells), named)
            if len(cells) != width or (width > named and filled_width(cells) > named):
                raise self._ragged(line, cells, named if len(cells) == width else width)
            yield line, cells
        if not width:
            raise CsvError(self.name, None, "has no rows below its header; add one for each device")

    def _lines(self) -> Iterator[str]:
        self._text.seek(0)
        try:
            yield from iter(self._text.readline, "")
        except UnicodeError:
            problem = f"is not {self.options.encoding or 'UTF-8'} text; give its --encoding"
            fix = "such as cp1252 or utf-16. Save a workbook as CSV, and unpack an archive"
            raise CsvError(self.name, None, f"{problem}, {fix}") from None

    def _records(self) -> Iterator[tuple[Record, bool]]:
        """Those below the header, and whether a blank line or a comment precedes each."""
        _, _, first_line, has_header = self._layout
        skip = [range(first_line), *(self.options.skip or ())]
        found = records(self._lines(), self.delimiter, skip, self.name)
        self.skipped = Counter({f"above the {'header' if has_header else 'rows'}": first_line - 1})
        after_gap, named = False, len(self.names)
        for line, cells in islice(found, int(has_header), None):
            # With one column, a quoted empty cell is how a missing value is told from no row.
            if not "".join(cells).strip() and not (cells == [""] and named == 1):
                kind = "blank"
            elif cells[0].startswith(("# ", "##") if len(cells) >= named else "#"):
                kind = "of comment"
            elif line == first_line + 1 and cells[1:] and all(map(_UNIT.fullmatch, cells)):
                kind = "of units"
            else:
                yield (line, cells), after_gap
                after_gap = False
                continue
            self.skipped[kind] += 1
            after_gap = True

    def _is_header(self, cells: list[str]) -> bool:
        # Under a lone name such as `y`, the same text may well be a value.
        names = self.names
        return len(names) > 1 and all(map(str.__eq__, map(trim, [*cells, ""]), names))

    def _refuse_stray(self, line: int, cells: list[str], after_gap: bool, width: int) -> None:
        strays, repeats = self._strays, self._is_header(cells)
        if after_gap:
            starts_table = repeats or len(cells) != width or bool(strays.lone_words(cells))
        else:
            starts_table = not repeats and strays.misfits(cells) > (cells[0] != self.names[0])
        if strays.is_total(cells):
            looks = f"a row of totals; leave it out with --skip {line}"
        elif not width and strays.misfits(cells):
            rows = (at for at, row in self._sample if not strays.misfits(row))
            looks = f"a header row; leave it out with --skip {line}-{next(rows, line + 1) - 1}"
        elif width and starts_table:
            fix = f"read what is above it with --skip {line}-, or the rest with --skip 1-{line - 1}"
            looks = f"a note, or the start of another table; {fix}"
        else:
            return
        problem = f"{quoted(', '.join(cells))} looks like {looks}. If it belongs, give --all-rows"
        raise CsvError(self.name, line, problem)

    def _ragged(self, line: int, cells: list[str], width: int) -> CsvError:
        fix = f"put quotes around a value that holds {self.delimiter!r}, or name every column"
        fix = "give each column a cell, even an empty one" if len(cells) < width else fix
        problem = f"{quoted(self.delimiter.join(cells))} has {len(cells)} cell(s), not {width}"
        return CsvError(self.name, line, f"{problem}; {fix}, or leave it out with --skip {line}")


@contextmanager
def open_csv(
    path: str, wanted: Collection[str], options: FileOptions, listed: Collection[str] = ()
) -> Iterator[CsvFile]:
    """Open a file, or standard input for "-". Its header must hold one of the `wanted` names.

    `listed` are the words that its rows are expected to hold.
    """
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if path == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            text = stack.enter_context(io.TextIOWrapper(file, options.encoding or "utf-8-sig"))
        except (OSError, LookupError) as error:
            problem = f"cannot be read ({getattr(error, 'strerror', error)})"
            raise CsvError(name, None, problem) from None
        yield CsvFile(name, text, wanted, options, listed)
