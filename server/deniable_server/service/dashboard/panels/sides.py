"""The two sides of a comparison: what the URL chose, what else could be, and what would mislead."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.parameters import LABEL_PREFIX, Query
from deniable_server.service.dashboard.facts import Notice, partial_windows
from deniable_server.service.dashboard.filter_form import is_retired_label
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.report_counts import ReportCounts
from deniable_server.service.dashboard.slips import read_sides
from deniable_server.service.dashboard.url import Link, PageUrl
from deniable_server.service.dashboard.words import iso_date, label_text, listed, period_text
from deniable_server.text.reply_text import ANY_LOOKS
from deniable_shared.labels import ABSENT, OTHER
from deniable_shared.windows import WINDOW_SECONDS, end_of, start_of

_DAY, _WEEK = WINDOW_SECONDS["day"], WINDOW_SECONDS["week"]
_FIELDS = ("a", "b", "a_from", "a_to", "b_from", "b_to")
# The share of one side's days that would have to move. Two runs of 30 days stay below it.
_UNLIKE = 0.1


class SidePicker(NamedTuple):
    """`label` is what the sides differ in, or None for two periods."""

    choices: list[Link]
    is_chosen: bool
    label: str | None
    values: list[str]

    @property
    def replaced(self) -> tuple[str, ...]:
        """The filters that the sides stand in for."""
        if not self.is_chosen:
            return ()
        return (LABEL_PREFIX + self.label,) if self.label else ("from", "to")


class Sides(NamedTuple):
    a: Query
    b: Query
    names: tuple[str, str]


def side_picker(schemas: AppSchemas, counts: ReportCounts, name: str, url: PageUrl) -> SidePicker:
    chosen = url.get("a") or url.get("b")
    label, plain = _label_of(chosen), url.without("a", "b", "page")
    choices = []
    for each in schemas.labels:
        field = LABEL_PREFIX + each
        a, b = (f"{field}:{value}" for value in _usual_values(counts, each))
        link, is_retired = (
            plain.without(field).set("a", a).set("b", b),
            is_retired_label(schemas, each),
        )
        choices.append(Link(each, link, each == label, (*_FIELDS, field), is_retired))
    definitions = schemas.definitions(name)
    a, b = _usual_periods(definitions[0].window, counts.by_window(definitions))
    link = plain.without("from", "to").set("a", a).set("b", b)
    choices.append(Link("Two periods", link, bool(chosen) and not label, (*_FIELDS, "from", "to")))
    values = counts.label_values(label) if label in schemas.labels else []
    return SidePicker(choices, bool(chosen), label, values)


def sides_of(metric: FilteredMetric) -> Sides:
    """While a side can still gain reports, its reader can look again, so `looks` is any."""
    a, b = read_sides(metric.url)
    closed = metric.schemas.source.oldest_accepted(metric.definition.window)
    is_open = any(
        last is None or last >= closed or end_of(metric.definition.window, max(last, 0)) > closed
        for last in (a.last, b.last)
    )
    if is_open and not metric.url.get("looks"):
        a, b = replace(a, looks="any"), replace(b, looks="any")
    return Sides(a, b, (_side_name(metric.url, "a", a), _side_name(metric.url, "b", b)))


def looks_text(sides: Sides) -> str:
    if sides.a.looks == "any":
        return f"{ANY_LOOKS} That makes them wider than for a range that has closed (looks=any)."
    return "These differences hold for one look (looks=one), as suits a range that has closed."


def period_notices(metric: FilteredMetric, sides: Sides) -> Iterator[Notice]:
    """What sets two periods apart besides the thing being asked about."""
    if (sides.a.first, sides.a.last) == (sides.b.first, sides.b.last):
        return
    window = metric.definition.window
    for side in sides.a, sides.b:
        yield from partial_windows(window, side)
    a, b = (
        ReportCounts(metric.schemas, metric.included, side).by_window(metric.included)
        for side in (sides.a, sides.b)
    )
    if window in ("hour", "day") and _are_unlike(a, b, "%a"):
        yield Notice(
            "These periods cover different days of the week, so a difference may be only the "
            "weekend. Compare whole weeks, or the same days of two weeks."
        )
    elif window == "hour" and _are_unlike(a, b, "%H"):
        yield Notice(
            "These periods cover different hours of the day, so a difference may be only the time "
            "of day. Compare whole days."
        )


def _are_unlike(a: Counter[int], b: Counter[int], part: str) -> bool:
    """Whether the windows with reports fall differently over a part of the calendar."""
    if not (a and b):
        return False
    one, other = (Counter(time.strftime(part, time.gmtime(w)) for w in each) for each in (a, b))
    return sum(max(one[key] / len(a) - other[key] / len(b), 0) for key in one) > _UNLIKE


def _side_name(url: PageUrl, side: str, query: Query) -> str:
    labels = dict.fromkeys(map(_label_of, url.all(side)))
    return listed(
        label_text(label, query.labels[label]) if label else period_text(query) for label in labels
    )


def _label_of(side: str) -> str | None:
    is_label = side.startswith(LABEL_PREFIX)
    return side.removeprefix(LABEL_PREFIX).partition(":")[0] if is_label else None


def _usual_values(counts: ReportCounts, label: str) -> list[str]:
    """The two values with the most reports, in the label's own order."""
    values = list(dict.fromkeys([*counts.label_values(label), ABSENT, OTHER]))
    reports = counts.label_reports[label]
    return sorted(sorted(values, key=lambda value: -reports[value])[:2], key=values.index)


def _usual_periods(window: str, reported: Counter[int]) -> tuple[str, str]:
    """The latest week that has ended, or as many of its days as the week before has too.

    Within a single week, no days are alike, and the periods are its halves.
    """
    unit = "day" if window == "hour" else window
    today = start_of(unit, time.time())
    starts = {start_of(unit, each) for each in reported} or {today}
    ended = {start for start in starts if start < today}
    starts = ended if len(ended) > 1 else starts
    last, end = max(starts), end_of(unit, max(starts))
    if unit != "day":
        return _range(start_of(unit, last - 1), last), _range(last, end)
    held = end - min(starts)
    if held > _WEEK:
        reach, back = min(held - _WEEK, _WEEK), _WEEK
    else:
        reach = back = max(held // _DAY // 2, 1) * _DAY
    return _range(end - reach - back, end - back), _range(end - reach, end)


def _range(start: int, end: int) -> str:
    return f"{iso_date(start)}/{iso_date(end - 1)}"
