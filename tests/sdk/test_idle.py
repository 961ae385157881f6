"""A run with no draw and nothing due does next to nothing, and misses nothing."""

import gc
import subprocess
import sys
import threading

import pytest

import deniable
from deniable import limits
from deniable.host.idle import IdleDevice
from deniable_shared.core.reports import SPREAD
from sdk.accountant import span
from sdk.kit import (
    DAY,
    DRAWS,
    FLAG,
    HIDDEN_SUM,
    HOUR,
    MONDAY,
    PRESENCE,
    answering,
    drawn,
    files_in,
    give_secret,
    manifest_of,
    on_disk,
    schema_text,
)
from support.aggregator import wait_until

SECRET = bytes(range(16))
SCHEMA = deniable.Schema.parse(schema_text(DRAWS, format=2, m=FLAG))
FIRST, SECOND, *_ = drawn(manifest_of(DRAWS, format=2, m=FLAG), SECRET, MONDAY)
QUIET = FIRST + DAY
HEAVY = {"sqlite3", "tomllib", "typing", "re", "msgpack", "socket", "http", "ssl", "logging"}


class App:
    def __init__(self, folder, url, state, clock):
        self.schema, self._clock, self.clients = folder / "metrics.toml", clock, []
        self.options = {"url": url, "state_dir": state, "clock": clock, "exit_timeout": 60}
        self.ship(m=FLAG)

    def ship(self, budget=DRAWS, **keys):
        self.schema.write_text(schema_text(budget, **{"format": 2, **keys}))

    def start(self, moment, **options):
        self._clock.now = moment
        self.clients.append(deniable.Client(self.schema, **self.options | options))
        return self.clients[-1]

    def run(self, moment, value=True, **options):
        """Whether the run stayed idle to its end."""
        with self.start(moment, **options) as client:
            client.record("m", value)
        return isinstance(client._device, IdleDevice) and client._device._device is None


@pytest.fixture
def app(tmp_path, server, state, clock, caplog):
    give_secret(state, SECRET)
    app = App(tmp_path, server.url, state, clock)
    yield app
    for client in app.clients:
        client.close()
    assert not any("unexpected" in record.message for record in caplog.get_records("call"))


