"""Answer a query or a comparison."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from deniable_server.query import caveats, side_notes
from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.cohorts import LabelHistory
from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import Estimates
from deniable_server.query.flat import FlatMetric
from deniable_server.query.groups import MAX_GROUPED_CELLS, MAX_ROWS, GroupKey, too_many
from deniable_server.query.merging import differences, merged_type
from deniable_server.query.metric_types import readout_for
from deniable_server.query.metric_types.presence import PresenceReadout
from deniable_server.query.parameters import TIME_GROUPS, Query
from deniable_server.query.pool import Pool
from deniable_server.query.recorded import recorded_note
from deniable_server.query.replies import (
    Comparison,
    DefinitionRow,
    Group,
    Heading,
    QueryReply,
    Section,
    Side,
)
from deniable_server.query.selection import Selection, matched_emphasis
from deniable_server.tally import TallySource, check_reader
from deniable_shared.definition import Definition
from deniable_shared.metric_types import MetricType
from deniable_shared.windows import end_of, iso_time, start_of

# A range that moves on is looked at afresh. Its tests allow for this long a watch.
_WATCHED_SECONDS = 365 * 86_400


class _Merge:
    """The selections of a query or of a comparison's sides, read under the same definitions."""

    def __init__(self, schemas: AppSchemas, metric: str, queries: Sequence[Query]) -> None:
        self.schemas, self.metric = schemas, metric
        chosen = schemas.chosen(metric, queries[0].definitions)
        self.selections = [Selection(schemas, metric, each, len(queries) > 1) for each in queries]
        reported = {each for selection in self.selections for each in selection.reported()}
        self.included = chosen or schemas.rules.by_default(metric, reported)
        self.emphasis = None
        if len(queries) > 1 and not self.included[0].is_presence:
            self.emphasis = matched_emphasis(self.selections[0], self.selections[1], self.included)
        for at, selection in enumerate(self.selections):
            selection.read(self.included, self.emphasis[at] if self.emphasis else None)
        self.reports = {
            definition: count
            for definition in self.included
            if (count := sum(each.windows[definition].total() for each in self.selections))
        }
        self.definition = self.included[0]
        self.kind = merged_type(list(self.reports) or [self.definition])
        self.oldest_accepted = schemas.source.oldest_accepted(self.definition.window)


