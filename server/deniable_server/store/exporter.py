"""Write everything in a store to a file, while ingest goes on.

A window's ids must be those of exactly its counts, or a retry after an import would be lost or
doubled. A window that took no batch while it was read is right as it is. Any other is read again,
with its own ingest paused.
"""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from deniable_server.store.claims import OBSTACLES, pause_window
from deniable_server.store.counters import SHARD_TOTALS
from deniable_server.store.expiry import closed, list_spans
from deniable_server.store.export_file import Record, copied_hashes, write_export
from deniable_server.store.keys import Series, parse_span, span_name, tally_name
from deniable_server.store.packing import added, unpack
from deniable_server.store.registry import digest_of
from deniable_server.store.store import Store
from deniable_server.store.tallies import Reader, WindowTallies
from deniable_server.tally import stop_when
from deniable_shared.errors import DeniableError
from deniable_shared.windows import end_of

_FIELDS_PER_READ = 1000
_IDS_IN_MEMORY = 4_000_000

# An app, and the start of one of its windows.
_Moment = tuple[str, int]
# How many ids there are, by shard and span.
_IdCounts = dict[tuple[int, str], int]


def export_store(store: Store, path: Path) -> None:
    try:
        write_export(path, _Export(store).records())
    except OSError as error:
        raise DeniableError(f"cannot write {path} ({error.strerror})") from None


class _Export:
    def __init__(self, store: Store) -> None:
        self._registry, self._layout, self._redis = store.registry, store.layout, store.layout.redis
        self._closed = closed(self._layout)
        self._schemas: set[str] = set()

    def records(self) -> Iterator[Record]:
        pauses = self._redis.pipeline([("GET", shard.pause) for shard in self._layout.shards])
        if any(pause and pause.startswith(b"import:") for pause in pauses):
            raise DeniableError(OBSTACLES["import"])
        yield from self._new_schemas()
        yield from self._windows()
        yield from self._new_schemas()
        keys = self._layout.shared
        for span in map(bytes.decode, self._redis.call("ZRANGE", keys.label_windows, 0, -1)):
            for fields in self._pages(keys.labels(span)):
                yield {"kind": "labels", "span": span, "fields": _as_numbers(fields)}
        yield self._totals()

    def _new_schemas(self) -> Iterator[Record]:
        for schema in self._registry.stored():
            if (digest := digest_of(schema)) not in self._schemas:
                self._schemas.add(digest)
                yield {"kind": "schema", "schema": schema}

    def _windows(self) -> Iterator[Record]:
        before = self._id_counts()
        self._registry.refresh()
        held: dict[_Moment, dict[Series, WindowTallies]] = defaultdict(dict)
        for series in self._registry.series():
            for start, tallies in Reader(self._layout, series).windows(None, None):
                if self._is_open(series, start):
                    held[series.app, start][series] = tallies
                else:
                    yield from _tally_records(series, start, tallies)
        for moment in sorted({*held, *before}):
            counts, id_counts = held.pop(moment, {}), before.get(moment, {})
            if (ids := self._ids_if_unchanged(moment, id_counts)) is not None:
                yield from ids
            else:
                yield from self._read_paused(moment, counts)
            for series, tallies in counts.items():
                yield from _tally_records(series, moment[1], tallies)

    def _is_open(self, series: Series, start: int) -> bool:
        return end_of(series.window, start) > self._closed.of(series.window)

    def _ids_if_unchanged(self, moment: _Moment, before: _IdCounts) -> list[Record] | None:
        if sum(before.values()) > _IDS_IN_MEMORY or self._id_counts_of(moment) != before:
            return None
        ids = list(self._ids(before))
        return ids if self._id_counts_of(moment) == before else None

    def _read_paused(
        self, moment: _Moment, counts: dict[Series, WindowTallies]
    ) -> Iterator[Record]:
        """Gives the ids, and replaces `counts`, which can be written after the pause."""
        app, start = moment
        pause = pause_window(self._layout, app, start)

        def keep_paused() -> bool:
            pause.keep()  # a reader asks before each round trip, however large the window
            return False

        with pause.held(may_wait=True):
            self._registry.refresh()
            counts.clear()
            with stop_when(keep_paused):
                for series in self._registry.series():
                    if series.app == app and self._is_open(series, start):
                        for _, tallies in Reader(self._layout, series).windows(start, start):
                            counts[series] = tallies
            for record in self._ids(self._id_counts_of(moment)):
                yield record
                pause.keep()
            pause.renew()  # fails if a batch could have slipped in

    def _id_counts(self) -> dict[_Moment, _IdCounts]:
        listed = [(at, span) for at, spans in enumerate(list_spans(self._layout)) for span in spans]
        found: dict[_Moment, _IdCounts] = defaultdict(dict)
        for (shard, span), count in self._count_ids(listed).items():
            found[parse_span(span)[:2]][shard, span] = count
        return found

    def _id_counts_of(self, moment: _Moment) -> _IdCounts:
        app, start = moment
        ends = {end_of(each.window, start) for each in self._registry.series() if each.app == app}
        spans = [span_name(app, start, end) for end in sorted(ends)]
        return self._count_ids([(at, s) for at in range(len(self._layout.shards)) for s in spans])

    def _count_ids(self, places: list[tuple[int, str]]) -> _IdCounts:
        shards = self._layout.shards
        counts = self._redis.pipeline([("HGET", shards[at].ids(span), "n") for at, span in places])
        return {place: int(count) for place, count in zip(places, counts, strict=True) if count}

    def _ids(self, places: Iterable[tuple[int, str]]) -> Iterator[Record]:
        for shard, span in places:
            for buckets in self._pages(self._layout.shards[shard].ids(span)):
                buckets.pop(b"n", None)
                ids = b64encode(b"".join(buckets.values())).decode()
                yield {"kind": "ids", "span": span, "ids": ids}

    def _totals(self) -> Record:
        """Read last, so that it covers any ids that aged out during the export."""
        layout = self._layout
        hashes = {
            name: {field.decode(): text.decode() for field, text in sorted(stored.items())}
            for name, key in copied_hashes(layout.shared).items()
            if (stored := self._redis.call("HGETALL", key))
        }
        return {
            "kind": "totals",
            "shards": len(layout.shards),
            **dict(zip(("closed", "closed_months"), closed(layout), strict=True)),
            "accepted": {name: sum(layout.shard_numbers(name)) for name in SHARD_TOTALS},
            "counters": _as_numbers(self._redis.call("HGETALL", layout.shared.counters)),
            "hashes": hashes,
        }

    def _pages(self, key: str) -> Iterator[dict[bytes, bytes]]:
        cursor = None
        while cursor != 0:
            cursor, page = self._redis.call("HSCAN", key, cursor or 0, "COUNT", _FIELDS_PER_READ)
            yield page


def _tally_records(series: Series, start: int, tallies: WindowTallies) -> Iterator[Record]:
    """Added up across shards, so the file fits a store with any number of them."""
    for label_set, packed in added(tallies).items():
        cells, counts = unpack(packed)
        yield {
            "kind": "tally",
            "app": series.app,
            "definition": series.definition,
            "tally": tally_name(start, label_set),
            "cells": cells.tolist(),
            "counts": counts.tolist(),
        }


def _as_numbers(fields: dict[bytes, bytes]) -> dict[str, int]:
    return {name.decode(): int(value) for name, value in sorted(fields.items())}
