"""The background thread: it saves now and then, and does all the sending."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

from deniable import limits


class Worker:
    """Calls `tick`, which returns the seconds until its next call. Neither it nor tasks raise.

    It waits on bare locks, whose release is safe in signal handlers and finalizers. They are of
    the same make as the thread, so it does not matter what gevent has patched, or when.
    """

    def __init__(self, tick: Callable[[], float]) -> None:
        self._tick, self._new_lock = tick, threading.Lock
        self._tasks: deque[Callable[[], object]] = deque()
        self._bell, self._running = self._new_lock(), self._new_lock()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="deniable", daemon=True)

    def start(self) -> None:
        self._running.acquire()
        try:
            self._thread.start()
        except RuntimeError:  # Python 3.12.1 starts no thread in an exit hook
            self._running.release()

    def is_wanted_elsewhere(self) -> bool:
        return self._stopping or bool(self._tasks)

    def post(self, task: Callable[[], object]) -> None:
        self._tasks.append(task)
        try:
            self._bell.release()
        except RuntimeError:  # it has been rung already
            return

    def submit(self, task: Callable[[], bool], deadline: float) -> Callable[[], bool]:
        """Returns a function that waits for the result, or gives False at the deadline.

        If there is no thread, that function does the task itself.
        """
        if not self._running.locked():
            return task
        results, done = list[bool](), self._new_lock()
        done.acquire()

        def work() -> None:
            results.append(task())
            done.release()

        self.post(work)
        return lambda: done.acquire(timeout=max(deadline - time.monotonic(), 0)) and results[0]

    def stop(self) -> None:
        """The thread ends once it has done the tasks that it was given."""
        self._stopping = True
        self.post(bool)

    def wait_until_stopped(self, timeout: float) -> None:
        if self._running.locked() and self._thread is not threading.current_thread():
            self._thread.join(max(timeout, 0))

    def _run(self) -> None:
        next_tick = time.monotonic() + limits.LINGER
        while self._tasks or not self._stopping:
            if self._tasks:
                self._tasks.popleft()()
                next_tick = min(next_tick, time.monotonic() + limits.LINGER)
            elif not self._bell.acquire(timeout=max(next_tick - time.monotonic(), 0)):
                pause = self._tick()
                next_tick = time.monotonic() + pause
        self._running.release()
