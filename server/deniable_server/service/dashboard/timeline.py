"""Estimates laid out in even steps of time, and the choice of the step."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import sqrt
from statistics import median
from typing import NamedTuple

from deniable_server.query.errors import BadParameter
from deniable_server.query.groups import COMFORTABLE_CELLS, group_cells
from deniable_server.query.metric_types import READOUTS
from deniable_server.query.parameters import TIME_GROUPS
from deniable_server.query.replies import DefinitionRow, QueryReply, Section
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.shown import ShownEstimate, has_enough
from deniable_server.service.dashboard.words import capitalized, date_text, moment_of, span_text
from deniable_server.text.reply_text import MIN_REPORTS
from deniable_shared.errors import suggest
from deniable_shared.number_text import counted
from deniable_shared.windows import WINDOWS, end_of, start_of, starts_between

_MOST_STEPS = 170
# Each step estimates every value, so a metric with many values gets longer steps.
_MOST_ROWS = 300_000
# A point says something when its 95% interval is within about five points, or 5% of the range.
_CLEAR_STDERR = 0.05 / 1.96
_FEWEST_POINTS = 3


class Step(NamedTuple):
    """`shown` is empty when there are too few reports. They cover only part of a partial step."""

    reports: int = 0
    is_complete: bool = False
    shown: Sequence[ShownEstimate] = ()
    is_partial: bool = False


class TrendPoint(NamedTuple):
    title: str
    tick: str
    reports: int
    is_complete: bool
    shown: Sequence[ShownEstimate]
    is_partial: bool = False
    is_running: bool = False

    @property
    def heading(self) -> str:
        return self.title + (f" · {counted(self.reports, 'report')}" if self.reports else "")

    @property
    def state(self) -> str:
        if self.is_running:
            return "Still running"
        state = "Final" if self.is_complete else "Late reports can arrive"
        return f"{state}; partly covered" if self.is_partial else state


class Timeline(NamedTuple):
    """`changes` holds the places at which a newer definition first reported."""

    span: str
    points: Sequence[TrendPoint]
    changes: Sequence[int] = ()

    @property
    def can_be_drawn(self) -> bool:
        placed = [any(each.estimate is not None for each in p.shown) for p in self.points]
        return sum(placed) > 1


def timeline_of(span: str, steps: Mapping[int, Step], changed: Iterable[int] = ()) -> Timeline:
    """`steps` is by start. Those missing between the first and the last become gaps."""
    starts, now, points = _starts(span, steps), time.time(), []
    for start in starts:
        title, tick = capitalized(span_text(span, start)), date_text(start, span, with_year=False)
        points.append(TrendPoint(title, tick, *steps.get(start, Step()), now < end_of(span, start)))
    places = {bisect_right([*starts, end_of(span, starts[-1])], each) - 1 for each in changed}
    return Timeline(span, points, sorted(at for at in places if 0 <= at < len(points)))


def reply_timeline(
    reply: QueryReply, step: str, follow: Callable[[Section], Sequence[ShownEstimate]]
) -> Timeline:
    window, span = reply["window"], span_of(reply["window"], step)
    counted_in = [each for each in reply["definitions"] if each["included"] and each["reports"]]
    first, last = reported_period(counted_in, window)
    steps = {}
    for group in reply["groups"]:
        start, shown = moment_of(group["key"][step]), follow(group) if has_enough(group) else ()
        held = starts_between(window, start, end_of(span, start))
        is_partial = held[0] < first or held[-1] > last
        steps[start] = Step(group["reports"], group["complete"], shown, is_partial)
    return timeline_of(span, steps, change_moments(counted_in))


def reported_period(rows: Sequence[DefinitionRow], window: str) -> tuple[int, int]:
    """The first and the last second of the windows that have reports."""
    ends = (each for row in rows for each in (row["first_window"], row["last_window"]) if each)
    starts = sorted(map(moment_of, ends))
    return starts[0], end_of(window, starts[-1]) - 1


def change_moments(definitions: Iterable[DefinitionRow]) -> list[int]:
    """When each definition but the earliest first reported, whatever the filters leave out."""
    firsts = {each["id"]: moment_of(each["since"]) for each in definitions if each["since"]}
    return sorted(firsts.values())[1:]


def span_of(window: str, step: str) -> str:
    return window if step == "window" else step


def steps_of(window: str) -> list[str]:
    """The window itself, and the spans that are longer."""
    return ["window", *WINDOWS[WINDOWS.index(window) + 1 :]]


def choose_step(metric: FilteredMetric) -> str | None:
    """The step that the URL names, or the shortest whose points can be told from noise.

    If none can, the longest that still makes a trend.
    """
    definition, offered = metric.definition, steps_of(metric.definition.window)
    if step := metric.url.get("step"):
        if step not in TIME_GROUPS:
            raise BadParameter("step", f"cannot be '{step}'; {suggest(step, TIME_GROUPS)}")
        return step if step in offered else "window"
    windows, kind = metric.counts.by_window(metric.included), definition.type
    totals = {step: _step_reports(windows, span_of(definition.window, step)) for step in offered}
    fitting = [
        step
        for step, reports in totals.items()
        if len(kind.names) * sum(map(bool, reports)) <= _MOST_ROWS
        and max(map(group_cells, metric.included)) * sum(map(bool, reports))
        <= 2 * COMFORTABLE_CELLS
        and (len(reports) <= _MOST_STEPS or step == "month")
    ]
    filled = [step for step in fitting if _is_well_filled(totals[step])]
    trends = [step for step in filled if len(totals[step]) >= _FEWEST_POINTS]
    variance = READOUTS[kind.name].worst_variance(definition.sent_type, definition.mechanism)
    clear = [step for step in trends if sqrt(variance / median(totals[step])) <= _CLEAR_STDERR]
    return next(iter(clear or trends[-1:] or filled or fitting), None)


def _step_reports(windows: Counter[int], span: str) -> list[int]:
    totals: Counter[int] = Counter()
    for window, reports in windows.items():
        totals[start_of(span, window)] += reports
    return [totals[start] for start in _starts(span, totals or {0: 0})]


def _is_well_filled(step_reports: Sequence[int]) -> bool:
    drawn = sum(reports >= MIN_REPORTS for reports in step_reports)
    return drawn >= max(2, len(step_reports) / 2)


def _starts(span: str, steps: Mapping[int, object]) -> Sequence[int]:
    return starts_between(span, start_of(span, min(steps)), max(steps) + 1)
