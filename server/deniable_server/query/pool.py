"""Tallies, added up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from deniable_server.estimators import estimator_for
from deniable_server.estimators.base import Floats, Moments, merge
from deniable_server.estimators.dummies import with_dummies
from deniable_server.estimators.intervals import Sample
from deniable_server.estimators.overlap import Overlap, pairs_as_the_smaller
from deniable_server.tally import Tally
from deniable_shared.definition import Definition
from deniable_shared.windows import index_of

# Windows whose sizes differ by more than this factor are kept apart, as far as memory allows.
_ALIKE = 1.15
_MOST_PARTS, _MOST_LARGE_PARTS, _LARGE_CELLS = 8, 3, 4096


class Channel(NamedTuple):
    """One definition's counts, as of `reports` reports that each stand for `weight` devices.

    `noise` is the variance that dummies add to each count.
    """

    definition: Definition
    counts: Floats
    reports: float
    weight: float
    noise: float = 0.0

    @property
    def estimator(self) -> Any:
        return estimator_for(self.definition.sent_type, self.definition.mechanism)


class _Part:
    """One definition's counts in some windows, with each report weighted by emphasis / rate."""

    def __init__(
        self, definition: Definition, tally: Tally, stands_for: float, emphasis: float, first: int
    ) -> None:
        weight, kept = stands_for * emphasis, tally.cells >= first if first else slice(None)
        self.definition, self.first = definition, first
        self.cells: Any = tally.cells[kept] - first
        self.counts: Floats = np.multiply(tally.counts[kept], weight, dtype=np.float64)
        self.noise = tally.noise * weight**2
        self.all_devices = tally.reports * stands_for
        self.devices = {tally.window: self.all_devices}
        self.size_variance = self.all_devices * (stands_for - 1)
        self.weights, self.squared_weights = tally.reports * weight, tally.reports * weight**2

    @property
    def size(self) -> float:
        return self.all_devices / len(self.devices)

    def absorb(self, other: "_Part") -> None:
        if not isinstance(self.cells, slice):
            every = np.zeros(self.definition.mechanism.cell_count - self.first)
            every[self.cells] = self.counts
            self.cells, self.counts = slice(None), every
        self.counts[other.cells] += other.counts
        self.noise += other.noise
        self.all_devices += other.all_devices
        self.size_variance += other.size_variance
        self.weights += other.weights
        self.squared_weights += other.squared_weights
        for window, devices in other.devices.items():
            self.devices[window] = self.devices.get(window, 0) + devices


