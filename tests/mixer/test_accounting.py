"""The guarantee against the operator, checked by Google's dp-accounting."""

import random
from collections import Counter
from functools import cache, reduce

import pytest
from dp_accounting.pld import privacy_loss_distribution as pld
from scipy import stats

from deniable import Schema
from deniable_shared.core.manifest import Manifest
from deniable_shared.windows import end_of, index_of, start_of
from sdk.kit import DAY, MONDAY, Account
from support.schemas import metric_toml

MOST_IN_TWELVE_MONTHS = {"month": 12, "week": 53, "day": 366}


@cache
def manifest_of(metrics, window="month", epsilon=8, delta=1e-6, prefix="m"):
    top = f'format = 3\napp = "notes"\nmixer = "M"\nwindow = "{window}"\n'
    top += f"budget = {{ epsilon = {epsilon}, delta = {delta} }}\n"
    tables = (metric_toml(f"{prefix}{n}", type="boolean", epsilon=None) for n in range(metrics))
    return Manifest(Schema.parse(top + "".join(tables)).manifest())


@cache
def one_cell(dummies):
    logs = stats.binom.logpmf(range(dummies + 1), dummies, 0.5)
    return pld.from_two_probability_mass_functions(
        dict(enumerate(logs)), dict(enumerate(logs, 1)), value_discretization_interval=1e-4
    )


def exact_epsilon(answers, delta):
    """`answers` counts those under each number of dummies. A changed one moves two cells."""
    parts = (one_cell(dummies).self_compose(2 * count) for dummies, count in answers.items())
    return reduce(lambda one, other: one.compose(other), parts).get_epsilon_for_delta(delta)


@pytest.mark.parametrize(
    ("metrics", "window"), [(1, "month"), (6, "month"), (20, "month"), (2, "week")]
)
@pytest.mark.parametrize(("epsilon", "delta"), [(8, 1e-6), (2, 1e-6), (4, 1e-9)])
def test_a_years_answers_keep_the_guarantee_and_waste_little(metrics, window, epsilon, delta):
    manifest = manifest_of(metrics, window, epsilon, delta)
    answers = Counter(
        {manifest.metrics["m0"].entry["dummies"]: MOST_IN_TWELVE_MONTHS[window] * metrics}
    )
    assert 0.75 * epsilon < exact_epsilon(answers, delta) <= epsilon


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_edits_and_clock_jumps_never_overspend(seed):
    source, account, paid, refused = random.Random(seed), Account(), [], 0
    now = MONDAY
    for _ in range(150):
        now += source.choice([1, 3, 10, 20, -15]) * DAY
        shape = source.choice([1, 6, 20]), source.choice(["month", "week"])
        manifest = manifest_of(*shape, prefix=source.choice("ab"))
        for name, metric in manifest.metrics.items():
            start = start_of(metric.window, now)
            if account.charge(manifest, name, start):
                refused += 1
            else:
                months = (
                    index_of("month", start),
                    index_of("month", end_of(metric.window, start) - 1),
                )
                paid.append((*months, metric.entry["dummies"]))
    assert refused and len(paid) > 30
    for first in {each[0] for each in paid}:
        year = Counter(m for low, high, m in paid if first <= high and low < first + 12)
        assert exact_epsilon(year, 1e-6) <= 8
