"""Presence: exact counts, so its pages have no intervals and no least number of reports."""

from dataclasses import replace

from deniable_server.query.answers import answer_query
from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.service.dashboard.card import Card, card_remarks, waiting_card
from deniable_server.service.dashboard.figures.lines import lines
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.metric_types.base import MetricPages, PageBody
from deniable_server.service.dashboard.noise import too_few_text
from deniable_server.service.dashboard.panels import active_devices, retention
from deniable_server.service.dashboard.panels.breakdown import chosen_label, label_panel
from deniable_server.service.dashboard.panels.conclusion import Conclusion
from deniable_server.service.dashboard.panels.panel import Panel
from deniable_server.service.dashboard.panels.sides import Sides
from deniable_server.service.dashboard.panels.trend import line_legend
from deniable_server.text.reply_text import change_text


class PresencePages(MetricPages):
    opens_overview = True

    def extra_cards(self, schemas: AppSchemas) -> dict[str, str]:
        versions = [name for name in schemas.schemas[-1].labels if "version" in name.lower()]
        return {LABEL_PREFIX + min(versions, key=len): "Version adoption"} if versions else {}

    def summary(self, metric: FilteredMetric) -> PageBody:
        answer = metric.ask()
        reply = answer.reply
        panels = [Panel("active", "Active devices", message=too_few_text(reply))]
        if reply["reports"]:
            panels = [
                active_devices.active_panel(metric, reply),
                retention.retention_panel(metric, reply),
            ]
        return PageBody(panels, reply, [reply], answer.kind)

    def breakdown(self, metric: FilteredMetric) -> PageBody:
        by, answer = chosen_label(metric), metric.ask()
        panel, reply = label_panel(metric, by), answer.reply
        if by and reply["reports"]:
            active_devices.fill_by_label(panel, metric, by)
        elif by:
            panel.message = too_few_text(reply)
        return PageBody([panel], reply, [reply], answer.kind)

    def comparison(self, metric: FilteredMetric, sides: Sides) -> PageBody:
        source, app = metric.schemas.source, metric.schemas.app
        for name, side in (("a", sides.a), ("b", sides.b)):
            metric.schemas.check(side, name)
        a, b = (
            answer_query(source, app, metric.name, replace(side, looks="one"))
            for side in (sides.a, sides.b)
        )
        replies, (first, second) = [a.reply, b.reply], sides.names
        if not all(each["reports"] for each in replies):
            empty = second if a.reply["reports"] else first
            conclusion = Conclusion("Nothing to compare", [f"There are no reports for {empty}."])
            return PageBody([], a.reply, replies, a.kind, conclusion)
        panel = retention.sides_panel(metric, *replies)
        usual = [each["devices"] for each in replies]
        conclusion = Conclusion(
            f"{usual[1]:,} active devices a {a.reply['window']} for {second}, "
            f"against {usual[0]:,} for {first}",
            ["These are means of exact counts. Nothing here tests whether a gap would recur."],
        )
        return PageBody([panel], a.reply, replies, a.kind, conclusion)

    def card(self, metric: FilteredMetric) -> Card:
        by = metric.url.get("by") and chosen_label(metric)
        reply = metric.ask().reply
        if not reply["reports"]:
            return waiting_card(metric, reply)
        if by:
            timeline = active_devices.label_timeline(metric, by)
            latest = active_devices.latest_point(timeline)
            named = [each._replace(name=f"{each.name}: {each.value}") for each in latest.shown]
            return Card(
                figure=lines(timeline, latest.shown, is_share=True, is_small=True),
                legend=list(line_legend(named)),
                remarks=[f"{latest.title}, among active devices"],
            )
        timeline = active_devices.active_timeline(metric, reply)
        headlines = active_devices.headlines(timeline)[:1]
        figure = lines(timeline, headlines, is_share=False, is_small=True, from_zero=True)
        change = change_text(reply["active"], reply["window"]).removesuffix(".")
        remarks = [change or "exact, with no noise", *card_remarks(metric, reply)[1:]]
        return Card(headlines, figure=figure, remarks=remarks)
