"""A real `deniable serve` for tests.

with Aggregator(schema_path) as server:             # --dev; a Path, or TOML text
    Client(schema_path, server.url)
    server.get("/v1/apps")
    server.stop(); server.start()                   # same port, same data

Aggregator(schema, dev=False) asks for server.read_token and server.bulk_token, and
`server.client_env` holds the variables that commands need to reach it.
"""

import http.client
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from deniable_server.runtime.embedded.binary import find_redis
from deniable_server.runtime.local_store import reach_store
from deniable_server.runtime.settings import Settings
from deniable_shared import wire
from deniable_shared.schema import Schema

COMMAND = [sys.executable, "-m", "deniable_server.cli"]
_reservations = []


def free_port():
    """A port that stays free: below those the system hands out, and reserved among test runs."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation.detach())
            return port


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


def clean_env(**variables):
    """This process's environment without its DENIABLE_ settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("DENIABLE_")}
    return {**kept, **variables}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def fetch(url, method="GET", body=None, headers=None, tls=None):
    """One request, with no proxy, redirect or retry."""
    parts = urlsplit(url)
    if tls:
        connection = http.client.HTTPSConnection(parts.netloc, timeout=60, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def post(url, batch, headers=None, tls=None):
    headers = {"Content-Type": wire.CONTENT_TYPE, **(headers or {})}
    return fetch(url + wire.PATH, "POST", batch, headers, tls)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def samples(text):
    """Prometheus text as {"name label=value ...": number}, without the names' common start."""
    return {
        " ".join([each.name[9:], *map("=".join, sorted(each.labels.items()))]): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


def is_healthy(url, tls=None):
    try:
        return fetch(f"{url}/healthz", tls=tls).status == 200
    except (OSError, http.client.HTTPException):
        return False


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Aggregator:
    read_token = "read-token-for-tests"
    bulk_token = "bulk-token-for-tests"
    command, words = COMMAND, ("serve",)

    def __init__(self, *schemas, dev=True, data_dir=None, flags=(), env=None, port=None):
        self._scratch = tempfile.TemporaryDirectory(prefix="deniable-test-")
        self.folder = Path(self._scratch.name)
        self.schemas = [self._as_file(index, schema) for index, schema in enumerate(schemas)]
        self.data_dir = Path(data_dir or self.folder / "data").absolute()
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.flags = [*(["--dev"] if dev else []), *map(str, flags)]
        tokens = {"DENIABLE_READ_TOKEN": self.read_token, "DENIABLE_BULK_TOKEN": self.bulk_token}
        self.client_env = {} if dev else tokens
        self.env = {**self.client_env, **(env or {})}
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()

    def start(self):
        find_redis(may_fetch=True)  # without --dev, `serve` downloads nothing
        place = ["--port", str(self.port), "--data-dir", str(self.data_dir)]
        with (self.folder / "serve.log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, *self.words, *map(str, self.schemas), *place, *self.flags],
                cwd=self.folder,
                env=clean_env(**self.env),
                stdout=log,
                stderr=log,
            )
        wait_until(lambda: self.process.poll() is not None or is_healthy(self.url), 120)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(how)
        try:
            status = self.process.wait(60)
        finally:
            self.process.kill()
        if how == signal.SIGKILL:  # the workers take a moment to follow
            wait_until(lambda: not _is_listening(self.port))
        return status

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    def get(self, path):
        """The JSON of a query that must succeed."""
        reply = fetch(self.url + path, headers=bearer(self.read_token))
        assert reply.status == 200, reply.body
        return reply.json

    def post(self, batch, bulk=False):
        """Send an encoded batch, and return the Reply."""
        return post(self.url, batch, bearer(self.bulk_token) if bulk else {})

    def register(self, toml):
        """Register a schema's text, and return once the aggregator knows its app."""
        schema = Schema.parse(toml)
        with reach_store(Settings(data_dir=self.data_dir), may_create=False) as store:
            store.registry.register(schema)
        self.get(f"/v1/apps/{schema.app}")

    def _as_file(self, index, schema):
        if isinstance(schema, str) and "\n" in schema:
            path = self.folder / f"schema-{index}.toml"
            path.write_text(schema, encoding="utf-8")
            return path
        return Path(schema).absolute()
