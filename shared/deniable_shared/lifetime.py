"""When a device that runs every day reaches `lifetime_epsilon`, and falls silent."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from fractions import Fraction

from deniable_shared import accounting
from deniable_shared.accounting import Cost
from deniable_shared.schema import Schema
from deniable_shared.windows import LONGEST_PERIOD_DAYS, WINDOW_SECONDS, most_windows

_MEAN_DAYS: dict[str, Fraction | int] = {
    **LONGEST_PERIOD_DAYS,
    "month": Fraction(365, 12),
    "year": 365,
}


def silent_day(schema: Schema) -> int | None:
    """The first day, from 1, with a report that the cap refuses. Under chance, a typical one."""
    budget = schema.budget
    if budget.lifetime_epsilon is None or not schema.metrics:
        return None
    # A step is a window in which the device reports.
    step, steps = _typical_draw(schema) if budget.draws else schema.costs(1), schema.paid_windows()
    days = _MEAN_DAYS[budget.period]
    if steps == most_windows(schema.window, budget.period) and schema.window in WINDOW_SECONDS:
        days = Fraction(steps * WINDOW_SECONDS[schema.window], 86_400)

    def share(count: int) -> Fraction:
        return accounting.lifetime_share(
            budget, {cost: each * count for cost, each in step.items()}
        )

    periods, left = divmod(budget.lifetime_epsilon, share(steps))
    last_steps = bisect_right(range(1, steps + 1), left, key=share)
    return int((periods + Fraction(last_steps, steps)) * days) + 1


def _typical_draw(schema: Schema) -> Counter[Cost]:
    definitions = [metric.definition for metric in schema.metrics.values()]
    shares = [(each.cost, each.draw.share) for each in definitions if each.draw]
    epsilon = sum((cost.epsilon * share for cost, share in shares), Fraction(0))
    return Counter([Cost(epsilon, max(cost.delta for cost, _ in shares))])
