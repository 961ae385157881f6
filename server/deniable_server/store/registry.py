"""Every schema that was ever registered, and an index of them for ingest."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

from deniable_server.store.connection import script
from deniable_server.store.keys import Series
from deniable_server.store.layout import Layout
from deniable_server.tally import Registration
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError, SchemaError, suggest
from deniable_shared.labels import Label
from deniable_shared.schema import Metric, Schema

_MISS_REFRESH_SECONDS = 0.05
_SCHEMAS_PER_READ = 8
_UNREADABLE_CELLS = 1024  # only sizes the reads of an export

log = logging.getLogger(__name__)


class App:
    """All versions of one app. Schemas are oldest first, and a label's rules newest first."""

    def __init__(self) -> None:
        self.registrations: list[Registration] = []
        self.schemas: list[Schema] = []
        self.definitions: dict[bytes, Definition] = {}
        self.labels: dict[str, list[Label]] = {}

    def add(self, registration: Registration) -> None:
        schema = registration.schema
        self.registrations.append(registration)
        self.schemas.append(schema)
        for metric in schema.entries.values():
            self.definitions[metric.definition.id] = metric.definition
        for name, label in schema.labels.items():
            older = [rule for rule in self.labels.get(name, ()) if rule != label]
            self.labels[name] = [label, *older]

    @cached_property
    def listed_values(self) -> list[tuple[str, frozenset[str]]]:
        """Each label for which any schema lists values, with those values; the fewest first."""
        listed = {
            name: frozenset(value for rule in rules for value in rule.values)
            for name, rules in sorted(self.labels.items())
        }
        return sorted((each for each in listed.items() if each[1]), key=lambda each: len(each[1]))


class _Loaded(NamedTuple):
    """A stored schema. `schema` is None if it needs a newer Deniable."""

    app: str
    series: Sequence[Series]
    schema: Schema | None


def digest_of(stored: dict[str, Any]) -> str:
    """The same for files that differ only in the order of their tables."""
    metrics = sorted(stored["metrics"], key=lambda metric: metric["name"])
    return sha256(json.dumps({**stored, "metrics": metrics}, sort_keys=True).encode()).hexdigest()


def series_of(app: str, definition: Definition) -> Series:
    cells = definition.mechanism.cell_count
    return Series(app, definition.name, definition.id.hex(), definition.window, cells)


