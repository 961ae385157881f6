"""Read counts back: folded windows, plus the parts that shards still hold.

Folding moves counts between cluster slots, which no command can read together. So a reader looks
again after reading a window's parts, and starts that window afresh if any has moved.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from cachetools import TTLCache

from deniable_server.store.connection import Command, StoreUnavailable
from deniable_server.store.folded import FoldedWindow, folded_by_window, list_folded, read_folded
from deniable_server.store.keys import Series, decode_labels, shuffles_end, span_name
from deniable_server.store.layout import Layout
from deniable_server.store.packing import Packed
from deniable_server.store.parts import Part, list_first_parts, list_parts, read_parts
from deniable_server.tally import LabelFilter, check_reader, matches
from deniable_shared.windows import end_of

_FOLDED_PER_LISTING = 512
_BYTES_PER_READ = 1 << 20
_PART_BYTES = 512  # a part's weight against that limit
_TRIES, _TRY_SECONDS = 100, 0.01
_CACHE_BYTES, _ENTRY_BYTES = 32 << 20, 800
# A failover can take a shard back to a number of ids that it had before, with other counts.
_CACHE_SECONDS = 600

# Label sets with their counts. A label set may come twice, folded and not.
WindowTallies = list[tuple[str, Packed]]


class _Window(NamedTuple):
    """Where a window's counts are. No part here is also in `folded`."""

    start: int
    folded: FoldedWindow | None
    parts: list[Part]

    @classmethod
    def of(cls, start: int, folded: FoldedWindow | None, parts: Iterable[Part]) -> "_Window":
        seals = folded.seals if folded else {}
        return cls(start, folded, [p for p in parts if p.shard not in seals.get(p.seal, ())])

    @property
    def progress(self) -> Hashable:
        """Changes with each step of a fold, and with no batch."""
        return self.folded and self.folded.version, tuple(p for p in self.parts if p.seal)


