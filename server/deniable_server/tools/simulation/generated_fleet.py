"""Devices with made-up values, for trying a schema before there is any data.

The values are uneven, so that a wrong estimate would show.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from math import isqrt, sqrt
from string import ascii_lowercase
from typing import Any

import numpy as np

from deniable_server.estimators.base import Floats
from deniable_server.tools.simulation.fleet import Device, cleaned
from deniable_server.tools.simulation.lives import Life
from deniable_shared.definition import Definition
from deniable_shared.metric_types import MetricType
from deniable_shared.metric_types.base import Form
from deniable_shared.schema import Schema

# A larger fleet repeats these, so its truth is exact and costs no more to count.
_MOST_DISTINCT_DEVICES = 10_000
_CHUNK_DEVICES = 2500
_DISTINCT_STRINGS = 100
_RECORDED_SHARE, _LEAN = 0.9, 1.3
_RELEASES = (("1.0.0", "1.1.0"), ("1.0", "1.1"))
# Fixes the true values alone. Their randomization has no seed.
_SEED = 0

# Each call gives every device another position from 0 to 1.
Positions = Callable[[], Floats]


class GeneratedFleet:
    """With `lives`, devices differ in their habits, and those who stay differ in their values."""

    def __init__(
        self,
        schema: Schema,
        definitions: Sequence[Definition],
        size: int,
        lives: Sequence[Life] = (),
    ) -> None:
        self.definitions, self._size, self._lives = definitions, size, lives
        self._labels = [label for label in schema.labels.values() if label.values]
        # A pattern lists no values to draw from, so only a version is made up.
        patterns = [label for label in schema.labels.values() if label.pattern and lives]
        self._releases = {
            label.name: pair
            for label in patterns
            for pair in _RELEASES
            if all(map(label.allows, pair))
        }

    def __iter__(self) -> Iterator[Device]:
        distinct = min(self._size, _MOST_DISTINCT_DEVICES)
        copies, spare = divmod(self._size, distinct)
        before, after = (
            tuple((n, pair[at]) for n, pair in self._releases.items()) for at in (0, 1)
        )
        for start in range(0, distinct, _CHUNK_DEVICES):
            numbers = range(start, min(start + _CHUNK_DEVICES, distinct))
            lives = [self._lives[n % len(self._lives)] if self._lives else None for n in numbers]
            positions = _even_positions(
                numbers, [bool(each and each.habit != "regular") for each in lives]
            )
            labels = self._labels_of((np.array(numbers) + 0.5) / distinct)
            columns = [_recorded(each, positions) for each in self.definitions]
            for at, (number, *values) in enumerate(zip(numbers, *columns, strict=True)):
                held = tuple((name, picks[at]) for name, picks in labels.items())
                yield Device(
                    held + before, values, copies + (number < spare), lives[at], held + after
                )

    def _labels_of(self, positions: Floats) -> dict[str, list[str]]:
        """Each value takes a run of devices, and the next label divides each run again."""
        labels = {}
        for label in self._labels:
            ranks = _ranks(len(label.values), positions)
            labels[label.name] = [label.values[rank] for rank in ranks]
            ends = np.append(0, _zipf_ends(len(label.values)))
            positions = np.minimum((positions - ends[ranks]) / np.diff(ends)[ranks], 1)
        return labels


def _even_positions(numbers: range, leans: Sequence[bool]) -> Positions:
    """Irrational steps round a circle spread evenly over any run, so no label differs by luck."""
    primes = (n for n in count(2) if all(n % factor for factor in range(2, isqrt(n) + 1)))
    powers = np.where(leans, _LEAN, 1)
    return lambda: ((np.array(numbers) + 1) * sqrt(next(primes)) % 1) ** powers


def _recorded(definition: Definition, positions: Positions) -> list[Any]:
    values = _values(definition.type, positions)
    if not definition.hides_occurrence:
        return values
    is_recorded = positions() < _RECORDED_SHARE
    return [value if kept else None for value, kept in zip(values, is_recorded, strict=True)]


def _values(kind: MetricType, positions: Positions) -> list[Any]:
    return [cleaned(kind, value) for value in _GENERATORS[kind.form](kind, positions)]


def _zipf_ends(size: int, steepness: float = 1) -> Floats:
    """Where each rank's part of the positions ends, by Zipf's law."""
    running = np.cumsum(np.arange(1.0, size + 1) ** -steepness)
    return np.asarray(running / running[-1])


def _ranks(size: int, positions: Floats, steepness: float = 1) -> list[int]:
    return list(np.searchsorted(_zipf_ends(size, steepness), positions).tolist())


def _picks(words: Sequence[str], positions: Positions) -> list[str]:
    return [words[rank] for rank in _ranks(len(words), positions())]


def _number(kind: MetricType, positions: Positions, lean: float = 2) -> list[float]:
    """A hump, by Kumaraswamy's distribution, that `lean` moves upwards."""
    return list(map(kind.value_at, ((1 - (1 - positions()) ** (1 / 5)) ** (1 / lean)).tolist()))


def _numbers(kind: MetricType, positions: Positions) -> Iterable[Sequence[float]]:
    leans = np.linspace(2, 5, len(kind.example())).tolist()
    return zip(*(_number(kind, positions, lean) for lean in leans), strict=True)


def _words(kind: MetricType, positions: Positions) -> list[Sequence[str]]:
    most = kind.keys()["max_items"]
    rows = zip(*(_picks(kind.names, positions) for _ in range(most)), strict=True)
    return [row[: rank + 1] for row, rank in zip(rows, _ranks(most, positions()), strict=True)]


def _text(kind: MetricType, positions: Positions) -> list[str]:
    alphabet = list(kind.keys()["alphabet"] or ascii_lowercase)
    letters = np.random.default_rng(_SEED).choice(alphabet, (_DISTINCT_STRINGS, 6))
    return _picks(["".join(word) for word in letters], positions)


def _pair(kind: Any, positions: Positions) -> Iterable[Sequence[Any]]:
    """The column leans on the row, so that giving one side changes the other."""
    row = positions()
    column = (row + 2 * positions()) / 3
    rows, columns = _values(kind.rows.kind, lambda: row), _values(kind.columns.kind, lambda: column)
    return zip(rows, columns, strict=True)


def _age(kind: MetricType, positions: Positions) -> list[int]:
    """As many arrive as leave in each window, so these shares are also the retention curve."""
    return _ranks(4 * len(kind.names), positions(), steepness=0.6)


_GENERATORS: dict[Form, Callable[[MetricType, Positions], Iterable[Any]]] = {
    "flag": lambda _, positions: (positions() < 0.3).tolist(),
    "word": lambda kind, positions: _picks(kind.names, positions),
    "words": _words,
    "text": _text,
    "number": _number,
    "numbers": _numbers,
    "pair": _pair,
    "nothing": _age,
}
