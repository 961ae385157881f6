"""Which windows and label values have reports: what a page must know before it can ask more."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.parameters import Query
from deniable_server.tally import ReportCount, matches
from deniable_shared.definition import Definition
from deniable_shared.labels import ABSENT


class ReportCounts:
    """Covers the query's period under every label, so that the values which a filter leaves out
    can still be offered. It reads no cells.
    """

    def __init__(
        self, schemas: AppSchemas, definitions: Iterable[Definition], query: Query
    ) -> None:
        self._schemas = schemas
        self._selected: dict[bytes, list[ReportCount]] = defaultdict(list)
        label_sets: Counter[frozenset[tuple[str, str]]] = Counter()
        for each in definitions:
            excluded = schemas.source.excluded(schemas.app, each.name)
            for count in schemas.source.report_counts(schemas.app, each, query.first, query.last):
                if count.window in excluded:
                    continue
                label_sets[frozenset(count.labels.items())] += count.reports
                if matches(count.labels, query.labels):
                    self._selected[each.id].append(count)
        self.is_empty = not label_sets
        self.label_reports: dict[str, Counter[str]] = defaultdict(Counter)
        for pairs, reports in label_sets.items():
            labels = dict(pairs)
            for name in schemas.labels:
                self.label_reports[name][labels.get(name, ABSENT)] += reports

    def selected(self, definitions: Iterable[Definition]) -> list[ReportCount]:
        """The counts that the query's labels match too."""
        return [count for each in definitions for count in self._selected[each.id]]

    def by_window(self, definitions: Iterable[Definition]) -> Counter[int]:
        totals: Counter[int] = Counter()
        for count in self.selected(definitions):
            totals[count.window] += count.reports
        return totals

    def label_values(self, name: str) -> list[str]:
        """The values that the schemas list, then the others that were reported."""
        declared = self._schemas.label_values(name)
        return declared + sorted(self.label_reports[name].keys() - declared, key=_natural_order)


def has_reports(schemas: AppSchemas, definitions: Iterable[Definition]) -> bool:
    return any(
        count.reports
        for each in definitions
        for count in schemas.source.report_counts(schemas.app, each, None, None)
    )


def _natural_order(value: str) -> tuple[bool, list[str]]:
    """Version 1.9 comes before 1.10, and (none) and (other) come last."""
    parts = re.split("([0-9]+)", value)
    return value.startswith("("), [part.zfill(20) if part.isdigit() else part for part in parts]
