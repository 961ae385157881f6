"""The shipped randomizers against channels written out from their definitions."""

import random
from collections import Counter
from itertools import combinations, product
from math import e, exp
from unittest import mock

import numpy as np
import pytest
from scipy import stats

from deniable_shared import entropy
from deniable_shared.core.mechanisms.numbers import discrete_gaussian
from support.channels import CASES, NUMBER, case, category
from support.schemas import definition, numerals, one_metric
from support.seeded import seeded_entropy

DRAWS = 20_000


def assert_follows(draw, weights):
    """A seeded chi-square test, with rare outcomes pooled."""
    with seeded_entropy(7):
        seen = Counter(draw() for _ in range(DRAWS))
    assert set(seen) <= set(weights)
    expected = np.array(list(weights.values())) * DRAWS / sum(weights.values())
    observed = np.array([seen[outcome] for outcome in weights])
    group = np.unique(np.cumsum(expected) // 50, return_inverse=True)[1]
    group = np.minimum(group, max(group.max() - 1, 1))
    assert stats.chisquare(np.bincount(group, observed), np.bincount(group, expected)).pvalue > 1e-3


def reports(value, **keys):
    schema = one_metric(**keys)
    return lambda: tuple(schema.randomize("m", value))


def test_randomized_response():
    weights = {(cell,): e if cell == 2 else 1 for cell in range(5)}
    assert_follows(reports("2", **category(5, mechanism="rr")), weights)


def test_subset_selection():
    weights = {cells: e if 3 in cells else 1 for cells in combinations(range(11), 3)}
    assert_follows(reports("3", **category(11, mechanism="subset")), weights)


def test_a_set_and_its_padding():
    keys = {"type": "set", "values": numerals(14), "max_items": 2}
    weights = {cells: e if {4, 14} & set(cells) else 1 for cells in combinations(range(16), 2)}
    assert_follows(reports(["4"], **keys), weights)


@pytest.mark.parametrize("value", [0, 1, 7, 12, 29, 39])
def test_projective_geometry_response(value):
    points = [p for p in product(range(3), repeat=4) if any(p) and next(filter(None, p)) == 1]
    weights = {
        (cell,): 1 if np.dot(point, points[value]) % 3 else e for cell, point in enumerate(points)
    }
    assert_follows(reports(str(value), **category(40, mechanism="projective")), weights)


@pytest.mark.parametrize(("mechanism", "steps", "margin"), [("mdm", 255, 0), ("laplace", 16, 160)])
def test_folded_laplace(mechanism, steps, margin):
    noise, last = stats.dlaplace(1 / steps), steps + 2 * margin
    below, fraction = divmod(0.3 * steps, 1)
    chances = sum(
        share * np.diff([0, *noise.cdf(np.arange(last) - margin - point), 1])
        for point, share in ((below, 1 - fraction), (below + 1, fraction))
    )
    weights = {(cell,): chance for cell, chance in enumerate(chances)}
    assert_follows(reports(0.3, **NUMBER, mechanism=mechanism), weights)


def test_exponential_band():
    weights = {(cell,): e if 11 <= cell < 27 else 1 for cell in range(38)}
    assert_follows(reports(0.5, **NUMBER, mechanism="exponential"), weights)


@pytest.mark.parametrize("sigma", [1, 5])
def test_discrete_gaussian(sigma):
    weights = {z: exp(-(z**2) / (2 * sigma**2)) for z in range(-8 * sigma, 8 * sigma + 1)}
    assert_follows(lambda: discrete_gaussian(sigma), weights)


@pytest.mark.parametrize("name", CASES)
def test_estimates_from_the_randomizer_are_unbiased(name):
    population = case(name, epsilon=2)
    metric = population.definition
    with seeded_entropy(3):
        cells = [
            metric.randomize(metric.type.clean(value))
            for value, share in CASES[name][1].items()
            for _ in range(round(share * 10_000))
        ]
    assert all(report == sorted(set(report)) for report in cells)
    counts = np.bincount(np.ravel(cells), minlength=metric.mechanism.cell_count)
    moments = population.estimator.measure(counts, len(cells))
    stderr = np.sqrt((moments.square - moments.mean**2) / moments.reports)
    assert np.all(np.abs(moments.mean - population.truth) < 4 * stderr)


def test_draws_past_the_last_whole_multiple_are_rejected():
    scripted = [b"\xff\xff", b"\xff\xfe"]  # 65535 = 3 * 21845 is the one biased draw
    with mock.patch.object(entropy, "urandom", lambda _: scripted.pop(0)):
        assert entropy.below(3) == 65534 % 3
    assert not scripted


def test_seeding_python_or_numpy_changes_nothing():
    metric = definition(**NUMBER, mechanism="mdm")

    def run():
        random.seed(0)
        np.random.seed(0)
        return [metric.randomize(0.5) for _ in range(64)]

    assert run() != run()
