"""No noise at all, for what is sent in the clear."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from deniable_shared.mechanisms.base import Mechanism


class Exact(Mechanism):
    """Sends its input. It protects nothing, so no type that is recorded may offer it.

    size: the number of values, and of cells.
    """

    name = "exact"

    def __init__(self, size: int) -> None:
        self.parameters = {"size": size}
        self.size = self.cell_count = size

    def randomize(self, encoded: int) -> list[int]:
        return [encoded]

    def privacy_loss(self, delta: Fraction) -> Fraction:
        """None for recorded values, since it carries none."""
        return Fraction(0)

    def truth_text(self) -> str:
        return "is exact, with no noise"

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        return f"the app ran, age {names[cells[0]]}; sent as it is"
