"""Find frequent strings in a sketch: grow candidates from prefixes, then test them afresh."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deniable_server.estimators.base import Floats
from deniable_server.estimators.normal import solve
from deniable_server.tally import Counts
from deniable_shared.core.mechanisms.splitmix import mix
from deniable_shared.mechanisms.sketch import Sketch

BEAM = 512
CANDIDATES = 1000
_TICKS_PER_SIGMA = 16

# For one row of the sketch, each slot's z-score.
RowScores = Callable[[int], Floats]


class Prefix(NamedTuple):
    belief: float  # roughly the log probability that devices hold it; used only to rank
    state: int
    symbols: tuple[int, ...]


def grow(sketch: Sketch, alphabet_size: int, row_scores: RowScores) -> list[Prefix]:
    """The likeliest whole strings, best first, by beam search on the prefix rows alone."""
    growing, finished, reached = [Prefix(0.0, 0, ())], [], 0
    symbols = np.arange(alphabet_size, dtype=np.uint64)
    for level, length in enumerate(sketch.lengths):
        rows = {
            row: row_scores(row) for row in range(level * sketch.rows, (level + 1) * sketch.rows)
        }
        parents, steps = growing, length - reached
        states = np.array([[parent.state] for parent in parents], np.uint64)
        for added in range(steps + 1):
            if added:
                states = mix(states[:, :, None] ^ symbols).reshape(len(parents), -1)
            z = (
                sum(scores[sketch.slot(states, row)] for row, scores in rows.items())
                / len(rows) ** 0.5
            )
            log_odds = z * np.abs(z) / 2 - 1 - log(states.shape[1] * (steps + 1))
            growing = _best(parents, states, log_odds, (alphabet_size,) * added)
            # A prefix shorter than its level's length is a whole string.
            if added < steps:
                finished += growing
        reached = length
    return sorted(finished + growing, reverse=True)[:CANDIDATES]


def _best(
    parents: Sequence[Prefix], states: NDArray[np.uint64], log_odds: Floats, shape: tuple[int, ...]
) -> list[Prefix]:
    inherited = np.array([[parent.belief] for parent in parents])
    beliefs = (inherited - np.logaddexp(0, -log_odds)).ravel()
    kept = np.argpartition(-beliefs, min(BEAM, len(beliefs) - 1))[:BEAM]
    paths = np.transpose(np.unravel_index(kept, (len(parents), *shape))).tolist()
    return [
        Prefix(belief, state, (*parents[parent].symbols, *added))
        for belief, state, (parent, *added) in zip(
            beliefs[kept].tolist(), states.ravel()[kept].tolist(), paths, strict=True
        )
    ]


def confirm(whole_scores: Floats, slots: Counts, error_rate: float) -> Floats:
    """Which ranked candidates to list. `slots` has each candidate's slot in each whole row.

    Gives the part of each one's z-scores that it could lose and still be listed; NaN if it is not.

    The candidates were chosen without these rows, so one that nobody has falls on a random slot
    of each. Its summed score then has the convolution of the rows' own histograms, collisions and
    all. Each rank gets a part of the error rate, in proportion to 1 / rank.
    """
    ticks = np.rint(tempered(whole_scores) * _TICKS_PER_SIGMA).astype(np.int64)
    lowest = ticks.min(axis=1, keepdims=True)
    ticks -= lowest
    chances = np.ones(1)
    for row in ticks:
        chances = np.convolve(chances, np.bincount(row) / len(row))
    weights = 1 / np.arange(1, CANDIDATES + 1)
    allowed = error_rate * weights[: slots.shape[1]] / weights.sum()
    needed = len(chances) - np.searchsorted(np.cumsum(chances[::-1]), allowed, side="right")
    is_listed = np.take_along_axis(ticks, slots, 1).sum(axis=0) >= needed

    spare = np.full(len(needed), np.nan)
    if is_listed.any():
        scores = np.take_along_axis(whole_scores, slots[:, is_listed], 1)
        bar = (needed[is_listed] - 0.5 + lowest.sum()) / _TICKS_PER_SIGMA
        spare[is_listed] = solve(lambda lost: tempered(scores * (1 - lost)).sum(axis=0) > bar, 1)
    return spare


def tempered(z: Floats) -> Floats:
    """Keeps the order, but stops one collision with a common string from passing for a find."""
    size = np.abs(z)
    return np.asarray(np.sign(z) * (np.minimum(size, 3) + np.log1p(np.maximum(size - 3, 0)) / 2))
