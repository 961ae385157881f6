"""What every mechanism offers. Its sampler, and the proof of its privacy, are in the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

from deniable_shared.chance_text import percent
from deniable_shared.core.mechanisms import FULL_SCALE as FULL_SCALE
from deniable_shared.core.mechanisms import sampler
from deniable_shared.exact import EVEN_ODDS, log_above

MAX_CELLS = 1 << 20
MAX_REPORT_LENGTH = 256
NOTHING_NAME = "(nothing recorded)"


class Mechanism(ABC):
    """A finite channel, fixed by its integer `parameters`, which its constructor takes back.

    Every report is `report_length` cells from range(cell_count), in strictly increasing order.
    """

    name: ClassVar[str]
    parameters: dict[str, Any]
    cell_count: int
    report_length: int = 1
    search_cells: int = 0  # the first cells, which only serve to discover values
    rho: Fraction | None = None  # zero-concentrated cost, for Gaussian noise alone

    @property
    def title(self) -> str:
        """The name that people see."""
        return self.name

    def randomize(self, encoded: Any) -> list[int]:
        """By the very code that a device runs."""
        return self._sample(encoded)

    @cached_property
    def _sample(self) -> Callable[[Any], list[int]]:
        return sampler(self.name, self.parameters)

    @abstractmethod
    def privacy_loss(self, delta: Fraction) -> Fraction:
        """The epsilon of the probabilities really sampled, rounded up."""

    @abstractmethod
    def truth_text(self) -> str:
        """How close to the truth a report is, in words that follow "a report"."""

    @abstractmethod
    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        """What one report says, for the device's user. `names` are those of the metric's type."""


class Scalar(Mechanism):
    """A mechanism for one number."""

    @abstractmethod
    def noise(self) -> float:
        """The noise's standard deviation in the middle of the range, as a part of the range."""

    def place_of(self, cell: int) -> Fraction:
        """Where a cell lies among the cells, from 0 to 1."""
        return Fraction(cell, self.cell_count - 1)

    def truth_text(self) -> str:
        return f"is rounded, and noise typically moves it by {percent(self.noise())} of the range"

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        third = min(int(self.place_of(cells[0]) * 3), 2)
        return f"perhaps {('low', 'middling', 'high')[third]}; a number with noise added"


class TwoLevel(Mechanism):
    """A mechanism in which each report weighs `odds` or EVEN_ODDS, depending on the value."""

    odds: int  # e**epsilon, rounded down, in units of 1 / EVEN_ODDS

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return log_above(Fraction(self.odds, EVEN_ODDS))


class FrequencyOracle(TwoLevel):
    """A mechanism whose report supports some values, and more often a true one."""

    @abstractmethod
    def support(self) -> tuple[Fraction, Fraction]:
        """The chances that a report supports a value that the device has, and one that it lacks."""

    def total_variance(self, values: int, held: int = 1) -> Fraction:
        """One report's variance, summed over the shares of all values, when `held` are true."""
        hit, miss = self.support()
        return (held * hit * (1 - hit) + (values - held) * miss * (1 - miss)) / (hit - miss) ** 2
