"""Values that cannot wait in memory for the ledger: each is a small file until it is saved.

A process writes them when it must exit while the ledger is busy, and at every record if it is a
worker of `multiprocessing`, whose parent can kill it at any moment. Whoever next holds the ledger
takes a file by renaming it. Its writer then finds it gone and starts another, so a value is in
exactly one file, and the ledger lists the files that it has saved until they are removed.
"""

from __future__ import annotations

import json
import os
from collections.abc import Hashable
from contextlib import suppress

from deniable import files
from deniable.files import StateFiles
from deniable.ledger import to_json
from deniable_shared import entropy
from deniable_shared.core.budget import State
from deniable_shared.core.collect import Gathered, merge
from deniable_shared.core.manifest import Metric
from deniable_shared.core.reports import Unsaved
from deniable_shared.windows import end_of

_FORMAT = 1
_TAKEN = ".taken"


class Spool:
    def __init__(self, state: StateFiles) -> None:
        self._state = state
        # This process's files: each one's path and size, and the values in it.
        self._written: dict[Hashable, tuple[str, int, Gathered]] = {}

    def add(self, key: Hashable, values: Unsaved, metric: Metric) -> None:
        """Merge the values into this process's file for `key`. Raises OSError if it cannot."""
        if metric.is_final_at_once:  # its true value never reaches the disk
            if key in self._written:
                return
            cells = values.gathered._replace(value=metric.randomize(values.gathered.value))
            values = values._replace(gathered=cells, is_randomized=True)
        # Out of the table meanwhile, so that a signal handler that records starts its own file.
        elif written := self._written.pop(key, None):
            path, size, earlier = written
            merged = values._replace(gathered=merge(metric, earlier, values.gathered))
            if self._write(key, path, _to_bytes(merged).ljust(size), merged.gathered):
                return
        stop, content = end_of(metric.window, values.window), _to_bytes(values)
        while True:
            name = f"{files.SPOOL_PREFIX}{stop}_{entropy.token(8).hex()}"
            path = os.path.join(self._state.spool, name)
            os.close(files.create(path))
            if self._write(key, path, content, values.gathered):
                return

    def take(self, state: State) -> tuple[list[Unsaved], list[str]]:
        """The values that the ledger lacks, and the files to `remove` once it has them."""
        if not (names := self._state.spooled()):
            return [], []
        values, taken = [], []
        for name in names:
            with suppress(OSError):  # its writer is at work, so it waits for the next time
                if name not in state["spooled"]:
                    name, content = self._claim(name)
                    values += _from_bytes(content)
                taken.append(name)
        state["spooled"] = taken
        return values, taken

    def remove(self, names: list[str]) -> None:
        for name in names:
            files.remove(os.path.join(self._state.spool, name))

    def erase(self, closed_by: float) -> None:
        """Remove the files of the windows that have closed by then, saved or not."""
        for name in self._state.spooled():
            with suppress(ValueError):
                if int(name.split("_")[1]) <= closed_by:
                    self.remove([name])

    def _write(self, key: Hashable, path: str, content: bytes, gathered: Gathered) -> bool:
        """False if the file has been taken."""
        try:
            file = files.open_existing(path)
        except FileNotFoundError:
            return False
        try:
            with files.Lock(file) as is_locked:
                if not (is_locked and os.path.lexists(path)):
                    return False
                if os.write(file, content) < len(content):
                    raise OSError("the disk is full")
        finally:
            os.close(file)
        self._written[key] = path, len(content), gathered
        return True

    def _claim(self, name: str) -> tuple[str, bytes]:
        path = os.path.join(self._state.spool, name)
        if not name.endswith(_TAKEN):
            os.rename(path, path + _TAKEN)  # Windows refuses while the writer has it open
            name, path = name + _TAKEN, path + _TAKEN
        with open(files.open_existing(path), "rb") as file, files.Lock(file.fileno()) as is_locked:
            if not is_locked:
                raise BlockingIOError
            return name, file.read()


def _to_bytes(values: Unsaved) -> bytes:
    return to_json([_FORMAT, values.opt_outs, [*values[:5], *values[6:]]]).encode()


def _from_bytes(content: bytes) -> list[Unsaved]:
    """Nothing, if its writer was killed first."""
    with suppress(ValueError, TypeError):
        version, opt_outs, (metric, id, window, to, run, value, is_randomized) = json.loads(content)
        if version == _FORMAT:
            return [Unsaved(metric, id, window, to, run, opt_outs, Gathered(*value), is_randomized)]
    return []
