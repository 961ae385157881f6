"""When a run answers and makes contact follows from its times alone, never from its values."""

import time
from collections import Counter
from random import Random

import pytest

import deniable
from deniable.files import StateFiles
from deniable.host.idle import IdleDevice
from deniable.ledger import Ledger, new_state
from deniable_shared.core import draws, turns
from sdk.kit import (
    DAY,
    FLAG,
    HOUR,
    LETTER,
    MONDAY,
    NOON,
    NUMBER,
    PRESENCE,
    Collector,
    give_secret,
    manifest_of,
    schema_text,
)
from support.aggregator import wait_until

JANUARY, FEBRUARY, MARCH = (MONDAY + days * DAY for days in (-6, 25, 53))
FAILED = {**FLAG, "collect": "any", "if_unrecorded": False, "scope": "run", "epsilon": 20}
MONTHLY = {"format": 2, "window": "month", "budget": {"period": "year"}}


def test_requests_are_the_same_whatever_is_recorded_and_whenever(
    start, clock, tmp_path, busy_background
):
    def observe(records):
        seen, clock.now, state = [], NOON, tmp_path / str(len(list(tmp_path.iterdir())))
        metrics = {"failed": FAILED, "letter": {**LETTER, "if_unrecorded": "a", "scope": "run"}}
        with Collector() as server:
            server.fault = lambda _, batch: seen.append((clock.now, len(server.bodies[-1])))
            options = {"url": server.url, "state_dir": state, "exit_timeout": 60}
            with start(format=2, active=PRESENCE, **options, **metrics) as client:
                for second in range(4):
                    clock.now += 1
                    if second in records:
                        client.record(*records[second])
                        client.flush(60)
                    time.sleep(0.02)  # the timer's chance to send
        return seen, [[report[0] for report in batch["reports"]] for batch in server.batches]

    lives = [
        {},
        {0: ("failed", True)},
        {3: ("letter", "d")},
        {1: ("letter", "b"), 2: ("failed", 1)},
    ]
    quiet, *others = map(observe, lives)
    assert others == [quiet] * 3
    assert quiet[1] == [["active"], ["failed", "letter"]]
    assert {moment for moment, _ in quiet[0]} == {NOON + 4}


def test_presence_and_a_first_value_leave_together_as_the_run_ends(start, server, busy_background):
    with start(format=2, active=PRESENCE, startup=NUMBER, exit_timeout=60) as client:
        time.sleep(0.1)
        client.record("startup", 0.1)
        time.sleep(0.1)
        assert server.connections == 0
    assert server.reports().keys() == {(MONDAY, "active"), (MONDAY, "startup")}


def test_a_run_that_cannot_answer_sends_at_launch(start, server, busy_background):
    client = start(format=2, active=PRESENCE, total={**NUMBER, "collect": "sum"})
    wait_until(server.reports)
    assert [report.metric for report in client.pending()] in ([], ["active"])


def test_the_run_after_two_dead_ones_sends_at_launch(scripts, server):
    for day, expected in enumerate([0, 0, 5]):
        scripts.run(
            f"""
            now[0] += {day * DAY}
            client = new()
            time.sleep({2 if expected else 0.2})
            os._exit(0)
            """,
            "from deniable import limits; limits.LINGER = 0.01",
            format=2,
            failed=FAILED,
            active=PRESENCE,
        )
        assert len(server.reports()) == expected


def answering_runs(times, devices=2000):
    """For each device, the place among February's runs of the one that answers."""
    manifest, random, places = manifest_of(**MONTHLY, m=FAILED), Random(1), []
    for _ in range(devices):
        runs, own = new_state()["runs"], times(random)
        turn = draws.turn_in(manifest, random.randbytes(16).hex(), FEBRUARY)
        for moment in (each for each in own if each < FEBRUARY):
            turns.arrive(runs, moment, None)
        within = [each for each in own if FEBRUARY <= each < MARCH]
        places.append(
            next((at for at, now in enumerate(within) if turns.arrive(runs, now, turn)), None)
        )
    return places


