"""The steps that turn gathered values into paid, randomized reports, within one transaction."""

from functools import cached_property
from sqlite3 import Connection

from deniable import definitions, kept, limits, outbox
from deniable.account import Account
from deniable.collect import Gathered, Labels, Unsaved, belongs, is_due_at_once, merge
from deniable.kept import KeptReport
from deniable.ledger import Ledger, write_account
from deniable.outbox import BatchHeader
from deniable.settings import Settings, expiry
from deniable_shared import wire
from deniable_shared.definition import Definition
from deniable_shared.windows import end_of, start_of


class Bookkeeper:
    """`finish` must follow the other steps."""

    def __init__(self, ledger: Ledger, db: Connection, settings: Settings, run: str) -> None:
        # Reasons to log after the transaction, since the host's log handlers may block.
        self.skipped: list[str] = []
        self._ledger, self._db, self._settings, self._run = ledger, db, settings, run
        self._schema, self._destination = settings.schema, settings.destination
        self._definitions = definitions.Definitions(db, settings.schema)
        self._account_changed = self._definition_added = False

    @cached_property
    def account(self) -> Account:
        return self._ledger.read_account(self._db)

    def visit(self, now: float, labels: Labels, first_labels: Labels) -> set[str]:
        """Pay for all that reports because the app runs, whatever it records.

        `first_labels` are this client's first in the window. Returns the window's open reports.
        """
        schema, window = self._schema, start_of(self._schema.window, now)
        if not self.account.has_run:
            self.account.note_first_run(now, set(schema.presence))
            self._account_changed = True
        reports = {
            report.metric: report for report in kept.every(self._db) if report.start == window
        }
        for report in reports.values():
            if report.hidden and self._is_open_to(report, self._destination, self._run):
                if schema.format == report.format == 1:
                    kept.relabel(self._db, report, labels)
                else:
                    kept.relabel(self._db, report, {**first_labels, **report.labels})
        for name, metric in sorted(schema.entries.items()):
            definition = metric.definition
            if name in reports or now >= expiry(metric):
                continue
            if definition.is_presence:
                self._report_presence(definition, start_of(definition.window, now), labels)
            elif definition.if_unrecorded is not None and self._charge(definition, window):
                own = labels if schema.format == 1 else first_labels
                self._keep(definition, self._header(definition, window, own), self._run, None)
        return set(reports)

    def save(self, values: Unsaved) -> None:
        metric, window, gathered = values.metric, values.window, values.gathered
        definition = self._definitions.find(metric, values.definition_id)
        current = self._schema.entries.get(metric)
        if definition and (report := kept.find(self._db, metric, window)):
            self._merge(report, definition, values)
        elif current is None or definition is not current.definition:
            self._skip(metric, "another version of the app recorded it")
        elif definition.if_unrecorded is not None:
            # Never charged here: whether it is sent must not depend on its being recorded.
            self._skip(metric, "it has no open report in that window")
        elif self._charge(definition, window):
            to = self._header(definition, window, gathered.labels)
            to = to._replace(destination=values.destination)
            if values.is_randomized:
                outbox.join(self._db, to, (metric, definition.id, gathered.value))
            elif is_due_at_once(definition):
                outbox.join(self._db, to, _report(definition, gathered))
            else:
                self._keep(definition, to, values.run, gathered)

    def seal(self, now: float, closed_by: float, *, ends_run: bool, send: bool) -> None:
        """Randomize the reports whose window or run is over, queue them, and erase their values."""
        run = self._run if ends_run else None
        ended = kept.ended(self._db, closed_by, now + limits.MAX_AGE, run)
        batches: dict[object, tuple[BatchHeader, list[wire.Report]]] = {}
        for each in ended if send else ():
            if definition := self._definitions.find(each.metric, each.definition_id):
                app, labels = self._schema.app, each.labels
                to = BatchHeader(app, each.destination, each.start, each.stop, labels)
                key = (each.hidden, *to[:-1], *labels.items())
                batches.setdefault(key, (to, []))[1].append(_report(definition, each.gathered))
            else:
                self._skip(each.metric, "it was kept by a newer Deniable; upgrade this one")
        for to, reports in batches.values():
            outbox.add(
                self._db, to, reports, due=to.start if to.start <= now < to.stop else to.stop
            )
        kept.erase(self._db, ended)

    def finish(self) -> None:
        if self._account_changed:
            write_account(self._db, self.account)
        if self._definition_added:
            definitions.drop_unused(self._db)

    def _report_presence(self, definition: Definition, window: int, labels: Labels) -> None:
        to = self._header(definition, window, labels)
        if self.account.has_charged(definition, window):
            outbox.relabel_untried(self._db, to, definition.id)
        elif self._charge(definition, window):
            cells = definition.randomize(self.account.age(definition, window))
            outbox.add(self._db, to, [(definition.name, definition.id, cells)], due=window)

    def _keep(
        self, definition: Definition, to: BatchHeader, run: str, gathered: Gathered | None
    ) -> None:
        report = KeptReport(
            metric=definition.name,
            start=to.start,
            stop=to.stop,
            destination=to.destination,
            definition_id=definition.id,
            hidden=definition.if_unrecorded is not None,
            labels=to.labels,
            gathered=gathered,
            run=run if definition.scope == "run" else None,
            format=self._schema.format,
        )
        kept.add(self._db, report, definition)

    def _merge(self, report: KeptReport, definition: Definition, values: Unsaved) -> None:
        paid_for = self._definitions.find(report.metric, report.definition_id)
        means_the_same = paid_for is definition or (
            paid_for and paid_for.meaning == definition.meaning
        )
        minds_labels = max(self._schema.format, report.format) > 1
        if not means_the_same or report.destination != values.destination:
            self._skip(report.metric, "it or the URL changed in this window")
        elif not self._is_open_to(report, values.destination, values.run):
            self._skip(report.metric, "another run has this window's report")
        elif minds_labels and not belongs(definition, report.labels, values.gathered.labels):
            self._skip(report.metric, "this window's report has other labels")
        else:
            kept.store(self._db, report, merge(definition, report.gathered, values.gathered))

    @staticmethod
    def _is_open_to(report: KeptReport, destination: str, run: str) -> bool:
        return report.destination == destination and report.run in (None, run)

    def _header(self, definition: Definition, window: int, labels: Labels) -> BatchHeader:
        stop = end_of(definition.window, window)
        return BatchHeader(self._schema.app, self._destination, window, stop, labels)

    def _charge(self, definition: Definition, window: int) -> bool:
        free = self._settings.rehearsal
        if refusal := self.account.charge(self._schema, definition.name, window, free=free):
            self._skip(definition.name, refusal)
            return False
        self._account_changed = True
        self._definition_added |= definitions.store(self._db, definition)
        return True

    def _skip(self, metric: str, reason: str) -> None:
        self.skipped.append(f"'{metric}' was skipped: {reason}")


def _report(definition: Definition, gathered: Gathered | None) -> wire.Report:
    value = definition.if_unrecorded if gathered is None else gathered.result(definition)
    return definition.name, definition.id, definition.randomize(value)
