"""Windows and budget periods, as Unix seconds in UTC."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

UTC = timezone.utc
WINDOW_SECONDS = {"hour": 3600, "day": 86_400, "week": 604_800}
WINDOWS = (*WINDOW_SECONDS, "month")  # a month has no fixed length
SHORTEST_PERIOD_DAYS = {"day": 1, "week": 7, "month": 28, "year": 365}
LONGEST_PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_MONTHS = {"day": 0, "week": 0, "month": 1, "year": 12}
_FIRST_MONDAY = 4 * 86_400


def start_of(span: str, moment: float) -> int:
    """The start of the hour, day, week (from Monday), month or year that holds a moment."""
    if span in WINDOW_SECONDS:
        seconds = int(moment // 1)
        return seconds - (seconds - _FIRST_MONDAY) % WINDOW_SECONDS[span]
    date = datetime.fromtimestamp(moment, UTC)
    return int(datetime(date.year, date.month if span == "month" else 1, 1, tzinfo=UTC).timestamp())


def end_of(span: str, moment: float) -> int:
    """The start of the next span."""
    length = WINDOW_SECONDS.get(span) or LONGEST_PERIOD_DAYS[span] * 86_400
    return start_of(span, start_of(span, moment) + length)


def index_of(window: str, moment: float) -> int:
    """Numbers the windows, so that each is one more than the one before."""
    if window in WINDOW_SECONDS:
        return start_of(window, moment) // WINDOW_SECONDS[window]
    date = datetime.fromtimestamp(moment, UTC)
    return (date.year - 1970) * 12 + date.month - 1


def starts_between(window: str, start: int, end: int) -> Sequence[int]:
    """The windows that start in [start, end), in order."""
    first = end_of(window, start - 1)
    if window in WINDOW_SECONDS:
        return range(first, end, WINDOW_SECONDS[window])
    starts = []
    while first < end:
        starts.append(first)
        first = end_of(window, first)
    return starts


def window_starts(window: str, period: str, moment: float) -> Sequence[int]:
    """The windows that start in the period that holds a moment."""
    return starts_between(window, start_of(period, moment), end_of(period, moment))


def most_windows(window: str, period: str) -> int:
    """The most windows that can start in one period."""
    if window == "month":
        return max(_MONTHS[period], 1)
    return -(-LONGEST_PERIOD_DAYS[period] * 86_400 // WINDOW_SECONDS[window])


def fewest_windows(window: str, period: str) -> int:
    """The fewest windows that can start in one period: none, if it is shorter than a window."""
    if window == "month":
        return _MONTHS[period]
    return SHORTEST_PERIOD_DAYS[period] * 86_400 // WINDOW_SECONDS[window]


def shortest_stretch(window: str, period: str) -> int:
    """Windows whose starts are fewer seconds apart than this lie within one period's length."""
    seconds = SHORTEST_PERIOD_DAYS[period] * 86_400
    return seconds - seconds % WINDOW_SECONDS.get(window, 1)


def iso_time(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
