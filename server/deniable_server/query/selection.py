"""The tallies that a query selects, pooled in all and for each of its groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.groups import Grouping, GroupKey
from deniable_server.query.parameters import LABEL_PREFIX, Query
from deniable_server.query.pool import Pool
from deniable_server.query.unusual import Plausibility
from deniable_server.tally import ReportCount, Tally
from deniable_shared.definition import Definition


class Selection:
    """What one query reads. It first counts reports, which decides the definitions to `read`."""

    def __init__(self, schemas: AppSchemas, metric: str, query: Query, is_side: bool) -> None:
        self.query, self._schemas = query, schemas
        self._wanted = (query.first, query.last, query.labels)
        definitions = schemas.definitions(metric)
        self._excluded = schemas.source.excluded(schemas.app, metric)
        self.windows = {each: Counter[int]() for each in definitions}
        self.total = Pool()
        self.groups: dict[GroupKey, Pool] = {}
        self.grouping = Grouping((), {})
        self.counted: list[Definition] = []  # included and with reports, newest first
        self.left_out: set[int] = set()  # windows that the operator excluded
        self.unmatched = 0  # reports of windows that a comparison's other side lacks
        self.plausibility = Plausibility()
        self._group_reports: dict[GroupKey, Counter[Definition]] = defaultdict(Counter)
        self._counts: dict[Definition, list[ReportCount]] = {each: [] for each in definitions}
        # A lone total is read whatever its counts, so they are not asked for.
        self._is_lone = len(definitions) == 1 and not (query.by or is_side)
        for definition in () if self._is_lone else definitions:
            for count in schemas.source.report_counts(schemas.app, definition, *self._wanted):
                if self._takes(count.window):
                    self.windows[definition][count.window] += count.reports
                    self._counts[definition].append(count)

    def reported(self) -> list[Definition]:
        return [definition for definition, windows in self.windows.items() if windows]

    def read(
        self, included: Sequence[Definition], emphasis: Mapping[int, float] | None = None
    ) -> None:
        """Fetch the cells of these definitions; with an `emphasis`, only in its windows."""
        source, app, by = self._schemas.source, self._schemas.app, self.query.by
        self.total = Pool(emphasis)
        if by:
            self.grouping = Grouping(by, {each: self._counts[each] for each in included})
        by_labels = any(part.startswith(LABEL_PREFIX) for part in by)
        for definition in included:
            if self._is_lone or self.windows[definition]:
                # Counted again, since reports may have arrived meanwhile.
                self.windows[definition].clear()
                for tally in source.tallies(app, definition, *self._wanted, by_labels):
                    if not self._takes(tally.window):
                        continue
                    if emphasis and tally.window not in emphasis:
                        self.unmatched += tally.reports
                    else:
                        self._add(definition, tally)
        self.counted = [definition for definition in included if self.windows[definition]]

    def group_reports(self) -> Iterable[Counter[Definition]]:
        return self._group_reports.values()

    def _takes(self, window: int) -> bool:
        if window in self._excluded:
            self.left_out.add(window)
        return window not in self._excluded

    def _add(self, definition: Definition, tally: Tally) -> None:
        if self.query.is_public and tally.cover is not None:
            tally = tally._replace(counts=tally.counts + tally.cover, noise=2 * tally.noise)
        self.windows[definition][tally.window] += tally.reports
        self.total.add(definition, tally)
        self.plausibility.add(definition, tally)
        if self.query.by:
            key = self.grouping.key(tally)
            self._group_reports[key][definition] += tally.reports
            if key not in self.groups:
                self.groups[key] = Pool(is_group=True)
            self.groups[key].add(definition, tally)


def matched_emphasis(
    a: Selection, b: Selection, included: Sequence[Definition]
) -> list[dict[int, float]] | None:
    """Weights that give both sides one mix of the windows that they share, if they share any.

    Otherwise a side that grew while the metric moved would differ for that reason alone. A window
    weighs as much as its difference is precise (Mantel and Haenszel 1959).
    """
    if (a.query.first, a.query.last) != (b.query.first, b.query.last):
        return None
    reports, devices = [Counter[int](), Counter[int]()], [dict[int, float](), dict[int, float]()]
    for side, selection in enumerate((a, b)):
        for definition in included:
            for window, count in selection.windows[definition].items():
                reports[side][window] += count
                stood_for = count / float(definition.rate(window))
                devices[side][window] = devices[side].get(window, 0) + stood_for
    weights = {at: 1 / (1 / reports[0][at] + 1 / reports[1][at]) for at in reports[0] & reports[1]}
    return [{at: weights[at] / own[at] for at in weights} for own in devices] if weights else None
