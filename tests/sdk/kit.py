"""What the SDK's tests share: a clock, schemas, and a loopback server that can misbehave."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
from collections import Counter
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgpack

from deniable import Schema, inspection
from deniable.files import StateFiles
from deniable.ledger import Ledger, new_state
from deniable_shared.core import budget, draws
from deniable_shared.core.manifest import Manifest
from deniable_shared.windows import UTC, end_of, start_of
from support.schemas import metric_toml

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MONDAY = int(datetime(2030, 1, 7, tzinfo=UTC).timestamp())
NOON = MONDAY + 12 * HOUR

FLAG = {"type": "boolean"}
NUMBER = {"type": "number", "range": [0, 10]}
SUM = {**NUMBER, "collect": "sum"}
HIDDEN_SUM = {**SUM, "if_unrecorded": 0}
# At epsilon 20 a report differs from its value once in 10**8.
LETTER = {"type": "category", "values": list("abcd"), "mechanism": "rr", "epsilon": 20}
PRESENCE = {"type": "presence", "max_age": 3}
DRAWS = {"epsilon": 8, "period": "year", "draws": 4}


class Clock:
    def __init__(self, now=NOON):
        self.now = now

    def __call__(self):
        return self.now


def schema_text(budget=None, window="day", format=1, **metrics):
    budget = {"epsilon": 1000, "period": "day", **(budget or {})}
    return "\n".join(
        [
            f'format = {format}\napp = "notes"\nwindow = "{window}"\n[budget]',
            *(f"{key} = {json.dumps(value)}" for key, value in budget.items()),
            "[labels]\nplatform = ['linux', 'macos']\nversion = { pattern = '\\d+\\.\\d+' }",
            *(metric_toml(name, **keys) for name, keys in metrics.items()),
        ]
    )


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


class Collector:
    """Answers as an aggregator does, unless `fault(handler, batch)` answers and returns True."""

    def __init__(self, tls=None):
        self.bodies, self.heads, self.stored, self.connections = [], [], {}, 0
        self.fault = None
        self.closing = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.collector = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def batches(self):
        return list(self.stored.values())

    def reports(self):
        """How many reports were stored for each (window, metric)."""
        return Counter(
            (batch["window"], report[0]) for batch in self.batches for report in batch["reports"]
        )

    def windows(self):
        return sorted({batch["window"] for batch in self.batches})

    def cells(self, metric):
        reports = (report for batch in self.batches for report in batch["reports"])
        return [cells for name, _, cells in reports if name == metric]


def answering(status, body=b"{}", **headers):
    return lambda handler, _: handler.answer(status, body, headers)


def never_answering(handler, _):
    return handler.server.collector.closing.wait()


def dripping(handler, _):
    with suppress(OSError):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Drip: ")
        while not handler.server.collector.closing.wait(0.05):
            handler.wfile.write(b".")
    return True


def hanging_up(handler, _):
    return True


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def get_request(self):
        self.collector.connections += 1
        return super().get_request()

    def handle_error(self, *_):
        pass  # clients are killed mid-request on purpose


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        collector = self.server.collector
        body = self.rfile.read(int(self.headers["Content-Length"]))
        batch = msgpack.unpackb(body)
        collector.heads.append((self.path, dict(self.headers)))
        collector.bodies.append(body)
        if not (collector.fault and collector.fault(self, batch)):
            collector.stored.setdefault(batch["id"], batch)
            self.answer(200, json.dumps({"id": batch["id"].hex()}).encode(), {})

    def do_CONNECT(self):
        self.server.collector.heads.append((self.path, dict(self.headers)))
        self.answer(502, b"", {})

    def answer(self, status, body, headers):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass


class Scripts:
    """Runs code in new processes, where `new()` makes a strict client and `now[0]` is its clock."""

    def __init__(self, url, state_dir):
        self._url, self._state_dir = url, str(state_dir)
        self.python, self.variables = os.environ.get("DENIABLE_TEST_PYTHON", sys.executable), {}

    def run(self, code, prelude="", **schema):
        return self.run_alone(f"""{prelude}
import os, sys, time, deniable
now = [{NOON}]
def new(**options):
    defaults = dict(url={self._url!r}, state_dir={self._state_dir!r}, strict=True, exit_timeout=60)
    schema = deniable.Schema.parse({schema_text(**schema)!r})
    return deniable.Client(schema, clock=lambda: now[0], **defaults | options)
{textwrap.dedent(code)}""")

    def run_alone(self, program):
        """The output of a script that must succeed, and say nothing on stderr."""
        # Python 3.12 and later warn of any fork beside a thread.
        command = [self.python, "-W", "ignore:This process:DeprecationWarning", "-c", program]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = os.environ | self.variables
        with subprocess.Popen(
            command, text=True, start_new_session=True, env=env, **pipes
        ) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                with suppress(ProcessLookupError):  # a failed script can leave its forks behind
                    os.killpg(process.pid, signal.SIGKILL)
        assert (process.returncode, errors) == (0, ""), errors
        return output


def give_secret(state, secret):
    """Make a ledger whose draws are known."""
    with Ledger(StateFiles(state, "notes")).transaction(60) as stored:
        stored["secret"] = secret.hex()


def manifest_of(*arguments, **keys):
    return Manifest(Schema.parse(schema_text(*arguments, **keys)).manifest())


def drawn(manifest, secret, moment):
    """The metric of each window that is drawn in the moment's period."""
    windows = draws.drawn_windows(manifest, secret.hex(), start_of(manifest.window, moment))
    return {window: draws.drawn_metrics(manifest, secret.hex(), window)[0] for window in windows}


class Account:
    """The core's budget alone, with no client around it."""

    def __init__(self, secret=None):
        self.state = new_state() | ({"secret": secret} if secret else {})

    def charge(self, manifest, name, window):
        """None if a report is paid for, or else why not."""
        metric = manifest.metrics[name]
        stop = end_of(metric.window, window)
        if budget.was_asked(self.state, name, window, stop):
            return "already asked"
        if name not in draws.drawn_metrics(manifest, self.state["secret"], window):
            return "not drawn"
        refusal = budget.pay(manifest, self.state, metric, window)
        if not refusal:
            budget.note_asked(self.state, name, window, stop)
        return refusal

    def status(self, manifest, now):
        return inspection.budget(manifest, self.state, now)

    def lifetime(self):
        return budget.share_of(self.state["spent"])


def files_in(folder):
    """The identity and time of the folder and its files, but for the one that counts runs."""
    stats = {path.name: path.stat() for path in [folder, *folder.rglob("*")]}
    return {
        name: (each.st_ino, each.st_mtime_ns)
        for name, each in stats.items()
        if name != "notes.runs"
    }
