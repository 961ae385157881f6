"""Which of a metric's values a page shows, when there are too many to show all."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from unicodedata import combining, normalize

from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Interval
from deniable_server.service.dashboard.url import PageUrl

PAGE_ROWS = 20
MOST_FOLLOWED = 6

RowT = TypeVar("RowT", bound=Interval, covariant=True)


def largest_first(row: Interval) -> float:
    return -float(row["estimate"])


class ValueList(Generic[RowT]):
    """One page of the rows whose names hold the text of `find`."""

    def __init__(
        self, url: PageUrl, rows: Sequence[RowT], name_of: Callable[[str], str], page_rows: int
    ) -> None:
        self.url, self.total = url, len(rows)
        self.find = self.url.get("find")
        self.is_searchable = bool(self.find) or len(rows) > page_rows
        matches = _matching(rows, self.find, name_of) if self.find else rows
        self.matches, self._pages = len(matches), max(-(-len(matches) // page_rows), 1)
        self._page = min(_page_number(self.url), self._pages)
        self.skipped = (self._page - 1) * page_rows
        self.rows = matches[self.skipped : self.skipped + page_rows]

    @property
    def followed(self) -> list[str]:
        """The few names that fit in a trend. Noise is left out, unless it was asked for."""
        is_chosen = self.find or self.url.all("candidate")
        clear = [row for row in self.rows if is_chosen or not row.get("in_noise")]
        return [row["name"] for row in (clear or self.rows)[:MOST_FOLLOWED]]

    def turn(self, pages: int) -> PageUrl | None:
        page = self._page + pages
        if not 1 <= page <= self._pages:
            return None
        return self.url.set("page", str(page) if page > 1 else "")


def _matching(rows: Sequence[RowT], text: str, name_of: Callable[[str], str]) -> list[RowT]:
    """An exact match comes first, or it could be buried among those that only contain it."""
    wanted = _folded(text)
    found = [row for row in rows if wanted in _folded(name_of(row["name"]))]
    return sorted(found, key=lambda row: _folded(row["name"]) != wanted)


def _folded(text: str) -> str:
    """Without case, accents or spare spaces."""
    if not text.isascii():
        text = "".join(each for each in normalize("NFKD", text) if not combining(each))
    return " ".join(text.casefold().split())


def _page_number(url: PageUrl) -> int:
    text = url.get("page") or "1"
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise BadParameter("page", f"cannot be '{text}'; use a whole number from 1")
    return int(text)


def spread(names: Sequence[str], count: int) -> list[str]:
    """Evenly spaced, from the first to the last."""
    if len(names) <= count:
        return list(names)
    return [names[at * (len(names) - 1) // (count - 1)] for at in range(count)]
