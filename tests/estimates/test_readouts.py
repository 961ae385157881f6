"""What each metric type's estimates say, from pools whose truth is known."""

import csv
import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from deniable_server.estimators.normal import Confidence
from deniable_server.estimators.overlap import planned_stderr
from deniable_server.query.errors import BadParameter
from deniable_server.query.metric_types import READOUTS, readout_for
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Pool
from deniable_server.tally import Tally
from support.channels import NUMBER, Population, case
from support.data import public_data
from support.fleets import (
    CROSSTAB,
    add,
    boolean,
    crosstab,
    drawn,
    funnel,
    once,
    readout,
    times,
    under_draws,
    values,
)
from support.schemas import EXAMPLE_KEYS, definition, numerals
from support.seeded import seeded_entropy

pytestmark = pytest.mark.quick


def column(rows, key="estimate"):
    return [row[key] for row in rows]


def is_near(rows, truths):
    pairs = zip(rows, truths, strict=True)
    return all(abs(row["estimate"] - truth) <= row["high"] - row["low"] for row, truth in pairs)


def pool_of(metric, *windows):
    """Each window is a list of cleaned values, which go through the real randomizer."""
    pool = Pool()
    with seeded_entropy(1):
        for day, held in enumerate(windows):
            cells, counts = np.unique([metric.randomize(each) for each in held], return_counts=True)
            pool.add(metric, Tally(day * 86_400, {}, len(held), cells, counts))
    return pool


def test_presence_is_exact_but_a_comparison_of_it_is_not():
    metric = definition(type="presence", max_age=2)
    a, b = pool_of(metric, [0] * 6 + [1] * 3, [7, None, 0]), pool_of(metric, [0] * 6 + [1] * 5)
    rows = readout(metric.type).estimates(a)["estimates"]
    assert [(row["name"], row["count"]) for row in rows] == [
        ("0", 7),
        ("1", 3),
        ("2+", 1),
        ("earlier", 1),
    ]
    assert column(rows, "low") == column(rows) == column(rows, "high")
    change = readout(metric.type).differences(a, b)["estimates"][1]
    assert change["low"] < 0 < change["estimate"] and not change["significant"]


@pytest.mark.parametrize("mechanism", ["rr", "subset", "projective"])
def test_a_funnel_gives_who_reached_each_step(mechanism):
    metric = definition(type="funnel", steps=list("abcd"), mechanism=mechanism, epsilon=0.8)
    section = readout(metric.type).estimates(pool_of(metric, list("aaaabbbcdd") * 1000))
    assert [section["estimates"][0][key] for key in ("estimate", "low", "high")] == [1, 1, 1]
    assert is_near(section["estimates"], [1, 0.6, 0.3, 0.2])
    assert [(row["from"], row["to"]) for row in section["conversions"]] == [
        *zip("abc", "bcd", strict=True)
    ]
    assert is_near(section["conversions"], [0.6, 0.5, 2 / 3])
    consistent = column(section["estimates"], "consistent")
    assert consistent == sorted(consistent, reverse=True)


def test_a_conversion_from_a_step_that_nobody_reached_has_no_number():
    population = funnel(2, {"opened": 0.5, "signed_up": 0.5})
    a, b = once(population, 10_000), once(population, 10_000)
    reader = readout(population.kind)
    nothing = {"from": "synced", "to": "paid", "estimate": None, "low": None, "high": None}
    assert reader.estimates(a)["conversions"][2] == nothing
    changes = reader.differences(a, b)["conversions"]
    assert changes[2] == nothing | {"p_value": None, "significant": False}
    assert changes[0]["p_value"] > 0


def test_a_better_conversion_is_found_at_its_own_step():
    before = funnel(2, {"opened": 0.4, "signed_up": 0.3, "synced": 0.15, "paid": 0.15})
    after = funnel(2, {"opened": 0.4, "signed_up": 0.2, "synced": 0.2, "paid": 0.2})
    changes = readout(before.kind).differences(once(before, 30_000), once(after, 20_000))
    assert column(changes["conversions"], "significant") == [False, True, False]
    assert is_near(changes["conversions"], [0, 2 / 3 - 1 / 2, 0])


