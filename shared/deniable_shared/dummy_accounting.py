"""How many dummies a budget needs, and what a device charges itself for each mixed answer.

The mixer adds Binomial(m, 1/2) dummies to every cell, and the operator sees only the totals.
Changing one answer takes 1 from a cell and adds 1 to another, so the operator must tell B + 1 from
B in the first and B from B + 1 in the second (Murakami et al., arXiv:2504.07362). The device's own
randomization only mixes such cases, and gets no credit.

With chance 2 / 2**m a total shows which it was: a cell got all m dummies, or none. A thousandth of
delta pays for those. Elsewhere the loss has a finite Renyi divergence, and the rest of delta pays
for a Renyi filter (Feldman and Zrnic, arXiv:2008.11193) at an order that the budget alone fixes.
An answer's charge is the larger of its shares of those two allowances. So charges that add up to
LIMIT keep both, whichever schemas they came from.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from math import ceil, exp, fsum, lgamma, log, log1p
from typing import NamedTuple

from deniable_shared.accounting import filter_order
from deniable_shared.errors import CalibrationError

LIMIT = 10**9
MAX_DUMMIES = 100_000
_TAIL_SHARE = 1e-3
# Far more than the rounding error of the floats below.
_MARGIN = 1e-5
# A window is charged to each calendar month that it touches. Twelve months touch at most 54 weeks,
# and 11 of those may be charged twice.
_YEARLY_ANSWERS = {"hour": 366 * 24, "day": 366, "week": 65, "month": 12}


class Price(NamedTuple):
    dummies: int
    charge: int


def yearly_answers(window: str) -> int:
    """The most times that one metric is charged in twelve calendar months."""
    return _YEARLY_ANSWERS[window]


@lru_cache(maxsize=64)
def price(epsilon: Fraction, delta: Fraction, window: str, metrics: int) -> Price:
    """The fewest dummies with which the budget pays for every metric in every window."""
    allowed = LIMIT // (max(metrics, 1) * yearly_answers(window))
    too_few, enough = 0, 32
    while charge(epsilon, delta, enough) > allowed:
        if enough == MAX_DUMMIES:
            raise CalibrationError(
                f"{metrics} metric(s) in every {window} would need over {MAX_DUMMIES:,} dummies in "
                "each cell; choose a longer window, fewer metrics or a larger budget"
            )
        too_few, enough = enough, min(2 * enough, MAX_DUMMIES)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if charge(epsilon, delta, middle) > allowed:
            too_few = middle
        else:
            enough = middle
    return Price(enough, charge(epsilon, delta, enough))


def charge(epsilon: Fraction, delta: Fraction, dummies: int) -> int:
    """One answer's share of the budget, in parts of LIMIT. Above LIMIT, it cannot be paid."""
    order = filter_order(epsilon, delta)
    filter_delta = float(delta) * (1 - _TAIL_SHARE)
    allowance = float(epsilon) - log1p(-1 / order) + log(filter_delta * order) / (order - 1)
    if allowance <= 0:
        return LIMIT + 1
    tail = 2.0 ** (1 - dummies) / (float(delta) * _TAIL_SHARE)
    return ceil(max(_divergence(order, dummies) / allowance, tail) * (1 + _MARGIN) * LIMIT)


def _divergence(order: float, m: int) -> float:
    """Of both cells, which cost the same since the binomial is symmetric."""
    # With b the binomial's chances, the sum of b(x) (b(x - 1) / b(x))**order.
    chances = [-lgamma(x + 1) - lgamma(m - x + 1) for x in range(m + 1)]
    terms = [chances[x] + order * log(x / (m - x + 1)) for x in range(1, m + 1)]
    return 2 * (_log_sum(terms) - _log_sum(chances)) / (order - 1)


def _log_sum(logs: list[float]) -> float:
    largest = max(logs)
    return largest + log(fsum(exp(each - largest) for each in logs))
