"""A metric's figures, month by month, less what must be withheld.

Each figure comes from a query of its own month, and no total over months is ever made. So no
two figures of a metric share a report, and none can be subtracted from another.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple, TypedDict

from deniable_server.query.estimate_types import MaybeEstimate, known
from deniable_server.query.merging import MergeRules, differences, rarely_reported
from deniable_server.query.replies import DefinitionRow, QueryReply, Section
from deniable_server.tools.remote import Remote, app_path
from deniable_shared.definition import Definition
from deniable_shared.metric_types import Presence
from deniable_shared.schema import Schema
from deniable_shared.windows import end_of, iso_time, start_of

WITHHELD = "(withheld)"
_FIRST_AGE = "0"


class Policy(NamedTuple):
    min_reports: int
    lists_strings: bool


class Figure(TypedDict):
    """One month of definitions that merge. All of it is published."""

    metric: str
    type: str
    unit: str | None
    window: str
    confidence: float
    epsilons: list[float]
    definitions: list[str]
    sizes: dict[str, int]  # the reports of each group in it that a reader can tell apart
    min_reports: int
    hides_strings: bool
    section: Section


# By month, such as "2026-01". A month that is withheld whole has no figure.
Months = dict[str, list[Figure]]


class MonthReader:
    def __init__(self, remote: Remote, schemas: Sequence[Schema], policy: Policy) -> None:
        self._remote, self._policy = remote, policy
        self._app, self._rules = schemas[-1].app, MergeRules(schemas)
        exact = {name for each in schemas for name in each.presence}
        # A month's new devices are the same ones by day as by month, so one metric tells another's.
        self._told_elsewhere = _FIRST_AGE if len(exact) > 1 else None

    def months(self, metric: str) -> Months:
        rows: list[DefinitionRow] = self._ask(metric, [])["definitions"]
        reported = {row["id"]: _month_starts(row) for row in rows}
        families = self._rules.families(metric)
        months: Months = {}
        for start in sorted({start for starts in reported.values() for start in starts}):
            figures = (
                self._figure([each for each in family if start in reported[each.id.hex()]], start)
                for family in families
            )
            months[iso_time(start)[:7]] = [figure for figure in figures if figure]
        return months

    def _ask(self, metric: str, parameters: list[tuple[str, str]]) -> QueryReply:
        reply: QueryReply = self._remote.get(app_path(self._app, "metrics", metric), parameters)
        return reply

    def _figure(self, definitions: Sequence[Definition], start: int) -> Figure | None:
        """A value that only one meaning lists shows that meaning's reports alone, so each meaning
        is a group of its own.
        """
        if not definitions:
            return None
        span = [("from", iso_time(start)), ("to", iso_time(end_of("month", start) - 1))]
        chosen = [("definition", each.id.hex()) for each in definitions]
        reply = self._ask(definitions[0].name, span + chosen)
        reports = {row["id"]: row["reports"] for row in reply["definitions"]}
        sizes: Counter[str] = Counter()
        for each in definitions:
            sizes[_meaning_key(each)] += reports[each.id.hex()]
        large = [
            each
            for each in definitions
            if reports[each.id.hex()] and sizes[_meaning_key(each)] >= self._policy.min_reports
        ]
        if len(large) < len(definitions):
            return self._figure(large, start)

        kind, section = definitions[0].type, _section(reply)
        hides_strings = not (kind.names or self._policy.lists_strings)
        if not kind.names:
            _withhold_strings(section, self._policy)
        if isinstance(kind, Presence):
            pooled = _pool_small_counts(section, self._policy.min_reports, self._told_elsewhere)
            if pooled is None:
                return None
            section["estimates"] = pooled
            sizes.update({row["name"]: round(row["count"]) for row in known(section["estimates"])})
        section["notes"] += _merge_notes(definitions, reply["definitions"])
        return {
            "metric": reply["metric"],
            "type": reply["type"],
            "unit": reply["unit"],
            "window": reply["window"],
            "confidence": reply["confidence"],
            "epsilons": reply["epsilons"],
            "definitions": [each.id.hex() for each in definitions],
            "sizes": dict(sizes),
            "min_reports": self._policy.min_reports,
            "hides_strings": hides_strings,
            "section": section,
        }


def updated(earlier: Months, current: Months) -> Months:
    """A month keeps its published figures while the new ones would differ by a small group."""
    return {
        month: earlier[month] if _differ_by_few(earlier.get(month, ()), figures) else figures
        for month, figures in current.items()
    }


def _differ_by_few(earlier: Sequence[Figure], current: Sequence[Figure]) -> bool:
    return any(
        0 < abs(growth) < new["min_reports"]
        for old in earlier
        for new in current
        if set(old["definitions"]) & set(new["definitions"])
        and (old["min_reports"], old["hides_strings"]) == (new["min_reports"], new["hides_strings"])
        for growth in _growths(old, new)
    )


def _growths(old: Figure, new: Figure) -> Iterator[int]:
    """Of each group that both have, and of the reports that none of their common rows holds."""
    common = old["sizes"].keys() & new["sizes"].keys()
    growths = {group: new["sizes"][group] - old["sizes"][group] for group in common}
    yield from growths.values()
    rows = {row["name"] for row in new["section"]["estimates"]} - {WITHHELD}
    in_all = new["section"]["reports"] - old["section"]["reports"]
    yield in_all - sum(growths[name] for name in rows & common)


def _month_starts(row: DefinitionRow) -> list[int]:
    if not (row["first_window"] and row["last_window"]):
        return []
    ends = (row["first_window"], row["last_window"])
    first, last = (datetime.fromisoformat(each).timestamp() for each in ends)
    starts = [start_of("month", first)]
    while (following := end_of("month", starts[-1])) <= last:
        starts.append(following)
    return starts


def _meaning_key(definition: Definition) -> str:
    return sha256(json.dumps(definition.meaning, sort_keys=True).encode()).hexdigest()[:16]


def _section(reply: QueryReply) -> Section:
    """Field by field, since the rest of a reply counts reports that are withheld."""
    section: Section = {
        "reports": reply["reports"],
        "windows": reply["windows"],
        "complete": reply["complete"],
        "estimates": reply["estimates"],
        "notes": reply.get("notes", []),
    }
    if "quantiles" in reply:
        section["quantiles"] = reply["quantiles"]
    if "conversions" in reply:
        section["conversions"] = reply["conversions"]
    return section


def _withhold_strings(section: Section, policy: Policy) -> None:
    section["estimates"] = [
        row
        for row in section["estimates"]
        if policy.lists_strings
        and (row["estimate"] or 0) * section["reports"] >= policy.min_reports
    ]
    # The reply's own notes may name strings.
    section["notes"] = [
        "Only strings that stand out from the noise are listed. Others, even larger ones, may be "
        "missing."
        if policy.lists_strings
        else "The strings that devices sent are not published."
    ]


def _pool_small_counts(
    section: Section, min_reports: int, told_elsewhere: str | None
) -> list[MaybeEstimate] | None:
    """Each exact count is a group. The total would give away what is left out, so the small
    counts are added up, with the next smallest, until their sum is a large group too.
    A count that is told elsewhere hides nothing. None if the others are too few.
    """
    rows = known(section["estimates"])
    if not any(0 < row["count"] < min_reports for row in rows):
        return section["estimates"]
    pooled, total = set(), 0.0
    for row in sorted(rows, key=lambda row: row["count"]):
        if row["count"] < min_reports or (total < min_reports and row["name"] != told_elsewhere):
            pooled.add(row["name"])
            total += row["count"]
    if total < min_reports:
        return None
    share = total / section["reports"]
    pool: MaybeEstimate = {
        "name": WITHHELD,
        "estimate": share,
        "stderr": 0.0,
        "low": share,
        "high": share,
        "count": total,
        "consistent": share,
        "in_noise": False,
    }
    return [*(row for row in section["estimates"] if row["name"] not in pooled), pool]


def _merge_notes(definitions: Sequence[Definition], rows: Sequence[DefinitionRow]) -> Iterator[str]:
    """The reply's `changes`, without its counts of reports."""
    changes = (change for each in definitions[1:] for change in differences(each, definitions[0]))
    if changed := "; ".join(dict.fromkeys(changes)):
        yield f"Merged from app versions between which {changed}."
    counted = [row for row in rows if row["included"] and row["reports"]]
    rates = {row["id"]: row["rate"] or 1.0 for row in counted}
    if rarely_reported({row["id"]: row["reports"] for row in counted}, rates):
        yield "Some app versions report far less often, and the intervals may miss their devices."
