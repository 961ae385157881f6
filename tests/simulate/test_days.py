"""`deniable simulate --days`: who reports what and when, under draws and without."""

from collections import Counter
from datetime import UTC, datetime
from itertools import takewhile
from math import e, sqrt
from unittest import mock

import pytest
from scipy import stats

from deniable import Schema
from deniable_server.tools.simulation import schedule
from deniable_server.tools.simulation.schedule import Schedule
from support.schemas import HEADER, drawn_header, metric_toml
from support.seeded import seeded_entropy

FLAG = metric_toml(type="boolean", epsilon=2)
TWO = metric_toml("a", type="boolean", weight=3) + metric_toml("b", type="boolean")
# Each statistical bound fails for one seed in a thousand.
ALARM = 0.001


def moment(*date):
    return datetime(*date, 12, tzinfo=UTC).timestamp()


def picks(text, days, now, devices):
    with seeded_entropy(1):
        endless = Schedule(Schema.parse(text), days, now).picks()
        return list(takewhile(lambda pick: pick.device < devices, endless))


def is_plausible(count, trials, chance):
    return stats.binomtest(count, trials, chance).pvalue > ALARM


@pytest.mark.parametrize("days", [1, 28, 200, 365])
def test_devices_draw_as_real_ones_do(days):
    devices = 400_000 // (days + 20)
    found = picks(drawn_header() + TWO, days, moment(2027, 12, 31), devices)
    assert len(set(found)) == len({pick[:2] for pick in found}) == len(found)
    # A device's draws among these days are hypergeometric, which no more than four can be.
    held = Counter(Counter(pick.device for pick in found).values())
    held[0] = devices - held.total()
    assert set(held) <= set(range(5))
    for count in range(5):
        assert is_plausible(held[count], devices, stats.hypergeom.pmf(count, 365, days, 4))
    assert is_plausible(sum(pick.metric == "a" for pick in found), len(found), 3 / 4)
    windows = Counter(pick.window for pick in found)
    assert (
        sorted(windows) == [moment(2027, 12, 31) - 43_200 - 86_400 * n for n in range(days)][::-1]
    )
    assert days == 1 or stats.chisquare(list(windows.values())).pvalue > ALARM


def test_days_in_two_periods_draw_from_each():
    text = drawn_header(draws=2, period="month") + FLAG
    found = picks(text, 33, moment(2027, 3, 5), 2000)
    february = Counter(pick.device for pick in found if pick.window < moment(2027, 2, 28))
    assert february == dict.fromkeys(range(2000), 2)
    assert len(found) - 4000 == pytest.approx(2000 * 2 * 5 / 31, abs=3.3 * sqrt(645))
    assert [pick.device for pick in found] == sorted(pick.device for pick in found)


