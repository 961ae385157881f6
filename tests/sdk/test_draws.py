"""A device sends at most `draws` private reports a period, picked before anything is recorded."""

from collections import Counter
from random import Random

import pytest
from scipy.stats import chisquare

from sdk.accountant import span
from sdk.kit import (
    DAY,
    DRAWS,
    FLAG,
    HIDDEN_SUM,
    MONDAY,
    NOON,
    PRESENCE,
    SUM,
    Account,
    Collector,
    drawn,
    give_secret,
    manifest_of,
    on_disk,
    schema_text,
)
from support.seeded import seeded_entropy

SECRET = bytes(range(16))
WEEKLY = {"epsilon": 2, "period": "week", "draws": 2}
EVERY_DAY = {"epsilon": 7, "period": "week", "draws": 7}


def draws_of(moment, **keys):
    return drawn(manifest_of(format=2, **keys), SECRET, moment)


def test_years_of_restarts_clock_jumps_and_edits_never_beat_the_draws(start, server, state, clock):
    """The app runs in every drawn window and some others, in random order, as several versions."""
    random = Random(4)
    versions = [
        {"a": FLAG, "b": FLAG},
        {"a": {**FLAG, "weight": 5}, "c": FLAG},
        {"d": {**FLAG, "epsilon": 0.1}},
    ]
    give_secret(state, SECRET)
    years = [MONDAY + 366 * DAY * year for year in range(4)]
    windows = sorted(window for year in years for window in draws_of(year, budget=DRAWS, m=FLAG))
    days = windows * 3 + [MONDAY + random.randrange(1400) * DAY for _ in range(20)]
    for clock.now in random.sample(days, len(days)):
        metrics = random.choice(versions)
        with start(format=2, budget=DRAWS, exit_timeout=60, **metrics) as client:
            for name in metrics:
                client.record(name, 1)
    assert sorted(window for window, _ in server.reports().elements()) == windows
    assert list(Counter(span("year", window) for window in windows).values()) == [4] * 4


def test_parallel_processes_of_different_versions_share_the_draws(scripts, server, state):
    give_secret(state, SECRET)
    texts = [schema_text(WEEKLY, format=2, **{name: FLAG}) for name in "abcd"]
    scripts.run(
        f"""
        import deniable.host.device, deniable.host.transport
        def live(text):
            options = dict(state_dir={str(state)!r}, clock=lambda: now[0], exit_timeout=60)
            with deniable.Client(deniable.Schema.parse(text), {server.url!r}, **options) as client:
                for now[0] in range({MONDAY}, {MONDAY + 21 * DAY}, {DAY}):
                    for name in "abcd":
                        client.record(name, True)
            os._exit(0)
        children = [os.fork() or live(text) for text in {texts}]
        assert not any(os.waitpid(child, 0)[1] for child in children)
        """,
        "from deniable import limits; limits.LEDGER_WAIT = limits.RECORD_LEDGER_WAIT = 60",
        m=FLAG,
    )
    weeks = (draws_of(MONDAY + week * 7 * DAY, budget=WEEKLY, m=FLAG) for week in range(3))
    expected = sorted(window for week in weeks for window in week)
    assert sorted(window for window, _ in server.reports().elements()) == expected


@pytest.mark.quick
def test_windows_are_uniform_and_metrics_follow_their_weights():
    weights = {"a": 1, "b": 2, "c": 5}
    metrics = {name: {**FLAG, "weight": weight} for name, weight in weights.items()}
    schema = manifest_of(WEEKLY, format=2, **metrics)
    pairs, names = Counter(), Counter()
    with seeded_entropy(5):
        for _ in range(420):
            account = Account()
            wishes = [(name, MONDAY + day * DAY) for day in range(7) for name in metrics]
            paid = [wish for wish in wishes if account.charge(schema, *wish) is None]
            pairs[tuple(window for _, window in paid)] += 1
            names.update(name for name, _ in paid)
    assert ({len(pair) for pair in pairs}, len(pairs)) == ({2}, 21)
    assert chisquare(list(pairs.values())).pvalue > 1e-4
    expected = [840 * weight / 8 for weight in weights.values()]
    assert chisquare([names[name] for name in weights], expected).pvalue > 1e-4


