"""Lopsided cases for intervals and verdicts. load_tests/accuracy runs all; the tests sample."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import stats

from support.channels import BOX, CASES, NUMBER, Population, case, category
from support.fleets import (
    CROSSTAB,
    FUNNEL,
    FURTHEST,
    PAIRS,
    SLOWER,
    TIMES,
    boolean,
    crosstab,
    funnel,
    times,
    under_draws,
    values,
    wide_crosstab,
    zipf,
)
from support.trials import (
    absent_values,
    by_draws,
    churn,
    daily,
    daily_looks,
    differences,
    equal_arms,
    equal_string_arms,
    estimates,
    filled_sets,
    last_listed_strings,
    merged,
    one_day,
    quantiles,
    true_quantiles,
    unequal_rates,
    whole,
)

MOST_ERRORS = 0.07  # intervals that miss, or false findings, at the 95% level


class Case(NamedTuple):
    name: str
    trials: Callable
    is_coverage: bool
    cost: float = 1  # how many times fewer runs it gets

    def rates(self, runs):
        """For each quantity: how often it was covered, or found, and of how many runs.

        Runs that gave no number do not count. A hundred quantities or more count as one.
        """
        outcomes = np.array([np.atleast_1d(each) for each in islice(self.trials(), runs)], float)
        if outcomes.shape[1] >= 100:
            outcomes = outcomes.reshape(-1, 1)
        trials = np.isfinite(outcomes).sum(axis=0)
        return np.nansum(outcomes, axis=0) / trials, trials

    def is_refuted(self, rates, trials):
        """Whether the errors are too many for the target. One on target fails 1 time in 1,000."""
        errors = np.rint(trials * (1 - rates if self.is_coverage else rates))
        return bool((stats.binom.sf(errors - 1, trials, MOST_ERRORS) < 0.001 / len(rates)).any())


def covers(name, trials, *arguments, cost=1, **keys):
    return Case(name, partial(trials, *arguments, **keys), True, cost)


def finds(name, trials, *arguments, cost=1, **keys):
    return Case(name, partial(trials, *arguments, **keys), False, cost)


_PRO = {"given": ("plan", "pro"), "truth": lambda each: each.truth[4:] / each.truth[4:].sum()}
_CONVERSIONS = {"field": "conversions", "truth": lambda each: each.truth[1:] / each.truth[:-1]}


def _rare_vector():
    return Population(BOX | {"size": 50, "epsilon": 6}, {(0,) * 50: 0.98, (1,) * 50: 0.02})


def _rare_number():
    return Population(NUMBER | {"epsilon": 8}, {0.0: 0.99, 1.0: 0.01})


def _with_other(size, **keys):
    return category(size, other="0", **keys)


def _zipf_values(size):
    return dict(enumerate(zipf(size)))


_EVERY_TYPE = [
    *(
        covers(f"`{name}`, 10,000 devices", estimates, partial(case, name), one_day(10_000))
        for name in CASES
    ),
    covers("Quantiles", quantiles, times, whole(10_000)),
    covers(
        "Differences of median and p95",
        differences,
        times,
        whole(50_000),
        whole(5000),
        partial(times, SLOWER),
        true_quantiles,
        "quantiles",
        cost=2,
    ),
    covers("The share that filled a set", filled_sets, 10_000),
    covers("A funnel's steps", estimates, partial(funnel, 0.5), whole(10_000), cost=2),
    covers("Conversions", estimates, funnel, whole(10_000), **_CONVERSIONS, cost=2),
    covers(
        "Conversions, 200 devices at epsilon 8",
        estimates,
        partial(funnel, 8),
        whole(200),
        **_CONVERSIONS,
        cost=2,
    ),
    covers(
        "Conversions, a base barely out of the noise",
        estimates,
        partial(funnel, 1),
        whole(300),
        **_CONVERSIONS,
    ),
    covers(
        "Conversions, 1,000 steady devices for 28 days",
        estimates,
        partial(funnel, 4),
        daily(1000, 28),
        **_CONVERSIONS,
        cost=2,
    ),
    covers(
        "Conversions under draws",
        estimates,
        partial(under_draws, FUNNEL, FURTHEST),
        by_draws(10**6, 30),
        **_CONVERSIONS,
        cost=2,
    ),
    covers(
        "Differences of conversions",
        differences,
        funnel,
        whole(100_000),
        whole(3000),
        partial(funnel, 2, FURTHEST | {"synced": 0.1, "paid": 0.1}),
        **_CONVERSIONS,
        cost=2,
    ),
    covers("`given`, by `subset`", estimates, partial(crosstab, 1), whole(20_000), **_PRO, cost=2),
    covers(
        "`given`, by `projective`",
        estimates,
        partial(crosstab, 1, mechanism="projective"),
        whole(20_000),
        **_PRO,
        cost=2,
    ),
    covers(
        "`given`, a base barely out of the noise",
        estimates,
        partial(crosstab, 1),
        whole(700),
        **_PRO,
    ),
    covers(
        "`given` under draws",
        estimates,
        partial(under_draws, CROSSTAB, PAIRS),
        by_draws(10**6, 30),
        **_PRO,
        cost=2,
    ),
    covers(
        "`only`, 20 by 20 values by `projective`",
        estimates,
        partial(wide_crosstab, 3),
        one_day(3000),
        lambda each: each.truth.reshape(20, 20).sum(axis=1),
        only="rows",
        cost=2,
    ),
]
_UNEQUAL_ARMS = [
    finds(
        "50 values, epsilon 4, 100,000 against 1,000",
        equal_arms,
        partial(values, 50, 4),
        one_day(10**5),
        one_day(1000),
    ),
    finds(
        "1,000 values, epsilon 8, 100,000 against 10,000",
        equal_arms,
        partial(values, 1000, 8),
        one_day(10**5),
        one_day(10**4),
        cost=2,
    ),
    finds(
        "1,000 values, epsilon 4, 100,000 against 1,000",
        equal_arms,
        partial(values, 1000, 4),
        one_day(10**5),
        one_day(1000),
        cost=2,
    ),
    finds(
        "1,000 Zipf values, epsilon 8, 100,000 against 30,000",
        equal_arms,
        partial(values, 1000, 8, 1.1),
        one_day(10**5),
        one_day(30_000),
        cost=2,
    ),
    finds(
        "1,000 values, epsilon 8, 30,000 against 20,000",
        equal_arms,
        partial(values, 1000, 8),
        one_day(30_000),
        one_day(20_000),
        cost=2,
    ),
    finds(
        "200 values, epsilon 8 against 4, 10,000 each",
        equal_arms,
        partial(values, 200, 8),
        one_day(10**4),
        one_day(10**4),
        partial(values, 200, 4),
    ),
    finds(
        "200 values, epsilon 8, 14 days of 100,000 against 2,000",
        equal_arms,
        partial(values, 200, 8),
        daily(10**5, 14),
        daily(2000, 14),
        cost=2,
    ),
    finds(
        "50 coordinates, 2% at the top, 100,000 against 2,000",
        equal_arms,
        _rare_vector,
        one_day(10**5),
        one_day(2000),
        cost=2,
    ),
    finds(
        "A mean, 1% at the top, 100,000 against 300",
        equal_arms,
        _rare_number,
        one_day(10**5),
        one_day(300),
    ),
    finds(
        "A set, 100,000 against 300",
        equal_arms,
        partial(case, "set", epsilon=6),
        one_day(10**5),
        one_day(300),
    ),
    finds(
        "Conversions, 100,000 against 1,000",
        equal_arms,
        partial(funnel, 4),
        whole(10**5),
        whole(1000),
        field="conversions",
        cost=2,
    ),
    finds(
        "`given`, 100,000 against 1,000",
        equal_arms,
        partial(crosstab, 6),
        whole(10**5),
        whole(1000),
        given=("plan", "pro"),
        cost=2,
    ),
    finds(
        "The share below each edge, 100,000 against 300",
        equal_arms,
        partial(times, epsilon=6),
        whole(10**5),
        whole(300),
        field="below",
        cost=2,
    ),
    finds("Strings, 20,000 against 20,000", equal_string_arms, 20_000, 20_000, cost=20),
    finds("Strings, 100,000 against 3,000", equal_string_arms, 100_000, 3000, cost=20),
    covers(
        "Differences of 1,000 values, 100,000 against 3,000",
        differences,
        partial(values, 1000, 8),
        one_day(10**5),
        one_day(3000),
        cost=20,
    ),
]
_RARE_VALUES = [
    finds(
        "`in_noise`, 1,000 absent values at epsilon 8",
        absent_values,
        (category(1000, epsilon=8), 10**4),
        cost=2,
    ),
    finds(
        "`in_noise`, epsilon 8 merged with 4",
        absent_values,
        (category(1000, epsilon=8), 10**5),
        (category(1000, epsilon=4), 1000),
        cost=2,
    ),
    covers(
        "1,000 Zipf values, epsilon 8, 3,000 devices",
        estimates,
        partial(values, 1000, 8, 1.1),
        one_day(3000),
        cost=20,
    ),
    covers(
        "0.5% of 1,000 steady devices, 90 days",
        estimates,
        partial(boolean, 0.005, 8),
        daily(1000, 90),
        cost=2,
    ),
    covers("The rarest string listed", last_listed_strings, 20_000, cost=10),
    covers("The rarest string listed, epsilon 8", last_listed_strings, 2000, 8, cost=10),
]
_WEEKDAYS = [day for day in range(28) if day % 7 < 5]
_CHURN = [
    covers(
        "1,000 steady devices and a launch day of 100,000",
        churn,
        partial(boolean, 0.5, 8),
        partial(boolean, 0.01, 8, 2),
    ),
    covers(
        "The same for a mean",
        churn,
        partial(Population, NUMBER | {"epsilon": 8}, {0.0: 0.5, 1.0: 0.5}),
        partial(Population, NUMBER | {"epsilon": 8}, {0.0: 0.99, 1.0: 0.01}, 2),
    ),
    covers(
        "20 steady devices and a launch day of 100,000",
        churn,
        partial(boolean, 0.1, 8),
        partial(boolean, 0.001, 8, 2),
        devices=20,
    ),
    covers(
        "1,000 steady devices and 2,000 visitors each weekday",
        churn,
        partial(boolean, 0.05, 8),
        partial(boolean, 0, 8, 2),
        crowd_devices=2000,
        crowd_days=_WEEKDAYS,
    ),
]
_LOOKS = [
    finds(
        "90 looks, 1,000 new devices a day",
        daily_looks,
        partial(boolean, 0.3, 2),
        1000,
        1000,
        cost=10,
    ),
    finds(
        "90 looks, 1,000 steady devices",
        daily_looks,
        partial(boolean, 0.3, 1),
        1000,
        1000,
        True,
        cost=10,
    ),
    finds(
        "90 looks, a rollout from 30 that grows 10% a day",
        daily_looks,
        partial(case, "hybrid"),
        3000,
        30,
        growth=1.1,
        cost=10,
    ),
    finds(
        "90 looks, 50 values, 10,000 a day against 100",
        daily_looks,
        partial(values, 50, 4),
        10_000,
        100,
        cost=10,
    ),
]
_MERGES = [
    covers(
        "Values folded into `other`, by `subset`",
        merged,
        (_with_other(12), _zipf_values(12), 10_000),
        (_with_other(4), _zipf_values(4), 2000),
    ),
    covers(
        "Values folded into `other`, by `projective`",
        merged,
        (_with_other(400, epsilon=2), _zipf_values(400), 10_000),
        (_with_other(4), _zipf_values(4), 2000),
        cost=2,
    ),
    covers(
        "A value that 300 of 100,000 devices can have",
        merged,
        (category(3, epsilon=6), {0: 0.5, 1: 0.49, 2: 0.01}, 300),
        (category(2), {0: 0.5, 1: 0.5}, 99_700),
    ),
    covers(
        "Coarser edges",
        merged,
        (times().keys, TIMES, 10_000),
        (times(edges=[500, 700, 2000]).keys, SLOWER, 10_000),
    ),
    covers("Rates ten times apart", unequal_rates, 200_000, 800_000, cost=2),
    covers("The same, with about 30 reports from the rarer", unequal_rates, 20_000, 2000, cost=2),
    covers(
        "200 devices under draws, for a year",
        estimates,
        partial(under_draws, {"type": "boolean"}, {True: 0.5, False: 0.5}, 1),
        by_draws(200, 365),
        cost=2,
    ),
]
GRID = {
    "Every type": _EVERY_TYPE,
    "Unequal arms": _UNEQUAL_ARMS,
    "Rare values": _RARE_VALUES,
    "Churn": _CHURN,
    "`looks=any`": _LOOKS,
    "Merges and draws": _MERGES,
}
