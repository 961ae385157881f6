"""Windows whose reports may be fake: too many of them, or counts that no honest fleet sends."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import sqrt
from statistics import median

import numpy as np

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.parameters import Query
from deniable_server.tally import Tally
from deniable_shared.definition import Definition
from deniable_shared.windows import WINDOWS, end_of, start_of

# Chance alone strays this many standard deviations about once in a billion tries.
_FAR = 6
_SPIKE, _OVER_ACTIVE = 3, 1.5
_NEIGHBOURS, _FEWEST_NEIGHBOURS = 7, 3
_FEWEST_REPORTS = 100
_MOST_CELLS = 1024


class Plausibility:
    """Whatever devices hold, a report names a value with a chance between two known bounds."""

    def __init__(self) -> None:
        self._open: tuple[Definition, int] | None = None
        self._counts, self._reports, self._noise = np.zeros(0), 0, 0.0
        self._impossible: set[int] = set()

    def add(self, definition: Definition, tally: Tally) -> None:
        mechanism = definition.mechanism
        if mechanism.name not in ("rr", "subset", "levels") or mechanism.cell_count > _MOST_CELLS:
            return
        if self._open != (definition, tally.window):
            self._close()
            self._open, self._counts = (definition, tally.window), np.zeros(mechanism.cell_count)
        self._counts[tally.cells] += tally.counts
        self._reports += tally.reports
        self._noise += tally.noise

    def impossible(self) -> set[int]:
        self._close()
        return self._impossible

    def _close(self) -> None:
        if self._open and self._reports >= _FEWEST_REPORTS:
            definition, window = self._open
            oracle = getattr(definition.mechanism, "response", definition.mechanism)
            hit, miss = (float(each) * self._reports for each in oracle.support())  # type: ignore[union-attr]
            slack = _FAR * sqrt(self._reports / 4 + self._noise)
            if self._counts.max() > hit + slack or self._counts.min() < miss - slack:
                self._impossible.add(window)
        self._open, self._reports, self._noise = None, 0, 0.0


def crowded(
    schemas: AppSchemas, query: Query, windows: Mapping[Definition, Counter[int]]
) -> Iterator[tuple[int, str]]:
    """Each window with far more reports than it should have, and how that shows."""
    reports = sum(windows.values(), Counter[int]())
    if not (large := sorted(at for at in reports if reports[at] >= _FEWEST_REPORTS)):
        return
    definition = next(iter(windows))
    span, around = definition.window, reports
    if len(reports) <= _NEIGHBOURS and (query.first or query.last):
        reach = _NEIGHBOURS * (end_of(span, large[0]) - large[0])
        around = _counts(schemas, list(windows), large[0] - reach, large[-1] + reach, query)
    allowed = _allowed_by_presence(schemas, query, windows, large)
    starts = sorted(around)
    for at, window in enumerate(starts):
        if window not in reports or (count := reports[window]) < _FEWEST_REPORTS:
            continue
        before, after = starts[max(at - _NEIGHBOURS, 0) : at], starts[at + 1 :][:_NEIGHBOURS]
        usual = max(median([around[each] for each in side] or [0]) for side in (before, after))
        if len(before) >= _FEWEST_NEIGHBOURS and _exceeds(count, usual, _SPIKE):
            yield window, f"has {count:,} reports, where {usual:,.0f} are usual"
        elif window in allowed and _exceeds(count, allowed[window], _OVER_ACTIVE):
            yield (
                window,
                f"has {count:,} reports, and its active devices send {allowed[window]:,.0f}",
            )


def _exceeds(count: int, expected: float, factor: float) -> bool:
    return count > factor * expected + _FAR * sqrt(expected)


def _allowed_by_presence(
    schemas: AppSchemas, query: Query, windows: Mapping[Definition, Counter[int]], large: list[int]
) -> dict[int, float]:
    """Under no label filter, since a device's labels can differ from report to report."""
    definition = next(iter(windows))
    presence = [each.definition for each in schemas.schema_of(definition).presence.values()]
    covering = [each for each in presence if each.window in (definition.window, "month")]
    if definition.is_presence or query.labels or not covering:
        return {}
    shortest = min(covering, key=lambda each: WINDOWS.index(each.window))
    span, first = shortest.window, start_of(shortest.window, large[0])
    active = _counts(schemas, schemas.included(shortest.name, ()), first, large[-1], Query())
    return {
        window: active[start_of(span, window)] * max(float(each.rate(window)) for each in windows)
        for window in large
        # Older versions of the app may lack the presence metric, and then nothing is known.
        if active[start_of(span, window)]
        and all(shortest.name in s.entries for s in schemas.schemas)
    }


def _counts(
    schemas: AppSchemas, definitions: list[Definition], first: int, last: int, query: Query
) -> Counter[int]:
    totals: Counter[int] = Counter()
    for each in definitions:
        for count in schemas.source.report_counts(schemas.app, each, first, last, query.labels):
            totals[count.window] += count.reports
    return totals
