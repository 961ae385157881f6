"""`deniable register`."""

import argparse

from deniable_server.runtime.local_store import reach_store
from deniable_server.runtime.settings import STORE_OPTIONS, Settings, add_flags, read_settings
from deniable_server.store import Store
from deniable_server.text.history import history_changes
from deniable_shared.schema import Schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("schemas", nargs="+", metavar="SCHEMA", help="schema files, oldest first")
    parser.add_argument(
        "--newest", action="store_true", help="make an earlier schema the newest again"
    )
    add_flags(parser, STORE_OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(STORE_OPTIONS, vars(arguments))
    schemas = [Schema.load(path) for path in settings.schemas]
    # Run from the wrong folder, this would otherwise make a store that no aggregator reads.
    is_named = bool(settings.redis or arguments.data_dir or settings.data_dir != Settings.data_dir)
    with reach_store(settings, may_create=is_named) as store:
        if store.is_new:
            print(_new_store_text(settings))
        for path, schema in zip(settings.schemas, schemas, strict=True):
            outcome, *details = _register(store, schema, arguments.newest)
            print(f"{path}: {outcome}", *details, sep="\n  ")
    return 0


def _new_store_text(settings: Settings) -> str:
    place, flags = f"in {settings.data_dir.absolute()}", "--data-dir"
    if settings.redis:  # its URL can hold a password
        place, flags = (
            f"in that Redis, under the prefix '{settings.key_prefix}'",
            "--redis and --key-prefix",
        )
    return (
        f"Made a new store {place}: there was none, so no aggregator has used it. "
        f"If you meant an existing one, correct {flags}."
    )


def _register(store: Store, schema: Schema, as_newest: bool) -> list[str]:
    """What happened, then what it means for each metric."""
    app, before = f"app '{schema.app}'", list(store.schemas(schema.app))
    deleted = store.registry.deleted_metrics(schema)
    refusals = [f"{name}: was deleted, so its reports stay refused" for name in deleted]
    if len(deleted) == len(schema.entries):
        return [f"not registered: every metric of it was deleted from {app}", *refusals]
    if store.registry.register(schema):
        outcome = f"registered as the newest schema of {app}"
    elif as_newest and store.registry.make_newest(schema):
        outcome = f"made the newest schema of {app} again"
    else:
        is_newest = store.registry.is_newest(schema)
        hint = "" if is_newest else ". A later one is the newest; to roll back, add --newest"
        return [f"already registered for {app}; nothing changed{hint}", *refusals]
    store.registry.refresh()
    return [outcome, *history_changes(before, store.schemas(schema.app)[-1]), *refusals]
