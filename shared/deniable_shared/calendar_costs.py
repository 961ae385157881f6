"""The most that the values recorded in some calendar months can cost.

A window is charged to the period in which it starts, so a week that straddles two months, or twelve
months that straddle two years, are paid for by two budgets. Draws are held to every stretch of a
period's length too, so under them a new period renews nothing.
"""

from __future__ import annotations

from datetime import datetime
from fractions import Fraction
from functools import cache

from deniable_shared import accounting
from deniable_shared.schema import Schema
from deniable_shared.windows import UTC, end_of, fewest_windows, start_of, starts_between

# Weekdays and leap years repeat after this many years.
_CYCLE_YEARS = 28


def most_in_months(schema: Schema, months: int) -> Fraction:
    """Over all runs of this many months, on a device that keeps this schema."""
    budget, paid = schema.budget, schema.paid_windows()
    stretch = fewest_windows(schema.window, budget.period)

    @cache
    def period_cost(windows: int) -> Fraction:
        return min(accounting.basic(schema.costs(min(windows, paid))).epsilon, budget.epsilon)

    def cost(start: int, end: int) -> Fraction:
        total, start = Fraction(0), start_of(schema.window, start)
        stretches, rest = divmod(len(starts_between(schema.window, start, end)), stretch)
        by_stretch = stretches * period_cost(stretch) + period_cost(rest)
        while start < end:
            stop = min(end_of(budget.period, start), end)
            total += period_cost(len(starts_between(schema.window, start, stop)))
            start = stop
        return min(total, by_stretch) if budget.draws else total

    spans = {}
    for first in range(12 * _CYCLE_YEARS):
        start, end = _month_start(first), _month_start(first + months)
        month = first % 12 if budget.period in ("month", "year") else None
        spans[start - start_of("week", start), end - start, month] = start, end
    most = max(cost(*span) for span in spans.values())
    return min(most, budget.lifetime_epsilon or most)


def _month_start(index: int) -> int:
    return int(datetime(2001 + index // 12, index % 12 + 1, 1, tzinfo=UTC).timestamp())
