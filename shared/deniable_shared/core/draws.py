"""Which windows a device reports in, which metric in each, and at what moment.

All follow from the device's secret and the manifest alone. So nothing recorded can move them, all
of a device's processes agree without a word, and a restart or a clock jump draws nothing anew.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from deniable_shared.core.manifest import Manifest
from deniable_shared.core.mechanisms.splitmix import mix
from deniable_shared.core.turns import Turn
from deniable_shared.windows import end_of, fewest_windows, window_starts

SECRET_BYTES = 16


def drawn_windows(manifest: Manifest, secret: str, window: int) -> list[int]:
    """Those of the period in which this window starts.

    A device has the same places in every period, so no stretch of that length holds more than
    `draws`. They are picked among the fewest windows that a period has, and stretched over this
    one's, which gives each window the same chance. Raising `draws` keeps the earlier picks.
    """
    starts = window_starts(manifest.window, manifest.budget.period, window)
    places = fewest_windows(manifest.window, manifest.budget.period)
    offset, moved, picks = _word(secret, 1, 0) * len(starts) >> 64, {0: 0}, []
    for step in range(manifest.budget.draws or 0):  # the first steps of a Fisher-Yates shuffle
        place = step + _word(secret, 1, step + 1) % (places - step)
        picks.append(starts[(moved.get(place, place) * len(starts) + offset) // places])
        moved[place] = moved.get(step, step)
    return sorted(picks)


def drawn_metrics(manifest: Manifest, secret: str, window: int) -> list[str]:
    """Those that may report in the window: all of them, unless the budget has draws."""
    names = sorted(manifest.metrics)
    if not (manifest.budget.draws and names):
        return names
    if window not in drawn_windows(manifest, secret, window):
        return []
    totals = list(accumulate(manifest.metrics[name].weight for name in names))
    return [names[bisect_right(totals, _word(secret, window, 0) * totals[-1] >> 64)]]


def turn_in(manifest: Manifest, secret: str, window: int) -> Turn:
    length = end_of(manifest.window, window) - window
    moment = window + (_word(secret, window, 1) * length >> 64)
    return window, moment, _word(secret, window, 2) >> 32


def _word(secret: str, moment: int, counter: int) -> int:
    """64 bits. The guarantee does not rest on their secrecy: a draw shows when its report does."""
    first, second = int(secret[:16], 16), int(secret[16:], 16)
    return int(mix(mix(mix(first ^ moment % (1 << 64)) ^ counter) ^ second))
