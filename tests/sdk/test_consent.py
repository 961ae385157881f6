import threading

import pytest

from deniable import limits
from sdk.kit import DAY, FLAG, HIDDEN_SUM, MONDAY, SUM, answering, on_disk
from support.aggregator import wait_until

pytestmark = pytest.mark.quick

METRICS = {"a": FLAG, "b": SUM, "c": HIDDEN_SUM}
SECRET = 7.123456789


def use(client):
    client.record("a", True)
    client.record("b", SECRET)
    client.record("c", SECRET)


def test_the_answer_persists(start):
    assert start(**METRICS).enabled is None
    start(**METRICS).disable()
    assert start(**METRICS).enabled is False
    start(**METRICS).enable()
    assert start(consent="opt-in", **METRICS).enabled is True


def test_disable_erases_all_that_is_unsent_in_every_process(start, server, state, clock):
    client, other = start(**METRICS), start(**METRICS)
    use(client)
    use(other)
    server.fault = answering(503)
    assert not client.flush(60)
    client.disable()
    assert str(SECRET).encode() not in on_disk(state)
    server.fault, before = None, server.connections
    for _ in range(2):
        for each in (other, client, start(**METRICS)):
            use(each)
            assert each.flush(60)
        clock.now += DAY
    assert str(SECRET).encode() not in on_disk(state)
    client.enable()
    assert client.flush(60)
    assert server.connections == before


def test_no_connection_follows_a_disable_during_a_send(start, server, clock, monkeypatch):
    monkeypatch.setattr(limits, "DISABLE_WAIT", 0)
    client = start(m=FLAG)
    for _ in range(3):
        client.record("m", True)
        clock.now += DAY
    disabled = threading.Event()
    server.fault = lambda *_: not disabled.wait()
    flushing = threading.Thread(target=client.flush, args=(60,))
    flushing.start()
    wait_until(lambda: server.bodies)
    client.disable()
    disabled.set()
    flushing.join()
    assert server.connections == 1


def test_nothing_happens_before_an_opt_in(start, server, state, clock, randomized):
    client = start(consent="opt-in", **METRICS)
    use(client)
    assert client.flush(60)
    assert (client.enabled, client.budget().spent, client.history()) == (None, 0, [])
    assert (server.connections, state.exists()) == (0, False)
    client.enable()
    client.record("b", 2)
    clock.now += DAY
    assert client.flush(60)
    assert randomized == [("b", 2), ("c", 0)]


def test_do_not_track_overrides_a_yes(start, server, state, clock, monkeypatch):
    with start(**METRICS) as earlier:
        earlier.enable()
        use(earlier)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    clock.now += DAY
    with start(exit_timeout=60, **METRICS) as client:
        client.enable()
        use(client)
        assert client.flush(60)
        assert (client.enabled, client.budget().lifetime_spent) == (False, 3)
    assert server.connections == 0
    assert str(SECRET).encode() not in on_disk(state)


@pytest.mark.parametrize(("value", "tracks"), [("1", False), ("true", False), ("0", True)])
def test_do_not_track_leaves_no_file(start, server, state, monkeypatch, value, tracks):
    monkeypatch.setenv("DO_NOT_TRACK", value)
    with start(exit_timeout=60, **METRICS) as client:
        use(client)
    assert (state.exists(), server.windows()) == (tracks, [MONDAY] * tracks)


def test_a_no_that_cannot_be_stored_yet_holds_and_is_stored_later(start, server, state, tmp_path):
    client = start(strict=False, **METRICS)
    use(client)
    state.rename(tmp_path / "away")
    state.touch()
    client.disable()
    use(client)
    state.unlink()
    (tmp_path / "away").rename(state)
    assert client.flush(60)
    assert (server.connections, start(**METRICS).enabled) == (0, False)
