"""The demo's devices that run the real SDK."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deniable import Client
from deniable_server.tools.simulation.fleet import Device
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema

_SEND_SECONDS = 60


def rehearse(schema: Schema, url: str, device: Device, state_dir: Path, moment: float) -> None:
    """One run of the app. A rehearsal reports every metric, where few real runs draw any."""
    with (
        _local_environment(),
        Client(
            schema,
            url,
            labels=dict(device.labels),
            state_dir=state_dir,
            strict=True,
            rehearsal=True,
            exit_timeout=_SEND_SECONDS,
            clock=lambda: moment,
        ) as client,
    ):
        for name, value in zip(schema.metrics, device.values, strict=True):
            client.record(name, value)
    if client.pending():
        raise DeniableError(f"a device could not send its reports to {url}")


@contextmanager
def _local_environment() -> Iterator[None]:
    """These values are made up and stay on this machine, so neither opt-out nor proxy applies."""
    before = os.environ.copy()
    os.environ.update(DO_NOT_TRACK="0", no_proxy="*")
    try:
        yield
    finally:
        for name in ("DO_NOT_TRACK", "no_proxy"):
            del os.environ[name]
        os.environ.update(before)