def test_without_noise_a_ratio_has_a_binomial_interval():
    metric = definition(type="funnel", steps=list("abc"), epsilon=20)
    pool = pool_of(metric, ["a"] * 600 + ["b"] * 300 + ["c"] * 100)
    row = readout(metric.type).estimates(pool)["conversions"][1]
    wilson = stats.binomtest(100, 400).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(wilson), abs=0.001)


def test_a_crosstab_by_pairs_by_one_side_and_given_the_other():
    population = crosstab(1)
    pool, table = once(population, 10**6, joint=True), population.truth.reshape(2, 4)

    def ask(**query):
        return readout(population.kind, **query).estimates(pool)

    pairs, plans, startups = ask(), ask(only="plan"), ask(only="startup")
    assert is_near(pairs["estimates"], table.ravel()) and "quantiles" not in pairs
    assert column(plans["estimates"], "name") == ["free", "pro"] and "quantiles" not in plans
    assert is_near(plans["estimates"], table.sum(axis=1))
    assert is_near(startups["estimates"], table.sum(axis=0))
    pro, slowest = ask(given=("plan", "pro")), ask(given=("startup", "[500,1000)"))
    assert is_near(pro["estimates"], table[1] / 0.2) and is_near([pro["base"]], [0.2])
    assert column(pro["estimates"], "count") == pytest.approx(
        column(pairs["estimates"][4:], "count")
    )
    assert is_near(slowest["estimates"], table[:, 2] / table[:, 2].sum())
    medians = [section["quantiles"][2] for section in (startups, pro)]
    assert [(each["low"], each["high"]) for each in medians] == [(250, 500), (500, 1000)]


def test_given_a_value_in_the_noise_there_is_no_number():
    population = Population(CROSSTAB, {("free", 100): 0.5, ("free", 700): 0.5})
    a, b = once(population, 5000, joint=True), once(population, 5000, joint=True)
    reader = readout(population.kind, given=("plan", "pro"))
    section, changes = reader.estimates(a), reader.differences(a, b)
    assert column(section["estimates"]) == column(changes["estimates"]) == [None] * 4
    assert section["quantiles"] == changes["quantiles"] == [] and changes["shift"] is None
    assert "plan pro" in section["notes"][0]
    assert not any(column(changes["estimates"], "significant"))


@pytest.mark.parametrize(
    ("population", "query", "problem"),
    [
        (crosstab, {"only": "plans"}, "'only': no side 'plans'.*plan"),
        (crosstab, {"given": ("plan", "Pro")}, "'given': 'plan' has no value 'Pro'.*pro"),
        (crosstab, {"only": "plan", "given": ("plan", "pro")}, "cannot go with"),
        (crosstab, {"candidates": ("a",)}, "only a string"),
        (funnel, {"only": "plan"}, "only a crosstab"),
        (times, {"given": ("plan", "pro")}, "only a crosstab"),
    ],
)
def test_parameters_that_do_not_fit_the_type(population, query, problem):
    with pytest.raises(BadParameter, match=problem):
        readout(population().kind, **query)


def test_high_earners_by_education_on_adult():
    with public_data("adult.data").open(newline="") as file:
        people = Counter(
            (row[3], row[14]) for row in csv.reader(file, skipinitialspace=True) if row
        )
    levels = sorted({level for level, _ in people})
    keys = {
        "type": "crosstab",
        "rows": {"name": "education", "values": levels},
        "columns": {"name": "income", "values": ["<=50K", ">50K"]},
        "epsilon": 4,
    }
    population = Population(keys, dict.fromkeys(people, 1 / len(people)))
    pool = add(Pool(), population, np.array(list(people.values())))
    sizes = {level: people[level, "<=50K"] + people[level, ">50K"] for level in levels}
    large = [level for level in levels if sizes[level] > 1000]
    assert len(large) == 7
    for level in large:
        rich = readout(population.kind, given=("education", level)).estimates(pool)["estimates"][1]
        assert abs(rich["estimate"] - people[level, ">50K"] / sizes[level]) < 0.06
        assert rich["high"] - rich["low"] < 0.2


