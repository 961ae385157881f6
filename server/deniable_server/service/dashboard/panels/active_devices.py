"""How many devices were active in each window, in all and by label."""

from collections import Counter, defaultdict

from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.figures.lines import lines
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.panels.panel import Chart, Panel, PanelTable
from deniable_server.service.dashboard.panels.trend import line_legend, state_legend
from deniable_server.service.dashboard.shown import (
    ShownEstimate,
    exact_count,
    exact_share,
    no_number,
)
from deniable_server.service.dashboard.timeline import Step, Timeline, TrendPoint, timeline_of
from deniable_server.service.dashboard.value_list import MOST_FOLLOWED
from deniable_server.service.dashboard.words import moment_of, visible
from deniable_server.text.reply_text import change_text
from deniable_shared.labels import ABSENT
from deniable_shared.windows import end_of

_ADJECTIVES = {"hour": "Hourly", "day": "Daily", "week": "Weekly", "month": "Monthly"}


def active_panel(metric: FilteredMetric, reply: QueryReply) -> Panel:
    timeline = active_timeline(metric, reply, with_new=reply["active"][-1]["new"] is not None)
    change = change_text(reply["active"], reply["window"])
    followed, span = timeline.points[-1].shown, timeline.span
    panel = Panel(
        "active", f"{_ADJECTIVES[span]} active devices", headlines=headlines(timeline), lead=change
    )
    panel.charts = [Chart(lines(timeline, followed, is_share=False, from_zero=True))]
    panel.legend = [*line_legend(followed), *state_legend(timeline)]
    panel.notes = [
        f"A device counts once in each {span} in which it ran, so {span}s cannot be added up. "
        "One that was reinstalled or lost its storage counts as new."
    ]
    panel.table, panel.csv = _table(timeline), metric.csv(parts=("active",))
    return panel


def active_timeline(metric: FilteredMetric, reply: QueryReply, with_new: bool = False) -> Timeline:
    span, steps = reply["window"], {}
    closed = metric.schemas.source.oldest_accepted(span)
    for each in reply["active"]:
        start, new = moment_of(each["window"]), each["new"]
        shown = [exact_count("active", each["devices"])]
        if with_new:
            shown.append(no_number("new", "") if new is None else exact_count("new", new))
        steps[start] = Step(0, end_of(span, start) <= closed, shown)
    return timeline_of(span, steps)


def latest_point(timeline: Timeline) -> TrendPoint:
    """A window that is still running has only some of its devices, so an ended one is preferred."""
    return max(
        (point for point in reversed(timeline.points) if point.shown),
        key=lambda point: not point.is_running,
    )


def headlines(timeline: Timeline) -> list[ShownEstimate]:
    latest, last = latest_point(timeline), timeline.points[-1]
    shown = [(latest, each) for each in latest.shown]
    if last is not latest:
        shown.append((last, last.shown[0]))
    return [
        each._replace(
            name=f"{each.name} devices, {point.title.replace('Week', 'week')}"
            + (" so far" if point.is_running else "")
        )
        for point, each in shown
    ]


def fill_by_label(panel: Panel, metric: FilteredMetric, by: str) -> None:
    counts, shares = (label_timeline(metric, by, as_shares) for as_shares in (False, True))
    followed = latest_point(counts).shown
    panel.charts = [
        Chart(lines(counts, followed, is_share=False, from_zero=True), "Active devices"),
        Chart(lines(shares, followed, is_share=True), "Share of active devices"),
    ]
    panel.legend = [*line_legend(followed), *state_legend(counts)]
    panel.notes = [f"A device counts under the labels of its first run in the {counts.span}."]
    panel.table, panel.csv = _table(counts), metric.csv(by, parts=("active",))


def label_timeline(metric: FilteredMetric, by: str, as_shares: bool = True) -> Timeline:
    """The values with the most devices of late get a line each, and the rest share one."""
    label, span = by.removeprefix(LABEL_PREFIX), metric.definition.window
    windows: dict[int, Counter[str]] = defaultdict(Counter)
    for count in metric.counts.selected(metric.included):
        windows[count.window][count.labels.get(label, ABSENT)] += count.reports
    lately = sum((windows[start] for start in sorted(windows)[-2:]), Counter[str]())
    ever = sum(windows.values(), Counter[str]())
    ranked = sorted(ever, key=lambda value: (-lately[value], -ever[value]))
    drawn = ranked if len(ranked) <= MOST_FOLLOWED else ranked[: MOST_FOLLOWED - 1]
    values = [each for each in metric.counts.label_values(label) if each in drawn]
    closed, steps = metric.schemas.source.oldest_accepted(span), {}
    for start, devices in windows.items():
        named = [(visible(value), devices[value]) for value in values]
        if rest := len(ranked) - len(values):
            named.append((f"{rest} others", devices.total() - sum(n for _, n in named)))
        shown = [
            exact_share(name, n / devices.total()) if as_shares else exact_count(name, n)
            for name, n in named
        ]
        steps[start] = Step(0, end_of(span, start) <= closed, shown)
    return timeline_of(span, steps)


def _table(timeline: Timeline) -> PanelTable:
    points = [point for point in reversed(timeline.points) if point.shown]
    return PanelTable(
        [timeline.span.capitalize(), *(each.name for each in points[0].shown), "Note"],
        [[point.title, *(each.value for each in point.shown), point.state] for point in points],
    )
