"""A metric's figures, month by month. Each month is read once, after it ends, and then kept.

No total over months is ever made, and every exact count has noise. So nothing on a site can be
subtracted from anything else, or from the same site a week later, to single out a few devices.
"""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, NotRequired, TypedDict

from deniable_server.query.estimate_types import known
from deniable_server.query.groups import REST
from deniable_server.query.merging import MergeRules, differences, rarely_reported
from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.query.recorded import recorded_note
from deniable_server.query.replies import DefinitionRow, QueryReply, Section
from deniable_server.tools.publish.count_noise import noisy
from deniable_server.tools.remote import Remote, app_path
from deniable_shared.definition import Definition
from deniable_shared.schema import Schema
from deniable_shared.windows import end_of, iso_time, start_of

# For late reports, a week that ends in the next month, and a mixer's shuffle.
WAIT_DAYS = 7
# That a label's value is named at all tells that a device has it, so it must be this common.
_LEAST_NAMED = 30
_DIGITS = 6
_NO_STRINGS = "The strings that devices sent are not published."


class Policy(NamedTuple):
    min_reports: int
    lists_strings: bool
    labels: Sequence[str] = ()


class Devices(TypedDict):
    """One window's. `ages` has those that first ran 0, 1, ... windows before it."""

    window: str
    devices: int
    ages: list[int]


class Figure(TypedDict):
    """One month of definitions that merge. All of it is published."""

    metric: str
    type: str
    unit: str | None
    window: str
    confidence: float
    epsilons: list[float]
    definitions: list[str]
    section: Section
    # For presence: its windows, and each label's values with their mean devices.
    windows: NotRequired[list[Devices]]
    labels: NotRequired[dict[str, dict[str, int]]]
    # It was published before its month was over, and gives way to the month's one reading.
    is_provisional: NotRequired[bool]


# By month, such as "2026-01". A month that had too few reports has no figure.
Months = dict[str, list[Figure]]


