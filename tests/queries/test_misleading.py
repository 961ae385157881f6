"""Numbers that would mislead: rollouts, moving ranges, retention, junk and fakes."""

import time

import numpy as np
import pytest

from deniable import Schema
from deniable_server.query.answers import run_query
from deniable_server.query.parameters import Query
from deniable_server.text.release_gate import check_gate
from deniable_server.text.reply_tables import query_table
from deniable_server.tools.memory_source import MemorySource
from deniable_shared.windows import iso_time, start_of
from support.surveys import JANUARY, Fleet, sampled, survey

DAY = 86_400
DAILY = "window = 'day'\n[budget]\nepsilon = 1500\nperiod = 'year'"
FLAG = survey(DAILY, type="boolean", if_unrecorded=False, epsilon=2)
ARMS = ("label.arm:a", "label.arm:b")


def flags(rng, share, devices):
    return sampled(rng, {True: share, False: 1 - share}, devices)


def rollout(rng, lift=0.0):
    fleet = Fleet(FLAG, rng)
    for day in range(14):
        new, share = (500, 0.15) if day < 7 else (5000, 0.3)
        fleet.report(flags(rng, share, 10_000 - new), JANUARY + day * DAY, arm="a")
        fleet.report(flags(rng, share + lift, new), JANUARY + day * DAY, arm="b")
    return fleet


def test_a_staged_rollout_makes_no_false_winner_and_hides_no_true_one():
    rng = np.random.default_rng(1)
    rows = [rollout(rng).compare(*ARMS)["estimates"][0] for _ in range(100)]
    assert sum(row["significant"] for row in rows) <= 7
    assert abs(np.mean([row["estimate"] for row in rows])) < 0.002
    reply = rollout(rng, lift=0.08).compare(*ARMS)
    row, sides = reply["estimates"][0], [reply[side]["estimates"][0]["estimate"] for side in "ab"]
    assert row["significant"] and row["low"] < 0.08 < row["high"] and reply["compares"] == "labels"
    assert sides[1] - sides[0] == pytest.approx(row["estimate"])


