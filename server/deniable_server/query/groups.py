"""Which groups a query has. That is settled from report counts, before any cells are read."""

from collections import Counter
from collections.abc import Mapping, Sequence

from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.tally import ReportCount, Tally
from deniable_shared.definition import Definition
from deniable_shared.labels import ABSENT
from deniable_shared.windows import start_of

# Bounds on one request's memory and on the size of its reply.
MAX_GROUPS = 10_000
MAX_ROWS = 1_000_000
MAX_GROUPED_CELLS = 1 << 25
# Anyone can make up label values, so those are pooled well before a limit is near.
COMFORTABLE_CELLS = 1 << 22
REST = "(rest)"

# For each part of `by`, the label's value or the start of the span.
GroupKey = tuple[str | int, ...]


class Grouping:
    """If there would be too many groups, a label's rarest values are pooled as REST."""

    def __init__(self, by: Sequence[str], counts: Mapping[Definition, Sequence[ReportCount]]):
        self._by, self._counts = by, counts
        labels = [part for part in by if part.startswith(LABEL_PREFIX)]
        reports = {part: Counter[str]() for part in labels}
        for count in (count for own in counts.values() for count in own):
            for part in labels:
                reports[part][_value(count, part)] += count.reports
        ranked = {part: [value for value, _ in reports[part].most_common()] for part in labels}
        most = max(map(len, ranked.values()), default=0)
        while True:
            self._kept = {part: set(values[:most]) for part, values in ranked.items()}
            excess = self._excess(COMFORTABLE_CELLS if most > 64 else MAX_GROUPED_CELLS)
            if not excess:
                break
            if most <= 1:
                raise too_many(*excess)
            most //= 2
        self.pooled = {part: len(each) - most for part, each in ranked.items() if each[most:]}

    def key(self, count: ReportCount | Tally) -> GroupKey:
        return tuple(self._part(count, part) for part in self._by)

    def _part(self, count: ReportCount | Tally, part: str) -> str | int:
        if part in self._kept:
            return value if (value := _value(count, part)) in self._kept[part] else REST
        return count.window if part == "window" else start_of(part, count.window)

    def _excess(self, most_cells: int) -> tuple[int, str] | None:
        keys = {each: set(map(self.key, own)) for each, own in self._counts.items()}
        self.cells = sum(group_cells(each) * len(own) for each, own in keys.items())
        groups = len(set().union(*keys.values()))
        if groups > MAX_GROUPS:
            return MAX_GROUPS, "groups"
        if groups * max((len(each.type.names) for each in keys), default=0) > MAX_ROWS:
            return MAX_ROWS, "rows"
        return (most_cells, "counters") if self.cells > most_cells else None


def group_cells(definition: Definition) -> int:
    return definition.mechanism.cell_count - definition.mechanism.search_cells


def too_many(limit: int, things: str) -> BadParameter:
    return BadParameter("by", f"makes more than {limit:,} {things}; narrow `from` and `to`")


def _value(count: ReportCount | Tally, part: str) -> str:
    return count.labels.get(part.removeprefix(LABEL_PREFIX), ABSENT)
