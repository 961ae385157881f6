"""Randomized response and its kin for numbers, which are all that most schemas need."""

from __future__ import annotations

from deniable_shared import entropy
from deniable_shared.core.mechanisms import EVEN_ODDS, FULL_SCALE, NOTHING

BAND_SHARE_SCALE = 1 << 16


def rr(value: int, size: int, odds: int) -> int:
    """Sends one of `size` values: the true one weighs `odds`, each other EVEN_ODDS (Warner 1965).

    At epsilon 2, odds / EVEN_ODDS is 7.39. Of three values (true, false, nothing recorded), the
    true one is then sent with chance 7.39 / 9.39, or 79%, and each of the others with 11%.
    """
    uniform = size * EVEN_ODDS
    draw = entropy.below(uniform + odds - EVEN_ODDS)
    return draw // EVEN_ODDS if draw < uniform else value


def levels(position: int, steps: int, size: int, odds: int) -> int:
    """Rounds a number to one of steps + 1 levels, and sends that. NOTHING is the next value up."""
    return rr(steps + 1 if position == NOTHING else round_to_grid(position, steps), size, odds)


def round_to_grid(position: int, steps: int) -> int:
    """Round to one of steps + 1 grid points without bias. A mixture of inputs costs no privacy."""
    return (position * steps + entropy.below(FULL_SCALE)) // FULL_SCALE


def exponential(position: int, steps: int, width: int, odds: int) -> int:
    """The exponential mechanism with utility 1 in a band around the value (Wang et al. 2019).

    The position is rounded to a grid point i of `steps` + 1, and the `width` cells from i weigh
    `odds`. The band always fits, so the total is the same for every value and epsilon need not be
    halved, as it must in the general exponential mechanism.
    """
    uniform = (steps + width) * EVEN_ODDS
    draw = entropy.below(uniform + width * (odds - EVEN_ODDS))
    if draw < uniform:
        return draw // EVEN_ODDS
    return round_to_grid(position, steps) + (draw - uniform) % width


def hybrid(position: int, steps: int, width: int, band_share: int, odds: int) -> int:
    """Uses a band, or else reports one end of the range (Duchi, Jordan and Wainwright 2018).

    The band is noisiest at the ends of the range and the other in the middle, so a mix has a
    lower worst case than either. The choice does not depend on the value.
    """
    if entropy.below(BAND_SHARE_SCALE) < band_share:
        return 2 + exponential(position, steps, width, odds)
    return exponential(position, 1, 1, odds)
