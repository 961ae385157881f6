"""Which windows of a period a device reports in, and which metric in each.

Both follow from the device's secret and the schema alone. So nothing recorded can move them, all
of a device's processes agree without a word, and a restart or a clock jump draws nothing anew.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from deniable_shared.mechanisms.sketch import mix
from deniable_shared.schema import Schema
from deniable_shared.windows import start_of, window_starts

SECRET_BYTES = 16
_MASK = (1 << 64) - 1


def drawn(schema: Schema, secret: bytes, moment: float) -> dict[int, str]:
    """The metric of each drawn window, in the period that the moment's window is charged to."""
    return Lottery(schema, moment).drawn(secret)


class Lottery:
    """One period's draws, for any device."""

    def __init__(self, schema: Schema, moment: float) -> None:
        window, budget, metrics = (
            start_of(schema.window, moment),
            schema.budget,
            schema.metrics,
        )
        self.period_start = start_of(budget.period, window)
        self.starts: Sequence[int] = window_starts(schema.window, budget.period, window)
        self.draws = (budget.draws or 0) if metrics else 0
        self._names = sorted(metrics)
        self._totals = list(accumulate(metrics[name].weight for name in self._names))

    def drawn(self, secret: bytes) -> dict[int, str]:
        return {window: self.metric(secret, window) for window in sorted(self.windows(secret))}

    def windows(self, secret: bytes) -> list[int]:
        """The first steps of a Fisher-Yates shuffle, so raising `draws` keeps the earlier picks."""
        moved: dict[int, int] = {}
        picks = []
        for step in range(self.draws):
            place = step + _word(secret, self.period_start, step + 1) % (len(self.starts) - step)
            picks.append(self.starts[moved.get(place, place)])
            moved[place] = moved.get(step, step)
        return picks

    def metric(self, secret: bytes, window: int) -> str:
        ticket = _word(secret, window, 0) * self._totals[-1] >> 64
        return self._names[bisect_right(self._totals, ticket)]


def _word(secret: bytes, moment: int, counter: int) -> int:
    """64 bits. The guarantee does not rest on their secrecy: a draw shows when its report does."""
    first, second = int.from_bytes(secret[:8]), int.from_bytes(secret[8:SECRET_BYTES])
    return int(mix(mix(mix(first ^ moment & _MASK) ^ counter) ^ second))
