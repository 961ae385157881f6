"""A query, and how it is read from a request's parameters."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from math import ceil, floor, inf
from typing import Literal, TypeVar

from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import PARTS
from deniable_server.tally import LabelFilter
from deniable_shared.errors import suggest

LABEL_PREFIX = "label."
TIME_GROUPS = ("window", "day", "week", "month")
FORMATS = ("json", "csv", "rows")
DEFAULT_PARTS = PARTS[:1]
Looks = Literal["one", "any"]
LOOKS: tuple[Looks, ...] = ("one", "any")
AUDIENCES = ("own", "public")
MAX_CANDIDATES = 1000
LOWEST_CONFIDENCE, DEFAULT_CONFIDENCE, HIGHEST_CONFIDENCE = 0.5, 0.95, 0.999999

_COMMON = ("from", "to", "confidence", "format", "part")
_OF_ONE_METRIC = ("definition", "candidate", "only", "given")
APP_PARAMETERS = (*_COMMON, "by")
QUERY_PARAMETERS = (*APP_PARAMETERS, *_OF_ONE_METRIC, "audience")
COMPARE_PARAMETERS = (*_COMMON, *_OF_ONE_METRIC, "a", "b", "looks")

_UNIT_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}
_RELATIVE_TIME = re.compile(r"(?:now)?-([0-9]{1,4})([hdw])")

_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True)
class Query:
    """`first` and `last` bound the windows' starts; a label may take any of its listed values."""

    first: int | None = None
    last: int | None = None
    labels: LabelFilter = field(default_factory=dict)
    by: tuple[str, ...] = ()
    confidence: float = DEFAULT_CONFIDENCE
    definitions: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    looks: Looks = "one"
    only: str | None = None  # a side of a crosstab
    given: tuple[str, str] | None = None  # a side, and one of its values
    is_relative: bool = False  # its start moves with the present
    is_public: bool = False  # a mixer, which knows its own dummies, may read the reply

    def moving_seconds(self) -> float | None:
        """The length of a range that can be moved on, and so be looked at afresh."""
        if self.first is None or (self.last is None and not self.is_relative):
            return None
        return (time.time() if self.last is None else self.last + 1) - self.first

    def overlaps(self, other: "Query") -> bool:
        """Whether one report could be selected by both."""
        firsts = [query.first for query in (self, other) if query.first is not None]
        lasts = [query.last for query in (self, other) if query.last is not None]
        return max(firsts, default=-inf) <= min(lasts, default=inf) and all(
            values & other.labels.get(name, values) for name, values in self.labels.items()
        )


