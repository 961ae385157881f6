"""The routes of one metric."""

from typing import Any

from flask import Blueprint, g, render_template
from flask.typing import ResponseReturnValue

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import Query
from deniable_server.service.dashboard.facts import facts, notices, partial_windows
from deniable_server.service.dashboard.filter_form import filter_form, filters_text
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.first_report import first_report
from deniable_server.service.dashboard.metric_types import PAGES
from deniable_server.service.dashboard.metric_types.base import PageBody
from deniable_server.service.dashboard.panels.sides import (
    looks_text,
    period_notices,
    side_picker,
    sides_of,
)
from deniable_server.service.dashboard.report_counts import ReportCounts, has_reports
from deniable_server.service.dashboard.slips import ignored_text, slip_of
from deniable_server.service.dashboard.url import METRIC_FILTERS, PageUrl
from deniable_server.service.dashboard.words import confidence_text
from deniable_server.tally import TallySource
from deniable_server.text.metric_wording import estimate_text

_METRIC = "/apps/<app>/metrics/<name>"
_OPTIONS = {
    "summary": ("step", "base", "page"),
    "breakdown": ("by", "page"),
    "compare": ("a", "b", "looks", "page"),
}


def add_metric_routes(routes: Blueprint, source: TallySource) -> None:
    @routes.get(_METRIC, endpoint="summary", defaults={"view": "summary"})
    @routes.get(f"{_METRIC}/breakdown", endpoint="breakdown", defaults={"view": "breakdown"})
    @routes.get(f"{_METRIC}/compare", endpoint="compare", defaults={"view": "compare"})
    def page(app: str, name: str, view: str) -> ResponseReturnValue:
        return _page(AppSchemas(source, app), name, view, g.url)

    @routes.get(f"{_METRIC}/card")
    def card(app: str, name: str) -> str:
        metric = FilteredMetric(AppSchemas(source, app), name, g.url.without("only", "given"))
        card = PAGES[metric.definition.type.name].card(metric)
        return render_template("card.html", name=name, card=card)


def _page(schemas: AppSchemas, name: str, view: str, sent: PageUrl) -> ResponseReturnValue:
    """After a slip, the page keeps its form and says there what is wrong."""
    url, definitions = sent.filters((*METRIC_FILTERS, *_OPTIONS[view])), schemas.definitions(name)
    metric, slip, content = None, None, {}
    try:
        metric = FilteredMetric(schemas, name, url)
        content = _content(metric, view)
    except BadParameter as error:
        slip = slip_of(error)
    counts = metric.counts if metric else ReportCounts(schemas, definitions, Query())
    definition = metric.definition if metric else definitions[0]
    pages = PAGES[definition.type.name]
    picker = side_picker(schemas, counts, name, url) if view == "compare" else None
    replaced, own = picker.replaced if picker else (), pages.selects(definition.type, url)
    replaced += ("confidence",) if definition.is_presence else ()
    is_new = counts.is_empty and not slip and not has_reports(schemas, definitions)
    is_new = is_new and not schemas.schema_of(definition).mixer  # its note says when to look again
    html = render_template(
        "metric.html",
        name=name,
        url=url,
        description=schemas.metric_of(definition).description,
        ignored=ignored_text(sent.unknown_names()),
        form=filter_form(
            counts, schemas, url, definition.window, replaced, own, pages.takes_candidates
        ),
        showing=metric and not slip and filters_text(metric.query, url, replaced),
        picker=picker,
        slip=slip,
        first=first_report(schemas.schema_of(definition), [definition]) if is_new else None,
        **content,
    )
    return html, 400 if slip else 200


def _content(metric: FilteredMetric, view: str) -> dict[str, Any]:
    definition, pages = metric.definition, PAGES[metric.definition.type.name]
    pages.check(metric)
    warnings = list(partial_windows(definition.window, metric.query, metric.url))
    caveats, looks = [], ""
    if view != "compare":
        body = pages.summary(metric) if view == "summary" else pages.breakdown(metric)
    elif metric.url.get("a") or metric.url.get("b"):
        sides = sides_of(metric)
        body, caveats = pages.comparison(metric, sides), list(period_notices(metric, sides))
        looks = looks_text(sides) if body.panels and not definition.is_presence else ""
    else:
        answer = metric.ask()
        body = PageBody([], answer.reply, [answer.reply], answer.kind)
    shown = facts(metric, body.sides)
    if pages.display_type.has_bounds:
        shown["Values"] = body.kind.bounds_text(definition.unit)
    return {
        "facts": shown,
        "notices": [*warnings, *notices(metric, body.reply, body.sides)],
        "panels": body.panels,
        "conclusion": body.conclusion,
        "caveats": caveats,
        "looks": looks,
        "meaning": estimate_text(definition),
        "interval": not definition.is_presence and confidence_text(metric.query),
    }
