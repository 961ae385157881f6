"""Give the core its events: hold the ledger, call `step`, and keep what it says for `record`."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from deniable import process
from deniable.host.arguments import Arguments
from deniable.host.log import Log
from deniable.host.memory import Key, Memory, check_record, labels_key
from deniable.host.settings import Settings
from deniable.ledger import Ledger, LedgerBusy, LedgerError, new_state
from deniable_shared import entropy
from deniable_shared.core.budget import State
from deniable_shared.core.collect import Gathered, Labels
from deniable_shared.core.device import Event, Run, answer_of, has_consent, step
from deniable_shared.core.reports import Unsaved

if TYPE_CHECKING:
    from deniable.host.spool import Spool


class Recorder:
    def __init__(self, arguments: Arguments, settings: Settings, ledger: Ledger, log: Log) -> None:
        self._settings, self._ledger, self._log = settings, ledger, log
        self._manifest, self._clock = settings.manifest, arguments.clock
        consent = arguments.opt_in, arguments.answer, arguments.is_blocked
        self.run = Run(entropy.token(8).hex(), settings.to, *consent, arguments.rehearsal)
        self._run_owner = os.getpid()  # a forked child shares the run, but does not end it
        self._not_collecting: dict[str, str] = {}
        self._unsaved_no = self.is_behind = False
        self.answer: bool | None
        self.set_labels({})
        self.memory = Memory(self._manifest)
        self._learn_answer(new_state())
        self.memory.opt_outs = None

    def after_fork(self) -> None:
        """The gathered values are the parent's to save, and their lock may be stuck."""
        parents, self.memory = self.memory, Memory(self._manifest)
        self.memory.held, self.memory.opt_outs = parents.held, parents.opt_outs
        self.__dict__.pop("_spool", None)

    @cached_property
    def _spool(self) -> Spool:
        spool: Spool = process.load("deniable.host.spool").Spool(self._settings.files)
        return spool

    def set_labels(self, labels: Labels) -> None:
        self.labels, self._labels = labels, (labels, labels_key(labels))

    def record(self, name: str, value: Any) -> bool:
        """True if it starts a report, which should be paid for now."""
        metric, value = check_record(self._manifest, name, value)
        now, run, (labels, key) = self._clock(), self.run, self._labels
        if not self.has_consent:
            return self._skip(name, "telemetry is not enabled")
        if now >= metric.expiry:
            return self._skip(name, "it has expired")
        fresh, is_in_run = Gathered(value, now, labels), run.start <= now < run.stop
        self.memory.hold(metric, fresh)
        if is_in_run and name in self._not_collecting:
            return self._skip(name, self._not_collecting[name])
        is_first = self.memory.add(metric, fresh, run.stop if is_in_run else inf, key)
        if process.is_multiprocessing_child():
            self.spool()
        return is_first and not metric.always_answers

    def spool(self) -> None:
        """Put what is gathered where it outlasts this process, without waiting for the ledger."""
        with self.memory.lock:
            for key, gathered in self.memory.take().items():
                values = self.memory.unsaved(*key[:2], gathered, self.run)
                try:
                    self._spool.add(key, values, self._manifest.metrics[values.metric])
                except OSError:  # the ledger shares the disk, and will name the trouble
                    self.memory.put_back({key: gathered})

    def glance_at_ledger(self) -> None:
        """Learn the answer, when the ledger is busy or must not be changed yet."""
        with suppress(LedgerError):
            self._learn_answer(self._ledger.glance())

    def withdraw(self) -> None:
        """A no takes effect here at once, even if the ledger cannot be written until later."""
        self._unsaved_no, self.answer, self.has_consent = True, False, False
        self.memory.forget()

    def step(self, kind: str, wait: float) -> str | None:
        """Returns how urgently to send, if at all."""
        if self._unsaved_no:
            self._step("disable", wait, with_values=False)
            self._unsaved_no = False
        if not (self.has_consent or kind == "enable" or self._ledger.exists()):
            return None
        kind = "leave" if kind == "end" and os.getpid() != self._run_owner else kind
        try:
            self.is_behind = False
            return self._step(kind, wait, with_values=True)
        except LedgerBusy:
            raise
        except LedgerError as error:
            # Values that do not fit on the disk must not change what is charged or sent.
            send = self._step(kind, 0, with_values=False)
            self.is_behind = True
            self._log.report(error)
            return send

    def _step(self, kind: str, wait: float, *, with_values: bool) -> str | None:
        memory, before = self.memory, (self.run, self._not_collecting)
        taken: dict[Key, Gathered] = {}
        values, spooled = list[Unsaved](), list[str]()
        try:
            with self._ledger.transaction(wait) as state:
                before = self.run, self._not_collecting
                self._learn_answer(state)
                if with_values and self.has_consent:
                    # Taken only now, so that no other thread finishes their report in between.
                    taken = memory.take()
                    if self._settings.files.spooled():
                        values, spooled = self._spool.take(state)
                values += [memory.unsaved(*key[:2], each, self.run) for key, each in taken.items()]
                held = [
                    memory.unsaved(n, 0, each, self.run) for n, each in list(memory.held.items())
                ]
                event = Event(kind, self._clock(), self.labels, values, held)
                run, actions = step(self._manifest, state, self.run, event)
                self._not_collecting = {}  # meanwhile, so that no record of the new run is skipped
                self.run, self._not_collecting = run, actions.not_collecting
        except LedgerError:
            self.run, self._not_collecting = before
            memory.put_back(taken)
            raise
        self._learn_answer(state)
        if spooled:
            self._spool.remove(spooled)
        if not self.has_consent and self._settings.files.spooled():
            has_said_no = state["answer"] is False or self.run.answer is False
            self._spool.erase(inf if has_said_no else event.now)
        for reason in actions.skipped:
            self._log.debug(reason)
        return actions.send

    def _learn_answer(self, state: State) -> None:
        self.answer = not self._unsaved_no and answer_of(state, self.run)
        self.has_consent = not self._unsaved_no and has_consent(state, self.run)
        if not self.has_consent or self.memory.opt_outs not in (None, state["opt_outs"]):
            self.memory.forget()
        self.memory.opt_outs = state["opt_outs"]

    def _skip(self, metric: str, reason: str) -> bool:
        if self._log.debugging:
            self._log.debug(f"'{metric}' was skipped: {reason}")
        return False
