"""A crosstab: a heat map with each side's totals, and one side given the other.

With `only` or `given`, a reply is about one side, which is drawn as a metric of its own would be.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from deniable_server.query.answers import answer_each
from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Estimate, known
from deniable_server.query.merging import merged_type
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.card import (
    CARD_ROWS,
    Card,
    card_remarks,
    estimates_card,
    waiting_card,
)
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.filter_form import Select
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.metric_types.base import MetricPages, PageBody
from deniable_server.service.dashboard.metric_types.category import CategoryDisplay
from deniable_server.service.dashboard.metric_types.distribution import (
    DistributionDisplay,
    bucket_text,
)
from deniable_server.service.dashboard.noise import too_few_text
from deniable_server.service.dashboard.panels.panel import HeatCell, HeatMap, HeatRow, Panel
from deniable_server.service.dashboard.panels.trend import trend_panel
from deniable_server.service.dashboard.shown import (
    ShownEstimate,
    has_enough,
    number_writer,
    shown_interval,
)
from deniable_server.service.dashboard.timeline import choose_step
from deniable_server.service.dashboard.url import Link, PageUrl
from deniable_server.service.dashboard.words import confidence_text, visible
from deniable_server.text.reply_text import association_text, tighter_text
from deniable_shared.errors import suggest
from deniable_shared.metric_types import Crosstab, Distribution, MetricType
from deniable_shared.metric_types.crosstab import SEPARATOR, Side

_SIDE_DISPLAYS = {"category": CategoryDisplay, "distribution": DistributionDisplay}
_MOST_LINES = 24
_MOST_OFFERED = 200


class PairsDisplay(Display):
    kind: Crosstab
    title = "Share of each pair"
    noun = "pair"

    def __init__(self, metric: FilteredMetric, kind: MetricType) -> None:
        super().__init__(metric, kind)
        self.rows, self.columns = (_side_display(metric, side) for side in self.kind.sides)
        pairs = product(self.rows.kind.names, self.columns.kind.names)
        self._pairs = dict(zip(kind.names, pairs, strict=True))

    def name(self, name: str) -> str:
        row, column = self._pairs[name]
        return f"{self.rows.name(row)}, {self.columns.name(column)}"


class CrosstabPages(MetricPages):
    def display(self, metric: FilteredMetric, kind: MetricType) -> Display:
        assert isinstance(kind, Crosstab)
        only, given = metric.query.only, metric.query.given
        for side, other in (kind.sides, kind.sides[::-1]):
            if side.name == only or (given and other.name == given[0]):
                return _side_display(metric, side)
        return PairsDisplay(metric, kind)

    def selects(self, kind: MetricType, url: PageUrl) -> list[Select]:
        assert isinstance(kind, Crosstab)
        options = {"": "Each pair", **{f"only={side.name}": side.name for side in kind.sides}}
        for side, other in (kind.sides, kind.sides[::-1]):
            for value in side.kind.names[:_MOST_OFFERED]:
                named = (
                    bucket_text(value) if isinstance(side.kind, Distribution) else visible(value)
                )
                options[f"given={side.name}:{value}"] = f"{other.name}, given {side.name} {named}"
        chosen = next(
            (f"{name}={url.get(name)}" for name in ("only", "given") if url.get(name)), ""
        )
        options.setdefault(chosen, chosen)
        return [Select("show", "Show", options, chosen)]

    def summary(self, metric: FilteredMetric) -> PageBody:
        if metric.query.only or metric.query.given:
            return self._side_summary(metric)
        step, base = choose_step(metric), _base_side(metric)
        plain = replace(metric.query, by=())
        values = base.kind.names
        queries = [
            replace(plain, by=(step,) if step else ()),
            *(replace(plain, only=side.name) for side in _sides(metric)),
            *(replace(plain, given=(base.name, value)) for value in values[:_MOST_LINES]),
        ]
        pairs, *others = answer_each(
            metric.schemas.source, metric.schemas.app, metric.name, queries
        )
        display, reply = PairsDisplay(metric, pairs.kind), pairs.reply
        if not (has_enough(reply) and known(reply["estimates"])):
            message = "No estimate yet." if has_enough(reply) else too_few_text(reply)
            panel = Panel("estimates", display.title, message=message)
            return PageBody([panel], reply, [reply], pairs.kind)
        row_totals, column_totals, *given = (each.reply for each in others)
        panels = [
            _pairs_panel(display, reply, row_totals, column_totals),
            _given_panel(display, base.name, dict(zip(values, given, strict=False)), len(values)),
            trend_panel(display, reply, step, display.value_list(known(reply["estimates"]))),
        ]
        return PageBody(panels, reply, [reply], pairs.kind)

    def _side_summary(self, metric: FilteredMetric) -> PageBody:
        body, url = super().summary(metric), metric.url
        chosen = self.selects(body.kind, url)[0]
        body.panels[0].title = chosen.options[chosen.chosen]
        if base := body.sides[0].get("base"):
            write = number_writer(base["high"] - base["low"], is_share=True)
            share = shown_interval("", base["estimate"], base["low"], base["high"], write)
            body.panels[0].notes.insert(0, f"These devices are {share.text} of all.")
        return body

    def card(self, metric: FilteredMetric) -> Card:
        answer = metric.ask()
        display, reply = PairsDisplay(metric, answer.kind), answer.reply
        rows, columns = (side.kind.names for side in display.kind.sides)
        if not has_enough(reply):
            return waiting_card(metric, reply)
        if max(len(rows), len(columns)) > CARD_ROWS or not known(reply["estimates"]):
            return estimates_card(display, reply, None)
        cells = [
            [cell._replace(detail="") for cell in line]
            for line in _pair_cells(display, reply, rows, columns)
        ]
        lines = [
            HeatRow(display.rows.name(row), line) for row, line in zip(rows, cells, strict=True)
        ]
        heat_map = HeatMap([display.kind.rows.name, *map(display.columns.name, columns)], lines)
        return Card(heat_map=heat_map, remarks=card_remarks(metric, reply))


def _side_display(metric: FilteredMetric, side: Side) -> Display:
    return _SIDE_DISPLAYS[side.kind.name](metric, side.kind)


def _sides(metric: FilteredMetric) -> tuple[Side, Side]:
    """As the reply will have them, when the definitions with reports are merged."""
    reported = [each for each in metric.included if metric.counts.selected([each])]
    kind = merged_type(reported or [metric.definition])
    assert isinstance(kind, Crosstab)
    return kind.sides


def _base_side(metric: FilteredMetric) -> Side:
    sides = {side.name: side for side in _sides(metric)}
    name = metric.url.get("base") or next(iter(sides))
    if name not in sides:
        raise BadParameter("base", f"cannot be '{name}'; {suggest(name, sides)}")
    return sides[name]


def _pairs_panel(
    display: PairsDisplay, reply: QueryReply, row_totals: QueryReply, column_totals: QueryReply
) -> Panel:
    metric, kind = display.metric, display.kind
    rows, columns = (_largest(known(each["estimates"])) for each in (row_totals, column_totals))
    names = [[each["name"] for each in side] for side in (rows, columns)]
    right, below = display.rows.shown(rows), display.columns.shown(columns)
    lines = [
        HeatRow(total.name, [*cells, _cell(total)], _given_url(metric, kind.rows.name, name))
        for name, total, cells in zip(
            names[0], right, _pair_cells(display, reply, *names), strict=True
        )
    ]
    lines.append(HeatRow("Total", [*map(_cell, below), HeatCell("")]))
    panel = Panel("estimates", f"Share of each pair: {kind.rows.name} by {kind.columns.name}")
    panel.heat_map = HeatMap([kind.rows.name, *(each.name for each in below), "Total"], lines)
    panel.lead = association_text(reply["association"])
    panel.notes = [
        f"Under each share is its {confidence_text(metric.query)}. A pair is shaded if it is "
        "clearly commoner than its row and column explain.",
        *display.notes(reply),
        tighter_text(reply, reply["window"]),
    ]
    if len(rows) * len(columns) < len(kind.names):
        panel.notes.append(f"Each side shows its {_MOST_LINES} largest values. The CSV has all.")
    panel.csv = metric.csv()
    return panel


def _pair_cells(
    display: PairsDisplay, reply: QueryReply, rows: Sequence[str], columns: Sequence[str]
) -> list[list[HeatCell]]:
    pairs = {each["name"]: each for each in known(reply["estimates"])}
    names = [row + SEPARATOR + column for row in rows for column in columns]
    shown, together = (
        display.shown([pairs[name] for name in names]),
        reply["association"]["together"],
    )
    cells = [
        _cell(each)._replace(heat=0.6 if name in together else None)
        for name, each in zip(names, shown, strict=True)
    ]
    return [cells[start : start + len(columns)] for start in range(0, len(cells), len(columns))]


def _given_panel(
    display: PairsDisplay, base: str, replies: dict[str, QueryReply], values: int
) -> Panel:
    metric, kind = display.metric, display.kind
    is_by_rows = base == kind.rows.name
    given, other = (
        (display.rows, display.columns) if is_by_rows else (display.columns, display.rows)
    )
    choices = [
        Link(f"Given {side.name}", metric.url.set("base", side.name), side.name == base)
        for side in kind.sides
    ]
    panel = Panel("given", f"{kind.sides[is_by_rows].name}, given {base}", choices)
    names, lines = other.kind.names[:_MOST_LINES], []
    for value, reply in replies.items():
        shown = other.shown(known(reply["estimates"])[:_MOST_LINES])
        cells = [_cell(each, 1) for each in shown] or [
            HeatCell("\N{EN DASH}", is_faint=True)
        ] * len(names)
        lines.append(HeatRow(given.name(value), cells, _given_url(metric, base, value)))
    panel.heat_map = HeatMap([base, *map(other.name, names)], lines)
    panel.notes = ["Each row is a share of that row's devices. Its link has a trend and a CSV."]
    if not all(known(reply["estimates"]) for reply in replies.values()):
        panel.notes.append("A row with no numbers is itself lost in the noise.")
    if max(values, len(other.kind.names)) > _MOST_LINES:
        panel.notes.append(f"These are each side's first {_MOST_LINES} values. “Show” has more.")
    return panel


def _given_url(metric: FilteredMetric, side: str, value: str) -> PageUrl:
    return metric.url.without("base", "page", "find").set("given", f"{side}:{value}")


def _largest(rows: Sequence[Estimate]) -> list[Estimate]:
    """In the side's own order."""
    places = sorted(range(len(rows)), key=lambda at: -rows[at]["estimate"])[:_MOST_LINES]
    return [rows[at] for at in sorted(places)]


def _cell(shown: ShownEstimate, hottest: float = 0) -> HeatCell:
    heat = None
    if hottest > 0 and not shown.in_noise:
        heat = min(max((shown.estimate or 0) / hottest, 0), 1)
    return HeatCell(shown.value, shown.interval, heat, shown.in_noise)