@pytest.mark.parametrize("days", [1, 28])
def test_the_cost_follows_the_reports_and_the_draws_are_the_devices_own(days):
    with (
        mock.patch.object(schedule, "drawn_windows", side_effect=schedule.drawn_windows) as drawn,
        mock.patch.object(schedule, "drawn_metrics", return_value=["b"]),
    ):
        found = picks(drawn_header() + TWO, days, moment(2027, 6, 1), 100_000 // days)
    assert {pick.metric for pick in found} == {"b"}
    assert 0 < drawn.call_count < len(found) / 3


def test_a_schema_with_draws_gets_28_days_of_a_fleet_that_comes_and_goes(simulate, schema_file):
    daily = metric_toml("daily", type="presence", max_age=3)
    schema = schema_file(FLAG, daily, header=drawn_header())
    outcome = simulate(schema, "--devices", 30_000, "--json")
    flag, daily = outcome.metrics.values()
    assert flag["windows"] == 28 and flag["reports"] == flag["simulated_reports"]
    # A draw lapses unless the device runs that day.
    assert 0.1 * 28 * 30_000 < daily["reports"] < 0.9 * 28 * 30_000
    assert flag["reports"] == pytest.approx(daily["reports"] * 4 / 365, rel=0.08)
    true = flag["estimates"][0]
    assert abs(true["estimate"] - true["truth"]) < 3.3 * true["stderr"] < 0.05
    assert all(0 < each["share"] < 1 for each in daily["retention"]) and daily["retention"]
    assert "a release rolls out" in outcome.err


def test_runs_under_draws_measure_the_error_from_the_whole_fleet(simulate, schema_file, csv_file):
    runs, devices = 150, 4000
    schema = schema_file(FLAG, header=drawn_header())
    options = ("--csv", csv_file("m,n\nyes,1000\nno,3000\n"), "--weight", "n", "--days", 7)
    reply = simulate(schema, *options, "--runs", runs, "--json").metrics["m"]
    summary = reply["estimates"][0]["runs"]
    # Both the noise and the luck of which devices were drawn.
    expected = sqrt((e**2 / (e**2 - 1) ** 2 + 0.25 * 0.75) / (devices * 7 * 4 / 365))
    low, high = (sqrt(bound / runs) for bound in stats.chi2.interval(1 - ALARM, runs))
    assert low < summary["error"] / expected < high
    assert summary["predicted_error"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("header", "days", "reports", "luck"),
    [
        # Over whole periods every device reports as often, so only the noise is left.
        (drawn_header(draws=3, period="week"), 28, 12, 0),
        # Two of a week's days: a device sends 0, 1 or 2 with chances 2, 4 and 1 in 7.
        (
            drawn_header(draws=3, epsilon=6, period="week"),
            2,
            6 / 7,
            (8 / 7 - (6 / 7) ** 2) / (6 / 7) ** 2,
        ),
    ],
)
def test_the_predicted_error_is_that_of_the_same_devices(
    simulate, schema_file, csv_file, header, days, reports, luck
):
    data, sunday = csv_file("m,n\nyes,250\nno,750\n"), datetime(2026, 3, 1, 12, tzinfo=UTC)
    options = ("--csv", data, "--weight", "n", "--days", days, "--runs", 4, "--json")
    with mock.patch("time.time", sunday.timestamp):
        reply = simulate(schema_file(FLAG, header=header), *options).metrics["m"]
    expected = sqrt((e**2 / (e**2 - 1) ** 2 / reports + 0.25 * 0.75 * luck) / 1000)
    assert reply["estimates"][0]["runs"]["predicted_error"] == pytest.approx(expected, rel=0.05)


def test_draws_of_a_metric_with_no_column_or_value_lapse(simulate, schema_file, csv_file):
    schema = schema_file(TWO, header=drawn_header(draws=7, period="week"))
    data = csv_file("b,n\nyes,100\n?,900\n")
    metrics = simulate(schema, "--csv", data, "--weight", "n", "--json").metrics
    assert list(metrics) == ["b"] and is_plausible(metrics["b"]["reports"], 2800, 1 / 4)


@pytest.mark.parametrize(
    ("window", "days", "windows"), [("hour", 2, 48), ("day", 3, 3), ("week", 28, 4), ("week", 1, 1)]
)
def test_without_draws_every_device_reports_in_every_window(
    simulate, schema_file, csv_file, window, days, windows
):
    header = HEADER.replace('"day"', f'"{window}"', 1).replace('d = "day"', 'd = "week"')
    schema = schema_file(FLAG, header=header)
    data = csv_file("m,n\nyes,20\n")
    reply = simulate(schema, "--csv", data, "--weight", "n", "--days", days, "--json").metrics["m"]
    assert (reply["reports"], reply["windows"]) == (20 * windows, windows)


def test_monthly_windows(simulate, schema_file, csv_file):
    schema = schema_file(FLAG, header=drawn_header(window="month"))
    fleet = (schema, "--csv", csv_file("m,n\nyes,3000\n"), "--weight", "n", "--json")
    reply = simulate(*fleet).metrics["m"]
    assert reply["windows"] == 1 and is_plausible(reply["reports"], 3000, 4 / 12)
    assert simulate(*fleet, "--days", 365).metrics["m"]["windows"] == 12


def test_a_lifetime_cap_inside_the_days_is_pointed_out(simulate, schema_file):
    schema = schema_file(FLAG, header=HEADER + "lifetime_epsilon = 6\n")
    assert "silent on day 4" in simulate(schema, "--devices", 5, "--days", 4).out
    assert "silent" not in simulate(schema, "--devices", 5, "--days", 3).out


def test_a_fleet_too_small_to_draw_anything(simulate, schema_file):
    schema = schema_file(FLAG, header=drawn_header(draws=1))
    assert "0 reports" in simulate(schema, "--devices", 1, "--days", 1, "--runs", 2).out
