import secrets
import signal
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from deniable_server.cli import main
from deniable_server.runtime.settings import Settings
from deniable_server.store import Store
from support.batches import SCHEMA
from support.local_app import LocalApp
from support.redis_servers import RedisCluster, RedisServer


@pytest.fixture(scope="session")
def redis():
    with RedisServer(appendonly="no") as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with RedisCluster(proxied=True) as servers:
        yield servers


@pytest.fixture
def prefix():
    return f"test-{secrets.token_hex(4)}:"


@pytest.fixture
def settings(redis, prefix):
    tokens = {"read_token": "read", "bulk_token": "bulk"}
    return Settings(redis=redis.url, key_prefix=prefix, accept_lost_reports=True, **tokens)


@pytest.fixture
def open_app(settings):
    """Opens apps that share one new store."""
    with ExitStack() as stack:
        yield lambda schemas=(SCHEMA,), **changes: stack.enter_context(
            closing(LocalApp(replace(settings, **changes), schemas))
        )


@pytest.fixture
def app(open_app):
    return open_app()


@pytest.fixture
def open_store(settings):
    """Opens stores that no upkeep touches. Those with the same `name` are the same store."""
    with ExitStack() as stack:

        def open_(schemas=(SCHEMA,), name="", **changes):
            own = replace(settings, **{"key_prefix": settings.key_prefix + name, **changes})
            store = stack.enter_context(closing(Store(own)))
            for schema in schemas:
                store.registry.register(schema)
            store.registry.refresh()
            return store

        yield open_


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def command(settings, capsys):
    """Runs `deniable` on the store, and gives its exit status and output."""

    def run(*arguments):
        place = ["--redis", settings.redis, "--key-prefix", settings.key_prefix]
        return main([arguments[0], *place, *map(str, arguments[1:])]), "".join(capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
