"""Strings: a hashed prefix, or the hashed whole, sent through a category mechanism."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from deniable_shared.chance_text import how_often, percent
from deniable_shared.core.mechanisms.many_values import SHARE_SCALE, slot_of
from deniable_shared.mechanisms.base import FrequencyOracle, Mechanism
from deniable_shared.mechanisms.projective import Projective
from deniable_shared.mechanisms.rr import RandomizedResponse

WHOLE_ROWS = 12
_MOST_PREFIX_ROWS, _ROWS_PER_LEVEL = 254, 4
_FEWEST_SLOTS, _MOST_SLOTS = 1400, 3906
# How many strings the server tries at the first level, and for each prefix after that.
_FIRST_GUESSES, _NEXT_GUESSES = 600_000, 1024
_ORACLES: dict[str, type[FrequencyOracle]] = {"rr": RandomizedResponse, "projective": Projective}


class Sketch(Mechanism):
    """Picks a row blindly, hashes the row's prefix of the string to a slot, and randomizes that.

    lengths: each level's prefix length, in symbols. rows: the hash functions of each level.
    whole_rows: the hash functions of the whole string.
    whole_share: the chance of picking one of those, over SHARE_SCALE.
    oracle: the `mechanism` and `parameters` that randomize a slot; its cells are the slots.
    """

    name = "sketch"

    def __init__(
        self,
        lengths: list[int],
        rows: int,
        whole_rows: int,
        whole_share: int,
        oracle: dict[str, Any],
    ) -> None:
        self.parameters = {
            "lengths": lengths,
            "rows": rows,
            "whole_rows": whole_rows,
            "whole_share": whole_share,
            "oracle": oracle,
        }
        self.lengths, self.rows = lengths, rows
        self.whole_rows, self.whole_share = whole_rows, whole_share
        self.oracle = _ORACLES[oracle["mechanism"]](**oracle["parameters"])
        self.slots = self.oracle.cell_count
        self.prefix_rows = len(lengths) * rows
        self.search_cells = self.prefix_rows * self.slots
        self.cell_count = (self.prefix_rows + whole_rows) * self.slots

    @classmethod
    def calibrate(cls, symbols: int, max_length: int, epsilon: Fraction) -> Sketch:
        first, stride = (_longest(symbols, limit) for limit in (_FIRST_GUESSES, _NEXT_GUESSES))
        lengths = [*range(first, max_length, stride), max_length]
        projective = Projective.calibrate(_FEWEST_SLOTS, epsilon, _MOST_SLOTS)
        plain = RandomizedResponse(_FEWEST_SLOTS, projective.odds)
        oracle = min(projective, plain, key=lambda each: each.total_variance(_FEWEST_SLOTS))
        return cls(
            lengths,
            min(_ROWS_PER_LEVEL, _MOST_PREFIX_ROWS // len(lengths)),
            WHOLE_ROWS,
            # As many reports as three levels get, and at least a quarter of all.
            max(SHARE_SCALE * 3 // (len(lengths) + 3), SHARE_SCALE // 4),
            {"mechanism": oracle.name, "parameters": oracle.parameters},
        )

    def slot(self, state: Any, row: int) -> Any:
        """Where a fingerprint, or an array of them, falls in a row."""
        return slot_of(state, row, self.slots)

    def prefix_length(self, row: int) -> int:
        return self.lengths[min(row // self.rows, len(self.lengths) - 1)]

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return self.oracle.privacy_loss(delta)

    def truth_text(self) -> str:
        hit, miss = map(percent, self.oracle.support())
        return f"is a code that fits the true text's hash {hit} of the time, and any other {miss}"

    def report_text(self, cells: Sequence[int], names: Sequence[str]) -> str:
        return f"a code for a hash of the text; it fits {how_often(self.oracle.support()[0])}"


def _longest(symbols: int, most_guesses: int) -> int:
    length = 1
    while symbols ** (length + 1) <= most_guesses:
        length += 1
    return length
