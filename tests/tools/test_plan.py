"""`deniable plan`."""

import json
import re
from fractions import Fraction
from math import e, sqrt, tanh

import numpy as np
import pytest

from deniable import Schema
from deniable_server.estimators import estimator_for
from deniable_server.estimators.normal import z_above
from deniable_server.tools.planning.forecast import Goal, MetricPlan, Sample
from deniable_server.tools.starters import starter_text
from support.channels import NUMBER, Population, category
from support.commands import deniable
from support.schemas import EXAMPLE_KEYS, HEADER, drawn_header, metric_toml, one_metric
from support.seeded import seeded_entropy

FLAG = {"type": "boolean"}
DRAWN = drawn_header() + metric_toml("a", **FLAG, epsilon=2, weight=3)
DRAWN += metric_toml("b", **FLAG, epsilon=2)
COMMENTED = """\
# Top
format = 1  # the format
app = "notes"

[budget]  # The budget
epsilon = 3.0  # at most
period = "day"
when_short = "sample"  # some days

# About a
[metrics.a]
type = "boolean"
collect = "first"
epsilon = 1.0  # café

# About b
[metrics.b]
type = "vector"
size = 4
range = [0, 1]
collect = "first"
epsilon = 1.0

# About c
[metrics.c]
type = "number"
range = [0, 1]
collect = "first"
mechanism = "laplace"
epsilon = 1.0"""


@pytest.fixture
def run(tmp_path):
    def run(command, text, *flags):
        (tmp_path / "metrics.toml").write_text(text, "utf-8")
        status, out, err = deniable(command, tmp_path / "metrics.toml", *flags)
        assert status == 0, err
        return out

    return run


def forecasts(keys, devices):
    schema = one_metric(**keys)
    return MetricPlan.of(schema, schema.definition("m"), Goal(devices, None, 0.01)).forecasts


def errors(text):
    """Those of the mechanisms in use, as printed."""
    return [float(each) for each in re.findall(r"^\*  [a-z].*? ±([\d.]+)", text, re.M)]


def flag_variance(epsilon):
    return 0.25 / tanh(epsilon / 2) ** 2


def test_the_plan_for_a_boolean_follows_the_formula():
    (forecast, _) = forecasts(FLAG, 10_000)
    one_report = 1.959964 * 0.5 * (e + 1) / (e - 1)
    assert forecast.error == pytest.approx(one_report / 100)
    assert forecast.devices_needed == pytest.approx((one_report / 0.01) ** 2, abs=1)
    assert forecast.epsilon_needed == Fraction(460, 100)  # where 0.98 / tanh(epsilon / 2) = 1
    assert forecasts(FLAG, 100)[0].epsilon_needed is None


def test_the_planned_error_is_the_worst_populations():
    forecast = forecasts(NUMBER, 5000)[0]
    population = Population(NUMBER, {0.0: 0.5, 1.0: 0.5})
    counts = (population.counts(population.devices(5000)) for _ in range(4000))
    means = [population.estimator.measure(each, 5000).mean for each in counts]
    assert 1.96 * np.std(means) == pytest.approx(forecast.error, rel=4 / sqrt(2 * 4000))


def test_the_detectable_share_is_detected_four_times_in_five():
    share = forecasts(category(16), 20_000)[0].detectable
    population = Population(category(16), {"0": 1 - share, "1": share})
    counts = (population.counts(population.devices(20_000)) for _ in range(2000))
    evidence = np.array([population.estimator.measure(each, 20_000).evidence[1] for each in counts])
    assert np.mean(evidence > z_above(0.05 / 16)) == pytest.approx(0.8, abs=4 * sqrt(0.16 / 2000))


def test_the_plan_lists_mechanisms_and_storage_and_warns_of_delta(run):
    text = (
        HEADER
        + "delta = 1e-5\n"
        + metric_toml("size", **NUMBER, mechanism="gaussian", delta=1e-5)
        + metric_toml("word", type="string", max_length=16, epsilon=4)
    )
    plan = run("plan", text, "--devices", 100_000)
    assert re.findall(r"^(\*| )  (\w+).* ±", plan, re.MULTILINE) == [
        *((" ", "auto"), (" ", "laplace"), ("*", "gaussian"), (" ", "exponential"), (" ", "mdm")),
        ("*", "auto"),
    ]
    assert f"{(15 * 4 + 12) * (53**2 + 53 + 1):,}" in plan
    assert "metrics.size.delta = 1e-05 is at least 1/N" in plan
    assert "Warning" not in run("plan", text, "--devices", 99_999)


def test_days_rate_and_weights_are_applied(run):
    plan = run("plan", DRAWN, "--devices", 10**6, "--days", 30)
    reports = [10**6 * 30 * 4 / 366 * share for share in (3 / 4, 1 / 4)]
    expected = [196 * sqrt(flag_variance(2) / each + 0.25 / 10**6) for each in reports]
    assert errors(plan) == pytest.approx(expected, rel=0.01)
    assert f"{reports[1]:,.0f} reports, from 1 in 366 device-days" in plan
    assert "too small" not in plan and "over 28 days" in run("plan", DRAWN, "--devices", 9)


