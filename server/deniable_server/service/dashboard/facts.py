"""What a reader must know about a metric before trusting its numbers."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from deniable_server.query.parameters import Query
from deniable_server.query.recorded import recorded_note
from deniable_server.query.replies import Comparison, DefinitionRow, QueryReply, Side
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.timeline import reported_period
from deniable_server.service.dashboard.url import Link, PageUrl
from deniable_server.service.dashboard.words import (
    date_text,
    exact,
    iso_date,
    listed,
    moment_of,
    range_text,
    roughly,
    span_text,
)
from deniable_shared.definition import Definition
from deniable_shared.number_text import counted
from deniable_shared.windows import end_of, start_of


class Notice(NamedTuple):
    text: str
    link: Link | None = None


def facts(metric: FilteredMetric, sides: Sequence[Side]) -> dict[str, str]:
    """Epsilon and mechanism are those of the reports shown, which can be of several definitions."""
    definition, rows = metric.definition, _reported(sides, is_included=True)
    found = {"Reports": " and ".join(f"{side['reports']:,}" for side in sides)}
    if definition.is_presence:
        found = {f"Devices a {definition.window}": " and ".join(f"{s['devices']:,}" for s in sides)}
    if rate := rate_text(metric, sides):
        found["Rate"] = rate
        if all(
            stood_for := [_device_windows(_reported([side], is_included=True)) for side in sides]
        ):
            found[f"Device-{definition.window}s"] = f"about {' and '.join(map(roughly, stood_for))}"
    if rows:
        first, last = reported_period(rows, definition.window)
        found["Period (UTC)"] = range_text(first, last)
        found["State"] = _state(definition.window, sides, last)
    if not definition.is_presence:
        used = definitions_used(metric, sides)
        found["Epsilon per report"] = listed(map(cost_text, used))
        found["Mechanism"] = listed(each.mechanism.title for each in used)
    return found


def definitions_used(metric: FilteredMetric, sides: Sequence[Side]) -> list[Definition]:
    ids = {each["id"] for each in _reported(sides, is_included=True)}
    known = metric.schemas.definitions(metric.name)
    return [each for each in known if each.id.hex() in ids] or [metric.definition]


def cost_text(definition: Definition) -> str:
    epsilon, delta = float(definition.cost.epsilon), float(definition.cost.delta)
    return f"{epsilon:g}" + (f" (delta {delta:g})" if delta else "")


def rate_text(metric: FilteredMetric, sides: Sequence[Side]) -> str:
    """Nothing, if every device reports in every window."""
    rows, windows = _reported(sides, is_included=True), f"device-{metric.definition.window}s"
    if not (stood_for := _device_windows(rows)):
        return f"an unknown share of {windows}" if rows else ""
    each = stood_for / sum(row["reports"] for row in rows)
    return f"1 in {exact(float(f'{each:.3g}'))} {windows}" if each > 1 else ""


def _device_windows(rows: Sequence[DefinitionRow]) -> float:
    """What the reports stand for, or zero if a rate is unknown."""
    parts = [row["reports"] / row["rate"] for row in rows if row["rate"]]
    return sum(parts) if len(parts) == len(rows) else 0


def notices(
    metric: FilteredMetric, reply: QueryReply | Comparison, sides: Sequence[Side]
) -> Iterator[Notice]:
    if metric.query.definitions:
        newest = Link("Show the newest", metric.url.without("definition", "page"))
        text = "Only the definitions that the link names are counted."
        if not reply["is_newest"]:
            text = "An older definition is on view. The newest schema means something else by this."
        yield Notice(text, newest)
    # That few runs recorded a value is said before anything else.
    notes = list(reply["notes"])
    if len(sides) == 1 and any(recorded_note(sides[0])):
        yield Notice(notes.pop(0))
    yield from _merged(metric, _reported(sides, is_included=True))
    yield from map(Notice, reply["changes"])
    yield from left_out(metric, sides, metric.url)
    yield from map(Notice, notes)


def left_out(metric: FilteredMetric, sides: Sequence[Side], page: PageUrl) -> Iterator[Notice]:
    """One notice for each other meaning that has reports under these filters."""
    rows = _reported(sides, is_included=False)
    counted_in = {row["id"] for row in sides[0]["definitions"] if row["included"]}
    for family in metric.schemas.families(metric.name):
        ids = [each.id.hex() for each in family if each.id.hex() not in counted_in]
        if not (own := [row for row in rows if row["id"] in ids]):
            continue
        reports = counted(sum(row["reports"] for row in own), "report")
        period = range_text(*reported_period(own, family[0].window))
        differences = "; ".join(dict.fromkeys(each for row in own for each in row["differences"]))
        url = page.without("page", "find", "candidate", "only", "given", "base")
        if metric.query.definitions and len(ids) < len(family):
            text = f"Left out: {reports} of {period}, whose definitions the link does not name."
            every = [each.id.hex() for each in family]
            yield Notice(text, Link("Count them too", url.set("definition", *every)))
            continue
        yield Notice(
            f"The definition changed ({differences or 'in how often devices report'}). "
            f"Left out: {reports} of {period}, which cannot be merged with these.",
            Link("Show those", url.set("definition", *ids)),
        )


def partial_windows(window: str, query: Query, url: PageUrl | None = None) -> Iterator[Notice]:
    """A window counts whole or not at all, by its start. With a URL, the notice offers a remedy."""
    first, last, the = query.first, query.last, "the " if window == "week" else ""
    if first is not None and first != start_of(window, first):
        start = iso_date(start_of(window, first))
        yield Notice(
            f"The period starts partway through {the}{span_text(window, first)}. Reports cover "
            f"whole {window}s, so that {window} is left out.",
            Link("Include it", url.set("from", start)) if url and window != "hour" else None,
        )
    if last is None or window not in ("week", "month") or last >= time.time():
        return
    if last + 1 != end_of(window, last) and (first or 0) <= start_of(window, last):
        yield Notice(
            f"The period ends partway through {the}{span_text(window, last)}. Reports cover "
            f"whole {window}s, so all of that {window} is counted."
        )


def _merged(metric: FilteredMetric, rows: Sequence[DefinitionRow]) -> Iterator[Notice]:
    """A change of values or edges is told by the reply's own `changes`."""
    known = {each.id.hex(): each for each in metric.schemas.definitions(metric.name)}
    by_id = {row["id"]: row for row in rows}
    # Of two that first report in one window, the one that was registered first is the older.
    rows = sorted((by_id[id] for id in reversed(known) if id in by_id), key=_since)
    for older, newer in pairwise(rows):
        if changes := _channel_changes(known[older["id"]], known[newer["id"]]):
            yield Notice(
                f"The definition changed on {date_text(moment_of(_since(newer)))}: "
                f"{changes}. Reports from before and after are merged."
            )
    newest = next(iter(known.values()))
    if (
        rows
        and newest.id.hex() in by_id
        and (changes := _channel_changes(known[rows[-1]["id"]], newest))
    ):
        moment = metric.schemas.source.registrations(metric.schemas.app)[-1].made_newest
        yield Notice(
            f"It was rolled back{f' on {date_text(moment)}' if moment else ''}: {changes}."
        )


def _since(row: DefinitionRow) -> str:
    return row["since"] or ""


def _channel_changes(older: Definition, newer: Definition) -> str:
    before, after = _channel(older), _channel(newer)
    changes = [
        f"{key} {before[key]} became {after[key]}" for key in after if before[key] != after[key]
    ]
    return listed(changes) if changes else ""


def _channel(definition: Definition) -> dict[str, str]:
    draw = definition.draw
    return {
        "epsilon": cost_text(definition),
        "mechanism": definition.mechanism.title,
        "reporting": f"{draw.share} of {counted(draw.draws, 'draw')} a {draw.period}"
        if draw
        else "in every window",
    }


def _state(window: str, sides: Sequence[Side], last: int) -> str:
    if time.time() <= last:
        return f"The last {window} is still running"
    return "Final" if all(each["complete"] for each in sides) else "Late reports can arrive"


def _reported(sides: Sequence[Side], is_included: bool) -> list[DefinitionRow]:
    rows = (each for side in sides for each in side["definitions"])
    return [each for each in rows if each["reports"] and each["included"] == is_included]