class SumCache:
    """Sums of parts that were read lately. A sum is given only for the stamp that it had."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sums: TTLCache[Hashable, tuple[int, Packed]] = TTLCache(
            _CACHE_BYTES, _CACHE_SECONDS, getsizeof=lambda entry: _ENTRY_BYTES + len(entry[1].data)
        )

    def get(self, key: Hashable, stamp: int, with_cells: bool) -> Packed | None:
        with self._lock:
            stamped, packed = self._sums.get(key, (None, Packed(0)))
        return packed if stamped == stamp and (packed.data or not with_cells) else None

    def put(self, key: Hashable, stamp: int, packed: Packed) -> None:
        with self._lock:
            self._sums[key] = stamp, packed


class Reader:
    """Tallies are listed by window and label set, so unwanted counts are never fetched."""

    def __init__(
        self,
        layout: Layout,
        series: Series,
        labels: LabelFilter | None = None,
        with_cells: bool = True,
        sums: SumCache | None = None,
        by_labels: bool = True,
    ) -> None:
        self._by_labels = by_labels
        self._layout, self._series, self._with_cells, self._sums = layout, series, with_cells, sums
        self._is_wanted: Callable[[str], bool] = cache(
            lambda label_set: matches(decode_labels(label_set), labels)
        )

    def windows(self, first: int | None, last: int | None) -> Iterator[tuple[int, WindowTallies]]:
        """Oldest first."""
        bounds = (-math.inf if first is None else first, math.inf if last is None else last)
        for group in _in_groups(self._locate(*bounds)):
            found = self._read(group)
            for start in (window.start for window in group):
                yield start, found[start] if start in found else self._read_again(start)

    def _locate(self, first: float, last: float) -> Iterator[_Window]:
        while first <= last:
            check_reader()
            # Parts first: whatever has left the shards by then is in the folded windows.
            parts, until = list_first_parts(self._layout, self._series, first, last)
            listed = list_folded(self._layout, self._series, first, until, _FOLDED_PER_LISTING)
            if len(listed) == _FOLDED_PER_LISTING:
                until = listed[-1][1]
            stored, held = {int(start): each for each, start in listed}, self._by_window(parts)
            for start in sorted(each for each in {*stored, *held} if each <= until):
                folded = FoldedWindow.parse(stored[start], start) if start in stored else None
                yield _Window.of(start, folded, held[start])
            if until == last:
                return
            first = until + 1

    def _by_window(self, parts: Iterable[Part]) -> defaultdict[int, list[Part]]:
        windows = defaultdict(list)
        for part in parts:
            if self._is_wanted(part.label_set):
                windows[part.window].append(part)
        return windows

    def _read_again(self, start: int) -> WindowTallies:
        for _ in range(_TRIES):
            located = list(self._locate(start, start))
            found = self._read(located)
            if start in found or not located:
                return found.get(start, [])
            time.sleep(_TRY_SECONDS)
        raise StoreUnavailable("a window kept moving while it was read")

    def _read(self, group: Sequence[_Window]) -> dict[int, WindowTallies]:
        """Leaves out the windows that moved meanwhile."""
        check_reader()
        folded, unfolded = self._read_folded(group), self._read_unfolded(group)
        return {start: folded[start] + unfolded[start] for start in folded if start in unfolded}

    def _read_folded(self, group: Sequence[_Window]) -> dict[int, WindowTallies]:
        wanted: list[tuple[FoldedWindow, Sequence[int]]] = [
            (folded, [at for at, each in enumerate(folded.label_sets) if self._is_wanted(each)])
            for _, folded, _ in group
            if folded
        ]
        if self._with_cells:
            if not self._by_labels:
                wanted = [(each, each.with_sum(positions)) for each, positions in wanted]
            found = read_folded(self._layout, self._series, wanted)
        else:
            found = {
                each.window: [(each.label_sets[at], Packed(each.totals[at])) for at in positions]
                for each, positions in wanted
            }
        return found | {window.start: [] for window in group if not window.folded}

    def _read_unfolded(self, group: Sequence[_Window]) -> dict[int, WindowTallies]:
        found: dict[int, WindowTallies] = {window.start: [] for window in group}
        stamps = self._stamps(group) if self._sums else {}
        unread: list[Part] = []
        for window in group:
            for label_set, parts in groupby(window.parts, lambda part: part.label_set):
                place = window.start, label_set
                key = self._series, place
                if self._sums and (known := self._sums.get(key, stamps[place], self._with_cells)):
                    found[window.start].append((label_set, known))
                else:
                    unread += parts
        if unread:
            sums = read_parts(self._layout, self._series, unread, self._with_cells)
            read = {part.window for part in unread}
            for start in self._moved([window for window in group if window.start in read]):
                del found[start]
            for place, packed in sums.items():
                if place[0] in found:
                    found[place[0]].append((place[1], packed))
                    if self._sums:
                        self._sums.put((self._series, place), stamps[place], packed)
        return found

    def _stamps(self, group: Sequence[_Window]) -> dict[tuple[int, str], int]:
        """For each tally, a number that changes whenever the sum of its parts may have.

        Every batch adds to its shard's count of ids for the window, so ingest pays nothing for it.
        """
        layout, series = self._layout, self._series
        commands: dict[Hashable, Command] = {}
        for start, _, parts in group:
            end = end_of(series.window, start)
            span, mixed = (span_name(series.app, start, each) for each in (end, shuffles_end(end)))
            for shard in {part.shard for part in parts}:
                commands[shard] = ("HGET", layout.shards[shard].state, "salt")
                commands[start, shard] = ("HGET", layout.shards[shard].ids(span), "n")
                commands[start, shard, "mixed"] = ("HGET", layout.shards[shard].ids(mixed), "n")
        seen = dict(zip(commands, layout.redis.pipeline([*commands.values()]), strict=True))
        stamps = {}
        for start, folded, parts in group:
            for label_set, here in groupby(parts, lambda part: part.label_set):
                states = [
                    (p, seen[p.shard], seen[start, p.shard], seen[start, p.shard, "mixed"])
                    for p in here
                ]
                stamps[start, label_set] = hash((folded and folded.version, *states))
        return stamps

    def _moved(self, windows: Sequence[_Window]) -> list[int]:
        bounds = self._layout, self._series, windows[0].start, windows[-1].start
        parts, folded = self._by_window(list_parts(*bounds)), folded_by_window(*bounds)
        return [
            each.start
            for each in windows
            if _Window.of(each.start, folded.get(each.start), parts[each.start]).progress
            != each.progress
        ]


def first_window(layout: Layout, series: Series) -> int | None:
    starts = [part.window for part in list_parts(layout, series, -math.inf, math.inf, 1)]
    starts += [int(start) for _, start in list_folded(layout, series, -math.inf, math.inf, 1)]
    return min(starts, default=None)


def _in_groups(windows: Iterable[_Window]) -> Iterator[list[_Window]]:
    """As many as one round of reads should hold."""
    group, size = [], 0
    for window in windows:
        group.append(window)
        size += len(window.parts) * _PART_BYTES + (sum(window.folded.sizes) if window.folded else 0)
        if size >= _BYTES_PER_READ:
            yield group
            group, size = [], 0
    if group:
        yield group
