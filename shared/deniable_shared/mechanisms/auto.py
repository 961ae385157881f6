"""What `auto` picks for a category. The choice is part of schema format 1 and cannot change."""

from __future__ import annotations

from fractions import Fraction

from deniable_shared.mechanisms.base import FrequencyOracle
from deniable_shared.mechanisms.projective import Projective
from deniable_shared.mechanisms.rr import RandomizedResponse
from deniable_shared.mechanisms.subset import Subset

# A one-cell report is worth this much more variance, unless it takes many more counters.
_ONE_CELL_PREMIUM = Fraction(101, 100)
_FEW_COUNTERS_PER_VALUE = 4


def best_for_category(size: int, epsilon: Fraction) -> FrequencyOracle:
    subset = Subset.calibrate(size, epsilon)
    if subset.report_length == 1:
        return RandomizedResponse(size, subset.odds)
    projective = Projective.calibrate(size, epsilon)
    is_compact = projective.cell_count <= _FEW_COUNTERS_PER_VALUE * size
    allowed = subset.total_variance(size) * (_ONE_CELL_PREMIUM if is_compact else 1)
    return projective if projective.total_variance(size) < allowed else subset
