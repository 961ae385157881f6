"""What `auto` picks with a mixer: a report of one cell, whose estimate the dummies disturb little.

The choice is part of schema format 3 and cannot change. It assumes one size of fleet and one number
of dummies, and not the schema's own, so that adding a metric changes no other definition.
"""

from __future__ import annotations

from fractions import Fraction

from deniable_shared.exact import odds_for
from deniable_shared.mechanisms.band import BAND_SHARE_SCALE, Band
from deniable_shared.mechanisms.base import FrequencyOracle, Mechanism
from deniable_shared.mechanisms.levels import Levels
from deniable_shared.mechanisms.projective import Projective, point_count
from deniable_shared.mechanisms.rr import RandomizedResponse
from deniable_shared.mechanisms.subset import Subset
from deniable_shared.mechanisms.vector import SampledVector
from deniable_shared.mixing import MAX_CELLS, MAX_POOL_SIZE

# The variance of one cell's dummies at m = 1,000, shared out over 20,000 answers.
_CELL_VARIANCE = Fraction(1000, 4) / 20_000
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)  # the planes of larger ones have too many points
_MOST_STEPS = 16


def for_category(size: int, epsilon: Fraction) -> FrequencyOracle:
    odds = odds_for(epsilon)
    # Each oracle, and how many of its cells support one value.
    choices: list[tuple[FrequencyOracle, int]] = [(RandomizedResponse(size, odds), 1)]
    for prime in _PRIMES:
        dimension = 3
        while point_count(prime, dimension) < size:
            dimension += 1
        if point_count(prime, dimension) <= MAX_CELLS:
            choices.append((Projective(prime, dimension, odds), point_count(prime, dimension - 1)))

    def variance(choice: tuple[FrequencyOracle, int]) -> Fraction:
        oracle, supporting = choice
        hit, miss = oracle.support()
        squares = supporting * (1 - Fraction(supporting, oracle.cell_count)) / (hit - miss) ** 2
        return oracle.total_variance(size) + size * squares * _CELL_VARIANCE

    return min(choices, key=variance)[0]


def for_number(epsilon: Fraction, takes_nothing: bool) -> Levels:
    return Levels.calibrate(epsilon, takes_nothing, _CELL_VARIANCE)


def for_set(values: int, items: int, epsilon: Fraction) -> Subset:
    return Subset(values + items, 1, items, odds_for(epsilon))


def for_vector(size: int, epsilon: Fraction) -> SampledVector:
    """One coordinate, rounded at random to a few levels and sent by randomized response."""
    odds = odds_for(epsilon)

    def variance(steps: int) -> Fraction:
        band = Band(steps, 1, odds)
        squares = Fraction((steps + 1) * (steps + 2), 12 * steps) / band.pull**2
        return band.central_variance() + size * squares * _CELL_VARIANCE

    steps = min(range(1, _MOST_STEPS + 1), key=variance)
    return SampledVector(size, 1, steps=steps, width=1, band_share=BAND_SHARE_SCALE, odds=odds)


def refusal(mechanism: Mechanism, dummies: int = 0) -> str | None:
    """Why a mixer cannot carry this mechanism's reports, with a remedy."""
    cells = mechanism.cell_count
    if mechanism.report_length > 1 or mechanism.rho is not None:
        return f'a mixer cannot carry the reports of {mechanism.title}; use mechanism = "auto"'
    if cells > MAX_CELLS:
        return (
            f"it has {cells:,} cells, and a mixer takes at most {MAX_CELLS:,}; "
            'list fewer values, or use mechanism = "auto"'
        )
    if cells * dummies > MAX_POOL_SIZE:
        return (
            f"its {cells:,} cells are too many to fill with {dummies:,} dummies each; list fewer "
            "values, or choose a longer window, fewer metrics or a larger budget"
        )
    return None
