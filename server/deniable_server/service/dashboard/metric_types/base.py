"""A metric's pages: what each asks, and which panels it has."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from deniable_server.query.answers import answer_comparison
from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.estimate_types import known
from deniable_server.query.replies import Comparison, QueryReply, Side
from deniable_server.service.dashboard.card import Card, estimates_card
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.filter_form import Select
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.panels.breakdown import breakdown_panel, chosen_label
from deniable_server.service.dashboard.panels.comparison import difference_panels
from deniable_server.service.dashboard.panels.conclusion import Conclusion, conclusion_of
from deniable_server.service.dashboard.panels.estimates import estimates_panel
from deniable_server.service.dashboard.panels.panel import Panel
from deniable_server.service.dashboard.panels.sides import Sides
from deniable_server.service.dashboard.panels.trend import trend_panel
from deniable_server.service.dashboard.shown import has_enough
from deniable_server.service.dashboard.timeline import choose_step
from deniable_server.service.dashboard.url import PageUrl
from deniable_shared.metric_types import MetricType


class PageBody(NamedTuple):
    """A page's panels, with the reply that they were read from and the type that it estimates."""

    panels: Sequence[Panel]
    reply: QueryReply | Comparison
    sides: Sequence[Side]
    kind: MetricType
    conclusion: Conclusion | None = None


class MetricPages:
    """Most types need only a `Display`. Each page asks once, so it reads each tally once."""

    takes_candidates: ClassVar[bool] = False
    is_slow: ClassVar[bool] = False
    opens_overview: ClassVar[bool] = False

    def __init__(self, display: type[Display] = Display) -> None:
        self.display_type = display

    def display(self, metric: FilteredMetric, kind: MetricType) -> Display:
        return self.display_type(metric, kind)

    def selects(self, kind: MetricType, url: PageUrl) -> list[Select]:
        """Fields of the type's own."""
        return []

    def check(self, metric: FilteredMetric) -> None:
        """Refuse, in the page's words, what those fields cannot take."""

    def extra_cards(self, schemas: AppSchemas) -> dict[str, str]:
        """For a type that opens the overview: the title of each further card, by its `by`."""
        return {}

    def summary(self, metric: FilteredMetric) -> PageBody:
        step = choose_step(metric)
        answer = metric.ask(step) if step else metric.ask()
        display, reply = self.display(metric, answer.kind), answer.reply
        values = display.value_list(known(reply["estimates"]))
        panels = [estimates_panel(display, reply, values)]
        if has_enough(reply) and values.rows:
            panels.append(trend_panel(display, reply, step, values))
        return PageBody(panels, reply, [reply], answer.kind)

    def breakdown(self, metric: FilteredMetric) -> PageBody:
        by = chosen_label(metric)
        answer = metric.ask(by) if by else metric.ask()
        panel = breakdown_panel(self.display(metric, answer.kind), answer.reply, by)
        return PageBody([panel], answer.reply, [answer.reply], answer.kind)

    def comparison(self, metric: FilteredMetric, sides: Sides) -> PageBody:
        schemas = metric.schemas
        answer = answer_comparison(schemas.source, schemas.app, metric.name, sides.a, sides.b)
        display, reply = self.display(metric, answer.kind), answer.reply
        panels = difference_panels(display, reply, *sides.names)
        conclusion = conclusion_of(display, reply, *sides.names)
        if reply["compares"] == "labels" and reply["a"]["windows"] > 1:
            within = f"Each {reply['window']} is compared apart, so a rollout cannot tilt it."
            conclusion = conclusion._replace(details=[*conclusion.details, within])
        return PageBody(panels, reply, [reply["a"], reply["b"]], answer.kind, conclusion)

    def card(self, metric: FilteredMetric) -> Card:
        step = choose_step(metric) if self.display_type.has_headline else None
        answer = metric.ask(step) if step else metric.ask()
        return estimates_card(self.display(metric, answer.kind), answer.reply, step)
