"""Tallies held in memory, for simulations that need no server."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable_server.tally import (
    Counts,
    LabelFilter,
    Registration,
    ReportCount,
    Tally,
    check_reader,
    matches,
    tally_of,
)
from deniable_shared.definition import Definition
from deniable_shared.schema import Schema

# By label set: the cells that occur, and their counts.
_Window = dict[frozenset[tuple[str, str]], tuple[Counts, Counts]]


class MemorySource:
    """A TallySource for one app. Its schemas come oldest first."""

    def __init__(self, *schemas: Schema) -> None:
        self._schemas = schemas
        self._windows: defaultdict[bytes, dict[int, _Window]] = defaultdict(dict)

    def add(
        self, definition: Definition, window: int, labels: Mapping[str, str], cells: NDArray[Any]
    ) -> None:
        """Count reports, given as one row of cells each."""
        counts = np.bincount(cells.ravel().astype(np.int64))
        self.add_counts(definition, window, labels, counts)

    def add_counts(
        self, definition: Definition, window: int, labels: Mapping[str, str], counts: Counts
    ) -> None:
        """`counts` has a count for each cell from the first, as the store would hold them."""
        tallies, key = (
            self._windows[definition.id].setdefault(window, {}),
            frozenset(labels.items()),
        )
        if earlier := tallies.get(key):
            counts = np.pad(counts, (0, max(earlier[0].max(initial=0) + 1 - len(counts), 0)))
            counts[earlier[0]] += earlier[1]
        cells = np.flatnonzero(counts)
        tallies[key] = cells, counts[cells]

    def apps(self) -> Sequence[str]:
        return [self._schemas[0].app]

    def schemas(self, app: str) -> Sequence[Schema]:
        return self._schemas if app in self.apps() else ()

    def registrations(self, app: str) -> Sequence[Registration]:
        return [Registration(schema) for schema in self.schemas(app)]

    def tallies(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
        by_labels: bool = True,
    ) -> Iterator[Tally]:
        for window, tallies in sorted(self._windows[definition.id].items()):
            if (first is None or first <= window) and (last is None or window <= last):
                check_reader()
                for own, stored in tallies.items():
                    if matches(dict(own), labels):
                        yield tally_of(definition, window, dict(own), *stored)

    def report_counts(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
    ) -> Iterator[ReportCount]:
        for tally in self.tallies(app, definition, first, last, labels):
            yield ReportCount(tally.window, tally.labels, tally.reports)

    def first_window(self, app: str, definition: Definition) -> int | None:
        return min(self._windows[definition.id], default=None)

    def excluded(self, app: str, metric: str) -> Sequence[int]:
        return ()

    def mixer_status(self, app: str) -> None:
        return None

    def oldest_accepted(self, window: str) -> int:
        return 0
