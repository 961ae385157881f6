"""A number rounded at random to a few levels, and sent by randomized response."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import sqrt

from deniable_shared.chance_text import percent
from deniable_shared.exact import odds_for
from deniable_shared.mechanisms.base import NOTHING_NAME, Scalar, TwoLevel
from deniable_shared.mechanisms.rr import RandomizedResponse

_MOST_STEPS = 64


class Levels(TwoLevel, Scalar):
    """steps: the intervals between the levels. odds: see TwoLevel.

    size: the cells. One follows the levels if "nothing was recorded" is an input too.
    """

    name = "levels"

    def __init__(self, steps: int, size: int, odds: int) -> None:
        self.parameters = {"steps": steps, "size": size, "odds": odds}
        self.steps, self.cell_count, self.odds = steps, size, odds
        self.response = RandomizedResponse(size, odds)

    @classmethod
    def calibrate(
        cls, epsilon: Fraction, takes_nothing: bool, cell_variance: Fraction = Fraction(0)
    ) -> Levels:
        """More levels round less, and are each less often told truly. This choice cannot change."""
        odds = odds_for(epsilon)
        choices = (cls(steps, steps + 1 + takes_nothing, odds) for steps in range(1, _MOST_STEPS))
        # The worst place is an end of the range, or half-way from there to the next level.
        return min(
            choices,
            key=lambda each: max(
                each.variance(place, cell_variance)
                for place in (Fraction(0), Fraction(1, 2 * each.steps))
            ),
        )

    def variance(self, place: Fraction, cell_variance: Fraction = Fraction(0)) -> Fraction:
        """Of one report, if every device is at this place from 0 to 1."""
        (hit, miss), steps = self.response.support(), self.steps
        past = place * steps % 1
        offset = Fraction(1, 2) - place
        squares = (steps + 1) * (Fraction(steps + 2, 12 * steps) + offset**2)
        spread = (hit - miss) * past * (1 - past) / steps**2 + (miss + cell_variance) * squares
        return (spread - (miss * (steps + 1) * offset) ** 2) / (hit - miss) ** 2

    def noise(self) -> float:
        return sqrt(self.variance(Fraction(1, 2)))

    def truth_text(self) -> str:
        kept = percent(self.response.support()[0])
        return f"is one of {self.steps + 1} levels, and the value's own {kept} of the time"

    def place_of(self, cell: int) -> Fraction:
        return Fraction(cell, self.steps)

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        if cells[0] > self.steps:
            return f"perhaps {NOTHING_NAME}; a number with noise added"
        return super().report_text(cells, names)
