"""A running client's parts, and its life in the process. `Client` is the guard in front of this."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from deniable import limits, process
from deniable.host.arguments import Arguments
from deniable.host.forecast import leave_note
from deniable.host.log import Log, describe
from deniable.host.memory import check_record
from deniable.host.recorder import Recorder
from deniable.host.sender import Sender, check_relay_extra
from deniable.host.settings import Settings, updated_labels
from deniable.host.worker import Worker
from deniable.ledger import Ledger, LedgerBusy, LedgerError, LedgerUnreadable
from deniable_shared.core.budget import State
from deniable_shared.core.collect import Gathered
from deniable_shared.errors import DeniableError

if TYPE_CHECKING:
    from deniable.statuses import BudgetStatus

_Result = TypeVar("_Result")


class Device:
    def __init__(self, arguments: Arguments, log: Log) -> None:
        self._arguments, self._log = arguments, log
        self.settings = Settings.of(arguments)
        self._ledger = Ledger(self.settings.files)
        self.recorder = Recorder(arguments, self.settings, self._ledger, log)
        self.recorder.set_labels(self._labels({}, arguments.labels))
        self._is_started = self._exiting = self._has_ended = False
        self._is_idle_fork = False  # a forked copy that has started no report of its own
        self._background_error: Exception | None = None
        self._make_worker()

    def start(self) -> None:
        # The sockets of gevent need this module, which Python refuses to load during exit.
        if find_spec("gevent"):
            with suppress(RuntimeError):
                process.load("concurrent.futures.thread")
        try:
            if self.settings.gateway_key:
                check_relay_extra()
        except DeniableError as error:  # batches wait for a version of the app that has it
            self._log.report(error)
        try:
            self.recorder.step("save", limits.LEDGER_WAIT)
        except LedgerBusy:
            self.recorder.glance_at_ledger()
        except LedgerUnreadable:
            raise
        except LedgerError as error:  # a full disk may not stay full
            self._log.report(error)
        self._is_started = True
        self._start_worker()
        process.listen(self)

    def resume(self, start: float, stop: float, held: Mapping[str, Any]) -> None:
        """Take over an idle run, and the values that it held unchecked."""
        self.recorder.run = self.recorder.run._replace(start=start, stop=stop)
        for name, (value, at, labels) in held.items():
            with suppress(DeniableError):
                metric, value = check_record(self.settings.manifest, name, value)
                self.recorder.memory.hold(metric, Gathered(value, at, self._labels({}, labels)))

    def record(self, metric: str, value: Any) -> None:
        starts_report = self.recorder.record(metric, value)
        if self._exiting:  # an exit handler that ran after ours; no later save will come
            self.recorder.spool()
        elif starts_report:
            self._is_idle_fork = False
            self._save(limits.RECORD_LEDGER_WAIT)

    def _labels(self, labels: dict[str, str], changes: Mapping[str, Any]) -> dict[str, str]:
        return updated_labels(self.settings.manifest, labels, changes, self._log.report)

    def set_labels(self, changes: Mapping[str, object]) -> None:
        if (labels := self._labels(self.recorder.labels, changes)) != self.recorder.labels:
            try:
                if self._arguments.clock() >= self.recorder.run.stop:  # the next began without them
                    self._save(limits.RECORD_LEDGER_WAIT)
            finally:
                self.recorder.set_labels(labels)
            self._save(limits.RECORD_LEDGER_WAIT)

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        try:
            urgency = self.recorder.step("flush", _ledger_wait(deadline))
        except LedgerBusy:
            return False
        is_done = self._start_sending(urgency, deadline)()
        self._raise_background_error()
        return is_done and not self.recorder.is_behind

    def close(self) -> None:
        deadline = time.monotonic() + self._arguments.exit_timeout
        try:
            self._end_run(deadline)()
        finally:
            self.retire()
        if not self._sender.in_flight.locked():  # the app may go on to move or remove the folder
            self._worker.wait_until_stopped(min(deadline - time.monotonic(), limits.STOP_WAIT))
        self._raise_background_error()

    def close_in_background(self) -> None:
        """For a client that the app dropped. A finalizer must not wait or take locks."""

        def finish() -> None:
            if urgency := self._step_or_spool("end", limits.LEDGER_WAIT):
                self._sender.send(urgency, time.monotonic() + self._arguments.exit_timeout)
            self._leave_note()

        if self._arguments.is_blocked:
            self.retire()
        elif not self._exiting:
            self._worker.post(partial(self._quietly, finish, None))
            self._worker.post(self.retire)

    def retire(self) -> None:
        self._has_ended = True
        self._worker.stop()
        process.listeners.discard(self)

    def answer(self) -> bool | None:
        self._save(limits.LEDGER_WAIT)
        if self._has_ended:
            self.recorder.glance_at_ledger()
        return self.recorder.answer

    def enable(self) -> None:
        self.recorder.step("enable", limits.LEDGER_WAIT)

    def disable(self) -> None:
        self.recorder.withdraw()
        try:
            self.recorder.step("save", limits.LEDGER_WAIT)
        finally:
            if self._sender.in_flight.acquire(timeout=limits.DISABLE_WAIT):
                self._sender.in_flight.release()

    def budget(self) -> BudgetStatus:
        inspection, state = self._look()
        return inspection.budget(self.settings.manifest, state, self._arguments.clock())  # type: ignore[no-any-return]

    def reports(self, which: str) -> list[Any]:
        """Those that are `pending`, or in the `history`."""
        inspection, state = self._look()
        return list(getattr(inspection, which)(state))

    def after_fork(self) -> None:
        """The thread starts now, not on the first record: that would make sending depend on it."""
        self._is_idle_fork, self._background_error = True, None
        self.recorder.after_fork()
        self._make_worker()
        self._start_worker()

    def begin_exit(self, started: float) -> Callable[[], object]:
        self._exiting = True
        is_task = self._is_idle_fork and process.is_multiprocessing_child()
        # A task's parent sends, so that a slow server does not hold up every task.
        deadline = started + (0 if is_task else self._arguments.exit_timeout)
        return self._quietly(partial(self._end_run, deadline), lambda: None)

    def _look(self) -> tuple[Any, State]:
        self._save(limits.LEDGER_WAIT)
        inspection = process.load("deniable.inspection")
        return inspection, inspection.read(self._ledger)

    def _make_worker(self) -> None:
        self._sender = Sender(
            self._arguments, self.settings, self._ledger, self.recorder, self._log
        )
        self._worker = Worker(partial(self._quietly, self._tick, limits.SAVE_INTERVAL))

    def _start_worker(self) -> None:
        if self._is_started and not self._arguments.is_blocked:
            self._worker.start()

    def _tick(self) -> float:
        """Its pace follows the clock and the outbox, and never what was gathered."""
        # A request begun during exit could be cut off anywhere, even inside OpenSSL.
        if self._exiting or self._has_ended:
            return limits.SAVE_INTERVAL
        urgency = self.recorder.step("timer", limits.LEDGER_WAIT)
        wait = self._sender.send(urgency, inf, self._worker.is_wanted_elsewhere) if urgency else inf
        if self.recorder.has_consent:
            wait = min(wait, self.recorder.run.stop - self._arguments.clock())
        return max(min(limits.SAVE_INTERVAL, wait), limits.LINGER)

    def _end_run(self, deadline: float) -> Callable[[], None]:
        """Returns a function that waits for the last send."""
        started, self._has_ended = time.monotonic(), True
        wait = self._start_sending(self._step_or_spool("end", _ledger_wait(deadline)), deadline)

        def finish() -> None:
            try:
                wait()
            finally:  # on Ctrl-C too
                if started < deadline and time.monotonic() > (started + deadline) / 2:
                    self._quietly(self._sender.note_stall, None)
            self._quietly(self._leave_note, None)

        return finish

    def _start_sending(self, urgency: str | None, deadline: float) -> Callable[[], bool]:
        """Returns a function that waits, and tells whether nothing due remains."""
        check = partial(self._sender.is_done, _ledger_wait(deadline))
        is_done = urgency is None or self._quietly(check, False)
        if is_done or time.monotonic() >= deadline:
            return lambda: is_done
        send = partial(self._sender.send, urgency or "exit", deadline)
        return self._worker.submit(lambda: self._quietly(send, 0.0) == inf, deadline)

    def _leave_note(self) -> None:
        """A run that finds no note only starts more slowly, so this neither waits nor complains."""
        arguments = self._arguments
        is_wanted = arguments.schema_file and not (arguments.is_blocked or arguments.rehearsal)
        if is_wanted and self._ledger.exists():
            with suppress(LedgerError), self._ledger.transaction(limits.NOTE_WAIT) as state:
                self.settings.write_cache()
                leave_note(self.settings, arguments, state)

    def _save(self, wait: float) -> None:
        if not self._has_ended:
            with suppress(LedgerBusy):  # the values wait for it
                self.recorder.step("save", wait)

    def _step_or_spool(self, kind: str, wait: float) -> str | None:
        try:
            return self.recorder.step(kind, wait)
        except LedgerBusy:
            # Another thread may be saving values. This waits for its transaction to end.
            with process.NoFork(limits.FORK_WAIT):
                self.recorder.spool()
            return None

    def _quietly(self, work: Callable[[], _Result], fallback: _Result) -> _Result:
        """For work with no caller to raise to."""
        try:
            return work()
        except LedgerBusy as error:
            self._log.debug(str(error))
        except Exception as error:
            self._note_background_error(error)
        return fallback

    def _note_background_error(self, error: Exception) -> None:
        if self._log.strict and self._background_error is None:
            self._background_error = error
        self._log.warn(describe(error))

    def _raise_background_error(self) -> None:
        error, self._background_error = self._background_error, None
        if error:
            raise error


def _ledger_wait(deadline: float) -> float:
    """Even with no time left to send, values get a moment to be saved."""
    return max(deadline - time.monotonic(), limits.RECORD_LEDGER_WAIT)
