"""A metric at a glance, for the overview."""

from collections.abc import Sequence
from typing import NamedTuple

from deniable_server.query.estimate_types import known
from deniable_server.query.recorded import FEW_RECORDED
from deniable_server.query.replies import QueryReply
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.facts import (
    cost_text,
    definitions_used,
    left_out,
    partial_windows,
    rate_text,
)
from deniable_server.service.dashboard.figures.base import Figure
from deniable_server.service.dashboard.figures.lines import lines
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.panels.panel import HeatMap, LegendEntry
from deniable_server.service.dashboard.shown import ShownEstimate, has_enough
from deniable_server.service.dashboard.timeline import change_moments, reply_timeline
from deniable_server.service.dashboard.url import Link
from deniable_server.service.dashboard.words import listed
from deniable_server.text.reply_text import MIN_REPORTS
from deniable_shared.number_text import counted

CARD_ROWS = 5


class Card(NamedTuple):
    """`message` stands in for a figure that cannot be drawn."""

    headlines: Sequence[ShownEstimate] = ()
    unit: str = ""
    figure: Figure | None = None
    legend: Sequence[LegendEntry] = ()
    heat_map: HeatMap | None = None
    message: str = ""
    links: Sequence[Link] = ()
    remarks: Sequence[str] = ()


def estimates_card(display: Display, reply: QueryReply, step: str | None) -> Card:
    if not has_enough(reply):
        return waiting_card(display.metric, reply)
    values = display.value_list(known(reply["estimates"]), page_rows=CARD_ROWS)
    remarks = card_remarks(display.metric, reply)
    if not values.rows:
        return Card(message=display.nothing_text(reply), remarks=remarks)
    if values.is_searchable:
        remarks.append(f"{len(values.rows)} of {values.total:,} shown")
    remarks += display.card_remarks(reply)
    figure = display.figure(reply, values)
    if not step:
        return Card(figure=figure, remarks=remarks)
    names = values.followed
    headlines = display.followed(reply, names)[:1]
    timeline = reply_timeline(reply, step, lambda group: display.followed(group, names))
    if timeline.can_be_drawn:
        figure = lines(timeline, headlines, display.follows_shares, is_small=True)
    figure["layout"]["height"] = min(figure["layout"]["height"], 160)
    return Card(headlines, display.followed_unit, figure, remarks=remarks)


def waiting_card(metric: FilteredMetric, reply: QueryReply) -> Card:
    """For too few reports. It says where the others are, if there are any."""
    page, older = metric.link(".summary"), _older_reports(reply)
    texts, notices = ["No reports."], list(left_out(metric, [reply], page))
    if metric.schemas.schema_of(metric.definition).mixer:
        texts = ["No answers have come from the mixer yet."]
    if reply["reports"]:
        texts = [f"{counted(reply['reports'], 'report')} arrived. An estimate needs {MIN_REPORTS}."]
    elif not older:
        notices = list(partial_windows(reply["window"], metric.query, page))[:1]
        texts += [each.text for each in notices]
    if older:
        texts = texts if reply["reports"] else ["The newest definition has no reports here."]
        texts.append(f"An older one has {counted(older, 'report')}.")
    return Card(message=" ".join(texts), links=[each.link for each in notices if each.link][:1])


def card_remarks(metric: FilteredMetric, reply: QueryReply) -> list[str]:
    rate = rate_text(metric, [reply])
    rate = f"from {rate}" if rate else f"one per device and {reply['window']}"
    remarks = [f"{counted(reply['reports'], 'report')}, {rate}"]
    if (recorded := reply.get("recorded")) and recorded["estimate"] < FEW_RECORDED:
        remarks.insert(0, f"among the {max(recorded['estimate'], 0):.0%} of runs that recorded it")
    if reply["unusual"]:
        remarks.append("some reports may be fake")
    if not metric.definition.is_presence:
        remarks.append(f"epsilon {listed(map(cost_text, definitions_used(metric, [reply])[::-1]))}")
    if older := _older_reports(reply):
        remarks.append(f"{counted(older, 'report')} of an older definition left out")
    elif change_moments(each for each in reply["definitions"] if each["reports"]):
        remarks.append("definition changed")
    return remarks


def _older_reports(reply: QueryReply) -> int:
    return sum(each["reports"] for each in reply["definitions"] if not each["included"])