class Pool:
    """Counts of definitions that can be merged. Give it each one's tallies window by window.

    Devices that come back may differ from a launch day's crowd, and only they make windows depend
    on each other. To tell them apart, counts are kept by the size of their window.

    `emphasis` gives each window's reports a weight, so that two pools can have one mix of windows.
    A group needs no `search_cells`, since values are discovered in the total.
    """

    def __init__(self, emphasis: Mapping[int, float] | None = None, is_group: bool = False) -> None:
        self._emphasis, self._repeats, self._is_group = emphasis or {}, 1, is_group
        self.exact: list[tuple[Definition, Tally]] = []  # presence, window by window
        self._parts: dict[Definition, list[_Part]] = {}
        self._open: _Part | None = None
        self._stands_for = 1.0
        self.window_reports: Counter[int] = Counter()
        self.device_windows = 0.0

    @property
    def reports(self) -> int:
        return self.window_reports.total()

    @property
    def hides_occurrence(self) -> bool:
        self._close()
        return any(definition.hides_occurrence for definition in self._parts)

    def add(self, definition: Definition, tally: Tally) -> None:
        if not tally.reports:
            return
        if definition.is_presence:
            self.exact.append((definition, tally))
        part, emphasis = self._open, self._emphasis.get(tally.window, 1.0)
        first = definition.mechanism.search_cells * self._is_group
        if part and part.definition is definition and tally.window in part.devices:
            part.absorb(_Part(definition, tally, self._stands_for, emphasis, first))
        else:
            self._close()
            self._stands_for = float(1 / definition.rate(tally.window)) if definition.draw else 1.0
            self._open = _Part(definition, tally, self._stands_for, emphasis, first)
        self.window_reports[tally.window] += tally.reports
        self.device_windows += tally.reports * self._stands_for

    def repeated(self, times: int) -> Self:
        """As it would be if the same devices went on reporting alike for `times` as long."""
        self._close()
        longer = copy(self)
        longer._repeats = times
        return longer

    def _close(self) -> None:
        if not self._open:
            return
        parts = self._parts.setdefault(self._open.definition, [])
        parts.append(self._open)
        self._open = None
        if len(parts) > 1:
            is_large = parts[0].definition.mechanism.cell_count > _LARGE_CELLS
            by_size = sorted(parts, key=lambda part: part.size)
            smaller, larger = min(pairwise(by_size), key=lambda two: two[1].size / two[0].size)
            is_full = len(parts) > (_MOST_LARGE_PARTS if is_large else _MOST_PARTS)
            if is_full or larger.size < _ALIKE * smaller.size:
                older, newer = sorted((smaller, larger), key=parts.index)
                older.absorb(newer)
                parts.remove(newer)

    def channels(self, emphasis: Callable[[_Part], float] = lambda _: 1.0) -> Iterator[Channel]:
        """One at a time, to spare memory. Those with the same mechanism come together."""
        self._close()
        for definition in sorted(self._parts, key=lambda each: repr(each.channel)):
            counts = np.zeros(definition.mechanism.cell_count)
            weights = squared_weights = noise = 0.0
            for part in self._parts[definition]:
                factor = emphasis(part)
                counts[part.first :][part.cells] += factor * part.counts
                weights += factor * part.weights
                noise += factor**2 * part.noise
                squared_weights += factor**2 * part.squared_weights
            if weights:
                weight = squared_weights / weights
                scale = weight / self._repeats
                noise /= weight * scale
                yield Channel(definition, counts / scale, weights / scale, weight, noise)

    def sample(self, measure: Callable[[Channel], Moments]) -> Sample:
        """Measure each channel and merge them. The pool must have reports."""
        moments = _merged(self.channels(), measure)
        if len(self.window_reports) * self._repeats == 1:
            return Sample(moments)
        parts = [part for parts in self._parts.values() for part in parts]
        devices = dict.fromkeys(self.window_reports, 0.0)
        for part in parts:
            for window, count in part.devices.items():
                devices[window] += count
        overlap = self._overlap(parts, devices)
        if len(parts) == 1 or len(devices) == 1:
            return Sample(moments, overlap)
        # What two windows share is part of the smaller, so that is where to measure it.
        sizes = np.array(list(devices.values()))
        pairs = dict(zip(devices, pairs_as_the_smaller(sizes).tolist(), strict=True))
        returning = self.channels(
            lambda part: sum(pairs[at] * n for at, n in part.devices.items()) / part.all_devices
        )
        return Sample(moments, overlap, _merged(returning, measure))

    def _overlap(self, parts: Sequence[_Part], devices: Mapping[int, float]) -> Overlap:
        sizes = np.array(list(devices.values()))
        emphasis = np.array([self._emphasis.get(window, 1.0) for window in devices])
        size_variance = sum(part.size_variance for part in parts)
        if size_variance and not self._emphasis:
            # Under draws, a window with no report may still have had devices.
            span = parts[0].definition.window
            windows = index_of(span, max(devices)) - index_of(span, min(devices)) + 1
            sizes, emphasis = np.pad(sizes, (0, windows - len(sizes))), np.ones(windows)
        size_variance /= len(sizes)
        sizes, emphasis = np.tile(sizes, self._repeats), np.tile(emphasis, self._repeats)
        return Overlap.of(sizes, size_variance, emphasis)


def _merged(channels: Iterable[Channel], measure: Callable[[Channel], Moments]) -> Moments:
    def measured(channel: Channel) -> Moments:
        if not channel.noise:
            return measure(channel)
        return with_dummies(
            lambda counts: measure(channel._replace(counts=counts)),
            channel.counts,
            channel.reports,
            channel.noise,
        )

    return merge((measured(channel), channel.weight) for channel in channels)
