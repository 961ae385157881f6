"""Counts, as the store hands them to queries."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.labels import ABSENT
from deniable_shared.schema import Schema

Counts = NDArray[np.int64]
# For each label that is filtered on, the values that it may take.
LabelFilter = Mapping[str, frozenset[str]]

_is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)


def matches(labels: Mapping[str, str], wanted: LabelFilter | None) -> bool:
    return not wanted or all(labels.get(name, ABSENT) in wanted[name] for name in wanted)


class Tally(NamedTuple):
    """Reports of one definition, window and set of labels. Tallies that share those three add.

    `counts[i]` reports held `cells[i]`, and no cell repeats. An absent label is left out.

    After a mixer, the dummies' mean is taken off, and `noise` is the variance left in each cell.
    `cover` is as much noise again, which the mixer does not know, for figures that are published.
    """

    window: int
    labels: Mapping[str, str]
    reports: int
    cells: Counts
    counts: NDArray[Any]
    noise: float = 0.0
    cover: NDArray[np.float64] | None = None


def mixed_counts(opened: Counts, dummies: int, trials: int, cover: Counts) -> Counts:
    """What a shuffle adds to the store: its cells, dummies and all, then what takes those off."""
    return np.concatenate([opened, [dummies, trials], cover])


def tally_of(
    definition: Definition, window: int, labels: Mapping[str, str], cells: Counts, counts: Counts
) -> Tally:
    """From stored counts, which may hold `mixed_counts`."""
    size = definition.mechanism.cell_count
    if not len(cells) or cells.max() < size:
        reports = int(counts.sum()) // definition.mechanism.report_length
        return Tally(window, labels, reports, cells, counts)
    stored = np.zeros(2 * size + 2, np.int64)
    stored[cells] = counts
    opened, (dummies, trials), cover = np.split(stored, [size, size + 2])
    reports, real = int(opened.sum() - dummies), opened - dummies / size
    return Tally(window, labels, reports, np.arange(size), real, trials / 4, cover - cover.mean())


class ReportCount(NamedTuple):
    """A tally without its cells."""

    window: int
    labels: Mapping[str, str]
    reports: int


class Registration(NamedTuple):
    """When a schema was first registered, if the store knows, and when last rolled back to."""

    schema: Schema
    registered: int | None = None
    made_newest: int | None = None


class MixerStatus(NamedTuple):
    """What the last call on an app's mixer found. Times are Unix seconds."""

    checked: int
    waiting: int = 0
    last_shuffle: int | None = None
    next_shuffle: int | None = None
    problem: str | None = None


class TallySource(Protocol):
    """All that a query needs from storage. What was deleted is absent throughout."""

    def apps(self) -> Sequence[str]: ...

    def schemas(self, app: str) -> Sequence[Schema]:
        """Every schema the app ever registered, oldest first; none for an unknown app."""

    def registrations(self, app: str) -> Sequence[Registration]:
        """In the order of `schemas`."""

    def tallies(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
        by_labels: bool = True,
    ) -> Iterable[Tally]:
        """The matching tallies of windows that start from `first` to `last`, window by window.

        Without `by_labels`, a window's tallies may come added up, under no labels, which is faster.
        """

    def report_counts(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
    ) -> Iterable[ReportCount]:
        """As `tallies`, and far cheaper."""

    def first_window(self, app: str, definition: Definition) -> int | None:
        """The earliest that has reports, under any labels."""

    def excluded(self, app: str, metric: str) -> Collection[int]:
        """The windows that the operator leaves out of queries."""

    def mixer_status(self, app: str) -> MixerStatus | None: ...

    def oldest_accepted(self, window: str) -> int:
        """Windows of this length that ended at or before this moment take no more reports."""


class ReadAbandoned(DeniableError):
    """Nobody is waiting for the answer."""


@contextmanager
def stop_when(is_abandoned: Callable[[], bool]) -> Iterator[None]:
    """Inside, reads raise ReadAbandoned at their next step once `is_abandoned()` is true."""
    token = _is_abandoned.set(is_abandoned)
    try:
        yield
    finally:
        _is_abandoned.reset(token)


def check_reader() -> None:
    if _is_abandoned.get()():
        raise ReadAbandoned("the reader has left")
