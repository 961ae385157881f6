"""Of the devices that first ran in a window, the share that ran in each later one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from deniable_server.query.cohorts import retention
from deniable_server.query.estimate_types import Cohort, Retained
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.figures.lines import lines
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.panels.panel import (
    Chart,
    HeatCell,
    HeatMap,
    HeatRow,
    Panel,
    PanelTable,
)
from deniable_server.service.dashboard.panels.trend import line_legend
from deniable_server.service.dashboard.shown import exact_share, no_number
from deniable_server.service.dashboard.timeline import Timeline, TrendPoint
from deniable_server.service.dashboard.value_list import MOST_FOLLOWED, spread
from deniable_server.service.dashboard.words import capitalized, moment_of, span_text
from deniable_server.text.reply_text import retention_text

_MOST_ROWS, _MOST_AGES = 31, 60


def retention_panel(metric: FilteredMetric, reply: QueryReply) -> Panel:
    panel, span = (
        Panel("retention", "Retention", message=_nothing_text(metric, reply)),
        reply["window"],
    )
    if panel.message:
        return panel
    cohorts: dict[str, list[Cohort]] = defaultdict(list)
    for each in reply["cohorts"]:
        cohorts[capitalized(span_text(span, moment_of(each["cohort"])))].append(each)
    curves = {title: curve for title, own in cohorts.items() if (curve := retention(own))}
    if curves:
        followed = {title: curves[title] for title in spread(list(curves), MOST_FOLLOWED - 1)}
        _draw(panel, _timeline(span, {"All": reply["retention"], **followed}))
    panel.lead = retention_text(reply["retention"], span)
    panel.heat_map = _heat_map(span, reply["retention"], cohorts)
    panel.csv = metric.csv(parts=("retention", "cohorts"))
    panel.notes = [
        f"Each row is the devices that first ran in one {span}, and the share of them that ran "
        f"again that many {span}s later. A faint share is still growing, and a blank is unknown."
    ]
    if len(cohorts) > _MOST_ROWS or len(reply["retention"]) > _MOST_AGES:
        panel.notes.append(
            f"This stops at the latest {_MOST_ROWS} rows and {_MOST_AGES} ages. The CSV has all."
        )
    return panel


def sides_panel(metric: FilteredMetric, a: QueryReply, b: QueryReply) -> Panel:
    message = _nothing_text(metric, a) or _nothing_text(metric, b)
    panel = Panel("retention", "Retention", message=message)
    if not message:
        curves = _timeline(a["window"], {"A": a["retention"], "B": b["retention"]})
        _draw(panel, curves)
        new = (f"{sum(each['new'] or 0 for each in side['active']):,}" for side in (a, b))
        rows = [[point.title, *(each.value for each in point.shown)] for point in curves.points[1:]]
        panel.table = PanelTable(["Age", "A", "B"], [["New devices", *new], *rows])
    return panel


def _nothing_text(metric: FilteredMetric, reply: QueryReply) -> str:
    if metric.definition.type.keys()["max_age"] < 2:
        return "Retention needs the age of each device. Set max_age to 2 or more in the schema."
    return "" if reply["cohorts"] else "There is no retention under these filters."


def _timeline(span: str, curves: Mapping[str, Sequence[Retained]]) -> Timeline:
    shares = {name: {0: 1.0} | {r["age"]: r["share"] for r in own} for name, own in curves.items()}
    points = []
    for age in range(max(map(max, shares.values())) + 1):
        title = f"{span.capitalize()} {age}"
        shown = [
            exact_share(name, own[age]) if age in own else no_number(name, "")
            for name, own in shares.items()
        ]
        points.append(TrendPoint(title, title, 0, True, shown))
    return Timeline(span, points)


def _draw(panel: Panel, curves: Timeline) -> None:
    followed = curves.points[0].shown
    panel.charts = [Chart(lines(curves, followed, is_share=True))]
    panel.legend = list(line_legend(followed))


def _heat_map(
    span: str, overall: Sequence[Retained], cohorts: Mapping[str, Sequence[Cohort]]
) -> HeatMap:
    latest = dict(list(cohorts.items())[-_MOST_ROWS:])
    oldest = max(each["age"] for own in (overall, *latest.values()) for each in own)
    ages = range(1, min(oldest, _MOST_AGES) + 1)
    sizes = {"All": sum(own[0]["devices"] for own in cohorts.values())}
    rows = []
    for title, own in {"All": overall, **latest}.items():
        cells = {each["age"]: _cell(each) for each in own}
        size = HeatCell(f"{sizes.get(title) or own[0]['devices']:,}")
        rows.append(HeatRow(title, [size, *(cells.get(age, HeatCell("")) for age in ages)]))
    return HeatMap(["First ran", "New devices", *(f"{span.capitalize()} {n}" for n in ages)], rows)


def _cell(retained: Retained) -> HeatCell:
    is_faint, share = bool(retained.get("running")), retained["share"]
    return HeatCell(exact_share("", share).value, "", None if is_faint else min(share, 1), is_faint)
