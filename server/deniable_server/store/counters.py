"""Counts of what ingest did, kept in Redis so that they span workers and aggregators."""

import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from deniable_server.store.connection import Command, script
from deniable_server.store.layout import Layout

ACCEPTED = "accepted"
REFUSED_BATCHES = "refused_batches"
REFUSED_REPORTS = "refused_reports"
CAPPED_LABELS = "capped_labels"
# The commit script keeps these, in the order of IngestHealth, so they are exact.
SHARD_TOTALS = ("batches", "reports", "duplicates")

_BY_APP = (ACCEPTED, REFUSED_BATCHES, REFUSED_REPORTS, CAPPED_LABELS)
_LAST_ACCEPTED = "last_accepted"
BAD_FIELD = "field"  # beside the kinds of unregistered name
_NAME_LENGTH = 100
_NAMES_PER_FLUSH, _NAMES_PER_STEP = 256, 100


class _Recent(NamedTuple):
    """A trailing span of time, counted in steps: the one under way, and the whole span before."""

    seconds: int
    step: int

    def starts(self, now: int) -> range:
        current = now - now % self.step
        return range(current, current - self.seconds - 1, -self.step)


_HOUR, _DAY = _Recent(3600, 300), _Recent(86_400, 3600)


class IngestHealth(NamedTuple):
    """Totals since the store was created. Refusals are by error code, and up to a second old."""

    accepted_batches: int
    accepted_reports: int
    duplicate_batches: int
    refused_batches: dict[str, int]
    refused_reports: dict[str, int]


class AppCounts(NamedTuple):
    """Refusals are by error code. `capped_labels` counts batches, by label or `*` for all."""

    accepted_batches: int
    accepted_reports: int
    duplicate_batches: int
    refused_batches: dict[str, int]
    refused_reports: dict[str, int]
    capped_labels: dict[str, int]

    @classmethod
    def none(cls) -> "AppCounts":
        return cls(0, 0, 0, {}, {}, {})


class Unknown(NamedTuple):
    """A name that senders use and no schema has. It is their text, so escape it."""

    kind: str
    app: str
    name: str
    last_day: int
    last_hour: int


class Activity(NamedTuple):
    """By app, where "" stands for no known app. The commonest unknown names come first."""

    total: dict[str, AppCounts]
    last_day: dict[str, AppCounts]
    last_hour: dict[str, AppCounts]
    last_accepted: dict[str, int]
    unknown: list[Unknown]


