"""When generated devices run: regular, occasional, new and departing users, and a release.

Which run answers is decided by the device's own rule, so a schema's biases show here too.
"""

import random
from collections.abc import Iterator, Sequence
from functools import cache

from deniable_shared.core.draws import turn_in
from deniable_shared.core.manifest import Manifest
from deniable_shared.core.turns import DAY, arrive, new_runs
from deniable_shared.definition import Definition
from deniable_shared.manifest_upgrade import wait_days
from deniable_shared.windows import end_of, index_of, start_of

LIVES = 400
# For each habit: its share of devices, and the chance of running on a day.
_HABITS = {
    "regular": (0.55, 0.6),
    "occasional": (0.25, 0.08),
    "new": (0.1, 0.4),
    "departing": (0.1, 0.4),
}
_WARM_UP_DAYS, _MEAN_AGE_DAYS = 40, 200


class Life:
    """Through some windows. Each answer is kept with whether the device had upgraded by then."""

    def __init__(self, number: int, manifest: Manifest, windows: Sequence[int]) -> None:
        # It fixes the true habits alone. Draws and randomization have no seed.
        chance, span = random.Random(number), manifest.window
        start, end = windows[0], end_of(span, windows[-1])
        self.habit = chance.choices(list(_HABITS), [share for share, _ in _HABITS.values()])[0]
        within = chance.uniform(start, end)
        self._born = (
            within if self.habit == "new" else start - chance.expovariate(1 / _MEAN_AGE_DAYS) * DAY
        )
        gone = within if self.habit == "departing" else end + wait_days(span) * DAY
        self._upgrade = start + (end - start) * (0.2 + chance.expovariate(4))
        self._runs = sorted(
            self._run_times(chance, max(self._born, start - _WARM_UP_DAYS * DAY), gone)
        )
        secret, counts = chance.randbytes(16).hex(), new_runs()
        self._picked: dict[int, float] = {}
        for moment in (each for each in self._runs if each < end):
            window = start_of(span, moment)
            turn = None if window in self._picked else turn_in(manifest, secret, window)
            if arrive(counts, moment, turn):
                self._picked[window] = moment
        self.first_runs = cache(self._first_runs)

    def answer(self, definition: Definition, window: int) -> bool | None:
        """Whether it has upgraded when it answers; None if it sends nothing for the window."""
        if definition.scope == "run":
            moment = self._picked.get(window)
        else:
            moment = self.first_runs(definition.window).get(window)
            is_sent_at_once = definition.collect == "first" and not definition.always_answers
            if not is_sent_at_once and self._runs[-1:] < [end_of(definition.window, window)]:
                return None  # no later run sends it
        return None if moment is None else moment >= self._upgrade

    def presence(self, span: str, windows: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
        """Each window in which it runs, with its age and whether it has upgraded."""
        for window in windows:
            if (moment := self.first_runs(span).get(window)) is not None:
                age = index_of(span, window) - index_of(span, self._born)
                yield window, age, moment >= self._upgrade

    def _first_runs(self, span: str) -> dict[int, float]:
        return {start_of(span, moment): moment for moment in reversed(self._runs)}

    def _run_times(self, chance: random.Random, first: float, last: float) -> Iterator[float]:
        if first == self._born:
            yield first
        for day in range(int(first), int(last), DAY):
            for _ in range(chance.randint(1, 3) if chance.random() < _HABITS[self.habit][1] else 0):
                if (moment := day + chance.uniform(0, DAY)) < last:
                    yield moment
