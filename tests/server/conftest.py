import secrets
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from deniable_server.runtime.settings import Settings
from support.aggregator import Aggregator
from support.batches import SCHEMA, TOML
from support.local_app import LocalApp
from support.redis_servers import RedisServer


@pytest.fixture(scope="session")
def served():
    """One `serve` for the tests that neither stop it nor need it empty."""
    server = Aggregator(TOML, dev=False)
    server.command = [sys.executable, Path(__file__).with_name("extra_routes.py")]
    with server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with RedisServer(appendfsync="no") as server:
        yield server


@pytest.fixture
def prefix():
    return f"test-{secrets.token_hex(4)}:"


@pytest.fixture
def open_app(redis, prefix):
    """Opens apps that share one new store."""
    with ExitStack() as stack:

        def open_(schemas=(SCHEMA,), **changes):
            usual = {"redis": redis.url, "key_prefix": prefix, "accept_lost_reports": True}
            tokens = {"read_token": "read", "bulk_token": "bulk"}
            settings = Settings(**{**usual, **tokens, **changes})
            return stack.enter_context(closing(LocalApp(settings, schemas)))

        yield open_


@pytest.fixture
def app(open_app):
    return open_app()


@pytest.fixture
def schema_file(tmp_path):
    path = tmp_path / "notes.toml"
    path.write_text(TOML)
    return path
