"""Labels, scope, months, presence and the host's answer, by the cases that every SDK passes."""

import json

import pytest

import deniable
from sdk.kit import DAY, FLAG, LETTER, MONDAY, NOON, PRESENCE, SUM, answering, give_secret, on_disk
from support.data import ROOT

VECTORS = json.loads((ROOT / "tests/vectors/behaviour.json").read_text())
FAILED = {**FLAG, "collect": "any", "if_unrecorded": False, "scope": "run", "epsilon": 20}


@pytest.mark.quick
@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_the_shared_cases(server, state, clock, case):
    give_secret(state, bytes.fromhex(VECTORS["secret"]))
    clients = {}
    for action, subject, *rest in case["steps"]:
        if action == "at":
            clock.now = subject
        elif action == "start":
            schema = deniable.Schema.parse(VECTORS["schemas"][rest[0]])
            assert schema.manifest() == VECTORS["manifests"][rest[0]]
            options = {"state_dir": state, "clock": clock, "exit_timeout": 60, **rest[1]}
            clients[subject] = deniable.Client(schema, server.url, strict=True, **options)
        elif action == "labels":
            clients[subject].set_labels(**rest[0])
        elif action == "flush":
            assert clients[subject].flush(60)
        elif action == "kill":
            clients[subject]._device.retire()
            clients[subject]._closed = True
        elif action == "expect":
            arrived = [
                [batch["window"], metric, batch["labels"], cells]
                for batch in server.batches
                for metric, _, cells in batch["reports"]
            ]
            assert sorted(arrived, key=lambda r: r[:2]) == sorted(subject, key=lambda r: r[:2])
            server.stored.clear()
        else:
            getattr(clients[subject], action)(*rest)
    for client in clients.values():
        client.close()


def test_twenty_runs_with_fresh_state_each_deliver(start, server, tmp_path):
    for run in range(20):
        keys = {"format": 2, "failed": FAILED, "total": {**SUM, "scope": "run"}}
        with start(state_dir=tmp_path / str(run), exit_timeout=60, **keys) as client:
            client.record("failed", run < 5)
            client.record("total", 1)
    assert server.cells("failed") == [[0]] * 5 + [[1]] * 15
    assert server.reports()[MONDAY, "total"] == 20


def test_run_scope_hears_of_the_failures_that_drive_users_away(start, server, clock, tmp_path):
    """Of each two users who meet a failure, one never comes back."""
    metrics = {"format": 2, "run": FAILED, "day": {**FAILED, "scope": "window"}}
    for device, days in enumerate([[True], [True, False], [False, False], [False, False]]):
        for day, has_failed in enumerate(days):
            clock.now = NOON + day * DAY
            with start(state_dir=tmp_path / str(device), exit_timeout=60, **metrics) as client:
                client.record("run", has_failed)
                client.record("day", has_failed)
    assert sorted(server.cells("run")) == [[0]] * 2 + [[1]] * 5
    assert sorted(server.cells("day")) == [[0]] + [[1]] * 2


def test_a_runs_true_values_are_erased_when_it_ends(start, state):
    with start(format=2, m={**SUM, "scope": "run"}) as client:
        client.record("m", 7.123456789)
        assert b"7.123456789" in on_disk(state)
    assert b"7.123456789" not in on_disk(state)


def test_presence_travels_alone_and_costs_nothing(start, server):
    client = start(format=2, letter=LETTER, daily=PRESENCE, monthly={**PRESENCE, "window": "month"})
    client.record("letter", "a")
    with pytest.raises(deniable.UnusableValue, match="without being recorded"):
        client.record("daily", 1)
    assert client.flush(60)
    assert [len(batch["reports"]) for batch in server.batches] == [1, 1, 1]
    assert client.budget().spent == 20


def test_presence_keeps_its_bytes_once_it_was_tried(start, server):
    server.fault = answering(503)
    client = start(format=2, active=PRESENCE)
    assert not client.flush(60)
    server.fault = None
    client.set_labels(platform="linux")
    assert client.flush(60)
    assert server.bodies == [server.bodies[0]] * 2


def test_a_running_app_notices_a_presence_window_shorter_than_its_schemas(start, server, clock):
    hourly = {**PRESENCE, "window": "hour", "expires": "2030-01-07"}
    client = start(format=2, window="week", budget={"period": "week"}, m=FLAG, active=hourly)
    for clock.now in (NOON, NOON + 3600, NOON + DAY):
        assert client.flush(60)
    assert server.windows() == [NOON, NOON + 3600]
