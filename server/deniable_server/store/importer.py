"""Load an export into a store that has counted nothing.

Each step sets a value or adds an id, so an import that was cut short can simply run again.
"""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable
from hashlib import file_digest
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from deniable_server.store.claims import pause_for_import
from deniable_server.store.commit import Counted, Place, commit_command
from deniable_server.store.expiry import Closed, close_windows, drop_counts
from deniable_server.store.export_file import Record, copied_hashes, read_export
from deniable_server.store.folded import folded_by_window, read_whole, rewrite_command
from deniable_server.store.keys import Series, parse_span, parse_tally, shard_of
from deniable_server.store.packing import pack
from deniable_server.store.store import Store
from deniable_shared.errors import DeniableError
from deniable_shared.wire import BATCH_ID_BYTES

_FIELDS_PER_WRITE = 10_000


class Import:
    """Reads the whole file when made, so a damaged one is refused before any store is opened."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._schemas = [each["schema"] for each in read_export(path) if each["kind"] == "schema"]
        with path.open("rb") as file:
            self._digest = file_digest(file, "sha256").hexdigest()

    def into(self, store: Store) -> bool:
        """False if the store had imported this file before."""
        redis, meta = store.layout.redis, store.layout.shared.meta
        pause = pause_for_import(store.layout, self._digest)
        progress = redis.call("HGET", meta, pause.claim)
        if progress is None:
            try:
                pause.take()
                redis.call("HSET", meta, pause.claim, "begun")
            except DeniableError:
                pause.release()
                raise
        if progress != b"done":
            store.registry.put_first(self._schemas)
            store.registry.refresh()
            _Loader(store, pause.claim).load(read_export(self._path), progress is not None)
            store.purge_deleted()
            redis.call("HSET", meta, pause.claim, "done")
        pause.release()
        return bool(progress != b"done")


class _Loader:
    def __init__(self, store: Store, claim: str) -> None:
        self._layout, self._redis, self._claim = store.layout, store.layout.redis, claim
        self._series = {(each.app, each.definition): each for each in store.registry.series()}

    def load(self, records: Iterable[Record], is_resumed: bool) -> None:
        self._layout.upgrade(self._claim)
        if is_resumed:
            # An import of format 1 may have begun it, and that writes counts into the shards.
            for series in self._series.values():
                drop_counts(self._layout, series)
        steps = {"ids": self._ids, "labels": self._labels, "totals": self._totals}
        for window, grouped in groupby(records, _window_of):
            if window is None:
                for record in grouped:
                    if step := steps.get(record["kind"]):
                        step(record)
            elif window[:2] in self._series:
                self._window(self._series[window[:2]], window[2], grouped)

    def _window(self, series: Series, window: int, records: Iterable[Record]) -> None:
        layout = self._layout
        tallies = {
            parse_tally(each["tally"])[1]: pack(np.array(each["cells"]), np.array(each["counts"]))
            for each in records
            if each["cells"]
        }
        is_written = False
        while not is_written:
            old = folded_by_window(layout, series, window, window).get(window)
            held = read_whole(layout, series, [old]).get(window, []) if old else []
            both = dict(sorted({**dict(held), **tallies}.items()))
            command = rewrite_command(layout.folded(series), window, old, both, {})
            is_written = self._redis.call(*command)

    def _ids(self, record: Record) -> None:
        """As batches with no reports, each into the shard that its retry would reach."""
        place, packed = Place(*parse_span(record["span"]), ""), b64decode(record["ids"])
        by_shard = defaultdict(list)
        for start in range(0, len(packed), BATCH_ID_BYTES):
            batch = Counted(packed[start : start + BATCH_ID_BYTES], 0, {}, {})
            by_shard[shard_of(batch.id, len(self._layout.shards))].append((place, batch))
        for shard, batches in by_shard.items():
            self._redis.call(*commit_command(self._layout, shard, batches, self._claim))

    def _labels(self, record: Record) -> None:
        keys, span = self._layout.shared, record["span"]
        self._redis.call("ZADD", keys.label_windows, parse_span(span)[2], span)
        self._set(keys.labels(span), record["fields"].items())

    def _totals(self, record: Record) -> None:
        closed: int = record["closed"]
        close_windows(self._layout, Closed(closed, int(record.get("closed_months", closed))))
        self._set(self._layout.shared.counters, record["counters"].items())
        for name, key in copied_hashes(self._layout.shared).items():
            self._set(key, record.get("hashes", {}).get(name, {}).items())
        first, *others = self._layout.shards
        self._set(first.state, record["accepted"].items())
        for shard in others:
            self._redis.call("HDEL", shard.state, *record["accepted"])

    def _set(self, key: str, fields: Iterable[tuple[Any, Any]]) -> None:
        flat = chain.from_iterable(fields)
        while part := list(islice(flat, 2 * _FIELDS_PER_WRITE)):
            self._redis.call("HSET", key, *part)


def _window_of(record: Record) -> tuple[str, str, int] | None:
    if record["kind"] != "tally":
        return None
    return record["app"], record["definition"], parse_tally(record["tally"])[0]
