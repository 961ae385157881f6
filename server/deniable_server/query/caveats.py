"""A reply's `changes` and `notes`: what its numbers alone would not tell a reader."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.merging import FEW_REPORTS, MERGING_KEYS, named, rarely_reported
from deniable_server.query.parameters import Query
from deniable_server.query.selection import Selection
from deniable_shared.definition import Definition
from deniable_shared.lifetime import silent_day
from deniable_shared.number_text import counted
from deniable_shared.windows import end_of, iso_time, start_of

_MOST_IDS = 8
_MOST_CHANGES = 10
_DAY = 86_400

_silent_day = lru_cache(maxsize=64)(silent_day)

# The reports of each definition that is counted, newest definition first.
Reports = Mapping[Definition, int]


def meaning_changes(schemas: AppSchemas, reports: Reports) -> list[str]:
    """A sentence for each set of values or edges that only some of the definitions have."""
    if len(reports) < 2:
        return []
    lists: dict[tuple[str, str, str | None], dict[Definition, Sequence[Any]]] = defaultdict(dict)
    for definition in reports:
        for place, items in _lists(definition.meaning["keys"]):
            lists[place][definition] = items
    changes = [
        change
        for place, items in lists.items()
        for change in _list_changes(schemas, reports, items, *place)
    ]
    if len(changes) > _MOST_CHANGES:
        more = len(changes) - _MOST_CHANGES
        return [
            *changes[:_MOST_CHANGES],
            f"`definitions` lists {counted(more, 'more such change')}.",
        ]
    return changes


def _lists(keys: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str, str | None], Sequence[Any]]]:
    """Each list that can merge, under its key, the name of its side, and its `other`."""
    for key, value in keys.items():
        if key in MERGING_KEYS:
            side = f" of {keys['name']}" if "name" in keys else ""
            yield (key, side, keys.get("other")), value
        elif isinstance(value, dict):
            yield from _lists(value)


def _list_changes(
    schemas: AppSchemas,
    reports: Reports,
    lists: Mapping[Definition, Sequence[Any]],
    key: str,
    side: str,
    other: str | None,
) -> Iterator[str]:
    newest = next(iter(lists))
    if all(items == lists[newest] for items in lists.values()):
        return
    holders: dict[Any, list[Definition]] = defaultdict(list)
    for definition, items in lists.items():
        for item in items:
            holders[item].append(definition)
    partial: dict[tuple[Definition, ...], list[Any]] = defaultdict(list)
    for item, having in holders.items():
        if len(having) < len(lists):
            partial[tuple(having)].append(item)
    for have, items in partial.items():
        is_added = newest in have
        changed = have if is_added else list(lists)[: list(lists).index(have[0])]
        them, could = "it" if len(items) == 1 else "them", sum(reports[each] for each in have)
        could_not = sum(reports.values()) - could
        if key == "edges":
            effect = f"so the buckets on either side of {them} are joined"
        elif other is None:
            effect = f"and those add zero to {them}"
        else:
            effect = f"so all count {them} as '{other}'"
        when = _since(schemas, changed)
        event = f"{'gained' if is_added else 'lost'} {named(items)} on {when}"
        # After a rollback the newest definition is not the latest to have started.
        if when < (later := _since(schemas, [each for each in lists if each not in changed])):
            event = f"have differed in {named(items)} since {later}"
        yield (
            f"The {key}{side} {event}. {counted(could, 'report')} could have had {them} and "
            f"{could_not:,} could not, {effect}. {_parameters(have)} reads the {could:,} apart."
        )
    if not partial:
        changed = [each for each, items in lists.items() if items == lists[newest]]
        others = [each for each in lists if each not in changed]
        when = max(_since(schemas, changed), _since(schemas, others))
        yield (
            f"The {key}{side} were reordered on {when}, and are matched by "
            f"name in all {sum(reports.values()):,} reports. {_parameters(changed)} reads the "
            "newest order apart."
        )


def rate_changes(schemas: AppSchemas, selection: Selection, whose: str = "") -> list[str]:
    """Warns where a few reports stand for many devices, in the total or in some groups."""
    if len(selection.counted) < 2:
        return []
    rates = {each: float(each.rate(max(selection.windows[each]))) for each in selection.counted}
    total = Counter({each: selection.windows[each].total() for each in selection.counted})
    if rare := rarely_reported(total, rates):
        amount = f"only {counted(sum(total[each] for each in rare), 'report')}{whose}"
    else:
        in_groups = [
            found for each in selection.group_reports() if (found := rarely_reported(each, rates))
        ]
        rare = [each for each in rates if any(each in found for found in in_groups)]
        amount = f"under {FEW_REPORTS} reports in {len(in_groups):,} of the groups"
    if not rare:
        return []
    gap = max(rates.values()) / min(rates[each] for each in rare)
    return [
        f"Since {_since(schemas, rare)}, some devices report up to {gap:,.0f} times less often "
        f"than others, and they sent {amount}, so the interval may miss those devices. "
        f"{_parameters(rare)} reads them apart."
    ]


def range_notes(window: str, query: Query) -> list[str]:
    """Says why a range is empty if it lies inside one window, as a week does in a month."""
    if query.first is None or not 0 < query.first <= time.time():
        return []
    end = time.time() if query.last is None else query.last
    if end_of(window, query.first - 1) <= end:
        return []
    start = iso_time(start_of(window, query.first)).removesuffix("T00:00:00Z")
    return [
        f"This metric is reported by the {window}, and no {window} starts in this range. "
        f"Start it at {start} to take in the {window} that it falls in."
    ]


def silence_notes(schemas: AppSchemas, last_windows: Mapping[Definition, int]) -> list[str]:
    """Warns once the reports reach the day on which the first devices can have stopped."""
    days = {
        definition: day
        for definition in last_windows
        if not definition.is_presence and (day := _silent_day(schemas.schema_of(definition)))
    }
    if not days or (start := _first_use(schemas, days)) is None:
        return []
    reached = [
        day
        for definition, day in days.items()
        if end_of(definition.window, last_windows[definition]) > start + (day - 1) * _DAY
    ]
    if not reached:
        return []
    day = min(reached)
    return [
        f"A device that is used daily reaches lifetime_epsilon and goes silent on its day {day:,}, "
        f"so the first can have stopped on {_date(start + (day - 1) * _DAY)}. From then on the "
        "reports lean toward newer and less active devices, so a trend may be false."
    ]


def app_silence_notes(schemas: AppSchemas, query: Query) -> list[str]:
    """The same for all of an app's current metrics, up to the query's end or the present."""
    end = min(int(time.time()), sys.maxsize if query.last is None else max(query.last, 0))
    return silence_notes(schemas, {each.definition: end for each in schemas.metrics.values()})


def _first_use(schemas: AppSchemas, in_view: Iterable[Definition]) -> int | None:
    """When devices can have begun to spend, on any metric; None if there is no report.

    Retention erases the first reports, but not a registration. Only the oldest schemas' first
    windows are looked up, since an app with draws can have thousands of definitions.
    """
    registrations = schemas.source.registrations(schemas.app)
    starts = _first_windows(schemas, in_view)
    for registration in registrations:
        metrics = registration.schema.metrics.values()
        found = _first_windows(schemas, (metric.definition for metric in metrics))
        starts += found
        if found or registration.registered:
            break
    registered = [each.registered for each in registrations if each.registered]
    return start_of("day", min(starts + registered)) if starts else None


def _first_windows(schemas: AppSchemas, definitions: Iterable[Definition]) -> list[int]:
    return [start for each in definitions if (start := schemas.since(each)) is not None]


def _since(schemas: AppSchemas, definitions: Sequence[Definition]) -> str:
    return _date(min(_first_windows(schemas, definitions), default=int(time.time())))


def _date(moment: int) -> str:
    return iso_time(moment)[:10]


def _parameters(definitions: Sequence[Definition]) -> str:
    text = "&".join(f"definition={each.id.hex()}" for each in definitions[:_MOST_IDS])
    more = len(definitions) - _MOST_IDS
    return text + (f" (with {more:,} more from `definitions`)" if more > 0 else "")