@pytest.mark.quick
def test_answers_spread_over_the_month_and_over_a_burst():
    times = [day + 9 * HOUR + run * 60 for day in range(JANUARY, MARCH, DAY) for run in range(5)]
    places = answering_runs(lambda _: times)
    assert None not in places
    # Each bound is over four standard errors wide.
    assert all(325 < count < 475 for count in Counter(at % 5 for at in places).values())
    assert all(395 < count < 605 for count in Counter(at // 35 for at in places).values())


@pytest.mark.quick
@pytest.mark.parametrize("chance", [1, 0.3, 0.1])
def test_nearly_every_active_device_answers(chance):
    def times(random):
        days = [day for day in range(JANUARY - 90 * DAY, MARCH, DAY) if random.random() < chance]
        return sorted({*days, FEBRUARY + random.randrange(28) * DAY})

    places = answering_runs(times)
    assert places.count(None) < 0.08 * len(places)


def test_a_release_on_the_fifth_is_seen_that_month_and_most_runs_stay_idle(server, clock, tmp_path):
    (schema := tmp_path / "metrics.toml").write_text(schema_text(**MONTHLY, failed=FAILED))
    loaded = 0
    for device in range(12):
        give_secret(state := tmp_path / str(device), Random(device).randbytes(16))
        for clock.now in range(FEBRUARY - 2 * DAY, MARCH, DAY):
            version = "2.1" if clock.now >= FEBRUARY + 4 * DAY else "2.0"
            options = {"state_dir": state, "clock": clock, "exit_timeout": 60}
            with deniable.Client(schema, server.url, labels={"version": version}, **options) as run:
                run.record("failed", version == "2.1")
            loaded += getattr(run._device, "_device", True) is not None
    february = [batch for batch in server.batches if batch["window"] == FEBRUARY]
    answers = Counter((b["labels"]["version"], *b["reports"][0][2]) for b in february)
    assert len(february) == 12 and answers["2.1", 0] >= 8 and not answers["2.1", 1]
    assert loaded <= 12 * 3


@pytest.mark.parametrize("is_idle", [True, False])
def test_an_open_client_answers_at_its_moment_with_what_it_held(
    server, state, clock, tmp_path, is_idle
):
    metrics = {
        name: {**LETTER, "collect": name, "if_unrecorded": "a", "scope": "run"}
        for name in ("first", "last", "random")
    }
    (path := tmp_path / "metrics.toml").write_text(schema_text(**MONTHLY, **metrics))
    give_secret(state, secret := bytes(range(16)))
    _, moment, _ = draws.turn_in(manifest_of(**MONTHLY, **metrics), secret.hex(), FEBRUARY)
    schema = path if is_idle else deniable.Schema.load(path)
    options = {"state_dir": state, "clock": clock, "exit_timeout": 60}
    with deniable.Client(schema, server.url, **options):  # so that the device is not new
        pass
    with Ledger(StateFiles(state, "notes")).transaction(60) as stored:
        stored["runs"]["last"] = moment - 120
    for clock.now in (moment - 110, moment - 100):
        client = deniable.Client(schema, server.url, **options)
        for letter in "bc":
            for name in metrics:
                client.record(name, letter)
        if clock.now < moment - 100:
            client.close()
    assert isinstance(client._device, IdleDevice) is is_idle
    server.stored.clear()
    clock.now = moment + 1
    assert client.flush(60) and not server.batches
    clock.now += DAY
    assert client.flush(60)
    assert [server.cells(name) for name in metrics] == [[[1]], [[2]], [[0]]]
    client.close()


@pytest.mark.parametrize("variable", ["CI", "TF_BUILD"])
def test_ci_is_no_device_unless_it_is_counted(start, server, state, monkeypatch, variable):
    monkeypatch.setenv(variable, "true")
    with start(format=2, active=PRESENCE, strict=False, exit_timeout=60) as client:
        assert client.enabled is False
    assert (state.exists(), server.connections) == (False, 0)
    for at, option in enumerate(("count_automation", "strict", "rehearsal")):
        options = {"strict": False, option: True, "state_dir": state / str(at)}
        start(format=2, active=PRESENCE, exit_timeout=60, **options).close()
    assert server.cells("active") == [[0]] * 3
