"""Format 3: estimates among the runs that recorded a value, and what hiding that costs."""

import numpy as np
import pytest

from deniable import Schema
from support.schemas import metric_toml
from support.surveys import Fleet, holds, sampled, survey

TEN = [str(each) for each in range(10)]
PAIRS = {("a", "x"): 0.4, ("a", "y"): 0.1, ("b", "x"): 0.2, ("b", "y"): 0.3}
SIDES = {
    "rows": {"name": "r", "values": ["a", "b"]},
    "columns": {"name": "c", "values": ["x", "y"]},
}
# The keys, the population, and the truth of each estimate.
CASES = {
    "boolean": ({}, {True: 0.3, False: 0.7}, [0.3, 0.7]),
    "category": ({"values": TEN}, {"0": 0.6, "1": 0.3, "9": 0.1}, [0.6, 0.3, *[0] * 7, 0.1]),
    "number": ({"range": [0, 10], "collect": "last"}, {1: 0.5, 4: 0.4, 10: 0.1}, [3.1]),
    "distribution": (
        {"edges": [1, 2], "collect": "last"},
        {0: 0.2, 1: 0.5, 5: 0.3},
        [0.2, 0.5, 0.3],
    ),
    "funnel": ({"steps": ["a", "b", "c"]}, {"a": 0.5, "b": 0.3, "c": 0.2}, [1, 0.5, 0.2]),
    "crosstab": (SIDES, PAIRS, list(PAIRS.values())),
}
FLEETS = 1000


@pytest.mark.slow
@pytest.mark.parametrize("recording", [1, 0.5, 0.05])
@pytest.mark.parametrize("kind", CASES)
def test_intervals_cover_among_the_runs_that_recorded(kind, recording):
    keys, shares, truths = CASES[kind]
    schema, rng, held, bases = survey(type=kind, **keys), np.random.default_rng(1), [], []
    for _ in range(FLEETS):
        reply = Fleet(schema, rng).report(sampled(rng, shares, 30_000, recording)).ask()
        held.append(
            [holds(row, truth) for row, truth in zip(reply["estimates"], truths, strict=True)]
        )
        bases.append(holds(reply["recorded"], recording))
    assert (
        np.nanmean(np.array(held, float), axis=0).min() >= 0.93
        and np.isnan(np.array(held, float)).mean() < 0.1
    )
    assert np.mean(bases) >= 0.93
    assert ("Only about" in reply["notes"][0]) if recording == 0.05 else reply["recorded"]


@pytest.mark.slow
@pytest.mark.parametrize("recording", [1, 0.5, 0.05])
@pytest.mark.parametrize(
    ("keys", "value", "asked"),
    [
        ({"type": "set", "values": ["a", "b", "c"], "max_items": 2}, ("a",), {}),
        ({"type": "string", "max_length": 2, "alphabet": "ab"}, "a", {"candidate": "a"}),
    ],
    ids=["set", "string"],
)
def test_sets_and_strings_are_shares_of_all_runs(keys, value, asked, recording):
    schema, rng, held = survey(**keys), np.random.default_rng(2), []
    for _ in range(FLEETS if not asked else 100):
        reply = Fleet(schema, rng).report(sampled(rng, {value: 1}, 30_000, recording)).ask(**asked)
        held.append(holds(reply["estimates"][0], recording))
    assert np.mean(held) >= 0.93 and "recorded" not in reply


def test_a_base_in_the_noise_gives_no_number_and_says_so():
    rng = np.random.default_rng(3)
    reply = Fleet(survey(type="boolean"), rng).report({True: 5, None: 995}).ask()
    assert [row["estimate"] for row in reply["estimates"]] == [None, None]
    assert "lost in the noise" in reply["notes"][0] and holds(reply["recorded"], 0.005)


def test_a_count_is_of_all_runs():
    schema = survey("[budget]\nepsilon = 96\nperiod = 'year'", type="boolean", epsilon=8)
    reply = (
        Fleet(schema, np.random.default_rng(4)).report({True: 1000, False: 1000, None: 8000}).ask()
    )
    row = reply["estimates"][0]
    assert row["estimate"] == pytest.approx(0.5, abs=0.01) and row["count"] == pytest.approx(
        1000, abs=15
    )


def test_thousands_of_values_are_estimated_too():
    schema, rng = (
        survey(type="category", values=list(map(str, range(5000)))),
        np.random.default_rng(5),
    )
    rows = (
        Fleet(schema, rng)
        .report(sampled(rng, {"0": 0.7, "1": 0.3}, 50_000, 0.5))
        .ask()["estimates"]
    )
    truths = [0.7, 0.3, *[0] * 4998]
    assert 0.93 <= np.mean([holds(*each) for each in zip(rows, truths, strict=True)]) <= 0.97


def worst_variance(schema, populations):
    """Of one report, from the stated error of so many reports that nothing is padded."""
    rng, size = np.random.default_rng(6), 10**9
    fleets = ({value: round(share * size) for value, share in each.items()} for each in populations)
    replies = (Fleet(schema, rng).report(devices).ask() for devices in fleets)
    return max(row["stderr"] ** 2 * size for reply in replies for row in reply["estimates"])


@pytest.mark.parametrize("epsilon", [2, 4])
@pytest.mark.parametrize(
    ("keys", "ends", "most"),
    [
        ({"type": "boolean"}, (True, False), 1.15),
        ({"type": "category", "values": TEN}, ("0", "1"), 1.4),
        ({"type": "number", "range": [0, 1]}, (0, 1), 1.2),
    ],
    ids=["boolean", "ten values", "mean"],
)
def test_what_hiding_occurrence_costs(keys, ends, most, epsilon):
    budget = "[budget]\nepsilon = 48\nperiod = 'year'\n"
    keys = {**keys, "epsilon": epsilon, "collect": "last"}
    older = Schema.parse(
        f'format = 2\napp = "notes"\nwindow = "month"\n{budget}{metric_toml("m", **keys)}'
    )
    populations = [{ends[0]: share, ends[1]: 1 - share} for share in np.linspace(0, 1, 21)]
    ratio = worst_variance(survey(budget, **keys), populations) / worst_variance(older, populations)
    print(f"{keys['type']} at epsilon {epsilon}: {ratio:.2f}")
    assert ratio <= most