class Counters:
    """Adds in memory and writes in `flush`, so a flood of bad requests costs Redis nothing.

    Families and names come from the code, and apps from the registry, so their number is bounded.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._redis, self._keys = layout, layout.redis, layout.shared
        self._adding, self._flushing = threading.Lock(), threading.Lock()
        self._amounts: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        self._unknown: Counter[str] = Counter()
        self._writer, self._sequence = "", 0
        self._unconfirmed: Command | None = None

    def add(self, family: str, name: str, amount: int = 1, app: str = "") -> None:
        with self._adding:
            self._amounts[app, family, name] += amount

    def add_accepted(self, app: str, reports: int, is_duplicate: bool) -> None:
        with self._adding:
            if is_duplicate:
                self._amounts[app, ACCEPTED, "duplicates"] += 1
            else:
                self._amounts[app, ACCEPTED, "batches"] += 1
                self._amounts[app, ACCEPTED, "reports"] += reports

    def add_unknown(self, kind: str, app: str, name: str) -> None:
        member = f"{app} {kind} {name[:_NAME_LENGTH]}"
        with self._adding:
            if member in self._unknown or len(self._unknown) < _NAMES_PER_FLUSH:
                self._unknown[member] += 1

    def flush(self) -> None:
        with self._flushing:
            self._send()
            with self._adding:
                amounts, self._amounts = self._amounts, defaultdict(int)
                unknown, self._unknown = self._unknown, Counter()
            if amounts or unknown:
                # Chosen late, so that workers forked from one process do not share it.
                self._writer = self._writer or secrets.token_hex(8)
                self._sequence += 1
                keys = {self._keys.last_flush(self._writer): 1}
                flat = [
                    part
                    for command, key, *rest in self._writes(amounts, unknown, int(time.time()))
                    for part in (command, keys.setdefault(key, len(keys) + 1), *rest)
                ]
                self._unconfirmed = script("write_once", list(keys), self._sequence, *flat)
                self._send()

    def family(self, family: str) -> dict[str, int]:
        stored, start = self._redis.call("HGETALL", self._keys.counters), f"{family}:".encode()
        return {
            field.removeprefix(start).decode(): int(amount)
            for field, amount in sorted(stored.items())
            if field.startswith(start)
        }

    def health(self) -> IngestHealth:
        self.flush()
        batches, reports, duplicates = (sum(self._layout.shard_numbers(n)) for n in SHARD_TOTALS)
        refused = self.family(REFUSED_BATCHES), self.family(REFUSED_REPORTS)
        return IngestHealth(batches, reports, duplicates, *refused)

    def activity(self) -> Activity:
        self.flush()
        now = int(time.time())
        total = self._sum_hashes([self._keys.app_counters])
        day, hour = (self._sum_hashes(self._counter_keys(span, now)) for span in (_DAY, _HOUR))
        day_names, hour_names = (self._sum_names(span, now) for span in (_DAY, _HOUR))
        unknown = []
        for member, count in (day_names | hour_names).most_common(_NAMES_PER_STEP):
            app, kind, name = member.split(" ", 2)
            unknown.append(Unknown(kind, app, name, count, hour_names[member]))
        last_accepted = {
            key[0]: moment for key, moment in total.items() if key[1] == _LAST_ACCEPTED
        }
        return Activity(_by_app(total), _by_app(day), _by_app(hour), last_accepted, unknown)

    def forget(self, app: str) -> None:
        now, start = int(time.time()), f"{app} ".encode()
        recent = [key for span in (_DAY, _HOUR) for key in self._counter_keys(span, now)]
        for key in (self._keys.app_counters, *recent):
            if fields := [f for f in self._redis.call("HGETALL", key) if f.startswith(start)]:
                self._redis.call("HDEL", key, *fields)

    def _writes(
        self, amounts: Mapping[tuple[str, str, str], int], unknown: Mapping[str, int], now: int
    ) -> Iterator[Command]:
        keys, by_app = self._keys, {}
        for (app, family, name), amount in amounts.items():
            if family != ACCEPTED:
                yield "HINCRBY", keys.counters, f"{family}:{name}", amount
            elif name == "batches":
                yield "HSET", keys.app_counters, f"{app} {_LAST_ACCEPTED} ", _HOUR.starts(now)[0]
            if family in _BY_APP:
                by_app[f"{app} {family} {name}"] = amount
        yield from (("HINCRBY", keys.app_counters, *each) for each in by_app.items())
        for span in (_HOUR, _DAY):
            step = span.step, span.starts(now)[0]
            counters, names = keys.recent_counters(*step), keys.unknown_names(*step)
            yield from (("HINCRBY", counters, *each) for each in by_app.items())
            yield from (("ZINCRBY", names, count, member) for member, count in unknown.items())
            yield "ZREMRANGEBYRANK", names, 0, -_NAMES_PER_STEP - 1
            yield from (("EXPIRE", k, span.seconds + span.step, "NX") for k in (counters, names))

    def _send(self) -> None:
        if self._unconfirmed:
            self._redis.call(*self._unconfirmed)
            self._unconfirmed = None

    def _counter_keys(self, span: _Recent, now: int) -> list[str]:
        return [self._keys.recent_counters(span.step, start) for start in span.starts(now)]

    def _sum_hashes(self, keys: Iterable[str]) -> Counter[tuple[str, ...]]:
        sums: Counter[tuple[str, ...]] = Counter()
        for stored in self._redis.pipeline([("HGETALL", key) for key in keys]):
            for field, amount in stored.items():
                sums[tuple(field.decode().split(" ", 2))] += int(amount)
        return sums

    def _sum_names(self, span: _Recent, now: int) -> Counter[str]:
        sums: Counter[str] = Counter()
        keys = [self._keys.unknown_names(span.step, start) for start in span.starts(now)]
        for flat in self._redis.pipeline([("ZRANGE", key, 0, -1, "WITHSCORES") for key in keys]):
            for member, count in zip(flat[::2], flat[1::2], strict=True):
                sums[member.decode()] += int(float(count))
        return sums


def _by_app(sums: Mapping[tuple[str, ...], int]) -> dict[str, AppCounts]:
    apps: defaultdict[str, defaultdict[str, dict[str, int]]]
    apps = defaultdict(lambda: defaultdict(dict))
    for (app, family, name), amount in sorted(sums.items()):
        apps[app][family][name] = amount
    found = {}
    for app, families in apps.items():
        batches, reports, duplicates = (families[ACCEPTED].get(name, 0) for name in SHARD_TOTALS)
        by_name = families[REFUSED_BATCHES], families[REFUSED_REPORTS], families[CAPPED_LABELS]
        found[app] = AppCounts(batches, reports, duplicates, *by_name)
    return found
