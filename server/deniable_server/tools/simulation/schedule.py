"""Which devices report which metrics in which windows, at a cost that follows the reports."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from math import comb, log, log1p
from typing import Any, NamedTuple

from deniable_server.tools.simulation.fleet import Device, Labels
from deniable_server.tools.simulation.lives import LIVES, Life
from deniable_shared import entropy
from deniable_shared.core.draws import SECRET_BYTES, drawn_metrics, drawn_windows
from deniable_shared.core.manifest import Manifest
from deniable_shared.definition import Definition
from deniable_shared.schema import Schema
from deniable_shared.windows import start_of, window_starts

DEFAULT_DAYS = 28  # under draws, where one window holds few reports
MOST_DAYS = 3660
_WINDOW_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12}
_MOST_GATHERED = 50_000


class Reports(NamedTuple):
    """`number` reports of one cleaned value, each still to be randomized."""

    window: int
    labels: Labels
    definition: Definition
    value: Any
    number: int


class Pick(NamedTuple):
    """A window in which a device, by its place in the fleet, reports one metric or (None) all."""

    device: int
    window: int
    metric: str | None


def window_count(window: str, days: int) -> int:
    """The whole number of windows that comes nearest to these days."""
    return max(1, round(days / _WINDOW_DAYS[window]))


class Schedule:
    """The windows of some days, which end with the window of `now`.

    With no `days`, each reports every metric once, whatever the budget.
    """

    def __init__(self, schema: Schema, days: int | None, now: float) -> None:
        self._schema, self._days, self._now = schema, days, now
        self._manifest = Manifest(schema.manifest())
        self._is_rationed = bool(days and schema.budget.draws)
        self.windows = cache(self._windows)

    def _windows(self, window: str) -> list[int]:
        starts = [start_of(window, self._now)]
        for _ in range(window_count(window, self._days) - 1 if self._days else 0):
            starts.append(start_of(window, starts[-1] - 1))
        return starts[::-1]

    def lives(self) -> list[Life]:
        windows = self.windows(self._schema.window)
        return [
            Life(number, self._manifest, windows) for number in range(LIVES if self._days else 0)
        ]

    def reports(
        self, definitions: Sequence[Definition], devices: Iterable[Device]
    ) -> Iterator[Reports]:
        private = {each.name: at for at, each in enumerate(definitions) if not each.is_presence}
        exact = [at for at, each in enumerate(definitions) if each.is_presence]
        # Exact reports that are alike need no randomizer, so they are gathered before they repeat.
        gathered: Counter[tuple[int | None, Labels, Definition, Any]] = Counter()
        windows = self.windows(self._schema.window)
        picks = self.picks() if self._is_rationed and private else iter(())
        pick, passed = next(picks, None), 0
        for device in devices:
            passed += device.weight
            due: list[tuple[int, str | None, int]]
            due = [] if self._is_rationed else [(window, None, device.weight) for window in windows]
            while pick and pick.device < passed:
                due.append((pick.window, pick.metric, 1))
                pick = next(picks)
            for window, metric, number in due:
                for name in private if metric is None else (metric,):
                    if (at := private.get(name)) is not None:  # an expired metric's draw lapses
                        yield from _answers(
                            device, definitions[at], device.values[at], window, number
                        )
            for at in exact:
                for start, labels, age in self.presence(device, definitions[at], device.values[at]):
                    gathered[start, labels, definitions[at], age] += device.weight
            if len(gathered) > _MOST_GATHERED:
                yield from self._in_their_windows(gathered)
                gathered.clear()
        yield from self._in_their_windows(gathered)

    def presence(
        self, device: Device, definition: Definition, age: Any
    ) -> Iterator[tuple[int | None, Labels, Any]]:
        """A window of None stands for each of them."""
        if device.life:
            for window, own, is_new in device.life.presence(
                definition.window, self.windows(definition.window)
            ):
                yield window, device.upgraded if is_new else device.labels, own
        elif age is not None:
            yield None, device.labels, age

    def _in_their_windows(
        self, gathered: Mapping[tuple[int | None, Labels, Definition, Any], int]
    ) -> Iterator[Reports]:
        by_window = defaultdict(list)
        for (window, labels, definition, age), number in gathered.items():
            by_window[definition.window, window].append((labels, definition, age, number))
        for (span, window), alike in by_window.items():
            for start in self.windows(span) if window is None else (window,):
                yield from (Reports(start, *each) for each in alike)

    def picks(self) -> Iterator[Pick]:
        """Those of an endless fleet, in order of device."""
        return heapq.merge(*map(self._picks_in, self._periods()))

    def unevenness(self, definition: Definition) -> float:
        """The variance of the number of reports that a device sends, over its squared mean."""
        if definition.is_presence or not self._is_rationed:
            return 0.0
        share = float(definition.draw.share) if definition.draw else 1.0
        mean = variance = 0.0
        for windows in self._periods():
            count, total, seen = (
                self._schema.paid_windows(),
                len(self._starts(windows)),
                len(windows),
            )
            reports = seen * share * count / total
            pairs = reports * (seen - 1) * share * (count - 1) / max(total - 1, 1)
            mean, variance = mean + reports, variance + pairs + reports - reports**2
        return variance / mean**2

    def _periods(self) -> list[list[int]]:
        period = self._schema.budget.period
        by_period = groupby(self.windows(self._schema.window), lambda each: start_of(period, each))
        return [list(windows) for _, windows in by_period]

    def _starts(self, windows: list[int]) -> Sequence[int]:
        return window_starts(self._schema.window, self._schema.budget.period, windows[0])

    def _picks_in(self, windows: list[int]) -> Iterator[Pick]:
        """For some windows of one period, of which most devices draw none.

        Those devices are skipped. Windows are drawn uniformly, so any stretch of the period that
        is as long as `windows` can stand for them: one secret's draws serve several devices.
        """
        starts = self._starts(windows)
        whole_stretches = starts[: len(starts) - len(starts) % len(windows)]
        places = {start: divmod(at, len(windows)) for at, start in enumerate(whole_stretches)}
        count = self._schema.paid_windows()
        idle = comb(len(starts) - len(windows), count) / comb(len(starts), count)
        gaps, device = random.Random(entropy.token(SECRET_BYTES)), -1
        while True:
            stretches = defaultdict(list)
            secret = entropy.token(SECRET_BYTES).hex()
            for start in drawn_windows(self._manifest, secret, starts[0]):
                if start in places:
                    (metric,) = drawn_metrics(self._manifest, secret, start)
                    stretch, offset = places[start]
                    stretches[stretch].append((windows[offset], metric))
            for drawn in stretches.values():
                device += 1 + (int(log1p(-gaps.random()) / log(idle)) if idle else 0)
                for window, metric in drawn:
                    yield Pick(device, window, metric)


def _answers(
    device: Device, definition: Definition, value: Any, window: int, number: int
) -> Iterator[Reports]:
    is_upgraded = device.life.answer(definition, window) if device.life else False
    if is_upgraded is not None and (value is not None or definition.hides_occurrence):
        labels = device.upgraded if is_upgraded else device.labels
        yield Reports(window, labels, definition, value, number)
