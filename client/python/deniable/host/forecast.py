"""Work out from the ledger until when later runs will have nothing to do, and leave them a note."""

from __future__ import annotations

from math import inf

from deniable import files
from deniable.host.arguments import Arguments
from deniable.host.memory import is_carried
from deniable.host.note import Note, client_of, stamp_of
from deniable.host.settings import Settings
from deniable_shared.core.budget import State, was_asked
from deniable_shared.core.device import open_turn, unasked
from deniable_shared.core.draws import drawn_windows
from deniable_shared.core.manifest import Manifest
from deniable_shared.windows import end_of, start_of, window_starts


def leave_note(settings: Settings, arguments: Arguments, state: State) -> None:
    """The transaction must change nothing, or the note's stamp would be out of date."""
    manifest, now = settings.manifest, arguments.clock()
    window, names = start_of(manifest.window, now), unasked(manifest, state, now)
    has_work = (
        not state["first_run"]
        or any(batch["to"] == settings.to for batch in state["outbox"])
        or any(not report["run"] for report in state["open"])
        or any(manifest.metrics[name].scope == "window" for name in names)
    )
    start, end = _idle_span(manifest, state, now, bool(names))
    note = Note(
        stamp=stamp_of(settings.files),
        answer=state["answer"],
        has_unsent=bool(state["open"] or state["outbox"]),
        erase_at=min((each["due"] for each in state["open"] if not each["cells"]), default=inf),
        span=(0, 0) if has_work else (start, min([end, *(each["due"] for each in state["open"])])),
        turn=open_turn(manifest, state, window, names),
        metrics={n: str(m.collect) * is_carried(m) for n, m in manifest.metrics.items()},
        labels=list(manifest.labels),
        client=client_of(arguments),
    )
    if note.to_bytes() != files.read(settings.files.note):
        files.replace(settings.files.note, note.to_bytes())


def _idle_span(manifest: Manifest, state: State, now: float, has_turn: bool) -> tuple[float, float]:
    """From this window's start until the next one that is drawn, or that presence is due in."""
    start, end = start_of(manifest.window, now), end_of(manifest.window, now)
    if manifest.budget.draws and not has_turn:
        next_period = window_starts(manifest.window, manifest.budget.period, end)[-1]
        windows = (end, end_of(manifest.window, next_period))
        drawn = [each for at in windows for each in drawn_windows(manifest, state["secret"], at)]
        end = min(each for each in drawn if each >= end)
    for name, presence in manifest.presence.items():
        first, last = start_of(presence.window, now), end_of(presence.window, now)
        if now < presence.expiry:
            start, end = max(start, first), min(end, last * was_asked(state, name, first, last))
    return start, end