class _Writer:
    """Writes the parts that both kinds of reply have."""

    def __init__(self, merge: _Merge, query: Query) -> None:
        self._merge, self._schemas, self._query = merge, merge.schemas, query
        self.readout = readout_for(
            merge.kind,
            query,
            [selection.total for selection in merge.selections],
            names=merge.schemas.metric_of(merge.definition).own_names or None,
        )
        queries = [selection.query for selection in merge.selections]
        if isinstance(self.readout, PresenceReadout):
            self.readout.history = LabelHistory(merge.schemas, merge.included, queries)
        if lengths := [seconds for each in queries if (seconds := each.moving_seconds())]:
            window = end_of(merge.definition.window, 0) - start_of(merge.definition.window, 0)
            seconds = max(min(lengths), window)
            self.readout.test = self.readout.test._replace(
                renewals=_WATCHED_SECONDS / seconds, starts_afresh=seconds < 2 * window
            )

    def heading(self) -> Heading:
        merge, schemas = self._merge, self._schemas
        changes = caveats.meaning_changes(schemas, merge.reports)
        sides = (" in a", " in b") if len(merge.selections) > 1 else ("",)
        for selection, whose in zip(merge.selections, sides, strict=True):
            changes += caveats.rate_changes(schemas, selection, whose)
        newest = schemas.definitions(merge.metric)[0]
        return {
            **schemas.describe(merge.definition, self._last_window(merge.definition)),
            "confidence": self._query.confidence,
            "epsilons": sorted({float(each.cost.epsilon) for each in merge.reports}),
            "is_newest": merge.definition.meaning == newest.meaning,
            "changes": changes,
        }

    def notes(self) -> list[str]:
        latest = {each: self._last_window(each) or 0 for each in self._merge.reports}
        notes = caveats.silence_notes(self._schemas, latest)
        if self._schemas.schema_of(self._merge.definition).mixer:
            notes.append(
                side_notes.mixer_note(self._schemas.source.mixer_status(self._schemas.app))
            )
        return notes

    def side(self, selection: Selection) -> Side:
        rows = [self._definition_row(each, selection) for each in selection.windows]
        schemas, definition = self._schemas, self._merge.definition
        section = self._section(
            selection, selection.total, (), self.readout.overall(selection.total)
        )
        missed = side_notes.unlabelled(schemas, selection, self._merge.included)
        unusual = side_notes.unusual_windows(schemas, selection)
        section["notes"] = [
            *section.get("notes", ()),
            *(
                ()
                if section["reports"]
                else caveats.range_notes(definition.window, selection.query)
            ),
            *side_notes.window_notes(schemas.app, selection, definition.window, unusual),
            *side_notes.label_notes(schemas, selection, definition, missed),
        ]
        windows = list(map(iso_time, unusual))
        return {"definitions": rows, "unlabelled": missed, "unusual": windows, **section}

    def group(self, selection: Selection, pool: Pool, key: GroupKey) -> Section:
        return self._section(selection, pool, key, self.readout.estimates(pool))

    def _section(
        self, selection: Selection, pool: Pool, key: GroupKey, estimates: Estimates
    ) -> Section:
        if first := list(recorded_note(estimates)):
            estimates["notes"] = [*first, *estimates.get("notes", ())]
        query, merge = selection.query, self._merge
        lasts = [] if query.last is None else [query.last]
        for part, start in zip(query.by, key, strict=False):
            if part in TIME_GROUPS:
                lasts.append(int(start) if part == "window" else end_of(part, int(start)) - 1)
        # No later moment is complete, and a month that holds it may be past the calendar's end.
        last = min([*lasts, merge.oldest_accepted])
        return {
            "reports": pool.reports,
            "windows": len(pool.window_reports),
            "complete": end_of(merge.definition.window, max(last, 0)) <= merge.oldest_accepted,
            **estimates,
        }

    def _last_window(self, definition: Definition) -> int | None:
        windows = (max(each.windows[definition], default=None) for each in self._merge.selections)
        return max((each for each in windows if each is not None), default=None)

    def _definition_row(self, definition: Definition, selection: Selection) -> DefinitionRow:
        windows, since = selection.windows[definition], self._schemas.since(definition)
        about = self._schemas.describe(definition, max(windows, default=None))
        newer, older = sorted((definition, self._merge.definition), key=[*selection.windows].index)
        return {
            "id": definition.id.hex(),
            "reports": windows.total(),
            "included": definition in self._merge.included,
            "mechanism": about["mechanism"],
            "epsilon": about["epsilon"],
            "first_window": iso_time(min(windows)) if windows else None,
            "last_window": iso_time(max(windows)) if windows else None,
            "since": None if since is None else iso_time(since),
            "delta": about["delta"],
            "rate": about["rate"],
            "description": about["description"],
            "differences": differences(older, newer),
        }