def test_sides_that_share_no_window_are_called_periods():
    fleet = Fleet(FLAG, np.random.default_rng(2))
    fleet.report({True: 500}, arm="a").report({True: 500}, JANUARY + DAY, arm="b")
    reply = fleet.compare(*ARMS)
    assert reply["compares"] == "periods" and "compares periods" in reply["notes"][0]
    reply = fleet.report({True: 50}, arm="b").compare(*ARMS)
    assert reply["b"]["reports"] == 50 and "Left out: 500 reports" in str(reply["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("days", [1, 7])
def test_any_looks_holds_for_a_range_that_moves_for_a_year(days):
    """Under draws each day's devices are fresh, so no allowance for returning ones helps."""
    rng, size, runs = np.random.default_rng(3), 2000, 4000
    schema = survey("window = 'day'", type="boolean", if_unrecorded=False)
    fleet = Fleet(schema, rng)
    for day in range(2 * days):
        fleet.report(flags(rng, 0.3, size), JANUARY + day * DAY)
    a, b = (
        f"{iso_time(JANUARY + at * DAY)[:10]}/{iso_time(JANUARY + (at + days - 1) * DAY)[:10]}"
        for at in (0, days)
    )
    row = fleet.compare(a, b, looks="any")["estimates"][0]
    sums = rng.standard_normal((runs, 365 + 2 * days)).cumsum(axis=1)
    changes = (sums[:, 2 * days :] - 2 * sums[:, days:-days] + sums[:, : -2 * days]) / np.sqrt(
        2 * days
    )
    false = (np.abs(changes).max(axis=1) > (row["high"] - row["low"]) / 2 / row["stderr"]).mean()
    print(f"{days}-day ranges: a false finding in {false:.1%} of years")
    assert false <= 0.05


def test_the_gate_tells_untested_from_passed():
    fleet = Fleet(FLAG, np.random.default_rng(4)).report({False: 5000}, version="1.0")
    fleet.report({False: 900}, version="(capped)")
    sides = ("label.version:1.0", "label.version:2.1")
    status, text = check_gate(fleet.compare(*sides), "higher", None)
    assert status == 4 and "b has 0 reports" in text and "max_values" in text
    reply = fleet.report({False: 5000}, version="2.1").compare(*sides, looks="any")
    status, text = check_gate(reply, "higher", None)
    assert (
        status == 0 and f"more than {reply['estimates'][0]['high'] * 100:.4g} points higher" in text
    )


def test_a_quantile_holds_the_truth_and_has_no_number_past_the_edges():
    schema = survey(DAILY, type="distribution", edges=[500, 1000, 2500], collect="last", epsilon=4)
    reply = (
        Fleet(schema, np.random.default_rng(5))
        .report({600: 70_000, 1426: 28_000, 9000: 2000})
        .ask()
    )
    p95, p99 = reply["quantiles"][-2:]
    assert p95["low"] <= 1426 <= p95["high"]
    assert (p99["estimate"], p99["low"], p99["high"], p99["censored"]) == (None, 2500, None, True)


def test_a_crosstab_says_whether_its_sides_go_together():
    sides = {
        "rows": {"name": "r", "values": ["a", "b"]},
        "columns": {"name": "c", "values": list("xyz")},
    }
    schema, rng = survey(type="crosstab", **sides), np.random.default_rng(6)
    unrelated = {
        (r, c): p * q
        for r, p in zip("ab", (0.8, 0.2), strict=True)
        for c, q in zip("xyz", (0.7, 0.2, 0.1), strict=True)
    }
    found = [
        Fleet(schema, rng).report(sampled(rng, unrelated, 20_000)).ask()["association"]
        for _ in range(300)
    ]
    assert sum(any(each.values()) for each in found) <= 0.05 * 300
    reply = Fleet(schema, rng).report({("a", "x"): 5000, ("b", "y"): 3000, ("a", "y"): 2000}).ask()
    assert reply["association"]["together"] == ["a|x", "b|y"] and "go together" in query_table(
        reply
    )


def test_a_funnel_names_the_step_that_loses_most_and_an_estimate_when_it_tightens():
    schema, rng = (
        survey(type="funnel", steps=list("abc"), if_unrecorded="a"),
        np.random.default_rng(7),
    )
    reply = Fleet(schema, rng).report({"a": 2000, "b": 6000, "c": 2000}).ask()
    assert "The step from b to c loses most: 7" in query_table(reply)
    drawn = survey("window = 'day'", 5, type="boolean")
    assert Fleet(drawn, rng).report({True: 500, False: 500}).ask()["tighter_in"] == 3
    assert Fleet(FLAG, rng).report({True: 500, False: 500}).ask()["tighter_in"] is None


def test_made_up_label_values_are_pooled():
    schema, rng = survey(DAILY, type="string", max_length=32, epsilon=4), np.random.default_rng(8)
    fleet, cells = Fleet(schema, rng), np.array([[5]])
    for value in range(400):
        fleet.add(schema.definition("m"), JANUARY, {"version": f"9.{value}"}, cells)
    reply = fleet.report({"a": 1000}, version="1.0").ask(by="label.version", candidate="a")
    reports = {each["key"]["label.version"]: each["reports"] for each in reply["groups"]}
    assert reports["1.0"] == 1000 and sum(reports.values()) == 1400 and reports["(rest)"] > 250
    assert "pooled as (rest)" in str(reply["notes"])


def test_a_window_of_fakes_is_pointed_out():
    rng = np.random.default_rng(9)
    fleet = Fleet(FLAG, rng)
    for day in range(10):
        fleet.report(flags(rng, 0.3, 730), JANUARY + day * DAY)
    assert fleet.ask()["unusual"] == []
    fleet.report({True: 5020}, JANUARY + 9 * DAY)
    fleet.add_counts(FLAG.definition("m"), JANUARY + 20 * DAY, {}, np.array([730, 0]))
    reply = fleet.ask()
    assert [each[:10] for each in reply["unusual"]] == ["2025-01-10", "2025-01-21"]
    assert (
        "5,750 reports, where 730 are usual" in reply["notes"][0]
        and "no honest fleet" in reply["notes"][1]
    )
    assert fleet.ask(("from", "2025-01-10"), to="2025-01-10")["unusual"]
    fleet.excluded = lambda app, metric: {JANUARY + 9 * DAY, JANUARY + 20 * DAY}
    reply = fleet.ask()
    assert (
        reply["reports"] == 9 * 730
        and not reply["unusual"]
        and "left out 2 days" in reply["notes"][0]
    )


def test_more_reports_than_active_devices_are_pointed_out():
    schema = Schema.parse(
        'format = 3\napp = "notes"\n[metrics.m]\ntype = "boolean"\n[metrics.a]\ntype = "presence"'
    )
    fleet = Fleet(schema, np.random.default_rng(10)).report({True: 1000})
    fleet.add_counts(schema.definition("a"), JANUARY, {}, np.array([3000]))
    assert not fleet.ask()["unusual"]
    assert "its active devices send 1,000" in fleet.report({True: 2000}).ask()["notes"][0]


def presence(max_age):
    return survey(DAILY, type="presence", max_age=max_age)


def ages(*schemas):
    source, first = MemorySource(*schemas), start_of("day", time.time()) - 10 * DAY

    def add(day, counts, schema=schemas[-1], **labels):
        source.add_counts(schema.definition("m"), first + day * DAY, labels, np.array(counts))

    return add, lambda **query: run_query(source, "notes", "m", Query(**query))


def test_devices_are_per_window_and_add_across_any_max_age():
    old, new = presence(0), presence(3)
    add, ask = ages(old, new)
    for day, upgraded in enumerate((0, 15_000, 50_000, 50_000)):
        add(day, [50_000 - upgraded], old)
        add(day, [upgraded // 10, upgraded // 20, 0, upgraded - upgraded * 3 // 20])
    reply = ask()
    assert [each["devices"] for each in reply["active"]] == [50_000] * 4
    assert [each["new"] for each in reply["active"]] == [None, None, 5000, 5000]
    assert reply["retention"] == [{"age": 1, "devices": 5000, "returned": 2500, "share": 0.5}]
    assert "50,000 devices a day" in (text := query_table(reply)) and "200,000" not in text


def test_a_day_with_no_reports_is_not_a_day_that_nobody_came_back():
    add, ask = ages(presence(3))
    for day in (0, 1, 3):
        add(day, [100, 40, 20])
    assert [(each["age"], each["share"]) for each in ask()["retention"]] == [(1, 0.4), (2, 0.2)]


def test_no_retention_by_a_label_that_changes():
    add, ask = ages(presence(3))
    add(0, [900], arm="a", version="1.0")
    add(0, [100], arm="b", version="1.0")
    add(1, [0, 400], arm="a", version="1.1")
    add(1, [0, 50], arm="b", version="1.1")
    by_arm = {"labels": {"arm": frozenset("b")}}
    assert ask(**by_arm)["retention"][0]["share"] == 0.5
    reply = ask(labels={"version": frozenset(["1.1"])})
    assert not reply["retention"] and "no retention by version" in reply["notes"][0]
    add(1, [0, 165], arm="b", version="1.1")
    assert not ask(**by_arm)["retention"] and ask()["retention"]
