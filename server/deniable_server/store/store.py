"""The store, as the rest of the aggregator sees it."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from deniable_server.store import expiry
from deniable_server.store.connection import Connection, StoreUnavailable, write_anyway
from deniable_server.store.counters import Counters
from deniable_server.store.credentials import Sessions, Tokens
from deniable_server.store.folding import fold
from deniable_server.store.group_commit import GroupCommit
from deniable_server.store.inspection import check_fitness
from deniable_server.store.keys import Series, SharedKeys, decode_labels
from deniable_server.store.label_sets import LabelSets
from deniable_server.store.layout import Layout
from deniable_server.store.packing import unpack
from deniable_server.store.registry import SchemaRegistry, deleted_series, series_of
from deniable_server.store.tallies import Reader, SumCache, first_window
from deniable_server.tally import (
    LabelFilter,
    MixerStatus,
    Registration,
    ReportCount,
    Tally,
    check_reader,
    tally_of,
)
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.manifest_upgrade import wait_days
from deniable_shared.schema import Schema
from deniable_shared.windows import start_of

DAY = 86_400

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoreSettings:
    """The operator's settings that the store obeys."""

    redis: str | None = field(default=None, repr=False)
    key_prefix: str = "deniable:"
    shards: int | None = None
    replicas: int = 0
    late_days: int | None = None
    retention_days: int | None = None
    max_label_sets: int = 10_000

    def open_days(self, window: str) -> int:
        """How long an ended window takes reports: as long as devices keep them, if it can."""
        return self.late_days or min(wait_days(window), self.retention_days or 36_500)


