"""Tell a device's row from a heading, a note or a total, by what its columns usually hold."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import zip_longest

from deniable_server.tools.csv_input.spelling import MISSING, fold_value, is_figure, trim

_TOTAL = re.compile(r"\s*(?:((?:grand |sub-?)?totals?)|sum|average|mean):?\s*", re.IGNORECASE)
_MOST_HEADINGS = 3


class Strays:
    """A value is a figure or one of the `listed` words. `sample` has the first rows."""

    def __init__(self, sample: Sequence[list[str]], listed: Collection[str]) -> None:
        self._listed = set(map(fold_value, listed))
        self._is_value = lru_cache(maxsize=4096)(self._holds_values)
        self._seen = [Counter(map(trim, column)) for column in zip_longest(*sample, fillvalue="")]
        self._valued = [at for at, seen in enumerate(self._seen) if self._mostly_values(seen)]

    def _holds_values(self, text: str) -> bool:
        ways = ([text], re.findall(r"[^\s,;|\[\](){}'\"]+", text) or [""])
        return any(all(is_figure(t) or fold_value(t) in self._listed for t in way) for way in ways)

    def _mostly_values(self, seen: Counter[str]) -> bool:
        values = sum(count for text, count in seen.items() if self._is_value(text))
        filled = sum(count for text, count in seen.items() if text not in MISSING)
        return values > 0 and 2 * values >= filled - _MOST_HEADINGS

    def lone_words(self, cells: list[str]) -> list[int]:
        """In a row with no value, the columns whose text no other row has."""
        # A row of subheadings, whose first cell is empty, may name a question's listed answers.
        is_value = self._is_value if cells[0] else is_figure
        if any(is_value(cells[at]) for at in self._valued if at < len(cells)):
            return []
        texts = enumerate(zip(map(trim, cells), self._seen, strict=False))
        return [at for at, (text, seen) in texts if text not in MISSING and seen[text] < 2]

    def misfits(self, cells: list[str]) -> int:
        """How many of those words are questions, or stand where values do."""
        lone = self.lone_words(cells)
        return sum(at in self._valued or cells[at].endswith(("?", '"}')) for at in lone)

    def is_total(self, cells: list[str]) -> bool:
        at = int(not cells[0])
        word = _TOTAL.fullmatch(cells[at]) if cells[1:] else None
        if not word or self._is_value(cells[at]) or not any(map(is_figure, cells)):
            return False
        return bool(word[1]) or self._seen[at][trim(cells[at])] < 2
