"""Nothing a device lives through lets it spend more than its budget."""

from collections import Counter

import pytest

from deniable import SchemaError
from deniable_shared.core.budget import MAX_RECENT_PERIODS, MAX_SPANS
from deniable_shared.windows import start_of
from sdk.kit import DAY, FLAG, HIDDEN_SUM, HOUR, MONDAY, NOON, SUM, WEEK, Account, manifest_of


def live(client, clock, days, *metrics):
    for _ in range(days):
        for metric in metrics:
            client.record(metric, 1)
        assert client.flush(60)
        clock.now += DAY


def test_a_lifetime_of_three_tenths_pays_for_exactly_three_reports(start, server, clock):
    client = start(budget={"lifetime_epsilon": 0.3}, m={**FLAG, "epsilon": 0.1})
    live(client, clock, 6, "m")
    assert server.windows() == [MONDAY, MONDAY + DAY, MONDAY + 2 * DAY]
    assert client.budget() == (0, 0, 0.3)


def test_the_budget_shows_this_period_and_the_lifetime(start, clock):
    client = start(budget={"epsilon": 7, "period": "week", "lifetime_epsilon": 12}, m=FLAG)
    live(client, clock, 2, "m")
    assert client.budget() == (2, 5, 2)
    live(client, clock, 6, "m")
    assert client.budget() == (1, 4, 8)


def test_both_caps_hold_over_a_year(start, server, clock):
    budget = {"epsilon": 4, "period": "week", "lifetime_epsilon": 201, "draws": 4}
    client = start(format=2, budget=budget, seen=FLAG, hidden=HIDDEN_SUM)
    live(client, clock, 365, "seen", "hidden")
    reports = server.reports()
    weeks = Counter(start_of("week", window) for window, _ in reports)
    assert set(reports.values()) == {1}
    assert list(weeks.values()) == [4] * 50 + [1]
    assert client.budget().lifetime_spent == 201


def test_a_restart_renews_nothing(start, server):
    for _ in range(3):
        with start(m=FLAG, exit_timeout=60) as client:
            client.record("m", True)
    assert server.reports() == {(MONDAY, "m"): 1}


def test_setting_the_clock_back_renews_nothing(start, server, clock):
    client = start(a=FLAG, b=SUM, c=HIDDEN_SUM)
    live(client, clock, 3, "a", "b", "c")
    client.flush(60)
    clock.now = NOON
    live(start(a=FLAG, b=SUM, c=HIDDEN_SUM), clock, 3, "a", "b", "c")
    assert list(server.reports().values()) == [1] * 9


@pytest.mark.parametrize("jump", [3 * DAY, 3650 * DAY])
def test_unspent_windows_report_after_a_jump_ahead_is_corrected(start, server, clock, jump):
    client = start(m=FLAG)
    live(client, clock, 1, "m")
    clock.now += jump
    live(client, clock, MAX_RECENT_PERIODS + 5, "m")
    clock.now = NOON
    live(client, clock, 3, "m")
    assert server.windows()[:3] == [MONDAY, MONDAY + DAY, MONDAY + 2 * DAY]
    assert set(server.reports().values()) == {1}


@pytest.mark.parametrize(
    "edited",
    [
        {"m": {**FLAG, "epsilon": 2}},
        {"m": SUM},
        {"m": HIDDEN_SUM},
        {"m": FLAG, "window": "hour"},
        {"m": FLAG, "url": "elsewhere"},
    ],
)
def test_editing_a_metric_mid_window_renews_nothing(start, server, edited):
    start(m=FLAG).record("m", True)
    client = start(**edited | ({"url": f"{server.url}/elsewhere"} if "url" in edited else {}))
    client.record("m", 1)
    assert client.budget().lifetime_spent == 1


@pytest.mark.parametrize("period", ["day", "week", "month", "year"])
def test_renaming_a_metric_or_editing_the_period_renews_nothing(start, period):
    start(budget={"epsilon": 2}, old={**FLAG, "epsilon": 2}).record("old", True)
    client = start(budget={"epsilon": 2, "period": period}, new={**FLAG, "epsilon": 0.001})
    client.record("new", True)
    assert client.budget() == (2, 0, 2)


def test_opting_out_and_in_renews_nothing(start, server, clock):
    client = start(a=FLAG, b=SUM, c=HIDDEN_SUM)
    for _ in range(3):
        for metric in "abc":
            client.record(metric, 1)
        client.disable()
        client.enable()
    assert client.budget().spent == 3
    clock.now += DAY
    assert client.flush(60)
    assert server.connections == 0


def test_a_week_that_straddles_two_months_is_charged_to_the_first(start, clock):
    client = start(budget={"epsilon": 5, "period": "month"}, window="week", m=FLAG)
    clock.now = MONDAY + 25 * DAY  # Friday 1 February, in the week of 28 January
    client.record("m", True)
    assert client.budget().spent == 1
    clock.now += 3 * DAY
    assert client.budget()[::2] == (0, 1)


def test_renyi_accounting_reports_all_year_on_less_than_the_sum():
    budget = {"epsilon": 11, "period": "year", "accounting": "renyi", "delta": 1e-6}
    metric = {**FLAG, "epsilon": 0.1}
    schema = manifest_of({**budget, "lifetime_epsilon": 11.2}, m=metric)
    account, new_year = Account(), start_of("year", MONDAY)
    paid = [account.charge(schema, "m", new_year + day * DAY) is None for day in range(370)]
    assert paid == [True] * 367 + [False] * 3
    assert 10 < account.status(schema, MONDAY).spent <= 11


def test_gaussian_reports_are_charged_by_rho_across_restarts(start, server, clock):
    budget = {"epsilon": 4, "period": "week", "accounting": "renyi", "delta": 1e-6}
    metric = {**SUM, "collect": "first", "mechanism": "gaussian", "delta": 1e-6}
    for _ in range(7):
        with start(budget=budget, m=metric) as client:
            client.record("m", 3)
            assert client.flush(60)
            status = client.budget()
        clock.now += DAY
    assert len(server.windows()) == 7
    assert 2 < status.spent <= 4
    assert status.lifetime_spent == 4


def test_when_short_is_refused_with_the_remedy(start):
    with pytest.raises(SchemaError, match="when_short is retired; remove it and set draws"):
        start(budget={"epsilon": 2, "period": "week", "when_short": "sample"}, m=FLAG)


def test_old_spending_is_merged_but_never_forgotten():
    manifest, account = manifest_of({"epsilon": 24}, "hour", m=FLAG), Account()
    windows = range(MONDAY, MONDAY + 100 * WEEK, 53 * HOUR)
    assert not any(account.charge(manifest, "m", window) for window in windows)
    assert len(account.state["asked"]["m"]) == MAX_SPANS
    assert len(account.state["spent"]) < len(windows) / 4
    assert account.lifetime() == len(windows)
    assert all(account.charge(manifest, "m", window) for window in windows)
    assert account.status(manifest, MONDAY).spent >= 1
