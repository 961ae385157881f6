"""For long lists of values, sets and strings, where randomized response would be too noisy."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import Any

from deniable_shared import entropy
from deniable_shared.core.mechanisms import EVEN_ODDS, NOTHING
from deniable_shared.core.mechanisms.response import rr
from deniable_shared.core.mechanisms.splitmix import mix

SHARE_SCALE = 256


def subset(value: int | Sequence[int], size: int, length: int, items: int, odds: int) -> list[int]:
    """Sends `length` of `size` values (Ye and Barg 2018; for sets, Wang et al. 2018).

    The input is `items` distinct values in increasing order: one, for a category. A subset that
    meets the input weighs `odds`. Every input has as many items, so as many subsets meet it.
    """
    inside = [value] if isinstance(value, int) else value
    totals = subset_totals(size, length, items, odds)
    held = bisect_right(totals, entropy.below(totals[-1]))
    cells = list(entropy.sample(size - items, length - held))
    for item in inside:
        cells = [cell + (cell >= item) for cell in cells]
    cells += inside if held == items else [inside[at] for at in entropy.sample(items, held)]
    return sorted(cells)


@lru_cache(maxsize=64)
def subset_totals(size: int, length: int, items: int, odds: int) -> list[int]:
    """Running weights of the subsets that hold 0, 1, 2... of the input's items."""
    weights = (
        comb(items, held) * comb(size - items, length - held) * (odds if held else EVEN_ODDS)
        for held in range(min(items, length) + 1)
    )
    return list(accumulate(weights))


def projective(value: int, prime: int, dimension: int, odds: int) -> int:
    """Sends one point of a projective space (Feldman, Nelson, Nguyen and Talwar 2022).

    A point is a number of at most `dimension` digits in base `prime` whose top digit is 1, and
    points are indexed in increasing order. Value i is point i. The points whose digits are
    orthogonal to the value's weigh `odds`. Every value has equally many, and any two values share
    equally many, which gives the variance of `subset` in one cell.
    """
    starts = point_starts(prime, dimension)
    uniform = starts[-1] * (prime - 1) * EVEN_ODDS  # in vectors: a point has prime - 1 multiples
    draw = entropy.below(uniform + starts[-2] * (prime - 1) * (odds - EVEN_ODDS))
    if draw < uniform:
        return draw % starts[-1]
    # Choose every digit but the one under the value's top digit, which settles the product.
    free = 1 + (draw - uniform) // (odds - EVEN_ODDS)
    top = bisect_right(starts, value) - 1
    lower, digits, product = value - starts[top], [], 0
    for _ in range(dimension - 1):
        free, digit = divmod(free, prime)
        digits.append(digit)
        product += digit * (lower % prime)
        lower //= prime
    digits.insert(top, -product % prime)
    while not digits[-1]:
        digits.pop()
    scale, offset = pow(digits.pop(), -1, prime), 0
    for digit in reversed(digits):
        offset = offset * prime + digit * scale % prime
    return starts[len(digits)] + offset


@lru_cache(maxsize=64)
def point_starts(prime: int, dimension: int) -> list[int]:
    """For each place, the index of the first point whose top digit is there; then their number."""
    return [(prime**top - 1) // (prime - 1) for top in range(dimension + 1)]


def sketch(
    symbols: Any,
    lengths: Sequence[int],
    rows: int,
    whole_rows: int,
    whole_share: int,
    oracle: Mapping[str, Any],
) -> int:
    """Picks a row blindly, hashes the row's prefix of the string to a slot, and randomizes that.

    Each of the prefix `lengths` has `rows` rows, from which the server grows frequent strings
    piece by piece (Wang, Li and Jha 2019). The last `whole_rows` rows, picked with chance
    `whole_share` / SHARE_SCALE, hash the whole string. Only the slot depends on the string, and
    the `oracle` randomizes it, so the oracle's epsilon covers the report. The hash is public.
    """
    prefix_rows, parameters = len(lengths) * rows, oracle["parameters"]
    if entropy.below(SHARE_SCALE) < whole_share:
        row = prefix_rows + entropy.below(whole_rows)
    else:
        row = entropy.below(prefix_rows)
    is_rr = oracle["mechanism"] == "rr"
    slots = (
        parameters["size"]
        if is_rr
        else point_starts(parameters["prime"], parameters["dimension"])[-1]
    )
    if symbols == NOTHING:
        slot = entropy.below(slots)  # a fixed one would inflate the strings that share it
    else:
        prefix = symbols[: lengths[min(row // rows, len(lengths) - 1)]]
        slot = slot_of(fingerprint(prefix), row, slots)
    return int(row * slots + (rr if is_rr else projective)(slot, **parameters))


def fingerprint(symbols: Sequence[int]) -> int:
    state = 0
    for symbol in symbols:
        state = mix(state ^ symbol)
    return state


def slot_of(state: Any, row: int, slots: int) -> Any:
    """Where a fingerprint, or an array of them, falls in a row."""
    return mix(state ^ (row + 1) << 32) % slots
