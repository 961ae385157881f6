"""The privacy page. Devices obey the schema they shipped with, so each has its statement."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flask import render_template

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import Query
from deniable_server.service.dashboard.report_counts import ReportCounts
from deniable_server.service.dashboard.url import PageUrl
from deniable_server.service.dashboard.words import date_text
from deniable_server.tally import Registration
from deniable_server.text.notice import notice
from deniable_server.text.statement import statement
from deniable_shared.schema import Schema
from deniable_shared.windows import WINDOW_SECONDS, start_of

RECENT_DAYS = 7


class SchemaUse(NamedTuple):
    """A report names its definition, which several schemas may have. `only` counts the others."""

    number: str
    schema: Schema
    registered: str
    reports: int
    only: int
    is_newest: bool


def privacy_page(schemas: AppSchemas, url: PageUrl) -> str:
    registrations = schemas.source.registrations(schemas.app)
    since = start_of("day", time.time()) - (RECENT_DAYS - 1) * WINDOW_SECONDS["day"]
    windows = {}
    for each in (each for name in schemas.metrics for each in schemas.definitions(name)):
        counts = ReportCounts(schemas, [each], Query(first=start_of(each.window, since)))
        windows[each.id] = counts.by_window([each])
    holders = Counter(each for schema in schemas.schemas for each in _ids(schema))
    uses = {
        str(number): SchemaUse(
            str(number),
            each.schema,
            _registered_text(each),
            sum(windows[id].total() for id in _ids(each.schema)),
            sum(windows[id].total() for id in _ids(each.schema) if holders[id] == 1),
            each is registrations[-1],
        )
        for number, each in enumerate(sorted(registrations, key=lambda r: r.registered or 0), 1)
    }
    usual = _in_use(schemas, registrations, windows)
    chosen = url.get("schema") or next(key for key, use in uses.items() if use.schema is usual)
    if chosen not in uses:
        raise BadParameter("schema", f"cannot be '{chosen}'; use 1 to {len(uses)}")
    return render_template(
        "privacy.html",
        notice=notice(uses[chosen].schema),
        sections=statement(uses[chosen].schema),
        uses=list(uses.values())[::-1],
        chosen=uses[chosen],
        usual=usual,
        days=RECENT_DAYS,
    )


def _in_use(
    schemas: AppSchemas,
    registrations: Sequence[Registration],
    windows: Mapping[bytes, Counter[int]],
) -> Schema:
    """The one that the operator rolled back to, or else the newest that the latest reports fit.

    A schema fits worse for each report that it lacks the definition of, and for each of its
    definitions that has had reports and has stopped.
    """
    if registrations[-1].made_newest:
        return registrations[-1].schema
    starts = sorted({start for each in windows.values() for start in each})[-2:]
    latest = {id: sum(each[start] for start in starts) for id, each in windows.items()}

    def fit(schema: Schema) -> tuple[int, int]:
        definitions = [metric.definition for metric in schema.entries.values()]
        stopped = [each for each in definitions if not latest[each.id] and schemas.since(each)]
        return sum(latest[each.id] for each in definitions), -len(stopped) if starts else 0

    return max((each.schema for each in reversed(registrations)), key=fit)


def _ids(schema: Schema) -> list[bytes]:
    return [metric.definition.id for metric in schema.entries.values()]


def _registered_text(registration: Registration) -> str:
    first, again = registration.registered, registration.made_newest
    text = "Not recorded" if first is None else date_text(first, "hour")
    return text + (f"; made newest {date_text(again, 'hour')}" if again else "")