def test_a_set_that_overflows_says_so():
    metric = definition(type="set", values=numerals(6), max_items=2, epsilon=5)
    reader = readout(metric.type)
    over = reader.estimates(pool_of(metric, ([["0"]] * 3 + [list("012")] * 3 + [[]] * 4) * 500))
    assert is_near(over["estimates"][:1], [0.5]) and is_near([over["filled"]], [0.3])
    assert "max_items = 2" in over["notes"][0]
    within = reader.estimates(pool_of(metric, [["0"], []] * 2500))
    assert is_near([within["filled"]], [0]) and "notes" not in within


def test_a_set_with_room_for_every_value_needs_no_note():
    metric = definition(type="set", values=numerals(2), max_items=2, epsilon=5)
    section = readout(metric.type).estimates(pool_of(metric, [["0", "1"]] * 500))
    assert section["filled"]["low"] > 0.8 and "notes" not in section


@pytest.mark.parametrize(
    ("after", "shift", "median"),
    [
        ({100: 0.7, 300: 0.2, 700: 0.1}, "lower", (None, -250, True)),
        ({100: 0.2, 300: 0.2, 700: 0.5, 1500: 0.1}, "lower", (-500, 500, False)),
        ({100: 0.1, 300: 0.2, 700: 0.5, 1500: 0.2}, None, (-500, 500, False)),
        ({100: 0.3, 700: 0.3, 1500: 0.4}, "mixed", (-500, 500, False)),
        ({1500: 0.9, 2500: 0.1}, "higher", (0, 1500, True)),
    ],
)
def test_which_way_a_distribution_moved(after, shift, median):
    a, b = times({100: 0.1, 300: 0.2, 700: 0.5, 1500: 0.2}, epsilon=2), times(after, epsilon=2)
    changes = readout(a.kind).differences(once(a, 50_000), once(b, 40_000))
    p50, p95 = changes["quantiles"]
    assert (changes["shift"], (p50["low"], p50["high"], p50["significant"])) == (shift, median)
    assert p95["censored"] == (2500 in after)
    assert column(changes["below"], "name") == ["<250", "<500", "<1000", "<2000"]


def test_only_a_vector_takes_the_schemas_names():
    for population, names in (
        (case("sampled_vector"), "xyz"),
        (boolean(0.5, 1), ("true", "false")),
    ):
        reader = readout_for(population.kind, Query(), [], "xyz")
        assert column(reader.estimates(once(population, 100))["estimates"], "name") == list(names)


@pytest.mark.parametrize("looks", ["one", "any"])
@pytest.mark.parametrize("confidence", [0.9, 0.999])
def test_an_interval_leaves_out_zero_just_when_the_p_value_is_small(looks, confidence):
    a, b = values(400, 7), values(400, 7, power=0.6)
    reader = readout(a.kind, looks=looks, confidence=confidence)
    rows = reader.differences(once(a, 200_000), once(b, 4000))["estimates"]
    is_clear = [row["low"] > 0 or row["high"] < 0 for row in rows]
    assert is_clear == [row["p_value"] < 1 - confidence for row in rows] and 0 < sum(is_clear) < 400


@pytest.mark.parametrize("sizes", [(400, 400), (50_000, 50_000), (100_000, 5000)])
def test_any_looks_cost_at_most_four_fifths_more_width(sizes):
    high, low = (Population(NUMBER | {"epsilon": 8}, {at: 1.0}) for at in (0.6, 0.4))
    for a, b in ((high, low), (boolean(0.2, 2), boolean(0.3, 2)), (funnel(8), funnel(8))):
        pools = once(a, sizes[0]), once(b, sizes[1])
        one, many = (readout(a.kind, looks=each).differences(*pools) for each in ("one", "any"))
        widths = [
            each["estimates"][-1]["high"] - each["estimates"][-1]["low"] for each in (one, many)
        ]
        assert 1.5 < widths[1] / widths[0] <= 1.8