class MonthReader:
    def __init__(self, remote: Remote, schemas: Sequence[Schema], policy: Policy) -> None:
        self._remote, self._policy = remote, policy
        self._app, self._rules = schemas[-1].app, MergeRules(schemas)

    def months(self, metric: str, earlier: Months) -> Months:
        rows: list[DefinitionRow] = self._ask(metric, [])["definitions"]
        reported = {row["id"]: _month_starts(row) for row in rows}
        months = dict(earlier)
        for start in sorted({start for starts in reported.values() for start in starts}):
            month = iso_time(start)[:7]
            is_settled = month in earlier and not any(
                f.get("is_provisional") for f in earlier[month]
            )
            if not is_settled and end_of("month", start) + WAIT_DAYS * 86_400 <= time.time():
                figures = (
                    self._figure(
                        [each for each in family if start in reported[each.id.hex()]], start
                    )
                    for family in self._rules.families(metric)
                )
                months[month] = [figure for figure in figures if figure]
        if not self._policy.lists_strings:
            for figure in (each for figures in months.values() for each in figures):
                if figure["type"] == "string":
                    figure["section"] |= {"estimates": [], "notes": [_NO_STRINGS]}
        return dict(sorted(months.items()))

    def _ask(self, metric: str, parameters: Sequence[tuple[str, str]]) -> QueryReply:
        path = app_path(self._app, "metrics", metric)
        reply: QueryReply = self._remote.get(path, [*parameters, ("audience", "public")])
        return reply

    def _figure(self, definitions: Sequence[Definition], start: int) -> Figure | None:
        if not definitions:
            return None
        chosen = [("from", iso_time(start)), ("to", iso_time(end_of("month", start) - 1))]
        chosen += [("definition", each.id.hex()) for each in definitions]
        reply = self._ask(definitions[0].name, chosen)
        reports = noisy(reply["reports"], max(reply["windows"], 1))
        if not reply["reports"] or reports < self._policy.min_reports:
            return None
        section: Section = {
            "reports": reports,
            "windows": reply["windows"],
            "complete": True,
            "estimates": [],
        }
        section["notes"] = list(_merge_notes(definitions, reply["definitions"]))
        figure: Figure = {
            "metric": reply["metric"],
            "type": reply["type"],
            "unit": reply["unit"],
            "window": reply["window"],
            "confidence": reply["confidence"],
            "epsilons": reply["epsilons"],
            "definitions": [each.id.hex() for each in definitions],
            "section": section,
        }
        if definitions[0].is_presence:
            self._add_devices(figure, chosen)
        else:
            self._add_estimates(section, reply, has_strings=not definitions[0].type.names)
        return figure

    def _add_estimates(self, section: Section, reply: QueryReply, has_strings: bool) -> None:
        """Field by field, since the rest of a reply has exact counts."""
        section["estimates"] = [_rounded(row) for row in reply["estimates"]]
        if "quantiles" in reply:
            section["quantiles"] = [
                {**row, "estimate": _rounded(row)["estimate"]} for row in reply["quantiles"]
            ]
        if "conversions" in reply:
            section["conversions"] = [_rounded(row) for row in reply["conversions"]]
        section["notes"][:0] = recorded_note(reply)
        if has_strings:
            least = self._policy.min_reports / section["reports"]
            found = section["estimates"]
            section["estimates"] = [row for row in found if (row["estimate"] or 0) >= least]
            section["notes"].append(
                "Only strings that stand out from the noise are listed. Others may be missing."
            )

    def _add_devices(self, figure: Figure, chosen: Sequence[tuple[str, str]]) -> None:
        metric = figure["metric"]
        figure["windows"] = [
            # The last two ages are all older devices, and tell no cohort.
            {
                "window": group["key"]["window"],
                "devices": noisy(group["reports"]),
                "ages": [noisy(round(row["count"])) for row in known(group["estimates"])[:-2]],
            }
            for group in self._ask(metric, [*chosen, ("by", "window")])["groups"]
        ]
        figure["labels"], windows = {}, len(figure["windows"])
        for label in self._policy.labels:
            by, least = LABEL_PREFIX + label, max(self._policy.min_reports, _LEAST_NAMED)
            groups = self._ask(metric, [*chosen, ("by", by)])["groups"]
            means = {
                each["key"][by]: round(noisy(each["reports"], windows) / windows) for each in groups
            }
            named = {value: devices for value, devices in means.items() if devices >= least}
            # From the total, since a sum over small values would tell how many there are.
            rest = max(mean_devices(figure) - sum(named.values()), 0)
            figure["labels"][label] = {**named, REST: named.get(REST, 0) + rest}


def mean_devices(figure: Figure) -> int:
    return round(sum(each["devices"] for each in figure["windows"]) / len(figure["windows"]))


def _rounded(row: Any) -> Any:
    """Without `count`, which is the share times an exact number of reports."""
    return {
        key: float(f"{value:.{_DIGITS}g}") if type(value) is float else value
        for key, value in row.items()
        if key != "count"
    }


def _month_starts(row: DefinitionRow) -> list[int]:
    if not (row["first_window"] and row["last_window"]):
        return []
    ends = (row["first_window"], row["last_window"])
    first, last = (datetime.fromisoformat(each).timestamp() for each in ends)
    starts = [start_of("month", first)]
    while (following := end_of("month", starts[-1])) <= last:
        starts.append(following)
    return starts


def _merge_notes(definitions: Sequence[Definition], rows: Sequence[DefinitionRow]) -> Iterator[str]:
    """The reply's `changes`, without its counts of reports."""
    changes = (change for each in definitions[1:] for change in differences(each, definitions[0]))
    if changed := "; ".join(dict.fromkeys(changes)):
        yield f"Merged from app versions between which {changed}."
    counted = [row for row in rows if row["included"] and row["reports"]]
    rates = {row["id"]: row["rate"] or 1.0 for row in counted}
    if rarely_reported({row["id"]: row["reports"] for row in counted}, rates):
        yield "Some app versions report far less often, and the intervals may miss their devices."
