"""What a schema's reports cost in all. The device's own accounting is in the core.

Throughout, `reports` counts the reports at each cost.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from math import inf, log, sqrt, tanh
from typing import NamedTuple

from deniable_shared.core import accounting, manifest
from deniable_shared.core.accounting import MARGIN, conversion, epsilon_at
from deniable_shared.core.accounting import basic as basic
from deniable_shared.core.manifest import Cost as Cost

_ORDERS = tuple(1 + 2 ** (step / 8) for step in range(-48, 161))


class Budget(NamedTuple):
    epsilon: Fraction
    period: str
    lifetime_epsilon: Fraction | None = None
    delta: Fraction = Fraction(0)
    accounting: str = "basic"
    when_short: str | None = None
    draws: int | None = None

    def on_device(self) -> manifest.Budget:
        has_filter = self.accounting == "renyi" and self.delta
        order = filter_order(self.epsilon, self.delta) if has_filter else None
        return manifest.Budget(
            self.epsilon, self.delta, self.lifetime_epsilon, self.period, self.draws, order
        )


def affords(budget: Budget, reports: Mapping[Cost, int]) -> bool:
    return accounting.affords(budget.on_device(), reports)


def spent(budget: Budget, reports: Mapping[Cost, int]) -> Fraction | float:
    return accounting.spent(budget.on_device(), reports)


def lifetime_share(budget: Budget, reports: Mapping[Cost, int]) -> Fraction:
    return accounting.lifetime_share(budget.on_device(), reports)


def affordable_windows(budget: Budget, one_window: Mapping[Cost, int], windows: int) -> int:
    """How many of a period's windows the budget pays for in full."""
    low, high = 0, windows
    while low < high:
        middle = (low + high + 1) // 2
        if affords(budget, {cost: count * middle for cost, count in one_window.items()}):
            low = middle
        else:
            high = middle - 1
    return low


def advanced_epsilon(reports: Mapping[Cost, int], delta: Fraction | float) -> float:
    """The total epsilon at a total delta by advanced composition; inf if delta is too small.

    It can exceed the plain sum, which holds too.
    """
    if not any(reports.values()):
        return 0.0
    spare = _exactly(delta) - basic(reports).delta
    if spare <= 0:
        return inf
    epsilons = [(float(cost.epsilon), count) for cost, count in reports.items()]
    mean_loss = sum(count * epsilon * tanh(epsilon / 2) for epsilon, count in epsilons)
    squares = sum(count * epsilon**2 for epsilon, count in epsilons)
    return (mean_loss + sqrt(2 * squares * max(0.0, -log(spare)))) * (1 + MARGIN)


def renyi_epsilon(reports: Mapping[Cost, int], delta: Fraction | float) -> float:
    """The total epsilon at a total delta, at the best Renyi order; inf if delta is too small.

    `reports` must be a bound fixed beforehand, such as all that a schema can send.
    """
    if not any(reports.values()):
        return 0.0
    spare = _exactly(delta) - _delta_without_curve(reports)
    if spare <= 0:
        return inf
    return min(epsilon_at(order, reports, float(spare)) for order in _ORDERS)


@lru_cache(maxsize=64)
def filter_order(epsilon: Fraction, delta: Fraction) -> float:
    """The order at which this budget pays for the most small reports."""
    return max(_ORDERS, key=lambda order: (epsilon - conversion(order, float(delta))) / order)


def _exactly(delta: Fraction | float) -> Fraction:
    """A float as it was written, so that 1e-6 is the same delta here as in a schema."""
    return Fraction(str(delta))


def _delta_without_curve(reports: Mapping[Cost, int]) -> Fraction:
    return basic({cost: count for cost, count in reports.items() if cost.rho is None}).delta
