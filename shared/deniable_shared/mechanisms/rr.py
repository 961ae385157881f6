"""Randomized response (Warner 1965), for any number of values."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from deniable_shared.chance_text import how_often, percent
from deniable_shared.exact import EVEN_ODDS, odds_for
from deniable_shared.mechanisms.base import FrequencyOracle


class RandomizedResponse(FrequencyOracle):
    """Sends one value: the true one weighs `odds`, each of the others EVEN_ODDS.

    size: the number of values, and of cells.
    odds: see TwoLevel.
    """

    name = "rr"

    def __init__(self, size: int, odds: int) -> None:
        self.parameters = {"size": size, "odds": odds}
        self.size = self.cell_count = size
        self.odds = odds
        self._uniform = size * EVEN_ODDS
        self._total = self._uniform + odds - EVEN_ODDS

    @classmethod
    def calibrate(cls, size: int, epsilon: Fraction) -> RandomizedResponse:
        return cls(size, odds_for(epsilon))

    def support(self) -> tuple[Fraction, Fraction]:
        return Fraction(self.odds, self._total), Fraction(EVEN_ODDS, self._total)

    def truth_text(self) -> str:
        return f"is the true value {percent(self.support()[0])} of the time"

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        return f"perhaps {names[cells[0]]}; true {how_often(self.support()[0])}"