def test_the_boundary_holds_for_noise_watched_over_a_millionfold_growth():
    """The z-score of a growing sum, seen each time that it grows by a fiftieth."""
    random, kept, runs = np.random.default_rng(1), (1 / 1.02) ** 0.5, 10_000
    z = random.normal(size=runs)
    largest = np.abs(z)
    for _ in range(int(np.log(1e6) / np.log(1.02))):
        z = kept * z + (1 - kept**2) ** 0.5 * random.normal(size=runs)
        largest = np.maximum(largest, np.abs(z))
    assert 0.03 < (largest > Confidence(0.95, any_looks=True).z).mean() < 0.05


def test_counts_and_errors_under_draws():
    population = under_draws({"type": "boolean"}, {True: 0.5, False: 0.5})
    pool, rate = drawn(population, 10**6, 30), 4 / 365 / 20
    row = readout(population.kind).estimates(pool)["estimates"][0]
    assert pool.device_windows == pytest.approx(pool.reports / rate)
    assert row["count"] == pytest.approx(row["estimate"] * pool.device_windows)
    # Nearly as good as so many different devices.
    assert row["stderr"] == pytest.approx((0.25 / pool.reports) ** 0.5 / np.tanh(1), rel=0.01)
    variance = READOUTS["boolean"].worst_variance(population.kind, population.mechanism)
    assert row["stderr"] == pytest.approx(planned_stderr(variance, 10**6, 30, rate), rel=0.02)


def test_a_leap_years_reports_weigh_more():
    population = under_draws({"type": "boolean"}, {True: 1.0}, metrics=1)
    pool = add(add(Pool(), population, np.array([40]), 729), population, np.array([40]), 730)
    assert pool.device_windows == pytest.approx(10 * 365 + 10 * 366)


def test_planning_knows_a_funnels_sums():
    population = Population(
        {"type": "funnel", "steps": numerals(8), "epsilon": 2}, {0: 0.5, 7: 0.5}
    )
    rows = readout(population.kind).estimates(once(population, 10**6))["estimates"]
    variance = READOUTS["funnel"].worst_variance(population.kind, population.mechanism)
    assert max(column(rows, "stderr")) == pytest.approx((variance / 10**6) ** 0.5, rel=0.01)


def test_windows_of_many_sizes_add_up_whatever_their_order():
    metric, sizes = definition(type="boolean", epsilon=20), [3**power for power in range(14)] * 2
    tallies = [
        Tally(day * 86_400, {}, size + 1, np.arange(2), np.array([size, 1]))
        for day, size in enumerate(sizes)
    ]
    for order in (tallies * 2, [tally for tally in tallies[::-1] for _ in range(2)]):
        pool = Pool()
        for tally in order:
            pool.add(metric, tally)
        counts = column(readout(metric.type).estimates(pool)["estimates"], "count")
        assert counts == pytest.approx([2 * sum(sizes), 2 * len(sizes)], abs=0.1)


@pytest.mark.parametrize("epsilon", [0.01, 20])
@pytest.mark.parametrize("name", [name for name in EXAMPLE_KEYS if name != "presence"])
def test_a_report_or_two_or_none_give_plain_json(name, epsilon):
    metric = definition(type=name, **EXAMPLE_KEYS[name], epsilon=epsilon)
    value = metric.type.clean(metric.type.example())
    pools = pool_of(metric, [value]), pool_of(metric, [value] * 40, [value] * 2), Pool()
    queries = [{"looks": "any", "confidence": 0.999999}, {"confidence": 0.5}]
    if name == "crosstab":
        queries += [{"only": "startup"}, {"given": ("plan", "free")}]
    for query in queries:
        reader = readout(metric.type, *pools[:2], **query)
        with np.errstate(divide="raise", invalid="raise"):
            sections = [(reader.estimates(a), reader.differences(a, pools[1])) for a in pools]
        json.dumps(sections, allow_nan=False)
        assert sections[2][0]["estimates"] == sections[2][1]["estimates"] == []
