"""What a reader must know of the reports that a query selects, and of those that it misses."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.groups import REST
from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.query.selection import Selection
from deniable_server.query.unusual import crowded
from deniable_server.tally import MixerStatus, matches
from deniable_shared.definition import Definition
from deniable_shared.labels import CAPPED
from deniable_shared.mixing import FEW
from deniable_shared.number_text import counted
from deniable_shared.windows import iso_time

_MOST_NAMED = 3
_STALE_SECONDS = 3 * 3600
_WHY_UNLABELLED = {
    FEW: "the mixer took the label off, since too few answers had it",
    CAPPED: "the label had hit its max_values, so this filter's value may be among them",
}


def unlabelled(
    schemas: AppSchemas, selection: Selection, definitions: Sequence[Definition]
) -> dict[str, int]:
    """The reports that would match the label filter, but for a label that was taken off."""
    query, missed = selection.query, Counter[str]()
    wider = {name: values | _WHY_UNLABELLED.keys() for name, values in query.labels.items()}
    for each in definitions if wider else ():
        for count in schemas.source.report_counts(
            schemas.app, each, query.first, query.last, wider
        ):
            if not matches(count.labels, query.labels):
                is_few = any(count.labels.get(name) == FEW for name in wider)
                missed[FEW if is_few else CAPPED] += count.reports
    return dict(missed)


def label_notes(
    schemas: AppSchemas, selection: Selection, definition: Definition, missed: dict[str, int]
) -> Iterator[str]:
    for name, reports in missed.items():
        why = _WHY_UNLABELLED[name]
        yield f"The filter misses {counted(reports, 'report')} marked {name}: {why}."
    for part, values in selection.grouping.pooled.items():
        yield f"The {values:,} rarest values of {part} are pooled as {REST}. A filter reads one."
    metric, query = schemas.metric_of(definition), selection.query
    grouped = (
        each.removeprefix(LABEL_PREFIX) for each in query.by if each.startswith(LABEL_PREFIX)
    )
    for label in dict.fromkeys((*query.labels, *grouped)) if metric.price else ():
        if label not in metric.by:
            yield f"This metric travels without the label {label}. Add it to the metric's `by`."


def unusual_windows(schemas: AppSchemas, selection: Selection) -> dict[int, str]:
    windows = {each: selection.windows[each] for each in selection.counted}
    found = dict(crowded(schemas, selection.query, windows))
    for window in selection.plausibility.impossible():
        found[window] = "has counts that no honest fleet could send"
    return dict(sorted(found.items()))


def window_notes(
    app: str, selection: Selection, span: str, unusual: dict[int, str]
) -> Iterator[str]:
    for window, reason in list(unusual.items())[-_MOST_NAMED:]:
        yield (
            f"The {span} of {_date(window)} {reason}, so some may be fake. The operator can leave "
            f"it out with `deniable exclude {app} {_date(window)}`."
        )
    if len(unusual) > _MOST_NAMED:
        yield f"{counted(len(unusual) - _MOST_NAMED, 'earlier ' + span)} may hold fake reports too."
    if left_out := sorted(selection.left_out):
        dates = ", ".join(map(_date, left_out[-_MOST_NAMED:]))
        yield f"The operator has left out {counted(len(left_out), span)}, most lately {dates}."
    if selection.unmatched:
        reports = counted(selection.unmatched, "report")
        yield f"Left out: {reports} of {span}s that the other side lacks."


def mixer_note(status: MixerStatus | None) -> str:
    if status is None:
        return "Answers wait at the mixer, and none was fetched yet. Serve with --mixer URL."
    last = "No shuffle has come from the mixer yet."
    if status.last_shuffle:
        last = f"The last shuffle came from the mixer on {_time(status.last_shuffle)}."
    if status.problem:
        return f"{last} Answers wait there, since the last call failed: {status.problem}."
    if time.time() > status.checked + _STALE_SECONDS:
        return f"{last} Nothing has asked it since {_time(status.checked)}; serve with --mixer URL."
    if not status.next_shuffle:
        return f"{last} No answers are waiting."
    waiting = counted(status.waiting, "answer")
    return f"{last} The next is due by {_time(status.next_shuffle)}, with {waiting} so far."


def _date(moment: int) -> str:
    return iso_time(moment).removesuffix("T00:00:00Z")


def _time(moment: int) -> str:
    return f"{iso_time(moment)[:16].replace('T', ' at ')} UTC"
