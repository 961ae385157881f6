"""A `deniable` service under --dev, as a child that ends with the demo."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from deniable_server import defaults
from deniable_server.runtime.settings import OPTIONS
from deniable_server.tools.remote import Remote
from deniable_shared.errors import DeniableError

_START_SECONDS = 120
_STOP_SECONDS = 40
_PR_SET_PDEATHSIG = 1


class ChildServer(NamedTuple):
    url: str
    process: "subprocess.Popen[bytes]"


def free_port(preferred: int = 0) -> int:
    try:
        listener = socket.create_server((defaults.HOST, preferred))
    except OSError:
        listener = socket.create_server((defaults.HOST, 0))
    with listener:
        return int(listener.getsockname()[1])


@contextmanager
def child_server(words: Sequence[object], port: int, data_dir: Path) -> Iterator[ChildServer]:
    # An operator's settings, DENIABLE_REDIS above all, must not bring made-up reports to real data.
    settings = {
        f"DENIABLE_{name.upper()}" for name in (*OPTIONS, "read_token", "bulk_token", "schema")
    }
    command = [sys.executable, "-m", "deniable_server.cli", *map(str, words), "--dev"]
    with subprocess.Popen(
        [*command, "--port", str(port), "--data-dir", str(data_dir)],
        env={name: value for name, value in os.environ.items() if name not in settings},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches the demo alone, which then stops it once
        preexec_fn=_follow_parent(),
    ) as process:
        try:
            server = ChildServer(f"http://{defaults.HOST}:{port}", process)
            _wait_until_healthy(server)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()


def _follow_parent() -> Callable[[], object] | None:
    """Has Linux stop the child if the demo is killed outright."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))


def _wait_until_healthy(server: ChildServer) -> None:
    # Until `serve` has announced itself, an answer on this port could be another server's.
    if server.process.stdout and server.process.stdout.readline():
        remote, deadline = Remote(server.url), time.monotonic() + _START_SECONDS
        while server.process.poll() is None and time.monotonic() < deadline:
            with suppress(DeniableError):
                remote.get_text("/healthz")
                return
            time.sleep(0.05)
    raise DeniableError("the demo's server did not start")
