"""The estimates over the whole selection."""

from collections.abc import Sequence

from deniable_server.query.estimate_types import Estimate, known
from deniable_server.query.recorded import FEW_RECORDED
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.figures.histogram import MOST_WHISKERS
from deniable_server.service.dashboard.noise import row_remark, too_few_text
from deniable_server.service.dashboard.panels.panel import Chart, LegendEntry, Panel, PanelTable
from deniable_server.service.dashboard.shown import ShownEstimate, has_enough, number_writer
from deniable_server.service.dashboard.value_list import ValueList
from deniable_server.service.dashboard.words import confidence_text
from deniable_server.text.reply_text import tighter_text


def estimates_panel(display: Display, reply: QueryReply, values: ValueList[Estimate]) -> Panel:
    panel = Panel("estimates", display.title, unit=display.followed_unit)
    if not has_enough(reply):
        panel.message = too_few_text(reply)
        return panel
    if reply["estimates"] and not known(reply["estimates"]):
        panel.message = "No estimate: the runs that it would be among are lost in the noise."
        return panel
    panel.notes, panel.values = list(display.notes(reply)), values
    shown = display.shown(values.rows)
    if not shown:
        panel.message = display.nothing_listed_text(values)
        return panel
    panel.lead = display.lead(reply)
    if (recorded := reply.get("recorded")) and recorded["estimate"] >= FEW_RECORDED:
        share = min(recorded["estimate"], 1)
        panel.notes.insert(
            0, f"These are among the runs that recorded a value, {share:.0%} of all."
        )
    panel.notes.append(tighter_text(reply, reply["window"]))
    panel.headlines = display.headlines(reply, values)
    panel.charts = [Chart(display.figure(reply, values))]
    mark = "band" if len(shown) > MOST_WHISKERS and not display.follows_shares else "whisker"
    panel.legend = [LegendEntry(mark, confidence_text(display.metric.query))]
    panel.table = _table(display, reply, values.rows, shown)
    panel.csv = display.metric.csv(parts=display.parts)
    return panel


def _table(
    display: Display, reply: QueryReply, rows: Sequence[Estimate], shown: Sequence[ShownEstimate]
) -> PanelTable:
    header = ["Value", "Estimate", confidence_text(display.metric.query)]
    cells = [[each.name, each.value, each.interval] for each in shown]
    if display.is_share:
        header += [f"Device-{reply['window']}s", "Note"]
        for line, row in zip(cells, rows, strict=True):
            line += [_count_text(row), row_remark(reply, row)]
    derived = [
        [each.name, f"{each.value} {display.followed_unit}".rstrip(), each.interval, "", ""]
        for each in display.derived(reply)
    ]
    return PanelTable(header, [*derived, *cells])


def _count_text(row: Estimate) -> str:
    """A count is as unsure as its share, and under draws a report stands for hundreds."""
    width = (row["high"] - row["low"]) * row["count"] / row["estimate"] if row["estimate"] else 0
    return number_writer(max(width, 10))(row["count"])