class Parameters:
    """A request's parameters. An empty one counts as absent, as an empty form field does."""

    def __init__(self, pairs: Iterable[tuple[str, str]], allowed: Collection[str]) -> None:
        self._values: dict[str, list[str]] = defaultdict(list)
        # One moment for all relative times, and between two seconds, so that a range which ends
        # at -7d and one which starts there share no window.
        self._now = floor(time.time()) + 0.5
        for name, value in pairs:
            if name not in allowed and not name.startswith(LABEL_PREFIX):
                raise BadParameter(name, _unknown_text(name, allowed))
            if value and value not in self._values[name]:
                self._values[name].append(value)

    def _single(self, name: str) -> str | None:
        if len(self._values[name]) > 1:
            raise BadParameter(name, "is given more than once")
        return next(iter(self._values[name]), None)

    def format(self) -> str:
        return _one_of("format", self._single("format") or FORMATS[0], FORMATS)

    def parts(self) -> tuple[str, ...]:
        parts = tuple(_one_of("part", text, PARTS) for text in self._values["part"])
        if parts and self.format() == "json":
            raise BadParameter("part", "needs the format csv or rows; the others hold every part")
        return parts or DEFAULT_PARTS

    def query(self) -> Query:
        first, last = self._range(self._single("from"), self._single("to"), "from", "to")
        if len(self._values["candidate"]) > MAX_CANDIDATES:
            raise BadParameter("candidate", f"is given more than {MAX_CANDIDATES} times")
        labels = {
            name.removeprefix(LABEL_PREFIX): frozenset(values)
            for name, values in self._values.items()
            if name.startswith(LABEL_PREFIX) and values
        }
        ids = (each for text in self._values["definition"] for each in text.lower().split(","))
        return Query(
            first=first,
            last=last,
            labels=labels,
            by=tuple(self._values["by"]),
            confidence=self._confidence(),
            definitions=tuple(ids),
            candidates=tuple(self._values["candidate"]),
            looks=_one_of("looks", self._single("looks") or Query.looks, LOOKS),
            only=self._single("only"),
            given=self._given(),
            is_relative=bool(_RELATIVE_TIME.fullmatch(self._single("from") or "")),
            is_public=_one_of("audience", self._single("audience") or "own", AUDIENCES) == "public",
        )

    def _given(self) -> tuple[str, str] | None:
        if (text := self._single("given")) is None:
            return None
        side, colon, value = text.partition(":")
        if not (side and colon):
            raise BadParameter("given", f"cannot be '{text}'; use SIDE:VALUE, such as plan:pro")
        return side, value

    def _confidence(self) -> float:
        text = self._single("confidence") or str(DEFAULT_CONFIDENCE)
        with suppress(ValueError):
            if LOWEST_CONFIDENCE <= float(text) <= HIGHEST_CONFIDENCE:
                return float(text)
        span = f"{LOWEST_CONFIDENCE} to {HIGHEST_CONFIDENCE}"
        raise BadParameter("confidence", f"cannot be '{text}'; use a number from {span}")

    def side(self, name: str) -> Query:
        """One side of a comparison: the common query, with this side's labels or range instead."""
        expected = "use label.NAME:VALUE, or a range such as 2026-01-01/2026-01-07"
        if not self._values[name]:
            raise BadParameter(name, f"is missing; {expected}")
        query = self.query()
        labels: dict[str, frozenset[str]] = defaultdict(frozenset)
        ranges: list[tuple[int | None, int | None]] = []
        for text in self._values[name]:
            label, _, value = text.removeprefix(LABEL_PREFIX).partition(":")
            if text.startswith(LABEL_PREFIX) and value:
                labels[label] |= {value}
            elif text.count("/") == 1 and not ranges:
                start, end = text.split("/")
                ranges.append(self._range(start, end, name, name))
                query = replace(query, is_relative=bool(_RELATIVE_TIME.fullmatch(start)))
            else:
                raise BadParameter(name, f"cannot be '{text}'; {expected}")
        first, last = ranges[0] if ranges else (query.first, query.last)
        return replace(query, first=first, last=last, labels={**query.labels, **labels})

    def _range(
        self, start: str | None, end: str | None, start_name: str, end_name: str
    ) -> tuple[int | None, int | None]:
        first = self._moment(start, start_name, 0) if start else None
        last = self._moment(end, end_name, 86_399) if end else None
        if first is not None and last is not None and first > last:
            raise BadParameter(start_name, f"starts at {start}, after the end, {end}")
        return None if first is None else ceil(first), None if last is None else floor(last)

    def _moment(self, text: str, name: str, second_of_day: int) -> float:
        """A bare date stands for one of its seconds, and a time with no zone is in UTC."""
        if text == "now":
            return self._now
        if relative := _RELATIVE_TIME.fullmatch(text):
            return self._now - int(relative[1]) * _UNIT_SECONDS[relative[2]]
        with suppress(ValueError):
            day = date.fromisoformat(text)
            return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() + second_of_day
        with suppress(ValueError):
            # The "+" of an offset arrives as a space when the caller does not escape it.
            moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "+"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        raise BadParameter(
            name,
            f"cannot be '{text}'; use 2026-01-31, 2026-01-31T12:00:00Z, or a time ago such as "
            "-12h, -7d or -4w",
        )


def _one_of(name: str, text: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if choice == text:
            return choice
    raise BadParameter(name, f"cannot be '{text}'; {suggest(text, choices)}")


def _unknown_text(name: str, allowed: Collection[str]) -> str:
    """A parameter of another route is no misspelling."""
    if name == "by" and "a" in allowed:
        return "is unknown to a comparison, which has no groups; filter to one group at a time"
    if name in ("a", "b", "looks") and "a" not in allowed:
        return "is unknown here; it belongs to a comparison, which needs `a` and `b`"
    if name in _OF_ONE_METRIC and "definition" not in allowed:
        return "is unknown here; it applies to one metric at a time"
    return f"is unknown; {suggest(name, [*allowed, 'label.NAME'])}"
