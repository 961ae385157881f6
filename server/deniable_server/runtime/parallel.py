"""Spread sealing and opening over the cores. Threads would not do, since both hold the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from typing import TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")

# With fewer jobs than this, starting processes would cost more than it saves.
_FEWEST_JOBS = 4
_BEHIND_INGEST = 10


class Cores:
    """Its processes start when there is enough work, and end with the `with` block."""

    def __init__(self) -> None:
        self._count = min(os.cpu_count() or 1, 16)
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Cores":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Job], Done], jobs: Iterable[Job]) -> Iterator[Done]:
        """In order, taking jobs only a little ahead, so that memory stays flat."""
        rest = iter(jobs)
        first = list(islice(rest, _FEWEST_JOBS))
        if len(first) < _FEWEST_JOBS and not self._pool:
            yield from map(work, first)
            return
        self._pool = self._pool or ProcessPoolExecutor(self._count, get_context("spawn"), _begin)
        running: deque[Future[Done]] = deque()
        for job in chain(first, rest):
            running.append(self._pool.submit(work, job))
            if len(running) > 2 * self._count:
                yield running.popleft().result()
        yield from (each.result() for each in running)


def follow_parent() -> None:
    """End this process when its parent ends, even by a kill."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _begin() -> None:
    os.nice(_BEHIND_INGEST)
    follow_parent()
