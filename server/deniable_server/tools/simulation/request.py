"""One use of `deniable simulate`, from its options to its results."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from deniable_server.tools.csv_input.csv_file import open_csv
from deniable_server.tools.csv_input.errors import NoHeader
from deniable_server.tools.remote import Remote
from deniable_server.tools.simulation.csv_fleet import CsvFleet, CsvOptions
from deniable_server.tools.simulation.destinations import Server
from deniable_server.tools.simulation.fleet import Fleet
from deniable_server.tools.simulation.generated_fleet import GeneratedFleet
from deniable_server.tools.simulation.input_summary import input_text, row_counts
from deniable_server.tools.simulation.matching import (
    OTHER_HEADINGS,
    check_mapped,
    header_names,
    listed_words,
)
from deniable_server.tools.simulation.results import Result
from deniable_server.tools.simulation.runs import run_offline, run_through
from deniable_server.tools.simulation.schedule import DEFAULT_DAYS, Schedule
from deniable_server.tools.simulation.through_mixer import MixedServer
from deniable_shared.errors import DeniableError
from deniable_shared.lifetime import silent_day
from deniable_shared.manifest_upgrade import WHEN_SHORT_RETIRED
from deniable_shared.number_text import counted
from deniable_shared.schema import Metric, Schema


class Simulation(NamedTuple):
    results: dict[str, Result]
    notes: list[str]


def simulate(
    schema_path: str,
    devices: CsvOptions | int,
    days: int | None,
    url: str | None,
    runs: int,
    mixer: str | None = None,
) -> Simulation:
    schema = Schema.load(schema_path)
    if schema.budget.when_short:
        raise DeniableError(f"{schema_path}: {WHEN_SHORT_RETIRED}")
    server = None if url is None else _server(schema, schema_path, url, mixer)
    days = days or (DEFAULT_DAYS if schema.budget.draws or schema.mixer else None)
    live, schedule = _live_metrics(schema), Schedule(schema, days, time.time())
    with ExitStack() as stack:
        fleet: Fleet
        if isinstance(devices, int):
            fleet = GeneratedFleet(
                schema, [each.definition for each in live], devices, schedule.lives()
            )
        else:
            check_mapped(schema, devices.mapped)
            wanted, listed = header_names(live, devices.mapped), listed_words(schema)
            try:
                file = stack.enter_context(open_csv(devices.path, wanted, devices.file, listed))
            except NoHeader as error:
                raise DeniableError(f"{error}. {OTHER_HEADINGS}") from None
            fleet = CsvFleet(schema, live, file, devices)
        if server:
            results = run_through(server, schema, fleet, schedule)
        else:
            results = run_offline(schema, fleet, schedule, runs)
    notes = [*_left_out(schema, live, fleet), *_budget_notes(schema, fleet, days), *_mixed(results)]
    if isinstance(fleet, CsvFleet):
        notes.insert(0, input_text(fleet))
        for column in fleet.metric_columns:
            results[column.name].rows = row_counts(column)
    return Simulation(results, notes)


def _server(schema: Schema, schema_path: str, url: str, mixer: str | None) -> Server:
    if bool(mixer) != bool(schema.mixer):
        remedy = "add --mixer URL" if schema.mixer else "omit --mixer"
        raise DeniableError(f"{schema_path} names {'a' if schema.mixer else 'no'} mixer; {remedy}")
    if mixer:
        return MixedServer(schema, schema_path, Remote(url), mixer)
    return Server(schema, schema_path, Remote(url))


def _live_metrics(schema: Schema) -> list[Metric]:
    """Those that a device would still report."""
    today = datetime.now(UTC).date()
    live = [each for each in schema.entries.values() if (each.expires or today) >= today]
    if not live:
        raise DeniableError("every metric has expired, so no device reports; move `expires` on")
    return live


def _left_out(schema: Schema, live: Sequence[Metric], fleet: Fleet) -> list[str]:
    reasons = {
        "Expired, so not simulated": [
            name for name, metric in schema.entries.items() if metric not in live
        ],
        "No column, so not simulated": [
            each.definition.name for each in live if each.definition not in fleet.definitions
        ],
    }
    if isinstance(fleet, CsvFleet):
        read = {column.name for column in fleet.label_columns}
        reasons["No column, so not labelled by"] = [n for n in schema.labels if n not in read]
        reasons["No column, so every device has age 0"] = [
            column.name for column in fleet.metric_columns if not column.indexes
        ]
    return [f"{reason}: {', '.join(names)}." for reason, names in reasons.items() if names]


def _budget_notes(schema: Schema, fleet: Fleet, days: int | None) -> list[str]:
    budget, notes = schema.budget, []
    if budget.draws:
        notes.append(
            f"Over {counted(days or DEFAULT_DAYS, 'day')}, each device reported only what it drew "
            f"({budget.draws} a {budget.period}). The truth is that of all devices."
        )
    if days and isinstance(fleet, GeneratedFleet):
        notes.append(
            "Some devices run most days and some now and then, some are new and some leave, and "
            "a release rolls out. The truth is over every window in which a device ran."
        )
    if days and (silent := silent_day(schema)) and silent <= days:
        notes.append(f"These devices went on, but a real one goes silent on day {silent:,}.")
    return notes


def _mixed(results: Mapping[str, Result]) -> list[str]:
    mixed = [
        f"{name} has {each.reply['reports']:,}, and this run sent {each.sent:,}"
        for name, each in results.items()
        if each.reply["reports"] > each.sent
    ]
    if not mixed:
        return []
    return [
        "The server already held reports, so truth and estimate cover different devices: "
        f"{'; '.join(mixed[:3])}{'; and so on' if len(mixed) > 3 else ''}."
    ]
