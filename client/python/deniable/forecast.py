"""Work out from the ledger when later runs will have nothing to do, and leave them the note."""

from math import inf
from sqlite3 import Connection

from deniable import kept, limits, outbox
from deniable.account import Account
from deniable.idle_note import IdleNote, Span, stamp_of
from deniable.ledger import read_consent
from deniable.settings import Settings, expiry
from deniable_shared.draws import Lottery
from deniable_shared.schema import Schema
from deniable_shared.windows import end_of, start_of


def leave_note(db: Connection, account: Account, settings: Settings, client: bytes) -> None:
    """The transaction must change nothing, or the note's stamp would be out of date."""
    schema, now = settings.schema, settings.clock()
    old = IdleNote.read(settings.files)
    if old and old.client == client and old.idle_span(now):
        return
    reports = kept.every(db)
    destinations = {destination for destination, _ in outbox.queued(db)}
    is_clear = account.has_run and not reports and settings.destination not in destinations
    note = IdleNote(
        stamp=stamp_of(settings.files),
        answer=read_consent(db)[0],
        has_unsent=bool(reports or destinations),
        erase_at=min((report.stop for report in reports), default=inf),
        spans=_idle_spans(schema, account, now) if is_clear else [],
        metrics=list(schema.metrics),
        labels=list(schema.labels),
        client=client,
    )
    if old is None or old.to_bytes() != note.to_bytes():
        note.write(settings.files)


def _idle_spans(schema: Schema, account: Account, now: float) -> list[Span]:
    if schema.metrics and not schema.budget.draws:
        return []
    spans = _undrawn_spans(schema, account, now)
    for name, metric in schema.entries.items():
        if name not in schema.metrics and now < expiry(metric):
            presence = metric.definition
            first, last = start_of(presence.window, now), end_of(presence.window, now)
            if not account.has_charged(presence, first):
                return []
            spans = [(max(start, first), min(end, last)) for start, end in spans]
    return [(start, end) for start, end in spans if start < end]


def _undrawn_spans(schema: Schema, account: Account, now: float) -> list[Span]:
    """From this period's first window on, between the draws that are still to be paid for."""
    secret, lottery = bytes.fromhex(account.secret), Lottery(schema, now)
    spans: list[Span] = []
    since = lottery.starts[0]
    while True:
        for start in sorted(lottery.windows(secret)):
            end = end_of(schema.window, start)
            if not account.has_drawn(start, end):
                spans.append((since, start))
                since = end
        horizon = end_of(schema.window, lottery.starts[-1])
        if horizon > now + limits.FORECAST or len(spans) > limits.MAX_FORECAST_DRAWS:
            return [*spans, (since, horizon)]
        lottery = Lottery(schema, horizon)
