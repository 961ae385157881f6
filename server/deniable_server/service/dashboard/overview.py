"""An app's overview: a card for each metric, which the page's script then fills."""

from collections.abc import Iterator
from typing import NamedTuple

from flask import render_template, url_for
from flask.typing import ResponseReturnValue

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.caveats import app_silence_notes
from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import Query
from deniable_server.query.side_notes import mixer_note
from deniable_server.service.dashboard.facts import Notice, partial_windows
from deniable_server.service.dashboard.filter_form import filter_form, filters_text
from deniable_server.service.dashboard.first_report import first_report
from deniable_server.service.dashboard.metric_types import PAGES
from deniable_server.service.dashboard.report_counts import ReportCounts, has_reports
from deniable_server.service.dashboard.slips import ignored_text, read_query, slip_of
from deniable_server.service.dashboard.url import APP_FILTERS, PageUrl
from deniable_shared.windows import WINDOWS


class CardFrame(NamedTuple):
    """`source` has the card's body, and `place` is opening, usual or retired."""

    id: str
    title: str
    description: str
    footer: str
    page: PageUrl
    source: PageUrl
    is_slow: bool
    place: str


def overview_page(schemas: AppSchemas, sent: PageUrl) -> ResponseReturnValue:
    url, newest = sent.filters(APP_FILTERS), schemas.schemas[-1]
    query, slip = Query(), None
    try:
        query = read_query(schemas, url)
    except BadParameter as error:
        slip = slip_of(error)
    definitions = [each for name in schemas.metrics for each in schemas.definitions(name)]
    counts = ReportCounts(schemas, definitions, query)
    is_new = counts.is_empty and not slip and not has_reports(schemas, definitions)
    current = [metric.definition for metric in newest.entries.values()]
    html = render_template(
        "overview.html",
        url=url,
        ignored=ignored_text(sent.unknown_names()),
        form=filter_form(counts, schemas, url, newest.window),
        showing=not slip and filters_text(query, url),
        slip=slip,
        notices=[
            *partial_windows(newest.window, query, url),
            *map(Notice, app_silence_notes(schemas, query)),
        ],
        mixer=newest.mixer and mixer_note(schemas.source.mixer_status(schemas.app)),
        frames=[] if slip else [*_frames(schemas, url), *_opening_extras(schemas, url)],
        first=first_report(newest, current) if is_new else None,
    )
    return html, 400 if slip else 200


def _frames(schemas: AppSchemas, url: PageUrl) -> Iterator[CardFrame]:
    for name, metric in schemas.metrics.items():
        kind = metric.definition.type.name
        pages, is_retired = PAGES[kind], name not in schemas.schemas[-1].entries
        place = "retired" if is_retired else "opening" if pages.opens_overview else "usual"
        page, source = (_link(schemas, name, each, url) for each in (".summary", ".card"))
        yield CardFrame(name, name, metric.description, kind, page, source, pages.is_slow, place)


def _opening_extras(schemas: AppSchemas, url: PageUrl) -> Iterator[CardFrame]:
    """From the opening metric with the shortest window, which shows a change soonest."""
    current = (metric.definition for metric in schemas.schemas[-1].entries.values())
    opening = [each for each in current if PAGES[each.type.name].opens_overview]
    for each in sorted(opening, key=lambda each: WINDOWS.index(each.window))[:1]:
        for by, title in PAGES[each.type.name].extra_cards(schemas).items():
            page, source = (
                _link(schemas, each.name, endpoint, url).set("by", by)
                for endpoint in (".breakdown", ".card")
            )
            about = f"{each.name} by {by.partition('.')[2]}"
            yield CardFrame(
                by.replace(".", "-"), title, about, each.type.name, page, source, False, "opening"
            )


def _link(schemas: AppSchemas, name: str, endpoint: str, url: PageUrl) -> PageUrl:
    return url.at(url_for(endpoint, app=schemas.app, name=name))