class SchemaRegistry:
    """`apps` and `deleted` are this process's copies; `refresh` replaces them whole.

    `deleted` has, by app, the ids of definitions that are refused for good. `apps` lacks those.
    """

    def __init__(self, layout: Layout) -> None:
        self._redis, self._keys = layout.redis, layout.shared
        self._lists = [self._keys.meta, self._keys.format_1_schema_order, self._keys.schema_order]
        self._lock = threading.Lock()
        self._state: tuple[list[bytes], int] = [], 0
        self._loaded: dict[bytes, _Loaded] = {}
        self._ever_loaded: dict[bytes, _Loaded] = {}
        # Versions of a schema have most metrics in common, so each is held once.
        self._metrics: dict[bytes, tuple[Series, Metric]] = {}
        self._refreshed = 0.0
        self.apps: dict[str, App] = {}
        self.deleted: Mapping[str, frozenset[bytes]] = {}
        self.refresh()

    def register(self, schema: Schema) -> bool:
        """True if the schema is new. A known one keeps its place, so it never becomes newest."""
        return self._put(schema, "last")

    def make_newest(self, schema: Schema) -> bool:
        """False if it was its app's newest already."""
        return not self.is_newest(schema) and self._put(schema, "newest")

    def is_newest(self, schema: Schema) -> bool:
        self.refresh()
        own = [digest for digest, each in self._loaded.items() if each.app == schema.app]
        return own[-1:] == [digest_of(schema.to_json()).encode()]

    def deleted_metrics(self, schema: Schema) -> list[str]:
        deleted = self.deleted.get(schema.app, ())
        return [name for name, metric in schema.entries.items() if metric.definition.id in deleted]

    def require_app(self, app: str) -> None:
        self.refresh()
        if app not in self.apps:
            raise DeniableError(f"this store has no app '{app}'; {suggest(app, self.apps)}")

    def series(self) -> list[Series]:
        """Of every definition that is not deleted, even in a schema that cannot be read here."""
        every = {series for loaded in self._loaded.values() for series in loaded.series}
        return sorted(series for series in every if not self._is_deleted(series))

    def stored(self) -> Iterator[dict[str, Any]]:
        """The schemas as Redis holds them, oldest first."""
        return (stored for _, stored in self._read(self._read_state()[0]))

    def put_first(self, schemas: Sequence[dict[str, Any]]) -> None:
        """Add imported schemas, in their order, as older than any that only this store has."""
        for stored in reversed(schemas):
            self._place("first", digest_of(stored), json.dumps(stored))

    def drop_emptied(self) -> None:
        """Remove the schemas whose every metric is deleted."""
        for digest, loaded in self._loaded.items():
            if loaded.series and all(map(self._is_deleted, loaded.series)):
                self._place("nowhere", digest.decode())

    def refresh(self) -> None:
        if self._read_state() != self._state:
            with self._lock:
                self._load()
        self._refreshed = time.monotonic()

    def refresh_after_miss(self) -> None:
        """Rationed, because anyone can send an unknown name."""
        if time.monotonic() > self._refreshed + _MISS_REFRESH_SECONDS:
            self._refreshed = time.monotonic()
            self.refresh()

    def restore(self) -> None:
        """Register again what this process has seen, after Redis lost it."""
        for loaded in self._ever_loaded.values():
            if loaded.schema:
                self.register(loaded.schema)

    def _put(self, schema: Schema, place: str) -> bool:
        if schema.entries and len(self.deleted_metrics(schema)) == len(schema.entries):
            return False
        stored = schema.to_json()
        digest = digest_of(stored)
        # Looking first lets an aggregator start on a Redis that takes no writes.
        if place == "last" and digest.encode() in self._read_state()[0]:
            return False
        return self._place(place, digest, json.dumps(stored), str(int(time.time())))

    def _place(self, place: str, digest: str, text: str = "", moment: str = "") -> bool:
        keys = [*self._lists, self._keys.schemas, self._keys.schema_times]
        return bool(self._redis.call(*script("register", keys, place, digest, text, moment)))

    def _is_deleted(self, series: Series) -> bool:
        return bytes.fromhex(series.definition) in self.deleted.get(series.app, ())

    def _load(self) -> None:
        order, _ = state = self._read_state()
        if state == self._state:
            return
        unseen = [digest for digest in order if digest not in self._loaded]
        known = self._loaded | {digest: self._parse(each) for digest, each in self._read(unseen)}
        times = self._redis.call("HGETALL", self._keys.schema_times)
        deleted = defaultdict(set)
        for series in deleted_series(self._redis.call("HGETALL", self._keys.deleted)):
            deleted[series.app].add(bytes.fromhex(series.definition))
        loaded = {digest: known[digest] for digest in order if digest in known}
        apps: dict[str, App] = {}
        for digest, (app, _, whole) in loaded.items():
            if schema := whole and _without(whole, deleted.get(app, set())):
                moments = (times.get(field) for field in (digest, digest + b" newest"))
                registration = Registration(schema, *(each and int(each) for each in moments))
                apps.setdefault(app, App()).add(registration)
        # In this order, so that ingest never takes a deleted definition for an unknown one.
        self.deleted = {app: frozenset(ids) for app, ids in deleted.items()}
        self.apps, self._loaded, self._state = apps, loaded, state
        self._ever_loaded = loaded | {
            digest: each
            for digest, each in self._ever_loaded.items()
            if digest not in loaded and not all(map(self._is_deleted, each.series))
        }

    def _read_state(self) -> tuple[list[bytes], int]:
        keys = [*self._lists, self._keys.deleted]
        order, deletions = self._redis.call(*script("read_registry", keys))
        return order, deletions

    def _read(self, digests: Sequence[bytes]) -> Iterator[tuple[bytes, dict[str, Any]]]:
        for start in range(0, len(digests), _SCHEMAS_PER_READ):
            some = digests[start : start + _SCHEMAS_PER_READ]
            texts = self._redis.call("HMGET", self._keys.schemas, *some)
            yield from ((d, json.loads(text)) for d, text in zip(some, texts, strict=True) if text)

    def _parse(self, stored: dict[str, Any]) -> _Loaded:
        app = stored["app"]
        try:
            bare = Schema.from_json({**stored, "metrics": []})
            pairs = [self._metric(app, each) for each in stored["metrics"]]
        except SchemaError as error:
            # A newer aggregator registered it. Its batches get a 409 here, so devices keep them.
            log.warning("a schema of app '%s' is left out: %s", app, error)
            named = [(each["name"], each["id"], each["window"]) for each in stored["metrics"]]
            return _Loaded(app, [Series(app, *each, _UNREADABLE_CELLS) for each in named], None)
        schema = _with_metrics(bare, {series.metric: metric for series, metric in pairs})
        return _Loaded(app, [series for series, _ in pairs], schema)

    def _metric(self, app: str, stored: dict[str, Any]) -> tuple[Series, Metric]:
        digest = sha256(json.dumps([app, stored]).encode()).digest()
        if digest not in self._metrics:
            metric = Metric.from_json(stored)
            self._metrics[digest] = series_of(app, metric.definition), metric
        return self._metrics[digest]


def deletion_mark(series: Series) -> str:
    """A field of the `deleted` hash."""
    return f"{series.app} {series.metric} {series.definition} {series.window}"


def deleted_series(marks: Iterable[bytes]) -> list[Series]:
    split = (mark.decode().split(" ") for mark in marks)
    return [Series(app, name, id, window, _UNREADABLE_CELLS) for app, name, id, window in split]


def _without(schema: Schema, deleted: set[bytes]) -> Schema | None:
    kept = {
        name: each for name, each in schema.entries.items() if each.definition.id not in deleted
    }
    if len(kept) == len(schema.entries):
        return schema
    return _with_metrics(schema, kept) if kept else None


def _with_metrics(schema: Schema, metrics: Mapping[str, Metric]) -> Schema:
    parts = schema.app, schema.window, schema.budget, schema.labels, metrics
    return Schema(*parts, schema.format, schema.mixer)
