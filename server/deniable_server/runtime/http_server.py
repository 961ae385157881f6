"""Run a service's workers on Granian."""

import errno
import gc
import os
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, TypeVar

from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels

from deniable_server.runtime.bodies import CONNECTIONS
from deniable_server.runtime.parallel import follow_parent
from deniable_server.store import StoreUnavailable
from deniable_shared.errors import DeniableError

T = TypeVar("T")

GRACE_SECONDS = 20
# For a request's head, and so also for a connection that sends nothing.
HEAD_SECONDS, _HEAD_BYTES = 5, 64 * 1024
_PORT_WAIT_SECONDS = 1.5
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def claim_address(host: str, port: int) -> str:
    """The numeric address to bind. Granian would share a busy port without a word."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise DeniableError(f"--host '{host}' is not an address of this machine") from None
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    # The workers of a `serve` that was just killed take a moment to notice.
    deadline = time.monotonic() + _PORT_WAIT_SECONDS
    while True:
        try:
            socket.create_server((str(address[0]), port), family=family).close()
            return str(address[0])
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                reason = os.strerror(error.errno or 0)
                raise DeniableError(
                    f"cannot listen on {host} port {port} ({reason}); change --host or --port"
                ) from None
            if time.monotonic() > deadline:
                raise DeniableError(
                    f"port {port} is in use; stop what listens there, or choose another --port"
                ) from None
        time.sleep(0.05)


def run_server(factory: str, address: str, port: int, workers: int, banner: str) -> None:
    """Serve until SIGTERM or SIGINT. `factory` names what gives a worker its RSGI application."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 4 * CONNECTIONS)), most))
    is_up = threading.Event()
    threading.Thread(target=_announce, args=(address, port, banner, is_up), daemon=True).start()
    while True:
        try:
            _granian(factory, address, port, workers).serve()
            return
        except SystemExit as stop:
            # Granian gives up on a worker that dies twice in five seconds, even if it was killed.
            if not stop.code:
                return
            if not is_up.is_set():
                raise DeniableError("a worker could not start; the cause is above") from None


def start_worker(load: Callable[[], T]) -> T:
    """For a factory to call first."""
    # Ctrl-C must reach the parent alone: a second signal can deadlock a worker's shutdown.
    os.setpgid(0, 0)
    # Until Granian installs its own, a forked worker has the parent's handlers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    follow_parent()
    while True:
        try:
            loaded = load()
            break
        except StoreUnavailable:
            time.sleep(0.2)  # a worker that is replaced during an outage waits for its end
        except DeniableError as error:
            raise SystemExit(f"deniable: {error}") from None
    # By default, collections would walk the batches in flight, and all that was imported.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return loaded


def _announce(address: str, port: int, banner: str, is_up: threading.Event) -> None:
    """Only once a worker answers, since scripts wait for the banner."""
    while not is_up.is_set():
        time.sleep(0.02)
        with suppress(OSError, HTTPException), closing(HTTPConnection(address, port)) as connection:
            connection.request("GET", "/livez")
            connection.getresponse()
            is_up.set()
    print(banner, end="", flush=True)


def _granian(factory: str, address: str, port: int, workers: int) -> Any:
    to_stderr = {"class": "logging.StreamHandler", "formatter": "generic"}
    return Granian(
        factory,
        factory=True,
        address=address,
        port=port,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(
            header_read_timeout=HEAD_SECONDS * 1000, max_buffer_size=_HEAD_BYTES
        ),
        websockets=False,
        workers=workers,
        loop=Loops.uvloop,
        backpressure=CONNECTIONS,
        respawn_failed_workers=True,
        workers_kill_timeout=GRACE_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {"console": to_stderr, "access": {**to_stderr}}},
    )
