"""How the estimates moved over time."""

from collections.abc import Iterator, Sequence

from deniable_server.query.estimate_types import Interval
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.figures.lines import line_colours, lines
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.panels.panel import Chart, LegendEntry, Panel, PanelTable
from deniable_server.service.dashboard.shown import ShownEstimate
from deniable_server.service.dashboard.timeline import (
    Timeline,
    TrendPoint,
    reply_timeline,
    span_of,
    steps_of,
)
from deniable_server.service.dashboard.url import Link
from deniable_server.service.dashboard.value_list import ValueList
from deniable_server.service.dashboard.words import confidence_text
from deniable_server.text.reply_text import MIN_REPORTS
from deniable_shared.number_text import counted


def trend_panel(
    display: Display, reply: QueryReply, step: str | None, values: ValueList[Interval]
) -> Panel:
    metric, unit, names = display.metric, display.followed_unit, display.followed_names(values)
    panel = Panel("trend", f"Trend, in {unit}" if unit else "Trend", _step_links(metric, step))
    if step is None:
        panel.message = "This metric has too many values to follow for so long. Shorten the period."
        return panel
    timeline = reply_timeline(reply, step, lambda group: display.followed(group, names))
    followed = display.followed(reply, names)
    panel.table = PanelTable(
        [timeline.span.capitalize(), "Reports", *(each.name for each in followed), "Note"],
        [_cells(point, len(followed)) for point in reversed(timeline.points) if point.reports],
    )
    panel.csv = metric.csv(step, parts=display.followed_parts)
    if not timeline.can_be_drawn:
        panel.message = (
            f"A trend needs an estimate in two {timeline.span}s, each from at least "
            f"{MIN_REPORTS} reports."
        )
        return panel
    panel.charts = [Chart(lines(timeline, followed, display.follows_shares))]
    panel.legend = [
        *(() if display.only_estimate else line_legend(followed)),
        LegendEntry("band", confidence_text(metric.query)),
        *state_legend(timeline),
    ]
    panel.notes = list(_notes(display, timeline, values))
    return panel


def line_legend(followed: Sequence[ShownEstimate]) -> Iterator[LegendEntry]:
    for colour, each in zip(line_colours(followed), followed, strict=True):
        mark = colour.removeprefix("--")
        if each.in_noise:
            yield LegendEntry(f"{mark} dashed", f"{each.name} (in the noise)")
        else:
            yield LegendEntry(mark, each.name)


def state_legend(timeline: Timeline) -> Iterator[LegendEntry]:
    drawn = [point for point in timeline.points if point.shown]
    if any(point.is_complete for point in drawn):
        yield LegendEntry("final", "final")
    if not all(point.is_complete for point in drawn):
        yield LegendEntry("open", "late reports can arrive")
    if timeline.points[-1].is_running:
        yield LegendEntry("running", f"{timeline.span} still running")


def _step_links(metric: FilteredMetric, current: str | None) -> list[Link]:
    window = metric.definition.window
    return [
        Link(span_of(window, step).capitalize(), metric.url.set("step", step), step == current)
        for step in steps_of(window)
    ]


def _cells(point: TrendPoint, columns: int) -> list[str]:
    texts = [each.text for each in point.shown] or ["too few reports"] * columns
    return [point.title, f"{point.reports:,}", *texts, point.state]


def _notes(display: Display, timeline: Timeline, values: ValueList[Interval]) -> Iterator[str]:
    if thin := sum(0 < point.reports < MIN_REPORTS for point in timeline.points):
        yield f"Not drawn: {counted(thin, timeline.span)} with fewer than {MIN_REPORTS} reports."
    if any(point.is_partial and point.shown for point in timeline.points):
        yield (
            f"A dotted line leads to a {timeline.span} that the reports cover only part of. If use "
            "varies by day or hour, it can differ for that reason alone."
        )
    yield from display.trend_notes([each for point in timeline.points for each in point.shown])
    if values.is_searchable:
        yield "The trend follows the first few values listed above. Find a value to follow it."
