"""Active devices in each window, and how many of a window's new devices came back."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.estimate_types import Active, Cohort, Retained
from deniable_server.query.parameters import LABEL_PREFIX, Query
from deniable_server.tally import Tally
from deniable_shared.definition import Definition
from deniable_shared.labels import ABSENT
from deniable_shared.windows import end_of, index_of, iso_time

# First runs get lost, so a few more may come back than were seen to start.
_STRAY_SHARE, _STRAY_DEVICES = 0.01, 3


class Ages:
    """Devices by window and age. An age is known only below each `max_age` in its window."""

    def __init__(self, tallies: Iterable[tuple[Definition, Tally]]) -> None:
        self._devices: Counter[int] = Counter()
        self._ages: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._known: dict[int, int] = {}
        self._span = ""
        for definition, tally in tallies:
            self._span, most = definition.window, definition.type.keys()["max_age"]
            self._devices[tally.window] += tally.reports
            ages = zip(tally.cells.tolist(), tally.counts.tolist(), strict=True)
            self._ages[tally.window].update(dict(ages))
            self._known[tally.window] = min(self._known.get(tally.window, most), most)

    def active(self) -> list[Active]:
        return [
            {
                "window": iso_time(window),
                "devices": devices,
                "new": self._ages[window][0] if self._known[window] else None,
                "running": self._is_running(window),
            }
            for window, devices in sorted(self._devices.items())
        ]

    def cohorts(self, reported: Collection[int] = ()) -> Iterator[Cohort]:
        """A window with no reports, here or in `reported`, tells nothing: it may be an outage."""
        windows = {index_of(self._span, each): each for each in (*self._devices, *reported)}
        longest = max(self._known.values(), default=0)
        for start in sorted(each for each in self._devices if self._known[each]):
            size, first = self._ages[start][0], index_of(self._span, start)
            for age in range(1, longest) if size else ():
                window = windows.get(first + age)
                if window is not None and age < self._known.get(window, longest):
                    back = self._ages[window][age]
                    yield {
                        "cohort": iso_time(start),
                        "age": age,
                        "devices": size,
                        "returned": back,
                        "share": back / size,
                        "running": self._is_running(window),
                    }

    def strays(self) -> tuple[int, int]:
        """The devices that came back beyond those that started, and all that came back."""
        strays = returned = 0
        starts = {index_of(self._span, each): each for each in self._devices}
        for window, ages in self._ages.items():
            for age, back in ages.items():
                if 0 < age < self._known[window]:
                    start = starts.get(index_of(self._span, window) - age)
                    strays += max(back - (0 if start is None else self._ages[start][0]), 0)
                    returned += back
        return strays, returned

    def _is_running(self, window: int) -> bool:
        return time.time() < end_of(self._span, window)


def retention(cohorts: Iterable[Cohort]) -> list[Retained]:
    """At each age, among the cohorts that have lived through it."""
    devices, returned = Counter[int](), Counter[int]()
    for each in cohorts:
        if not each["running"]:
            devices[each["age"]] += each["devices"]
            returned[each["age"]] += each["returned"]
    return [
        {"age": age, "devices": size, "returned": returned[age], "share": returned[age] / size}
        for age, size in sorted(devices.items())
    ]


class LabelHistory:
    """Of the labels that queries filter or group by, those that change as a device ages."""

    def __init__(
        self, schemas: AppSchemas, definitions: Sequence[Definition], queries: Sequence[Query]
    ) -> None:
        names = {name for query in queries for name in query.labels}
        names |= {each.removeprefix(LABEL_PREFIX) for each in queries[0].by} & schemas.labels.keys()
        # A pattern takes values that nobody could list, as versions are.
        self.changing = {name for name in names if any(r.pattern for r in schemas.labels[name])}
        self.windows: set[int] = set()
        if not names or self.changing:
            return
        excluded = schemas.source.excluded(schemas.app, definitions[0].name)
        tallies = [
            (each, tally)
            for each in definitions
            for tally in schemas.source.tallies(schemas.app, each, None, None)
            if tally.window not in excluded
        ]
        last = min((query.last for query in queries if query.last is not None), default=time.time())
        self.windows = {tally.window for _, tally in tallies if tally.window <= last}
        lost, returned = Ages(tallies).strays()
        for name in names:
            by_value = defaultdict(list)
            for pair in tallies:
                by_value[pair[1].labels.get(name, ABSENT)].append(pair)
            moved = sum(Ages(own).strays()[0] for own in by_value.values()) - lost
            if moved > _STRAY_DEVICES + _STRAY_SHARE * returned:
                self.changing.add(name)
