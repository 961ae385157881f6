"""Group commit: batches that arrive during one round trip to Redis share the next one."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from deniable_server.store.commit import Counted, Outcome, Place, commit_command
from deniable_server.store.connection import (
    CONNECT_SECONDS,
    REPLICA_WAIT_MS,
    Command,
    StoreUnavailable,
)
from deniable_server.store.keys import shard_of
from deniable_server.store.layout import Layout
from deniable_server.store.registry import SchemaRegistry

_REST_SECONDS = 1.0
_PAUSED = "an export is copying this window"

Result = Outcome | StoreUnavailable

log = logging.getLogger(__name__)


class RegistryChanged(StoreUnavailable):
    """Something was deleted since the batch was checked. It did not count; check it again."""


class _Waiting(NamedTuple):
    """A batch, or without one a probe."""

    shard: int
    entry: tuple[Place, Counted] | None
    done: Callable[[Result], object]


class GroupCommit:
    """Each Redis node has a queue and a thread of its own, so a slow node delays no other."""

    def __init__(self, layout: Layout, registry: SchemaRegistry, replicas: int) -> None:
        self._layout, self._redis, self._registry = layout, layout.redis, registry
        self._replicas = replicas
        self._queues: dict[str, SimpleQueue[_Waiting | None]] = {}
        self._lock = threading.Lock()

    def commit(self, place: Place, batch: Counted) -> Outcome:
        """Returns once Redis holds the batch."""
        results: SimpleQueue[Result] = SimpleQueue()
        self.submit(place, batch, results.put)
        if isinstance(result := results.get(), StoreUnavailable):
            raise result
        return result

    def submit(self, place: Place, batch: Counted, done: Callable[[Result], object]) -> None:
        """Returns at once. `done` is called on another thread, once Redis has answered."""
        self._queue(_Waiting(shard_of(batch.id, len(self._layout.shards)), (place, batch), done))

    def probe(self) -> None:
        """Commit an empty group on every node: it fails for the reasons a batch would."""
        results: SimpleQueue[Result] = SimpleQueue()
        shards = enumerate(self._layout.shards)
        by_node = {self._redis.node_of(keys.state): at for at, keys in shards}
        for shard in by_node.values():
            self._queue(_Waiting(shard, None, results.put))
        for _ in by_node:
            if isinstance(result := results.get(), StoreUnavailable):
                raise result

    def close(self) -> None:
        with self._lock:
            while self._queues:
                self._queues.popitem()[1].put(None)

    def _queue(self, waiting: _Waiting) -> None:
        try:
            node = self._redis.node_of(self._layout.shards[waiting.shard].state)
        except StoreUnavailable as error:
            return self._finish([(waiting, error)])
        (self._queues.get(node) or self._start(node)).put(waiting)

    def _start(self, node: str) -> SimpleQueue[_Waiting | None]:
        with self._lock:
            if node not in self._queues:
                queue: SimpleQueue[_Waiting | None] = SimpleQueue()
                threading.Thread(target=self._drain, args=(node, queue), daemon=True).start()
                self._queues[node] = queue
            return self._queues[node]

    def _drain(self, node: str, queue: SimpleQueue[_Waiting | None]) -> None:
        resting_until, is_open = 0.0, True
        while is_open:
            taken = [queue.get(), *[queue.get() for _ in range(queue.qsize())]]
            group = [waiting for waiting in taken if waiting]
            is_open, started = len(group) == len(taken), time.monotonic()
            try:
                if started < resting_until:
                    raise StoreUnavailable("it timed out a moment ago")
                results = self._commit(node, group) if group else []
            except StoreUnavailable as error:
                results = [(waiting, StoreUnavailable(error.cause)) for waiting in group]
                # Refuse the backlog at once, or a hung node would hold every request.
                if time.monotonic() - started >= CONNECT_SECONDS:
                    resting_until = time.monotonic() + _REST_SECONDS
            except Exception:
                log.exception("a commit failed")
                results = [(waiting, StoreUnavailable("the commit failed")) for waiting in group]
            self._finish(results)

    def _finish(self, results: Sequence[tuple[_Waiting, Result]]) -> None:
        for waiting, result in results:
            try:
                waiting.done(result)
            except Exception:
                log.exception("a commit's result could not be given")

    def _commit(self, node: str, group: Sequence[_Waiting]) -> list[tuple[_Waiting, Result]]:
        shards: dict[int, list[_Waiting]] = {}
        probes: list[_Waiting] = []
        for waiting in group:
            (shards.setdefault(waiting.shard, []) if waiting.entry else probes).append(waiting)
        commands = [
            commit_command(self._layout, shard, [each.entry for each in here if each.entry])
            for shard, here in shards.items()
        ]
        if probes:
            commands.append(commit_command(self._layout, probes[0].shard, []))
            if self._replicas:  # WAIT returns at once unless something was written
                commands.append(
                    ("HINCRBY", self._layout.shards[probes[0].shard].state, "probes", 1)
                )
        replies = self._send(node, commands)
        results: list[tuple[_Waiting, Result]] = []
        for here, reply in zip(shards.values(), replies, strict=False):
            results += zip(here, self._results(reply, len(here)), strict=True)
        for waiting in probes:
            is_refused = isinstance(reply := replies[len(shards)], Exception)
            results.append((waiting, StoreUnavailable(reply) if is_refused else Outcome.COUNTED))
        return results

    def _results(self, reply: Any, batches: int) -> list[Result]:
        if not isinstance(reply, Exception):
            known = tuple(Outcome)
            return [known[at] if at < len(known) else StoreUnavailable(_PAUSED) for at in reply]
        if not str(reply).startswith("DELETED"):
            return [StoreUnavailable(reply) for _ in range(batches)]
        with suppress(StoreUnavailable):
            self._registry.refresh()
        return [RegistryChanged(reply) for _ in range(batches)]

    def _send(self, node: str, commands: list[Command]) -> list[Any]:
        if self._replicas:
            wait = ("WAIT", self._replicas, REPLICA_WAIT_MS)
            *replies, copies = self._redis.on_node(node, [*commands, wait])
        else:
            replies, copies = self._redis.on_node(node, commands), 0
        if any(isinstance(reply, Exception) for reply in replies):
            self._redis.reroute()
        if isinstance(copies, Exception):
            raise StoreUnavailable(copies)
        if copies < self._replicas:
            raise StoreUnavailable(f"{copies} of {self._replicas} replica(s) confirmed the write")
        return replies