def test_the_same_devices_every_day_leave_their_own_error(run):
    (error,) = errors(run("plan", HEADER + metric_toml(**FLAG), "--devices", 100, "--days", 3000))
    assert 9.8 < error < 9.9


def test_the_plan_bounds_what_a_simulated_fleet_states(run):
    tables = [
        metric_toml(name, type=name, epsilon=2, **EXAMPLE_KEYS[name])
        for name in ("boolean", "funnel", "crosstab")
    ]
    text, flags = drawn_header(window="month") + "".join(tables), ("--devices", 60_000)
    with seeded_entropy(1):
        replies = json.loads(run("simulate", text, *flags, "--json"))["metrics"].values()
    for planned, reply in zip(errors(run("plan", text, *flags)), replies, strict=True):
        stated = 196 * max(each["stderr"] for each in reply["estimates"])
        # The plan is for devices that all run in the month, and some generated ones do not.
        planned *= sqrt(60_000 * 4 / 12 / 3 / reply["reports"])
        assert 0.8 * planned < stated < 1.03 * planned


@pytest.mark.parametrize("keys", [FLAG, category(16), NUMBER])
def test_the_fake_reports_move_an_estimate_by_a_point(keys):
    schema = one_metric(**keys)
    definition, reports = schema.definition("m"), 10**6
    fakes = MetricPlan.of(schema, definition, Goal(reports, None, 0.01)).fake_reports()
    # Nobody has the first value, or everybody is at the low end; the fakes pick their best cell.
    estimator, kind = estimator_for(definition.type, definition.mechanism), definition.type
    lowest = kind.clean(kind.probes()[0 if kind.scale else 1])
    honest = reports * estimator.cell_probabilities(kind.encode(lowest))
    moved = [
        estimator.measure(honest + fakes * cell, reports + fakes).mean[0]
        for cell in np.eye(len(honest))
    ]
    assert max(moved) == pytest.approx(0.01, rel=0.01)


def test_presence_and_expired_metrics(run):
    text = DRAWN + "expires = 2020-01-01\n" + metric_toml("active", type="presence", window="week")
    plan = run("plan", text, "--devices", 1000)
    assert "b: boolean, expired, and its draws lapse" in plan
    assert "active: presence, exact counts" in plan and "4,000 reports. 40 fake" in plan
    assert "exact" in run("plan", drawn_header() + metric_toml(type="presence"), "--devices", 9)


def test_the_day_that_a_daily_user_goes_silent(run):
    text = HEADER + "lifetime_epsilon = 60\n" + metric_toml(**FLAG, epsilon=2)
    assert "goes silent on day 31" in run("plan", text, "--devices", 9)
    assert "silent" not in run("plan", DRAWN, "--devices", 9)


def test_a_small_fleet_is_told_what_would_help_most(run):
    text = drawn_header() + metric_toml("a", **FLAG, epsilon=2)
    text += metric_toml("wide", type="vector", size=40, range=[0, 1], epsilon=2)
    plan = run("plan", text, "--devices", 20_000)
    assert "too small" in plan and "The worst is wide" in plan and 'window = "month"' in plan
    ways = dict(re.findall(r"^([a-z].+?) +±([\d.]+)%$", plan.split("help most")[1], re.M))
    assert next(iter(ways)) == "ask fewer questions: remove wide"
    for way, other, flags in (
        ("read 90 days at a time", text, ("--devices", 20_000, "--days", 90)),
        ("have twice the devices", text, ("--devices", 40_000)),
        (next(iter(ways)), text.split("[metrics.wide]")[0], ("--devices", 20_000)),
    ):
        # The vector's range is 1, so its error is printed as a fraction.
        worst = errors(run("plan", other, *flags))[-1] * (100 if "wide" in other else 1)
        assert float(ways[way]) == pytest.approx(worst, rel=0.01)


def test_a_change_that_would_not_help_is_not_offered(run):
    text = HEADER + metric_toml(**FLAG, epsilon=15)
    advice = run("plan", text, "--devices", 1000, "--days", 30).split("help most")[1]
    advice = advice.split("mixer")[0]
    assert re.findall(r"^([a-z].+?) +±", advice, re.M) == ["have twice the devices"]


def test_a_recommendation_that_is_not_the_least_error_says_why(run):
    flags = ("--devices", 10_000, "--yearly-epsilon", 8)
    plan = run("plan", HEADER + metric_toml(**FLAG), *flags)
    ways = re.findall(r"^(\*?) +\d+ +[\d.]+ +±([\d.]+)%$", plan, re.M)
    assert not min(ways, key=lambda way: float(way[1]))[0] and "the weakest reports" in plan


