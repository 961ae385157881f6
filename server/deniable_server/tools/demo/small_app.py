"""One month of a command-line tool with 20,000 users, alone and through a mixer."""

import time
from collections.abc import Iterator
from pathlib import Path

from deniable_server.text.reply_text import formatter
from deniable_server.text.tables import text_table
from deniable_server.tools.remote import Remote
from deniable_server.tools.simulation.destinations import Server
from deniable_server.tools.simulation.generated_fleet import GeneratedFleet
from deniable_server.tools.simulation.results import Result
from deniable_server.tools.simulation.runs import run_through
from deniable_server.tools.simulation.schedule import DEFAULT_DAYS, Schedule
from deniable_server.tools.simulation.through_mixer import MixedServer
from deniable_server.tools.starters import starter_text
from deniable_shared.schema import Schema

DEVICES = 20_000
_ROWS_PER_METRIC = 2


def write_schemas(folder: Path) -> list[Path]:
    """What `deniable init --for cli` writes, without a mixer and with one."""
    paths = [folder / "tool-alone.toml", folder / "tool-mixed.toml"]
    for path, mixer in zip(paths, (None, "The demo"), strict=True):
        path.write_text(starter_text("cli", mixer, app=path.stem), encoding="utf-8")
    return paths


def both_ways(paths: list[Path], url: str, mixer_url: str) -> str:
    results = []
    for path in paths:
        schema, remote = Schema.load(path), Remote(url)
        server = Server(schema, str(path), remote)
        if schema.mixer:
            server = MixedServer(schema, str(path), remote, mixer_url)
        schedule = Schedule(schema, DEFAULT_DAYS, time.time())
        definitions = [metric.definition for metric in schema.entries.values()]
        fleet = GeneratedFleet(schema, definitions, DEVICES, schedule.lives())
        results.append(run_through(server, schema, fleet, schedule))
    alone, mixed = results
    rows = [row for name in schema.metrics for row in _rows(name, alone[name], mixed[name])]
    return text_table(["metric", "value", "truth", "alone", "through the mixer"], rows)


def _rows(metric: str, alone: Result, mixed: Result) -> Iterator[list[str]]:
    for at, row in enumerate(mixed.estimates[:_ROWS_PER_METRIC]):
        show = formatter(mixed.reply["type"], 0)
        cells = [
            f"{show(each['estimate'])} ±{show((each['high'] - each['low']) / 2)}" if each else "-"
            for each in (next(iter(alone.estimates[at:]), None), row)
        ]
        yield [metric, row["name"], show(mixed.truth.mean(row["name"]) or 0), *cells]