class Store:
    """A TallySource."""

    def __init__(self, settings: StoreSettings, may_create: bool = True) -> None:
        if settings.redis is None:
            raise DeniableError("set DENIABLE_REDIS to a Redis URL, or run `deniable serve`")
        self._settings = settings
        self._redis = Connection(settings.redis)
        try:
            check_fitness(self._redis)
            self.is_new = not self._redis.call("EXISTS", SharedKeys(settings.key_prefix).meta)
            if self.is_new and not may_create:
                raise DeniableError(
                    f"this Redis holds no store under the key prefix '{settings.key_prefix}'"
                )
            self.layout = Layout(self._redis, settings.key_prefix, settings.shards)
            self.registry = SchemaRegistry(self.layout)
            self._closed = expiry.closed(self.layout)
        except BaseException:
            self._redis.close()
            raise
        self.counters = Counters(self.layout)
        self.label_sets = LabelSets(
            self.layout, self.registry, self.counters, settings.max_label_sets
        )
        self.commits = GroupCommit(self.layout, self.registry, settings.replicas)
        self.tokens, self.sessions = Tokens(self.layout, self.registry), Sessions(self.layout)
        self.retention = expiry.Retention(self.layout, settings.retention_days)
        self._sums = SumCache()

    def apps(self) -> Sequence[str]:
        self.registry.refresh()
        return sorted(self.registry.apps)

    def schemas(self, app: str) -> Sequence[Schema]:
        self.registry.refresh()
        known = self.registry.apps.get(app)
        return known.schemas if known else ()

    def registrations(self, app: str) -> Sequence[Registration]:
        self.registry.refresh()
        known = self.registry.apps.get(app)
        return known.registrations if known else ()

    def tallies(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
        by_labels: bool = True,
    ) -> Iterator[Tally]:
        series = series_of(app, definition)
        reader = Reader(self.layout, series, labels, sums=self._sums, by_labels=by_labels)
        for window, tallies in reader.windows(first, last):
            for label_set, packed in tallies:
                yield tally_of(definition, window, decode_labels(label_set), *unpack(packed))

    def report_counts(
        self,
        app: str,
        definition: Definition,
        first: int | None,
        last: int | None,
        labels: LabelFilter | None = None,
    ) -> Iterator[ReportCount]:
        if any(schema.mixer for schema in self.schemas(app)):  # its totals hold dummies
            for tally in self.tallies(app, definition, first, last, labels):
                yield ReportCount(tally.window, tally.labels, tally.reports)
            return
        reader = Reader(
            self.layout, series_of(app, definition), labels, with_cells=False, sums=self._sums
        )
        length = definition.mechanism.report_length
        for window, tallies in reader.windows(first, last):
            for label_set, packed in tallies:
                yield ReportCount(window, decode_labels(label_set), packed.total // length)

    def first_window(self, app: str, definition: Definition) -> int | None:
        return first_window(self.layout, series_of(app, definition))

    def excluded(self, app: str, metric: str) -> set[int]:
        fields = self._redis.call("HGETALL", self.layout.shared.excluded)
        parts = (field.decode().split(" ") for field in fields)
        return {int(window) for *whose, window in parts if whose == [app, metric]}

    def exclude(self, app: str, metric: str, window: int, is_excluded: bool = True) -> None:
        key, field = self.layout.shared.excluded, f"{app} {metric} {window}"
        command = write_anyway("HSET", key, field, 1) if is_excluded else ("HDEL", key, field)
        self._redis.call(*command)

    def mixer_status(self, app: str) -> MixerStatus | None:
        stored = self._redis.call("HGET", self.layout.shared.mixer, app)
        return MixerStatus(**json.loads(stored)) if stored else None

    def set_mixer_status(self, app: str, status: MixerStatus) -> None:
        text = json.dumps(status._asdict())
        self._redis.call(*write_anyway("HSET", self.layout.shared.mixer, app, text))

    def oldest_accepted(self, window: str) -> int:
        return max(self._closed.of(window), self._lateness(int(time.time())).of(window))

    def _lateness(self, now: int) -> expiry.Closed:
        days = map(self._settings.open_days, ("day", "month"))
        return expiry.Closed(*(now - each * DAY for each in days))

    def sync(self) -> None:
        """Exchange news with other aggregators, and start afresh on a Redis that lost its data."""
        if not all(self.layout.shard_numbers("format")):
            log.error("Redis has lost the store's data; counting starts again from nothing")
            self.registry.restore()
            self.layout.repair()
        self._closed = expiry.closed(self.layout)
        self.registry.refresh()
        self.counters.flush()

    def sweep(self, may_close: bool = True) -> None:
        """Delete what has aged out. Without `may_close`, no open window is touched."""
        now = self._now()
        closed = self._lateness(now)
        if may_close:
            expiry.drop_ids(self.layout, closed)
        else:
            closed = expiry.closed(self.layout)
        self.sessions.forget(now - DAY)  # a day allows for aggregators' clocks
        self.purge_deleted()
        own = self.retention.own()
        for series in self.registry.series():
            if days := own.get(series.app, self._settings.retention_days):
                last = start_of(series.window, min(now - days * DAY, closed.of(series.window))) - 1
                expiry.drop_counts(self.layout, series, last)

    def fold(self) -> Iterator[int]:
        """Fold every window that has ended. Yields how many each step folded."""
        now = self._now()
        self.registry.refresh()
        for series in self.registry.series():
            check_reader()
            yield from fold(self.layout, series, now, self._settings.replicas)

    def deleted_series(self) -> list[Series]:
        return deleted_series(self._redis.call("HGETALL", self.layout.shared.deleted))

    def purge_deleted(self) -> None:
        """Make the shards refuse what is marked as deleted, and then remove its counts."""
        self.registry.refresh()
        for series in self.deleted_series():
            marks = [
                write_anyway("HSETNX", each.state, each.deleted(series.app, series.definition), 1)
                for each in self.layout.shards
            ]
            self._redis.scripts(marks)
            expiry.drop_counts(self.layout, series)
        self.registry.drop_emptied()

    def _now(self) -> int:
        """The earlier of this machine's clock and Redis's."""
        (redis_time,) = self._redis.on_node(self._redis.primaries()[0], [("TIME",)])
        now = int(time.time())
        return now if isinstance(redis_time, Exception) else min(now, int(redis_time[0]))

    def close(self) -> None:
        self.commits.close()
        with suppress(StoreUnavailable):
            self.counters.flush()
        self._redis.close()
