"""Sums of shares have the variance that a list of every possible report gives them."""

from itertools import combinations

import numpy as np
import pytest

from deniable_server.estimators.sums import Sums
from support.fleets import values

pytestmark = pytest.mark.quick


def every_report(population):
    """Which values each possible report supports, and its chance under each true value."""
    mechanism, size = population.mechanism, len(population.shares)
    if mechanism.name == "projective":
        rows = np.array([population.estimator.cell_probabilities(each) for each in range(size)])
        return np.eye(mechanism.cell_count), (rows > rows.mean()).T, rows
    subsets = np.eye(size)[list(combinations(range(size), mechanism.report_length))].sum(axis=1)
    weights = np.where(subsets.T, np.exp(float(population.definition.cost.epsilon)), 1)
    return subsets, subsets, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("mechanism", "size", "epsilon", "groups"),
    [
        ("rr", 12, 2, 4),
        ("subset", 12, 0.5, 4),
        ("projective", 12, 1, 4),
        ("projective", 200, 2, 20),
        ("projective", 200, 2, 2),  # so few that they go through the Fourier transform
    ],
)
def test_mean_and_variance(mechanism, size, epsilon, groups):
    population = values(size, epsilon, power=1.1, mechanism=mechanism)
    cells, supports, chances = every_report(population)
    hit, miss = map(float, population.mechanism.support())
    scores = (supports - miss) / (hit - miss)
    scores += (1 - scores.sum(axis=1, keepdims=True)) / size
    rows = np.arange(size).reshape(groups, -1)
    chance = population.shares @ chances

    for sums, members in (
        (Sums.of_groups(rows), rows),
        (Sums.before(rows), [rows[:stop].ravel() for stop in range(1, groups)]),
        (Sums.onward(rows[:, 0]), [rows[start:, 0] for start in range(groups)]),
        (Sums.of_groups(rows[:, :1]).rest, [np.delete(rows[:, 0], at) for at in range(groups)]),
    ):
        moments = population.estimator.measure_sums(1000 * chance @ cells, 1000, sums)
        assert moments.mean == pytest.approx([population.shares[each].sum() for each in members])
        squares = [chance @ scores[:, each].sum(axis=1) ** 2 for each in members]
        assert moments.square == pytest.approx(squares, rel=1e-4)


def test_sums_of_merged_values_reach_a_definitions_own():
    places = np.array([2, 0, 2, 3, 0])  # it lacks the merged value 1
    sums = Sums.onward(np.array([3, 2, 1, 0])).through(places, 4)
    assert [sorted(each) for each in sums.members()] == [
        [0, 1, 2, 3, 4],
        [0, 1, 2, 4],
        [1, 4],
        [1, 4],
    ]