def recommend(run, tmp_path, text, yearly=8):
    path = tmp_path / "new.toml"
    out = run("plan", text, "--devices", 10**6, "--yearly-epsilon", yearly, "--write", path)
    return out, Schema.load(path), path.read_bytes().decode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_write_keeps_every_comment_in_its_place(run, tmp_path, line_end):
    out, schema, written = recommend(run, tmp_path, COMMENTED.replace("\n", line_end))
    assert written.count("\n") == written.count(line_end)
    written = written.replace(line_end, "\n")
    assert re.findall("#.*", written) == re.findall("#.*", COMMENTED)
    assert all(f"# About {name}\n[metrics.{name}]" in written for name in "abc")
    budget = schema.budget
    assert (schema.format, budget.epsilon, budget.period, budget.when_short) == (2, 8, "year", None)
    assert f"draws = {budget.draws}," in out and schema.definition("c").mechanism.name == "laplace"
    assert recommend(run, tmp_path, written)[2] == written


def test_the_recommendation_is_near_the_best_of_all_small_choices(run, tmp_path):
    _, schema, _ = recommend(run, tmp_path, COMMENTED)

    def worst(schema):
        goal = Goal(10**6, 28, 0.01)
        return max(
            Sample.of(schema, each, goal).error(
                estimator_for(each.type, each.mechanism).worst_total_variance()
            )
            for each in map(schema.definition, schema.entries)
        )

    assert schema.entries["b"].weight > schema.entries["a"].weight
    for draws, weights in (
        (1, (1, 1, 1)),
        (2, (1, 2, 1)),
        (4, (1, 1, 1)),
        (4, (1, 3, 2)),
        (8, (1, 4, 2)),
    ):
        tables = COMMENTED[COMMENTED.index("# About a") :]
        for weight in weights:
            tables = tables.replace("epsilon = 1.0", f"epsilon={8 / draws}\nweight = {weight}", 1)
        assert worst(schema) < 1.06 * worst(Schema.parse(drawn_header(draws) + tables))


def test_a_lone_flag_gets_the_draws_that_the_formula_favours(run, tmp_path):
    _, schema, _ = recommend(run, tmp_path, HEADER + metric_toml(**FLAG))
    cost = {draws: sqrt(flag_variance(8 / draws) / draws) for draws in range(1, 30)}
    assert cost[schema.budget.draws] < 1.04 * min(cost.values())


@pytest.mark.parametrize(
    ("text", "yearly"),
    [
        (DRAWN, 0.05),
        (DRAWN, 7),
        (drawn_header(window="month") + metric_toml(**FLAG), 1000),
        (drawn_header() + metric_toml("p", type="presence") + metric_toml(**FLAG), 8),
        (
            HEADER
            + 'delta = 1e-9\naccounting = "renyi"\n'
            + metric_toml(**NUMBER, mechanism="gaussian", delta=1e-9),
            8,
        ),
        (
            'format = 1\napp = "a"\nbudget.epsilon = 9\nbudget.period = "day"\n'
            'budget.when_short = "sample" # why\n[metrics]\n'
            'a = { type = "boolean", collect = "any", epsilon = 1 }\n'
            'b = { type = "string", max_length = 4, collect = "last", epsilon = 1 }\n',
            8,
        ),
    ],
)
def test_any_schema_is_rewritten_within_the_budget(run, tmp_path, text, yearly):
    _, schema, written = recommend(run, tmp_path, text, yearly)
    assert sum(cost.epsilon * n for cost, n in schema.costs().items()) <= Fraction(str(yearly))
    assert schema.budget.draws and written.count("#") == text.count("#")


def test_write_replaces_no_other_file(tmp_path):
    schema, other = tmp_path / "metrics.toml", tmp_path / "pyproject.toml"
    schema.write_text(DRAWN)
    other.write_text("[project]\n")
    options = ("plan", schema, "--devices", 9, "--yearly-epsilon", 4, "--write")
    assert "choose another name" in deniable(*options, other).err
    assert other.read_text() == "[project]\n"
    assert deniable(*options, schema).status == 0 and Schema.load(schema).budget.epsilon == 4


def test_a_metric_that_the_recommendation_makes_worse_is_named(run):
    printed = run("plan", starter_text("app", None), "--devices", 20_000, "--yearly-epsilon", 8)
    ((name, before, after),) = re.findall(r"(\w+) gets worse: from ±(\S+)% to ±(\S+)%\.", printed)
    assert name == "failed" and float(before) < float(after)


def test_the_devices_that_tell_three_percent_from_four(run):
    text = 'format = 3\napp = "notes"\n[metrics.m]\ntype = "boolean"\nif_unrecorded = false\n'
    printed = run("plan", text, "--devices", 20_000, "--tell", "3%:4%")
    needed = int(re.search(r"one month takes ([\d,]+) devices", printed)[1].replace(",", ""))
    # Two equal arms at 80% power. A third of devices answer in a month, at epsilon 2.
    variance = e**2 / (e**2 - 1) ** 2 + 0.035 * 0.965
    assert needed == pytest.approx(3 * 4 * variance * (2.8 / 0.01) ** 2, rel=0.05)
    assert "yes, in 1 month" in printed
