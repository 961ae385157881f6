"""Whether a budget pays for a set of reports. Throughout, `reports` counts those at each cost."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from math import exp, inf, log, log1p

from deniable_shared.core.manifest import Budget, Cost

# Every float below is pushed to the safe side by far more than its rounding error.
MARGIN = 1e-9


def basic(reports: Mapping[Cost, int]) -> Cost:
    """Epsilons add, and so do deltas."""
    return Cost(
        sum((cost.epsilon * count for cost, count in reports.items()), Fraction(0)),
        sum((cost.delta * count for cost, count in reports.items()), Fraction(0)),
    )


def affords(budget: Budget, reports: Mapping[Cost, int]) -> bool:
    """Whether one period's budget pays for these reports, even if each was chosen adaptively.

    "renyi" admits reports while they are all pure and their epsilons add up to the budget at most,
    or while their Renyi divergences add up to B at most. The order a and the bound B depend on
    the budget alone, as a Renyi filter requires (Feldman and Zrnic, arXiv:2008.11193).

    Proof that the two tests can share one delta. Let L be the privacy loss of all that was sent;
    the delta needed is E[max(0, 1 - e**(epsilon - L))]. A history that ends within the first test
    has L <= epsilon, and adds nothing. Any other ends with its divergences' sum R <= B. Now
    e**((a - 1)(L - R)) is a supermartingale from 1, and max(0, 1 - e**-x) <= c e**((a - 1) x) for
    c = (1 - 1/a)**(a - 1) / a. So these add at most c e**((a - 1)(B - epsilon)), which is delta.
    """
    if not budget.renyi_order and basic(reports).delta > budget.delta:
        return False
    return spent(budget, reports) <= budget.epsilon


def spent(budget: Budget, reports: Mapping[Cost, int]) -> Fraction | float:
    """How much of one period's epsilon these reports use, by the budget's own accounting."""
    total = basic(reports)
    if not budget.renyi_order:
        return total.epsilon
    by_sum = inf if total.delta else total.epsilon
    if any(cost.delta and cost.rho is None for cost in reports):
        return by_sum
    return min(by_sum, epsilon_at(budget.renyi_order, reports, float(budget.delta)))


def lifetime_share(budget: Budget, reports: Mapping[Cost, int]) -> Fraction:
    """What one period's affordable reports count towards `lifetime_epsilon`. Periods add.

    A Renyi filter vouches only for its whole budget, never for a running total. So a period
    counts the sum of its epsilons while that sum is a guarantee, and the whole budget after.
    """
    total = basic(reports)
    if not budget.renyi_order:
        return total.epsilon
    return budget.epsilon if total.delta else min(total.epsilon, budget.epsilon)


def epsilon_at(order: float, reports: Mapping[Cost, int], delta: float) -> float:
    total = sum(count * _divergence(order, cost) for cost, count in reports.items())
    return max(0.0, total * (1 + MARGIN) + conversion(order, delta) + MARGIN)


def conversion(order: float, delta: float) -> float:
    """What turning a Renyi divergence into an epsilon at this delta adds to it."""
    return log1p(-1 / order) - log(delta * order) / (order - 1)


def _divergence(order: float, cost: Cost) -> float:
    if cost.rho is not None:
        return order * float(cost.rho)
    # Binary randomized response is the worst of all channels with its epsilon.
    epsilon = float(cost.epsilon)
    rebate = log1p(exp(-epsilon)) - log1p(exp((1 - 2 * order) * epsilon))
    return epsilon - rebate / (order - 1) + 1e-13  # the subtraction loses digits at small epsilon
