"""`deniable exclude`: leave a window that fake reports have spoilt out of queries."""

import argparse
from datetime import UTC, datetime

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.runtime.local_store import FINDING_OPTIONS, reach_store
from deniable_server.runtime.settings import add_flags, read_settings
from deniable_shared.errors import DeniableError
from deniable_shared.windows import iso_time, start_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("app")
    add("moment", metavar="DATE", help="any date or time in the window, such as 2026-01-31")
    add("--metric", action="append", help="default: all with the schema's window; repeatable")
    add("--undo", action="store_true", help="count the window again")
    add_flags(parser, FINDING_OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    try:
        moment = datetime.fromisoformat(arguments.moment)
    except ValueError:
        raise DeniableError(
            f"'{arguments.moment}' is not a date; write it like 2026-01-31"
        ) from None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    with reach_store(read_settings(FINDING_OPTIONS, vars(arguments)), may_create=False) as store:
        schemas = AppSchemas(store, arguments.app)
        usual = schemas.schemas[-1].window
        names = arguments.metric or [
            name for name, metric in schemas.metrics.items() if metric.definition.window == usual
        ]
        for definition in [schemas.definitions(name)[0] for name in names]:
            start = start_of(definition.window, seconds)
            store.exclude(arguments.app, definition.name, start, not arguments.undo)
            state = "counts again" if arguments.undo else "is left out; its counts are kept"
            print(f"{definition.name}: the {definition.window} from {iso_time(start)} {state}")
    return 0
