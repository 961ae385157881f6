"""Added noise for numbers, and vectors. The input is a position, from 0 to FULL_SCALE."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate

from deniable_shared import entropy
from deniable_shared.core.mechanisms import FULL_SCALE
from deniable_shared.core.mechanisms.response import hybrid, round_to_grid

DECAY_SCALE = 1 << 48


def laplace(position: int, steps: int, margin: int, decay: int) -> int:
    """Rounds to a grid, adds Z with P(Z = z) proportional to a**|z|, and clamps at the margin.

    Here a = decay / DECAY_SCALE. Weights are integers, each the one before times a, rounded up.
    The last holds its whole geometric tail, also rounded up. So moving the input by one step
    changes a cell's weight, or the tail sum in an end cell, by a factor of at most 1/a, and
    crossing the grid by at most a**-steps (Ghosh, Roughgarden and Sundararajan 2009).
    """
    point, totals = round_to_grid(position, steps), laplace_totals(steps + margin, decay)
    cell = point - steps + bisect_right(totals, entropy.below(totals[-1]))
    return min(max(cell, 0), steps + 2 * margin)


@lru_cache(maxsize=64)
def laplace_totals(reach: int, decay: int) -> list[int]:
    """Running weights over Z = -reach..reach. Any Z further out lands in an end cell too."""
    side = [1 << 128]
    for _ in range(reach):
        side.append(-(-side[-1] * decay // DECAY_SCALE))
    side[-1] = -(-side[-1] * DECAY_SCALE // (DECAY_SCALE - decay))
    return list(accumulate(side[:0:-1] + side))


def gaussian(position: int, sigma: int, width: int, margin: int, **_: int) -> int:
    """Adds discrete Gaussian noise, and sends the nearest multiple of `width`, within the margin.

    Noise of scale sigma is, to within a factor 1 + e**-sigma, continuous noise of scale sigma - 1
    followed by a random rounding that ignores the value (Poisson summation; Peikert 2010). So
    the continuous mechanism's exact curve holds, in any dimension and at any epsilon.
    """
    cell = (position + discrete_gaussian(sigma) + width // 2) // width + margin
    return min(max(cell, 0), gaussian_cells(width, margin) - 1)


def gaussian_cells(width: int, margin: int) -> int:
    return -(-FULL_SCALE // width) + 2 * margin + 1


def discrete_gaussian(sigma: int) -> int:
    """P(z) exactly proportional to exp(-z**2 / (2 sigma**2)) (Canonne, Kamath and Steinke 2020)."""
    while True:
        size = entropy.below(sigma)
        if not _chance_of_exp(size, sigma):
            continue
        while _chance_of_exp(1, 1):
            size += sigma
        negative = entropy.below(2)
        if (size or not negative) and _chance_of_exp((size - sigma) ** 2, 2 * sigma**2):
            return -size if negative else size


def _chance_of_exp(numerator: int, denominator: int) -> bool:
    """True with probability exp(-numerator / denominator)."""
    while numerator > denominator:
        if not _chance_of_exp(1, 1):
            return False
        numerator -= denominator
    # The run outlasts k rounds with chance x**k / k!, so it ends on an odd one with chance e**-x.
    rounds = 1
    while entropy.below(denominator * rounds) < numerator:
        rounds += 1
    return rounds % 2 == 1


# In a vector's report, each coordinate has its own run of cells.


def sampled_vector(positions: Sequence[int], size: int, length: int, **each: int) -> list[int]:
    """Splits epsilon among `length` coordinates, which are chosen blindly."""
    chosen = sorted(entropy.sample(size, length)) if length < size else range(size)
    run = 2 + each["steps"] + each["width"]
    return [index * run + hybrid(positions[index], **each) for index in chosen]


def laplace_vector(positions: Sequence[int], size: int, distance: int, **each: int) -> list[int]:
    """Noise on every coordinate, for inputs that are at most `distance` apart in L1.

    Rounding interpolates between grid points whose probabilities differ by at most 1/a, so a log
    probability moves by at most 1/a - 1 per step of distance. Composition is a second bound.
    """
    run = each["steps"] + 2 * each["margin"] + 1
    return [index * run + laplace(positions[index], **each) for index in range(size)]


def gaussian_vector(positions: Sequence[int], size: int, **each: int) -> list[int]:
    """Noise on every coordinate, calibrated to the whole vector's L2 distance."""
    run = gaussian_cells(each["width"], each["margin"])
    return [index * run + gaussian(positions[index], **each) for index in range(size)]


MECHANISMS: dict[str, Callable[..., int | list[int]]] = {
    "laplace": laplace,
    "mdm": laplace,  # with other parameters
    "gaussian": gaussian,
    "sampled_vector": sampled_vector,
    "laplace_vector": laplace_vector,
    "gaussian_vector": gaussian_vector,
}