class Answer:
    """`total` is the reply without its groups, which can be too many to hold at once.

    `kind` is the type that the definitions merge into, and `definition` the newest of them.
    """

    def __init__(self, merge: _Merge, query: Query) -> None:
        self.kind, self.definition, self.by = merge.kind, merge.definition, query.by
        self._writer, (self._selection,) = _Writer(merge, query), merge.selections
        self.grouped_cells = self._selection.grouping.cells
        self.grouped_rows = len(self._selection.groups) * len(self._writer.readout.names)
        if self.by and self.grouped_rows > MAX_ROWS:
            raise too_many(MAX_ROWS, "rows")
        total = {**self._writer.heading(), **self._writer.side(self._selection)}
        self.total = cast(QueryReply, total)
        self.total["notes"] = [*self.total.get("notes", ()), *self._writer.notes()]

    def groups(self) -> Iterator[Group]:
        for key, pool in sorted(self._selection.groups.items()) if self.by else ():
            check_reader()
            texts = (part if isinstance(part, str) else iso_time(part) for part in key)
            yield {
                "key": dict(zip(self.by, texts, strict=True)),
                **self._writer.group(self._selection, pool, key),
            }

    def flat(self) -> FlatMetric:
        sections = self.groups() if self.by else [self.total]
        return FlatMetric(self.definition.name, self.kind.name, sections)

    @cached_property
    def reply(self) -> QueryReply:
        return {**self.total, "groups": list(self.groups())} if self.by else self.total


class ComparisonAnswer(NamedTuple):
    reply: Comparison
    kind: MetricType
    definition: Definition


def answer_each(
    source: TallySource, app: str, metric: str, queries: Sequence[Query]
) -> list[Answer]:
    """From one read, which the first query makes. The others may read it in another way."""
    schemas = AppSchemas(source, app)
    schemas.definitions(metric)
    schemas.check(queries[0])
    merge = _Merge(schemas, metric, queries[:1])
    return [Answer(merge, query) for query in queries]


def answer_query(source: TallySource, app: str, metric: str, query: Query) -> Answer:
    return answer_each(source, app, metric, [query])[0]


def answer_app(source: TallySource, app: str, query: Query) -> list[Answer]:
    """An answer for each of the app's metrics. Together they keep to the limits of one."""
    schemas = AppSchemas(source, app)
    schemas.check(query)
    answers = []
    for metric in schemas.metrics:
        answers.append(Answer(_Merge(schemas, metric, [query]), query))
        if sum(each.grouped_rows for each in answers) > MAX_ROWS:
            raise too_many(MAX_ROWS, "rows")
        if sum(each.grouped_cells for each in answers) > MAX_GROUPED_CELLS:
            raise too_many(MAX_GROUPED_CELLS, "counters")
    return answers


def answer_comparison(
    source: TallySource, app: str, metric: str, a: Query, b: Query
) -> ComparisonAnswer:
    """b - a for each estimate, with both sides' own estimates."""
    schemas = AppSchemas(source, app)
    schemas.definitions(metric)
    schemas.check(a, "a")
    schemas.check(b, "b")
    if a.overlaps(b):
        raise BadParameter("b", "selects reports that 'a' selects too; make them differ")
    merge = _Merge(schemas, metric, [a, b])
    writer, (before, after) = _Writer(merge, a), merge.selections
    reply: Comparison = {
        **writer.heading(),
        "looks": a.looks,
        "compares": "labels" if merge.emphasis else "periods",
        **writer.readout.differences(before.total, after.total),
        "notes": [],
        "a": writer.side(before),
        "b": writer.side(after),
    }
    reply["notes"] = [
        *(f"In a: {note}" for note in reply["a"].get("notes", ())),
        *(f"In b: {note}" for note in reply["b"].get("notes", ())),
        *writer.notes(),
    ]
    has_both = before.total.reports and after.total.reports
    if merge.definition.is_presence:
        reply["compares"] = "periods" if (a.first, a.last) != (b.first, b.last) else "labels"
    elif a.labels != b.labels and has_both and not merge.emphasis:
        reply["notes"].insert(
            0,
            f"The sides are not read in the same {merge.definition.window}s, so this compares "
            "periods: anything "
            "else that changed between them is part of the difference.",
        )
    return ComparisonAnswer(reply, merge.kind, merge.definition)


def run_query(source: TallySource, app: str, metric: str, query: Query) -> QueryReply:
    return answer_query(source, app, metric, query).reply


def run_comparison(source: TallySource, app: str, metric: str, a: Query, b: Query) -> Comparison:
    return answer_comparison(source, app, metric, a, b).reply
