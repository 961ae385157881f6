"""Whatever the app or the disk does, the app goes on and its values stay out of sight."""

import logging
import os
import tempfile
import traceback
import zipfile
from contextlib import nullcontext
from decimal import Decimal

import pytest

import deniable
from deniable.host.sender import Sender
from sdk.kit import FLAG, HIDDEN_SUM, LETTER, MONDAY, NUMBER, PRESENCE, SUM, schema_text
from support.aggregator import wait_until

SECRET = "hunter2"


class Hostile:
    def __float__(self):
        raise RuntimeError(SECRET)

    def __repr__(self):
        return SECRET


MISTAKES = {
    "unknown metric": ("nubmer", SECRET),
    "swapped arguments": (SECRET, "letter"),
    "unhashable name": ([SECRET], 1),
    "None": ("number", None),
    "NaN": ("number", float("nan")),
    "signalling NaN": ("number", Decimal("sNaN")),
    "text for a number": ("number", SECRET),
    "unlisted": ("letter", SECRET),
    "bytes": ("letter", SECRET.encode()),
    "raises": ("number", Hostile()),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_logged_once_without_its_value(start, server, caplog, monkeypatch, mistake):
    monkeypatch.setenv("DENIABLE_DEBUG", "1")
    client = start(strict=False, number=NUMBER, letter=LETTER)
    for _ in range(3):
        client.record(*MISTAKES[mistake])
    assert [(record.name, record.exc_info) for record in caplog.records] == [("deniable", None)]
    assert SECRET not in caplog.text
    assert client.flush(60)
    assert (server.connections, client.budget().spent) == (0, 0)
    client.record("letter", "b")
    assert client.flush(60)
    assert server.cells("letter") == [[1]]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_strict_raises_without_the_value(start, mistake):
    client = start(number=NUMBER, letter=LETTER)
    with pytest.raises((deniable.UnknownMetric, deniable.UnusableValue)) as raised:
        client.record(*MISTAKES[mistake])
    assert raised.value.__context__ is None
    assert SECRET not in "".join(traceback.format_exception(raised.type, raised.value, raised.tb))


@pytest.mark.parametrize("value", [10**400, -(10**400), float("inf")], ids=["huge", "-huge", "inf"])
def test_huge_numbers_are_clipped(start, server, clock, value):
    client = start(m={"type": "distribution", "edges": [0], "collect": "sum", "epsilon": 20})
    for _ in range(3):
        client.record("m", value)
    clock.now += 86_400
    assert client.flush(60)
    assert server.cells("m") == [[int(value > 0)]]


def test_no_repr_shows_a_gathered_value(start):
    client = start(m=HIDDEN_SUM)
    client.record("m", 7.123456789)
    recorder = client._device.recorder.memory
    assert "Gathered" in repr(vars(recorder))
    assert "7.123" not in repr([client, vars(client), vars(client._device), vars(recorder)])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"schema": "missing.toml"}, "missing.toml: cannot be read"),
        ({"schema": None}, "must be a path"),
        ({"url": "telemetry.example.com"}, "must look like https://"),
        ({"url": f"http://user:{SECRET}@127.0.0.1"}, "no user name"),
        ({"url": None}, "must look like https://"),
        ({"consent": "optin"}, 'must be "opt-in" or "opt-out"'),
        ({"answer": "no"}, "answer must be True, False or None"),
        ({"exit_timeout": float("nan")}, "exit_timeout must be"),
        ({"clock": 5}, "clock must be"),
        ({"clock": lambda: 1.9e12}, "Unix seconds"),
        ({"labels": ["platform"]}, "labels must be"),
        ({"state_dir": 5}, "state_dir"),
    ],
)
def test_a_client_that_cannot_start_says_why_and_is_inert(server, state, caplog, options, cause):
    schema = deniable.Schema.parse(schema_text(m=FLAG))
    options = {"schema": schema, "url": server.url, "state_dir": state, **options}
    with deniable.Client(**options) as client:
        client.record("m", True)
        client.set_labels(platform="linux")
        assert (client.flush(), client.enabled, client.history()) == (False, False, [])
        assert client.budget().remaining == 0
    (message,) = caplog.messages
    assert cause in message and SECRET not in message
    assert not state.exists()
    with pytest.raises(deniable.DeniableError, match=cause):
        deniable.Client(**options, strict=True)


