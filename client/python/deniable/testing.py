"""Help for an app's own tests."""

from collections.abc import Mapping
from typing import Any

from deniable import arguments, settings
from deniable.account import Account
from deniable.client import Client
from deniable.collect import Gathered, Labels, belongs, check_record, merge
from deniable.log import Log
from deniable.statuses import BudgetStatus, PendingReport, SentReport

__all__ = ["RecordingClient"]


class RecordingClient(Client):
    """A `Client` that keeps true values in memory, with no file, thread or connection.

    It takes the same arguments and is always strict, so a misspelt metric fails the test. Its whole
    life is one window of one run, and it ignores DO_NOT_TRACK, `expires`, draws and the budget.
    """

    def __init__(
        self,
        schema: Any,
        url: str = "http://localhost",
        *,
        labels: Mapping[str, object] | None = None,
        consent: str = "opt-out",
        answer: bool | None = None,
        state_dir: object = None,
        strict: bool = True,
        exit_timeout: float = 0.0,
        clock: object = None,
        gateway_key: str | None = None,
        rehearsal: bool = False,
    ) -> None:
        settings.check_url(url, is_relay=settings.check_gateway_key(gateway_key) is not None)
        self._log = Log(strict=True)
        self._schema = settings.check_schema(schema)
        self._opt_in = arguments.check_opt_in(consent)
        self._answer = arguments.check_answer(answer)
        self._values: dict[str, list[Gathered]] = {}
        self.labels: Labels = {}
        self._first_labels: Labels = {}
        self.set_labels(**arguments.check_labels(labels))

    def recorded(self, metric: str) -> list[Any]:
        """Every value recorded for a metric, in order, as plain values."""
        return [each.value for each in self._values.get(self._schema.definition(metric).name, ())]

    def collected(self, metric: str) -> Any:
        """The value that would be clipped and randomized; None if there would be no report."""
        definition = self._schema.definition(metric)
        if not self._collects():
            return None
        if definition.is_presence:
            return 0  # a new device's age
        report: Gathered | None = None
        for each in self._values.get(definition.name, ()):
            is_hidden = definition.if_unrecorded is not None
            labels = self._first_labels if is_hidden else (report or each).labels
            if self._schema.format == 1 or belongs(definition, labels, each.labels):
                report = merge(definition, report, each)
        return definition.if_unrecorded if report is None else report.result(definition)

    def record(self, metric: str, value: Any) -> None:
        definition, cleaned = check_record(self._schema, metric, value)
        if self._collects() and not self._closed:
            self._values.setdefault(definition.name, []).append(Gathered(cleaned, 0, self.labels))

    def flush(self, timeout: float = 5.0) -> bool:
        return True

    def set_labels(self, /, **labels: object) -> None:
        self.labels = settings.updated_labels(self._schema, self.labels, labels, self._log.report)
        self._first_labels = {**self.labels, **(self._first_labels if self._collects() else {})}

    def budget(self) -> BudgetStatus:
        return Account().status(self._schema, 0)

    def history(self) -> list[SentReport]:
        return []

    def pending(self) -> list[PendingReport]:
        return []

    @property
    def enabled(self) -> bool | None:
        return self._answer

    def enable(self) -> bool:
        self._answer = True
        return True

    def disable(self) -> bool:
        self._answer = False
        self._values.clear()
        return True

    def _collects(self) -> bool:
        return not self._opt_in if self._answer is None else self._answer
