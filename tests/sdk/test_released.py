"""Ledgers that each release really wrote open whole, and then stay closed to that release."""

import pytest

import deniable
from sdk.kit import (
    DAY,
    FLAG,
    HIDDEN_SUM,
    MONDAY,
    NOON,
    PRESENCE,
    SUM,
    Scripts,
    answering,
    schema_text,
)
from support.released import RELEASES, SECOND, released_variables

OLD = {"budget": {"epsilon": 14, "period": "week", "lifetime_epsilon": 9}, "a": FLAG, "b": SUM}
DRAWN = {"format": 2, "budget": {"epsilon": 7, "period": "week", "draws": 7}}


@pytest.fixture
def released(server, state):
    def run(commit, day, code, **schema):
        scripts = Scripts(server.url, state)
        scripts.variables = released_variables(commit)
        check = f"assert '.released' in deniable.__file__; now[0] = {NOON + day * DAY}"
        return scripts.run(f"{check}\n{code}", **schema or OLD)

    return run


@pytest.mark.parametrize("commit", RELEASES)
def test_spending_consent_history_values_and_outbox_carry_over(
    released, start, server, state, clock, randomized, commit
):
    released(commit, 0, "c = new(); c.enable(); c.record('a', True)")
    server.fault = answering(503)
    released(commit, 1, "c = new(); c.record('a', True); c.record('b', 3)")
    server.fault, tried = None, server.bodies[-1]
    found = deniable.inspect(deniable.Schema.parse(schema_text(**OLD)), state_dir=state)
    assert (found.enabled, found.budget.lifetime_spent, len(found.history)) == (True, 3, 1)
    assert [each.state for each in found.pending] == ["queued", "gathering"]
    clock.now += DAY
    client = start(**OLD)
    client.record("a", False)
    client.record("b", 2)
    clock.now += DAY
    assert client.flush(60)
    assert (randomized, client.budget()) == ([("b", 5)], (3, 6, 3))
    assert server.bodies.count(tried) == 2
    assert set(server.reports().values()) == {1} and len(server.reports()) == 3


@pytest.mark.parametrize("commit", RELEASES)
def test_a_no_carries_over_and_the_release_then_fails_closed(released, start, server, commit):
    released(commit, 0, "new().disable()")
    client = start(**OLD)
    assert client.enabled is False
    client.enable()
    code = "try: new()\nexcept deniable.DeniableError as error: print(error)"
    assert "newer Deniable" in released(commit, 0, code)


def test_the_secret_draws_age_and_a_dead_runs_values_carry_over(
    released, start, server, state, clock, randomized
):
    schema = {**DRAWN, "c": {**HIDDEN_SUM, "scope": "run"}, "active": PRESENCE}
    released(SECOND, 0, "new().record('c', 1)", **schema)
    code = (
        "c = new(); c.record('c', 5); c.flush(60)\n"
        "print(c._device._recorder._secret, flush=True); os._exit(0)"
    )
    secret = released(SECOND, 1, code, **schema)
    clock.now += 2 * DAY
    with start(exit_timeout=60, **schema) as client:
        assert client.budget().spent == 3
    stored = client._device._ledger.glance()
    assert stored["secret"] == secret.strip()
    assert [draw[0] for draw in stored["draws"]] == [MONDAY + day * DAY for day in range(3)]
    assert (randomized, server.cells("active")) == ([("c", 5), ("c", 0)], [[0], [1], [2]])


def test_values_that_waited_for_the_ledger_carry_over(released, start, clock, randomized):
    code = "c = new(); [c.record('b', 1) for _ in 'abc']; c._device._recorder.spool(); os._exit(0)"
    released(SECOND, 0, code)
    clock.now += DAY
    start(**OLD)
    assert randomized == [("b", 3)]
