import inspect
import os

import pytest

import deniable
from deniable import ledger, limits
from deniable.host.device import Device
from deniable_shared.core.manifest import Metric
from sdk.gateway import Gateway
from sdk.kit import Clock, Collector, Scripts, schema_text

_OPTIONS = inspect.signature(deniable.Client).parameters.keys()


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name in ("DO_NOT_TRACK", "DENIABLE_DEBUG") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.fixture(autouse=True)
def idle_background(monkeypatch):
    """The thread acts only when asked, and a busy machine never makes the ledger time out."""
    for name in ("LINGER", "SAVE_INTERVAL", "LEDGER_WAIT", "RECORD_LEDGER_WAIT", "REQUEST_TIMEOUT"):
        monkeypatch.setattr(limits, name, 600)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """No test here cuts the power. Scripts, which run in processes of their own, do wait."""
    monkeypatch.setattr(ledger, "_BEGIN", ledger._BEGIN.replace("EXTRA", "OFF"))


@pytest.fixture(autouse=True)
def background_errors(monkeypatch):
    """Fails the test on any error in the background, unless the test takes it off this list."""
    errors, note = [], Device._note_background_error

    def spy(device, error):
        errors.append(error)
        note(device, error)

    monkeypatch.setattr(Device, "_note_background_error", spy)
    yield errors
    if errors:
        raise errors[0]


@pytest.fixture
def busy_background(idle_background, monkeypatch):
    monkeypatch.setattr(limits, "LINGER", 0.01)
    monkeypatch.setattr(limits, "SAVE_INTERVAL", 0.01)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def server():
    with Collector() as collector:
        yield collector


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(server, clock, state):
    """Makes strict clients. Keywords are the client's options, and those of `schema_text`."""
    clients = []

    def start(**keys):
        options = {"url": server.url, "state_dir": state, "clock": clock}
        options |= {"strict": True, "exit_timeout": 0}
        options |= {name: keys.pop(name) for name in _OPTIONS if name in keys}
        clients.append(deniable.Client(deniable.Schema.parse(schema_text(**keys)), **options))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def scripts(server, state):
    return Scripts(server.url, state)


@pytest.fixture
def randomized(monkeypatch):
    """Each (metric, true value) that goes into a mechanism."""
    seen, randomize = [], Metric.randomize

    def spy(metric, value):
        seen.append((metric.name, metric.entry.get("if_unrecorded") if value is None else value))
        return randomize(metric, value)

    monkeypatch.setattr(Metric, "randomize", spy)
    return seen


@pytest.fixture
def gateway():
    with Gateway() as opened:
        yield opened