def test_a_schema_loads_from_a_zipped_package(server, state, tmp_path):
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("metrics.toml", schema_text(m=FLAG))
    resource = zipfile.Path(tmp_path / "app.zip", "metrics.toml")
    with deniable.Client(resource, server.url, state_dir=state, strict=True) as client:
        assert client.budget().remaining == 1000


def test_an_unknown_label_is_left_out(start, server, caplog):
    client = start(m=FLAG, strict=False, labels={"platfrom": "linux", "version": "1.2"})
    client.record("m", True)
    assert client.flush(60)
    assert server.batches[0]["labels"] == {"version": "1.2"}
    assert "did you mean 'platform'" in caplog.text


@pytest.mark.parametrize("format", [1, 2])
def test_a_pattern_that_would_backtrack_for_ever_does_not_hang_a_client(server, state, format):
    text = schema_text(format=format, m=FLAG).replace(r"\d+\.\d+", r"(\w+[.-]?)+")
    options = {"labels": {"version": f"2.4.0-{'a1' * 20}+dirty"}, "state_dir": state}
    with deniable.Client(deniable.Schema.parse(text), server.url, **options) as client:
        client.record("m", True)
        assert client.flush(60)
    assert server.batches[0]["labels"] == {"version": "(other)"}


@pytest.mark.parametrize("debug", ["", "1"])
def test_debugging_tells_why_a_record_was_skipped(start, caplog, monkeypatch, debug):
    monkeypatch.setenv("DENIABLE_DEBUG", debug)
    metrics = {"a": FLAG, "b": SUM, "old": {**FLAG, "expires": "2020-01-01"}}
    client = start(budget={"lifetime_epsilon": 1}, **metrics)
    for metric in ("a", "a", "b", "old"):
        client.record(metric, 1)
    client.disable()
    client.record("a", 1)
    reasons = ["has its first value", "lifetime budget is spent", "expired", "not enabled"]
    assert [reason in caplog.text for reason in reasons] == [bool(debug)] * 4


def test_a_log_handler_that_raises_does_not_reach_the_app(start, monkeypatch):
    calls = []

    def explode(record):
        calls.append(record)
        raise RuntimeError

    monkeypatch.setattr(logging.getLogger("deniable"), "handle", explode)
    start(m=FLAG, strict=False).record("n", True)
    assert len(calls) == 1


@pytest.mark.parametrize("call", ["flush", "close"])
@pytest.mark.parametrize("strict", [True, False])
def test_strict_raises_a_background_error_at_the_next_flush_or_close(
    start, server, caplog, monkeypatch, busy_background, background_errors, call, strict
):
    faults, send = [RuntimeError(SECRET)], Sender.send

    def fail_once(*given):
        if faults:
            raise faults.pop()
        return send(*given)

    monkeypatch.setattr(Sender, "send", fail_once)
    client = start(format=2, active=PRESENCE, strict=strict, exit_timeout=60)
    wait_until(lambda: caplog.messages)
    with pytest.raises(RuntimeError) if strict else nullcontext():
        client.close() if call == "close" else client.flush(60)
    client.close()
    assert server.windows() == [MONDAY]
    assert "unexpected RuntimeError" in caplog.text and SECRET not in caplog.text
    background_errors.pop()


def test_a_full_disk_loses_nothing_once_there_is_room(scripts, server):
    output = scripts.run(
        """
        import logging, resource
        logging.basicConfig(stream=sys.stdout)
        client = new(strict=False)
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, most))
        client.record("m", "c")
        assert not client.flush(60)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        assert client.budget().spent == 20
        """,
        m=LETTER,
    )
    assert output.count("cannot be used") == 1
    assert server.cells("m") == [[2]]


def test_a_read_only_disk_sends_nothing_unpaid(scripts, server):
    # Not under tmp_path, which root's stand-in could not enter.
    with tempfile.TemporaryDirectory() as folder:
        output = scripts.run(
            f"""
            import logging
            logging.basicConfig(stream=sys.stdout)
            with new(state_dir={folder!r}) as client:
                client.record("paid", True)
            os.chmod({os.path.join(folder, "notes.sqlite3")!r}, 0o444)
            os.chmod({folder!r}, 0o555)
            if os.geteuid() == 0:
                os.setuid(65534)
            for state_dir in ({folder!r}, {os.path.join(folder, "new")!r}):
                client = new(state_dir=state_dir, strict=False)
                client.record("unpaid", True)
                assert not client.flush(60)
            """,
            paid=FLAG,
            unpaid=FLAG,
        )
    assert "readonly" in output and "Permission denied" in output
    assert server.reports() == {(MONDAY, "paid"): 1}
