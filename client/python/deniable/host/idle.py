"""Stands in for the device while a run has nothing to do, and starts the real one when it has."""

from __future__ import annotations

import os
from _thread import RLock

from deniable import limits, process
from deniable.files import StateFiles
from deniable.host.arguments import Arguments
from deniable.host.log import Log, describe
from deniable.host.note import ALWAYS, Note, client_of
from deniable_shared.core.turns import DAY, arrive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from deniable.host.device import Device
    from deniable.host.worker import Worker


def start_device(arguments: Arguments, log: Log) -> Device | IdleDevice:
    if idle := _idle_device(arguments, log):
        return idle
    device: Device = process.load("deniable.host.device").Device(arguments, log)
    device.start()
    return device


def _idle_device(arguments: Arguments, log: Log) -> IdleDevice | None:
    app = arguments.schema_file and arguments.schema_file.plain_app_name()
    if not app or arguments.rehearsal or log.debugging:
        return None
    state, now = StateFiles(arguments.state_folder, app), arguments.clock()
    note = Note.read(state)
    is_own = note and note.client == client_of(arguments) and note.labels >= set(arguments.labels)
    if arguments.is_blocked or arguments.answer is False:
        if note:
            must_erase = note.must_erase(now) or (arguments.answer is False and note.has_unsent)
        else:
            must_erase = os.path.lexists(state.ledger)
        if must_erase or (log.strict and not is_own):
            return None
        return IdleDevice(arguments, log, state, None, ALWAYS)
    if not (note and is_own and note.span[0] <= now < note.span[1]):
        return None
    if note.answer is False:
        return IdleDevice(arguments, log, state, note, ALWAYS)
    if arrive(runs := state.read_runs(), now, note.turn):
        return None  # the device counts this run itself
    state.write_runs(runs)
    moments = [note.turn[1]] if note.turn and now < note.turn[1] else []
    return IdleDevice(arguments, log, state, note, (now, min(now + DAY, note.span[1], *moments)))


class IdleDevice:
    """With no note, the host or the environment has said no, and no clock or file changes that."""

    def __init__(
        self,
        arguments: Arguments,
        log: Log,
        state: StateFiles,
        note: Note | None,
        run: tuple[float, float],
    ) -> None:
        self._arguments, self._log, self._state, self._note = arguments, log, state, note
        self._start, self._stop = run
        self._held: dict[str, tuple[Any, float, dict[str, Any]]] = {}
        self._device: Device | None = None
        self._is_awake = self._is_closed = False
        self._lock = RLock()
        self._timer: Worker | None = None
        if note:
            self._start_timer()
            process.listen(self)

    def record(self, metric: str, value: Any) -> None:
        note, now = self._note, self._arguments.clock()
        is_known = not note or (isinstance(metric, str) and metric in note.metrics)
        if self._device or self._log.strict or not is_known or not self._is_in_run(now):
            # Not woken: when a window is opened, and so paid for, must not depend on a record.
            self._load().record(metric, value)
        elif note and note.answer is not False and (held := note.metrics[metric]):  # noqa: SIM102
            if held == "last" or metric not in self._held:
                copy = value[:] if type(value) is list else value
                self._held[metric] = copy, now, self._arguments.labels

    def set_labels(self, changes: Mapping[str, object]) -> None:
        are_known = self._note.labels >= set(changes) if self._note else not self._log.strict
        with self._lock:
            if are_known and self._is_idle():
                self._arguments.labels = {**self._arguments.labels, **changes}
                return
        self.wake().set_labels(changes)

    def flush(self, timeout: float) -> bool:
        return self._is_idle() or self.wake().flush(timeout)

    def answer(self) -> bool | None:
        if not self._is_idle():
            return self.wake().answer()
        if self._note is None:
            return False
        return self._arguments.answer if self._note.answer is None else self._note.answer

    def close(self) -> None:
        try:
            if not self._is_idle():
                self.wake().close()
        finally:
            self._is_closed = True
            self._stand_down()

    def close_in_background(self) -> None:
        """For a client that the app dropped. A finalizer must not wait or take locks."""
        if self._is_awake and self._device:
            self._device.close_in_background()
        elif self._timer:
            self._timer.post(lambda: self._quietly(self.close))

    def wake(self) -> Device:
        with self._lock:
            device = self._load()
            if not (self._is_awake or self._is_closed):
                device.start()
                self._is_awake = True
                self._stand_down()
            return device

    def after_fork(self) -> None:
        self._lock = RLock()
        if self._device:
            self._device.after_fork()
        self._start_timer()

    def begin_exit(self, started: float) -> Callable[[], object]:
        """A device that wakes here is told of the exit in its turn."""
        self._quietly(self._wake_if_needed)
        self._stand_down()
        return bool

    def _is_in_run(self, now: float) -> bool:
        return self._start <= now < self._stop

    def _is_idle(self) -> bool:
        if self._device or not self._note:
            return not self._device
        return self._is_in_run(self._arguments.clock()) and self._note.is_current(self._state)

    def _load(self) -> Device:
        with self._lock:
            if self._device is None:
                device = process.load("deniable.host.device").Device(self._arguments, self._log)
                if self._stop < ALWAYS[1]:
                    device.resume(self._start, self._stop, self._held)
                device.recorder.glance_at_ledger()
                if self._is_closed:
                    device.retire()
                self._device = device
            return self._device

    def _wake_if_needed(self) -> None:
        if not self._is_idle():
            self.wake()

    def _start_timer(self) -> None:
        self._timer = timer = process.load("deniable.host.worker").Worker(self._tick)
        timer.start()

    def _tick(self) -> float:
        """Its pace follows the clock alone."""
        self._quietly(self._wake_if_needed)
        return max(min(limits.SAVE_INTERVAL, self._stop - self._arguments.clock()), limits.LINGER)

    def _stand_down(self) -> None:
        process.listeners.discard(self)
        if self._timer:
            self._timer.stop()

    def _quietly(self, work: Callable[[], None]) -> None:
        """A device that failed to wake is tried again by the next call, which can raise."""
        try:
            work()
        except Exception as error:
            self._log.warn(describe(error))