def modules_of_a_run(app, server, state, moment):
    """What a whole run loads, exit included, beyond what Python starts with."""
    code = f"""
import atexit, sys
before = set(sys.modules)
atexit.register(lambda: print(*set(sys.modules) - before))
import deniable
client = deniable.Client(
    {str(app.schema)!r}, {server.url!r}, state_dir={str(state)!r}, clock=lambda: {moment},
    labels={{"platform": "linux"}}, exit_timeout=60,
)
client.enabled, client.set_labels(version="1.0"), client.record("m", True), client.flush(60)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return set(result.stdout.split())


def test_it_writes_only_its_time_and_loads_nothing_heavy(app, server, state):
    assert "http" in modules_of_a_run(app, server, state, FIRST)
    before = files_in(state)
    for moment in (FIRST + HOUR, QUIET, SECOND - 1):
        assert not HEAVY & modules_of_a_run(app, server, state, moment)
    assert (files_in(state), server.windows()) == (before, [FIRST])


def test_do_not_track_loads_less_still(app, server, tmp_path, monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    assert not {*HEAVY, "threading"} & modules_of_a_run(app, server, tmp_path / "new", FIRST)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("way", ["a Schema", "strict", "debugging", "budget"])
def test_a_run_that_reads_the_ledger_writes_no_more(app, server, state, monkeypatch, way):
    app.run(QUIET)
    before = files_in(state)
    monkeypatch.setenv("DENIABLE_DEBUG", str(way == "debugging"))
    app.schema = SCHEMA if way == "a Schema" else app.schema
    with app.start(QUIET + HOUR, strict=way == "strict") as client:
        client.record("m", True)
        assert way != "budget" or client.budget().remaining == 8
    assert (files_in(state), server.connections) == (before, 0)


@pytest.mark.parametrize(
    ("window", "budget", "step"),
    [
        ("day", {"epsilon": 2, "period": "week", "draws": 2}, DAY),
        ("week", {"epsilon": 2, "period": "month", "draws": 1}, 5 * DAY),
        ("month", DRAWS, 20 * DAY),
    ],
)
def test_runs_are_idle_when_nothing_is_drawn(app, server, window, budget, step):
    app.ship(budget, window=window, m=FLAG)
    schema, expected = manifest_of(budget, window, 2, m=FLAG), set()
    app.run(MONDAY - step)
    server.stored.clear()
    for moment in range(MONDAY, MONDAY + 25 * step, step):
        start = span(window, moment)[0]
        is_due = start in drawn(schema, SECRET, moment) and start not in expected
        expected |= {start} if is_due else set()
        # The first run after a draw that the device missed must look at the ledger, too.
        missed = drawn(schema, SECRET, moment) | drawn(schema, SECRET, moment - step)
        has_missed = any(moment - step < each < start for each in missed)
        assert app.run(moment) is not (is_due or has_missed)
    assert server.windows() == sorted(expected) != []


@pytest.mark.parametrize("ending", ["thread", "flush", "close", "dropped"])
def test_an_idle_process_notices_its_next_drawn_window(app, server, clock, monkeypatch, ending):
    app.ship(m={**HIDDEN_SUM, "scope": "run"})
    app.run(QUIET)
    if ending == "thread":
        monkeypatch.setattr(limits, "LINGER", 0.01)
        monkeypatch.setattr(limits, "SAVE_INTERVAL", 0.01)
    client = app.start(QUIET)
    assert isinstance(client._device, IdleDevice)
    client.set_labels(platform="linux")
    clock.now = SECOND + DAY - 1  # past the window's moment
    if ending == "thread":
        wait_until(lambda: deniable.inspect(app.schema, state_dir=app.options["state_dir"]).pending)
    elif ending == "flush":
        assert client.flush(60)
    if ending in ("thread", "flush"):
        clock.now += DAY + SPREAD
    if ending == "dropped":
        del client, app.clients[:]
        gc.collect()
    elif ending != "thread":
        client.close()
    wait_until(server.reports)
    assert [(b["window"], b["labels"]) for b in server.batches] == [(SECOND, {"platform": "linux"})]


def test_an_idle_process_that_exits_in_a_drawn_window_reports(app, server, scripts, state):
    app.run(QUIET)
    scripts.run(
        f"""
        now[0] = {QUIET}
        options = dict(state_dir={str(state)!r}, clock=lambda: now[0], exit_timeout=60)
        client = deniable.Client({str(app.schema)!r}, {server.url!r}, **options)
        assert "sqlite3" not in sys.modules
        now[0] = {SECOND}
        client.record("m", True)
        """,
        m=FLAG,
    )
    assert server.windows() == [SECOND]


def test_a_record_does_not_open_the_window_but_is_kept(app, state, clock, randomized):
    app.ship(m={**HIDDEN_SUM, "scope": "run"})
    app.run(QUIET)
    client, before = app.start(QUIET), files_in(state)
    clock.now = SECOND + DAY - 1
    client.record("m", 3)
    assert files_in(state) == before
    client.close()
    assert randomized == [("m", 3)]


def test_what_is_unsent_keeps_runs_awake(app, server):
    app.ship(m=HIDDEN_SUM)
    server.fault = answering(503)
    assert [app.run(moment, 1) for moment in (FIRST, FIRST + HOUR, QUIET)] == [False] * 3
    server.fault = None
    assert [app.run(QUIET, 1) for _ in range(2)] == [False, True]
    assert server.windows() == [FIRST]


def test_presence_wakes_one_run_in_each_of_its_windows(app, server):
    app.ship(m=FLAG, active=PRESENCE)
    moments = (QUIET, QUIET + HOUR, QUIET + DAY, QUIET + DAY + HOUR)
    assert [app.run(moment) for moment in moments] == [False, True, False, True]
    assert server.cells("active") == [[0], [1]]


def test_a_schema_with_no_draws_is_idle_once_all_has_reported_or_the_user_says_no(app, server):
    app.ship({}, format=1, m=FLAG)
    assert [app.run(QUIET) for _ in range(2)] == [False, True]
    with app.start(QUIET) as client:
        assert client.disable()
    assert app.run(QUIET + DAY)
    with app.start(QUIET + DAY) as client:
        assert (client.enabled, client.enable(), client.enabled) == (False, True, True)
        client.record("m", True)
    assert server.windows() == [QUIET, QUIET + DAY]


CHANGES = {
    "the schema": lambda app, _: app.ship({**DRAWS, "draws": 5}, m=FLAG),
    "the ledger's time": lambda _, state: (state / "notes.sqlite3").touch(),
    "no ledger": lambda _, state: (state / "notes.sqlite3").unlink(),
    "a note cut short": lambda _, state: cut(state / "notes.idle", -1),
    "a note cut shorter": lambda _, state: cut(state / "notes.idle", 30),
    "a garbled note": lambda _, state: (state / "notes.idle").write_bytes(b"\xff\n" * 7),
    "the URL": lambda app, _: app.options.update(url=app.options["url"] + "/elsewhere"),
}


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


@pytest.mark.parametrize("change", CHANGES)
def test_a_note_is_not_trusted_after_a_change(app, state, change):
    assert [app.run(QUIET), app.run(QUIET)] == [False, True]
    CHANGES[change](app, state)
    assert not app.run(QUIET)


def test_an_idle_client_sees_another_processs_answer(app):
    app.run(QUIET)
    idle = app.start(QUIET)
    assert (idle.enabled, app.start(QUIET, answer=True).enabled) == (None, True)
    app.start(QUIET).disable()
    assert idle.enabled is False


def test_mistakes_are_still_found(app, caplog):
    app.run(QUIET)
    with pytest.raises(deniable.UnusableValue):
        app.start(QUIET, strict=True).record("m", "yes")
    with pytest.raises(deniable.DeniableError, match="no label 'colour'"):
        app.start(QUIET, strict=True, labels={"colour": "red"})
    with pytest.raises(deniable.DeniableError, match="no label 'colour'"):
        app.start(QUIET, strict=True).set_labels(colour="red")
    app.start(QUIET).record("n", True)
    assert "has no metric 'n'" in caplog.text


@pytest.mark.parametrize("refusal", ["DO_NOT_TRACK", "the host's no"])
@pytest.mark.parametrize("later", [DAY, -3650 * DAY])
def test_a_refusal_is_idle_once_true_values_are_erased(
    app, server, state, monkeypatch, refusal, later
):
    app.ship({}, m=HIDDEN_SUM)
    app.run(QUIET, 7.123456789)
    options = {} if refusal == "DO_NOT_TRACK" else {"answer": False}
    monkeypatch.setenv("DO_NOT_TRACK", str(not options))
    assert app.run(QUIET, **options) is (not options)
    assert app.run(QUIET + later, **options) is bool(options)
    assert (b"7.123456789" in on_disk(state), server.connections) == (False, 0)


def test_do_not_track_under_strict_still_checks_the_schema(app, monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    app.schema.write_text('app = "other"')
    with pytest.raises(deniable.SchemaError):
        app.start(QUIET, strict=True)


def test_a_closed_idle_client_has_no_thread_and_charges_nothing(app, clock):
    app.ship(m=HIDDEN_SUM)
    app.run(QUIET)
    before = set(threading.enumerate())
    client = app.start(QUIET)
    client.close()
    clock.now = SECOND
    assert client.budget().spent == 0
    wait_until(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("line", ["app='notes' # ours", '"app" = "notes"', 'app = """notes"""'])
def test_any_spelling_of_the_apps_name_works(app, server, line):
    app.schema.write_text(app.schema.read_text().replace('app = "notes"', line))
    app.run(QUIET)
    assert app.run(QUIET) is line.startswith("app=")
    app.run(SECOND)
    assert server.windows() == [SECOND]
