"""Help for an app's own tests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from deniable import inspection
from deniable.client import Client
from deniable.host import arguments, settings
from deniable.host.log import Log
from deniable.host.memory import check_record
from deniable.ledger import new_state
from deniable.statuses import BudgetStatus, PendingReport, SentReport
from deniable_shared.core.collect import Gathered, Labels, belongs, merge
from deniable_shared.core.manifest import Manifest, Metric
from deniable_shared.errors import UnknownMetric, suggest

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
        count_automation: bool = False,
    ) -> None:
        settings.check_url(url, is_relay=settings.check_gateway_key(gateway_key) is not None)
        self._log = Log(strict=True)
        self._manifest = Manifest(settings.compiled(schema))
        self._opt_in = arguments.check_opt_in(consent)
        self._answer = arguments.check_answer(answer)
        self._values: dict[str, list[Gathered]] = {}
        self.labels: Labels = {}
        self._first_labels: Labels = {}
        self.set_labels(**arguments.check_labels(labels))

    def recorded(self, metric: str) -> list[Any]:
        """Every value recorded for a metric, in order, as plain values."""
        return [each.value for each in self._values.get(self._metric(metric).name, ())]

    def collected(self, metric: str) -> Any:
        """The value that would be clipped and randomized; None if nothing was recorded."""
        if metric in self._manifest.presence:
            return 0 if self._collects() else None  # a new device's age
        entry, report = self._metric(metric), None
        for each in self._values.get(metric, ()):
            labels = self._first_labels if entry.always_answers else (report or each).labels
            if belongs(entry, labels, each.labels):
                report = merge(entry, report, each)
        if report is None:
            return entry.entry.get("if_unrecorded") if self._collects() else None
        return report.result(entry)

    def record(self, metric: str, value: Any) -> None:
        _, cleaned = check_record(self._manifest, metric, value)
        if self._collects() and not self._closed:
            self._values.setdefault(metric, []).append(Gathered(cleaned, 0, self.labels))

    def flush(self, timeout: float = 5.0) -> bool:
        return True

    def set_labels(self, /, **labels: object) -> None:
        self.labels = settings.updated_labels(self._manifest, self.labels, labels, self._log.report)
        self._first_labels = {**self.labels, **(self._first_labels if self._collects() else {})}

    def budget(self) -> BudgetStatus:
        return inspection.budget(self._manifest, new_state(), 0)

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

    def _metric(self, name: str) -> Metric:
        if name not in self._manifest.metrics:
            hint = suggest(str(name), self._manifest.metrics)
            raise UnknownMetric(f"app '{self._manifest.app}' has no metric '{name}'; {hint}")
        return self._manifest.metrics[name]

    def _collects(self) -> bool:
        return not self._opt_in if self._answer is None else self._answer
