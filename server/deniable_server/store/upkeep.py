"""The background work of a process that serves requests."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from deniable_server.store.claims import Obstructed, turn_to_fold
from deniable_server.store.store import Store
from deniable_server.tally import ReadAbandoned, stop_when
from deniable_shared.errors import DeniableError

SYNC_SECONDS = 1
SWEEP_SECONDS = 600
_RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Job(NamedTuple):
    name: str
    work: Callable[[], object]
    seconds: float


def store_jobs(store: Store) -> list[Job]:
    def sweep() -> None:
        store.sweep()
        turn = turn_to_fold(store.layout)
        with turn.held():
            for _ in store.fold():
                with suppress(Obstructed):
                    turn.keep()

    return [
        Job("syncing with Redis", store.sync, SYNC_SECONDS),
        Job("tidying the store", sweep, SWEEP_SECONDS),
    ]


class Upkeep:
    """Each job has a thread of its own, since a long fold must not hold up new schemas."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._once, self._stopping = threading.Lock(), threading.Event()
        self._threads: list[threading.Thread] = []
        for job in jobs:
            self.add(job)

    def add(self, job: Job) -> None:
        thread = threading.Thread(target=self._repeat, args=job, name="upkeep", daemon=True)
        self._threads.append(thread)

    def start(self) -> None:
        """Call on each request: a thread started before a server forks would not survive it."""
        if self._once.acquire(blocking=False):
            for thread in self._threads:
                thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(SYNC_SECONDS)

    def _repeat(self, name: str, job: Callable[[], object], seconds: float) -> None:
        is_failing = False
        while not self._stopping.is_set():
            wait = min(seconds, _RETRY_SECONDS)
            try:
                with stop_when(self._stopping.is_set):
                    job()
                if is_failing:
                    log.warning("%s works again", name)
                is_failing, wait = False, seconds
            except (Obstructed, ReadAbandoned):
                pass
            except Exception as error:
                if not is_failing:
                    is_expected = isinstance(error, DeniableError)
                    log.warning("%s failed: %s", name, error, exc_info=not is_expected)
                is_failing = True
            self._stopping.wait(wait)
