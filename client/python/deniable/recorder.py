"""Gather recorded values in memory, and bring the ledger up to date with them."""

import os
import threading
from contextlib import suppress
from math import inf
from sqlite3 import Connection
from typing import Any, Literal

from deniable import limits, outbox, process
from deniable.account import NOT_DRAWN, drawn_metric
from deniable.bookkeeper import Bookkeeper
from deniable.collect import (
    Gathered,
    Labels,
    Unsaved,
    check_record,
    is_due_at_once,
    merge,
    must_keep_labels_apart,
)
from deniable.consent import Consent, erase_unsent
from deniable.ledger import Ledger, LedgerBusy, LedgerError
from deniable.log import Log
from deniable.settings import Settings, expiry
from deniable.spool import Spool
from deniable_shared import entropy
from deniable_shared.windows import end_of, start_of

# A window, a metric, and the labels if values under others must not be folded in.
_Key = tuple[int, str, frozenset[tuple[str, str]] | None]
# What a sync does beside saving values. All but "save" open the current window and seal old ones;
# "routine" leaves other processes a moment to save, and "last" ends the run too.
Sync = Literal["save", "routine", "prompt", "last"]


class Recorder:
    def __init__(
        self, settings: Settings, labels: Labels, ledger: Ledger, consent: Consent, log: Log
    ) -> None:
        self._settings, self._ledger, self._consent, self._log = settings, ledger, consent, log
        self._schema, self._clock = settings.schema, settings.clock
        metrics = self._schema.entries
        self._expiries = {name: expiry(metric) for name, metric in metrics.items()}
        self._apart = {name for name in metrics if must_keep_labels_apart(self._schema, name)}
        self.window_lengths = sorted({metric.definition.window for metric in metrics.values()})
        # A forked child shares the run, but only the process that began it ends it.
        self._run, self._run_owner = entropy.token(8).hex(), os.getpid()
        self._labels = labels, frozenset(labels.items())
        self._first_labels: tuple[int | None, Labels] = None, {}
        self._secret: str | None = None
        self._open_reports: tuple[int | None, set[str]] = None, set()
        # The current window's start and end, and the metrics that collect in it, if not all.
        self._window: tuple[int, int, set[str | None] | None] = 0, 0, None
        self._visited: object = None
        self.start_afresh()

    def start_afresh(self) -> None:
        """After a fork the gathered values are the parent's to save, and the lock may be stuck."""
        self._lock = threading.RLock()  # reentrant, for signal handlers that record
        self._values: dict[_Key, Gathered] = {}
        self._first_recorded_in: dict[str, int] = {}
        self._spool = Spool(self._settings.files)

    @property
    def labels(self) -> Labels:
        return self._labels[0]

    def set_labels(self, labels: Labels) -> None:
        if self._consent.given:
            window = start_of(self._schema.window, self._clock())
            self._first_labels = window, self._first_labels_in(window)
        self._labels = labels, frozenset(labels.items())

    def record(self, metric: str, value: Any) -> bool:
        """Gather a value. True if it starts a report, which should be paid for now."""
        definition, value = check_record(self._schema, metric, value)
        metric, now = definition.name, self._clock()
        if not self._consent.given:
            return self._skip(metric, "telemetry is not enabled")
        if now >= self._expiries[metric]:
            return self._skip(metric, "it has expired")
        window, stop, collecting = self._window
        if not window <= now < stop:
            window, stop, collecting = self._window = self._window_at(now)
        if collecting is not None and metric not in collecting:
            return self._skip(metric, NOT_DRAWN)
        labels, label_set = self._labels
        key = window, metric, label_set if metric in self._apart else None
        with self._lock:
            is_first = self._first_recorded_in.get(metric) != window
            if is_first:
                self._first_recorded_in[metric] = window
            elif is_due_at_once(definition):
                return self._skip(metric, "this window has its first value")
            if gathered := self._values.get(key):
                gathered.add(definition, value, now, labels)
            else:
                self._values[key] = Gathered(value, now, labels)
            if process.is_multiprocessing_child():
                self.spool()
        return is_first and definition.if_unrecorded is None

    def take(self) -> dict[_Key, Gathered]:
        with self._lock:
            values, self._values = self._values, {}
        return values

    def spool(self) -> None:
        """Put what is gathered where it outlasts this process, without waiting for the ledger."""
        with self._lock:
            for key, gathered in self.take().items():
                values, definition = self._unsaved(key, gathered), self._schema.definition(key[1])
                try:
                    self._spool.add(key, values, definition, self._consent.opt_outs)
                except OSError:  # the ledger shares the disk, and will name the trouble
                    self._put_back({key: gathered})

    def glance_at_ledger(self) -> None:
        """Learn the answer and the draws, when the ledger is busy or must not be changed yet."""
        with suppress(LedgerError), self._ledger.unlocked() as db:
            self._consent.refresh(db)
            self._secret = self._ledger.read_account(db).secret
            self._window = 0, 0, None

    def sync(self, wait: float, kind: Sync) -> None:
        if not (self._consent.given or self._consent.needs_saving or self._ledger.exists()):
            return
        try:
            self._sync(wait, kind, with_values=True)
        except LedgerBusy:
            raise
        except LedgerError:
            # Values that do not fit on the disk must not change what is charged or sent.
            with suppress(LedgerError):
                self._sync(0, kind, with_values=False)
            raise

    def save_consent(self, wait: float, *, grant: bool) -> None:
        with self._ledger.transaction(wait) as db:
            self._consent.write(db, grant=grant)
        self._consent.mark_saved()
        with suppress(LedgerBusy), self._ledger.transaction(wait) as db:
            self._refresh_consent(db)

    def _sync(self, wait: float, kind: Sync, *, with_values: bool) -> None:
        if self._consent.needs_saving:
            self.save_consent(wait, grant=False)
        taken: dict[_Key, Gathered] = {}
        spooled: list[Unsaved] = []
        spool_files: list[str] = []
        visited = self._visited
        try:
            with self._ledger.transaction(wait) as db:
                self._refresh_consent(db)
                books = Bookkeeper(self._ledger, db, self._settings, self._run)
                if with_values and self._consent.given:
                    # Taken only now, so that no other thread seals their window in between.
                    taken = self.take()
                    spooled, spool_files = self._spool.take(db, self._consent.opt_outs)
                now = self._clock()
                if kind != "save" and self._consent.given:
                    visited = self._visit(books, now)
                own = [self._unsaved(key, gathered) for key, gathered in taken.items()]
                for values in sorted(spooled + own, key=lambda values: values.gathered.at):
                    books.save(values)
                if kind != "save":
                    self._seal(books, now, kind)
                    outbox.drop_old(db, now)
                books.finish()
        except LedgerError:
            self._put_back(taken)
            raise
        self._visited = visited
        self._spool.remove(spool_files)
        for reason in books.skipped:
            self._log.debug(reason)

    def _visit(self, books: Bookkeeper, now: float) -> object:
        """Returns all that the visit depends on, so that it is not repeated."""
        window, labels = start_of(self._schema.window, now), self.labels
        first_labels = self._first_labels_in(window)
        visit = [start_of(length, now) for length in self.window_lengths], labels, first_labels
        if visit != self._visited:
            self._open_reports = window, books.visit(now, labels, first_labels)
            self._secret, self._window = books.account.secret, (0, 0, None)
        return visit

    def _seal(self, books: Bookkeeper, now: float, kind: Sync) -> None:
        ends_run = kind == "last" and os.getpid() == self._run_owner
        closed_by = now - limits.SEAL_GRACE if kind == "routine" else now
        if ends_run and self._settings.rehearsal:  # no later run will have this ledger
            closed_by = inf
        books.seal(now, closed_by, ends_run=ends_run, send=self._consent.given)

    def _window_at(self, now: float) -> tuple[int, int, set[str | None] | None]:
        schema = self._schema
        window, stop = start_of(schema.window, now), end_of(schema.window, now)
        if not schema.budget.draws or self._settings.rehearsal or self._secret is None:
            return window, stop, None
        # A report that was paid for before an edit of the metrics goes on collecting.
        opened_in, open_reports = self._open_reports
        drawn = drawn_metric(schema, self._secret, window)
        return window, stop, {drawn, *(open_reports if opened_in == window else ())}

    def _first_labels_in(self, window: int) -> Labels:
        since, first = self._first_labels
        return {**self.labels, **first} if since == window else self.labels

    def _unsaved(self, key: _Key, gathered: Gathered) -> Unsaved:
        window, metric, _ = key
        definition_id = self._schema.definition(metric).id
        destination = self._settings.destination
        return Unsaved(metric, definition_id, window, destination, self._run, gathered)

    def _refresh_consent(self, db: Connection) -> None:
        if not self._consent.refresh(db):
            return
        with self._lock:
            self._values, self._first_recorded_in, self._first_labels = {}, {}, (None, {})
        if not self._consent.given:
            self._spool.erase(inf if self._consent.has_said_no else self._clock())
        if self._consent.host_answer is False:
            erase_unsent(db)

    def _put_back(self, values: dict[_Key, Gathered]) -> None:
        oldest = start_of(self._schema.window, self._clock() - limits.MAX_AGE)
        with self._lock:
            for key, fresh in self._values.items():
                values[key] = merge(self._schema.definition(key[1]), values.get(key), fresh)
            self._values = {key: gathered for key, gathered in values.items() if key[0] >= oldest}

    def _skip(self, metric: str, reason: str) -> bool:
        if self._log.debugging:
            self._log.debug(f"'{metric}' was skipped: {reason}")
        return False