def test_a_device_that_records_nothing_draws_as_one_that_records_everything(start, clock, tmp_path):
    metrics = {"a": HIDDEN_SUM, "b": HIDDEN_SUM, "seen": FLAG}

    def live(recorded):
        clock.now, state = NOON, tmp_path / str(len(recorded))
        give_secret(state, SECRET)
        with Collector() as server:
            client = start(url=server.url, state_dir=state, format=2, budget=WEEKLY, **metrics)
            for _ in range(28):
                for name in recorded:
                    client.record(name, 1)
                clock.now += DAY
                assert client.flush(60)
        return set(server.reports())

    weeks = (draws_of(MONDAY + week * 7 * DAY, budget=WEEKLY, **metrics) for week in range(4))
    expected = {draw for week in weeks for draw in week.items()}
    assert {name for _, name in expected} == set(metrics)
    assert live(metrics) == expected
    assert live([]) == {draw for draw in expected if draw[1] != "seen"}


@pytest.mark.quick
def test_only_the_drawn_metric_keeps_anything(start, state, caplog, monkeypatch):
    monkeypatch.setenv("DENIABLE_DEBUG", "1")
    give_secret(state, SECRET)
    values = {"a": 1.123456789, "b": 2.123456789}
    keys = {"budget": EVERY_DAY, "a": SUM, "b": HIDDEN_SUM}
    client = start(format=2, **keys)
    for name, value in values.items():
        client.record(name, value)
    kept = values.pop(draws_of(MONDAY, **keys)[MONDAY])
    ((other, dropped),) = values.items()
    client.close()
    assert [str(value).encode() in on_disk(state) for value in (kept, dropped)] == [True, False]
    assert f"'{other}' was skipped: it was not drawn" in caplog.text


@pytest.mark.quick
def test_a_draw_lapses_and_is_not_made_up_for(start, server, state, clock):
    give_secret(state, SECRET)
    missed, unrecorded = draws_of(MONDAY, budget=WEEKLY, m=FLAG)
    client = start(format=2, budget=WEEKLY, m=FLAG)
    for clock.now in sorted({*range(MONDAY, MONDAY + 7 * DAY, DAY)} - {missed}):
        if clock.now != unrecorded:
            client.record("m", True)
        assert client.flush(60)
    assert (server.connections, client.budget()) == (0, (0, 2, 0))


@pytest.mark.quick
def test_a_report_that_was_paid_for_goes_on_collecting_after_an_edit(start, clock, randomized):
    with start(format=2, budget=EVERY_DAY, old=HIDDEN_SUM) as client:
        client.record("old", 1)
    edited = start(format=2, budget=EVERY_DAY, old=HIDDEN_SUM, new={**FLAG, "weight": 1000})
    edited.record("old", 2)
    edited.record("new", True)
    assert edited.budget().spent == 1
    clock.now += DAY
    assert edited.flush(60)
    assert randomized == [("old", 3)]


@pytest.mark.quick
def test_lowering_the_draws_or_shortening_the_period_renews_nothing(start, server, clock):
    def record_on(day, **budget):
        clock.now = MONDAY + day * DAY
        with start(format=2, budget={**EVERY_DAY, **budget}, exit_timeout=60, m=FLAG) as client:
            client.record("m", True)

    record_on(0)
    for day in range(1, 7):
        record_on(day, draws=1)
        record_on(day, draws=1, period="day")
    assert server.windows() == [MONDAY]


@pytest.mark.quick
def test_earlier_spending_counts_for_life_but_not_against_the_draws(start, server, clock):
    start(m={**FLAG, "epsilon": 9}).record("m", True)
    budget = {**EVERY_DAY, "lifetime_epsilon": 12}
    client = start(format=2, budget=budget, n=FLAG, active=PRESENCE)
    assert client.budget() == (0, 3, 9)
    for _ in range(5):
        client.record("n", True)
        clock.now += DAY
    assert client.flush(60)
    assert (len(server.cells("n")), client.budget()) == (3, (3, 0, 12))
