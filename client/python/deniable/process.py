"""Fork and exit: what the host process does to every client in it."""

from __future__ import annotations

import atexit
import os
import sys
import time
from _thread import RLock

from deniable import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Listener(Protocol):
        """What is told of each fork, and of the exit."""

        def after_fork(self) -> None: ...

        def begin_exit(self, started: float) -> Callable[[], object]:
            """Start the last send, and return a function that waits for it."""


listeners: set[Listener] = set()

# A child must not inherit a half-done SQLite transaction or import, so a fork waits for this lock.
# It is reentrant because a signal handler may record, or fork, on the thread that holds it.
_fork_lock = RLock()
_imported_in = os.getpid()
_temporary_folders: list[tuple[int, str]] = []


class NoFork:
    """Keeps forks out of a block. Gives False if another thread did so for all of `timeout`."""

    def __init__(self, timeout: float) -> None:
        self._lock, self._timeout = _fork_lock, max(timeout, 0)

    def __enter__(self) -> bool:
        self._is_held = self._lock.acquire(timeout=self._timeout)
        return self._is_held

    def __exit__(self, *_: object) -> None:
        if self._is_held:
            self._lock.release()


def load(module: str) -> Any:
    """Import a module on first need. A child forked during an import could never import it."""
    with NoFork(0 if module in sys.modules else limits.LEDGER_WAIT):
        __import__(module)
    return sys.modules[module]


def listen(listener: Listener) -> None:
    listeners.add(listener)
    if is_multiprocessing_child():
        _hook_multiprocessing_exit()


def is_multiprocessing_child() -> bool:
    multiprocessing = sys.modules.get("multiprocessing.process")
    return bool(multiprocessing and multiprocessing.parent_process())


def is_forked() -> bool:
    return os.getpid() != _imported_in


def temporary_folder() -> str:
    """A new folder, which is removed when this process exits."""
    folder: str = load("tempfile").mkdtemp(prefix="deniable-")
    _temporary_folders.append((os.getpid(), folder))
    return folder


def _hook_multiprocessing_exit(_: object = None) -> None:
    """Children of `multiprocessing` can leave by os._exit, which skips atexit."""
    load("multiprocessing.util").Finalize(None, _at_exit, exitpriority=-100)


def _at_exit() -> None:
    """All clients send side by side, so their timeouts do not add up."""
    started, waits = time.monotonic(), []
    try:
        while listeners:
            waits.append(listeners.pop().begin_exit(started))
        for wait in waits:
            wait()
    except KeyboardInterrupt:
        pass
    for owner, folder in _temporary_folders:
        if owner == os.getpid():
            load("shutil").rmtree(folder, ignore_errors=True)


class _ExitHook:
    """Python never calls a hook that another hook registered, but it lets go of all of them once
    the last has run. So the finalizer serves clients that were made in an exit hook."""

    def __call__(self) -> None:
        _at_exit()

    def __del__(self) -> None:
        if not is_forked():  # `multiprocessing` clears the hooks as a child starts
            _at_exit()


def _before_fork() -> None:
    _fork_lock.acquire(timeout=limits.FORK_WAIT)


def _after_fork_in_parent() -> None:
    try:
        _fork_lock.release()
    except RuntimeError:  # the wait for it timed out
        return


def _after_fork_in_child() -> None:
    global _fork_lock
    _fork_lock = RLock()
    for listener in list(listeners):
        listener.after_fork()
    if listeners and (util := sys.modules.get("multiprocessing.util")):
        util.register_after_fork(_at_exit, _hook_multiprocessing_exit)


# Registered on import, so that it runs after the exit handlers that the app registers later.
atexit.register(_ExitHook())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
