"""Share a yearly budget into draws, an epsilon and weights, so that the worst error is least."""

from collections.abc import Mapping
from datetime import UTC, datetime
from fractions import Fraction
from math import floor
from typing import NamedTuple

from deniable_server.tools.planning.forecast import Goal, Sample, variance_at
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema
from deniable_shared.schema.metric import MAX_EPSILON, MAX_WEIGHT
from deniable_shared.windows import fewest_windows, most_windows

# No mechanism is at its best, for a fixed total, with reports outside this range.
_EPSILONS_TRIED = (8, 6, 5, 4, 3.5, 3, 2.5, 2, 1.5, 1)
# Errors this close count as equal, and then weaker reports and plainer weights win.
_AS_GOOD = 1.03


class Allocation(NamedTuple):
    """A budget pays for `draws` of its dearest metric, so no metric gains from a lower epsilon."""

    draws: int
    epsilon: Fraction
    weights: dict[str, int]
    errors: dict[str, float]

    @property
    def worst_error(self) -> float:
        return max(self.errors.values())


def live_private(schema: Schema) -> list[Definition]:
    today = datetime.now(UTC).date()
    metrics = schema.metrics.values()
    return [each.definition for each in metrics if (each.expires or today) >= today]


def allocations(
    schema: Schema, mechanisms: Mapping[str, str], yearly: Fraction, goal: Goal
) -> list[Allocation]:
    """From the fewest draws. `mechanisms` has the one that each metric names."""
    if not live_private(schema):
        raise DeniableError("no metric spends a budget, so there is none to share; add one")
    most = fewest_windows(schema.window, "year")
    counts = sorted({min(max(round(yearly / each), 1), most) for each in _EPSILONS_TRIED})
    found = [_allocation(schema, mechanisms, yearly, draws, goal) for draws in counts]
    if not any(found):
        raise DeniableError('a named mechanism cannot work on this budget; use mechanism = "auto"')
    return list(filter(None, found))


def recommended(found: list[Allocation]) -> Allocation:
    least = min(each.worst_error for each in found)
    return [each for each in found if each.worst_error <= least * _AS_GOOD][-1]


def _allocation(
    schema: Schema, mechanisms: Mapping[str, str], yearly: Fraction, draws: int, goal: Goal
) -> Allocation | None:
    epsilon = min(_rounded_down(yearly / draws), Fraction(MAX_EPSILON))
    variances = {}
    for each in live_private(schema):
        variance = variance_at(each.sent_type, mechanisms[each.name], epsilon, each.cost.delta)
        if variance is None:
            return None
        variances[each.name] = variance
    windows, rate = goal.windows(schema.window), draws / most_windows(schema.window, "year")

    def weighted(finest: int) -> Allocation:
        """Errors are equal when weights follow variances. `finest` is the largest weight."""
        weights = dict.fromkeys(schema.metrics, 1)  # an expired metric is still drawn
        for name, variance in variances.items():
            weights[name] = max(round(finest * variance / largest), 1)
        total = sum(weights.values())
        errors = {
            name: Sample(goal.devices, windows, rate * weights[name] / total).error(variance)
            for name, variance in variances.items()
        }
        return Allocation(draws, epsilon, weights, errors)

    largest = max(variances.values())
    found = [weighted(finest) for finest in (*range(1, 21), 30, 50, 100, 300, MAX_WEIGHT)]
    least = min(each.worst_error for each in found)
    return next(each for each in found if each.worst_error <= least * _AS_GOOD)


def _rounded_down(epsilon: Fraction) -> Fraction:
    steps = 100 if epsilon >= 1 else 1000
    return Fraction(floor(epsilon * steps), steps)
