"""The store, for commands that run beside an aggregator or without one."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from deniable_server.runtime.embedded.folder import socket_url
from deniable_server.runtime.embedded.process import embedded_redis, has_store
from deniable_server.runtime.settings import STORE_OPTIONS, Settings
from deniable_server.store import Store
from deniable_server.store.connection import is_ready
from deniable_shared.errors import DeniableError

# The flags of a command that never makes a store.
FINDING_OPTIONS = tuple(name for name in STORE_OPTIONS if name != "shards")


@contextmanager
def reach_redis(settings: Settings, may_create: bool) -> Iterator[Settings]:
    """At --redis; else in the data folder, whose Redis is started for the while if need be."""
    with ExitStack() as stack:
        url, folder = settings.redis, settings.data_dir
        if not url:
            if has_store(folder):
                url = stack.enter_context(socket_url(folder))
            elif not may_create:
                raise DeniableError(
                    f"{folder} holds no store; pass the --data-dir or --redis that `serve` uses"
                )
            if not (url and is_ready(url)):
                url = stack.enter_context(embedded_redis(folder, may_fetch=False))
        yield replace(settings, redis=url)


@contextmanager
def reach_store(settings: Settings, may_create: bool) -> Iterator[Store]:
    with reach_redis(settings, may_create) as reached, closing(Store(reached, may_create)) as store:
        yield store


def free_disk(settings: Settings, store: Store) -> None:
    """Of the embedded Redis. When any other rewrites its files is its operator's to decide."""
    if not settings.redis:
        store.layout.redis.rewrite_log()


def describe(store: Store) -> str:
    health, apps = store.counters.health(), store.apps()
    return (
        f"{health.accepted_reports:,} report(s) in {health.accepted_batches:,} batch(es), "
        f"for {len(apps)} app(s)"
    )
