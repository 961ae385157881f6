"""`deniable serve`."""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from deniable_server import defaults
from deniable_server.app import gateway_key_ids, open_store
from deniable_server.runtime.serving import own_url, reading_text, serve
from deniable_server.runtime.settings import OPTIONS, Settings, add_flags, read_settings
from deniable_server.store import Store
from deniable_shared import ohttp
from deniable_shared.schema import Schema

WORKER = "deniable_server.app:create_worker"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "schemas",
        nargs="*",
        metavar="SCHEMA",
        help=f"schema files to register (default: ./{defaults.SCHEMA_FILE}, if there is one)",
    )
    add_flags(parser, OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(OPTIONS, vars(arguments))
    if not settings.schemas and Path(defaults.SCHEMA_FILE).is_file():
        settings = replace(settings, schemas=(defaults.SCHEMA_FILE,))
    for path in settings.schemas:
        Schema.load(path)  # a mistake is reported before anything starts

    def prepare(running: Settings) -> str:
        with closing(open_store(running)) as store:
            return _banner(settings, store)

    serve(settings, WORKER, prepare)
    return 0


def _banner(settings: Settings, store: Store) -> str:
    url, mixer = own_url(settings), f"  mixer    {settings.mixer}\n" if settings.mixer else ""
    shards = len(store.layout.shards)
    external = f"Redis Cluster, {shards} shards" if store.layout.redis.is_cluster else "Redis"
    apps = ", ".join(store.apps()) or "none yet; run `deniable register SCHEMA`"
    ids = ", ".join(map(str, gateway_key_ids(settings)))
    gateway = f"  gateway  {url}{ohttp.GATEWAY_PATH}, with key(s) {ids}\n" if ids else ""
    return (
        f"Deniable is serving at {url}\n"
        f"  apps     {apps}\n"
        f"  data     {external if settings.redis else settings.data_dir}\n"
        f"  queries  {reading_text(settings)}\n"
        f"{gateway}{mixer}"
    )
