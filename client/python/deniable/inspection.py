"""Read a ledger for its user: what was sent, what waits, and what is spent."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timezone
from fractions import Fraction
from os import PathLike
from typing import TYPE_CHECKING, Any

from deniable import limits, process
from deniable.files import StateFiles
from deniable.host.arguments import check_clock, state_folder
from deniable.host.log import is_set
from deniable.host.settings import compiled
from deniable.ledger import Ledger, new_state
from deniable.statuses import BudgetStatus, Inspection, PendingReport, SentReport
from deniable.upload import MIXED, SEALED
from deniable_shared.core import accounting
from deniable_shared.core.budget import State, period_entries, reports_in, share_of
from deniable_shared.core.manifest import Manifest
from deniable_shared.windows import index_of, shortest_stretch, start_of

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

    from deniable_shared.schema import Schema


def inspect(
    schema: Schema | str | PathLike[str] | Traversable,
    *,
    state_dir: str | PathLike[str] | None = None,
    clock: Callable[[], float] | None = None,
) -> Inspection:
    """Read an app's ledger without charging, sending or changing anything.

    Raises a `DeniableError` if the schema or the ledger cannot be read.
    """
    manifest, now = Manifest(compiled(schema)), check_clock(clock)()
    state = read(Ledger(StateFiles(state_folder(state_dir), manifest.app)))
    enabled = False if is_set("DO_NOT_TRACK") else state["answer"]
    return Inspection(enabled, budget(manifest, state, now), pending(state), history(state))


def read(ledger: Ledger) -> State:
    if not ledger.exists():
        return new_state()
    with ledger.transaction(limits.LEDGER_WAIT, commit=False) as state:
        return state


def budget(manifest: Manifest, state: State, now: float) -> BudgetStatus:
    limit, window = manifest.budget, start_of(manifest.window, now)
    lifetime = share_of(state["spent"])
    if manifest.mixer:
        each, month = limit.epsilon / manifest.mixer["limit"], index_of("month", now)
        used = each * sum(state["mixed"].get(str(month - ago), 0) for ago in range(12))
        lifetime += each * sum(state["mixed"].values())
        return BudgetStatus(float(used), float(limit.epsilon - used), float(lifetime))
    limiting, own = period_entries(manifest, state, window)
    spent = accounting.spent(limit, reports_in(limiting))
    if limit.draws:
        since = window - shortest_stretch(manifest.window, limit.period)
        recent = [[0, 0, "0", {cost: 1}] for at, _, cost in state["draws"] if since < at <= window]
        spent = max(spent, accounting.spent(limit, reports_in(recent)))
    remaining = limit.epsilon - spent
    if limit.lifetime_epsilon is not None:
        paid_ahead = max(share_of(own) - spent, Fraction(0)) if limit.renyi_order else 0
        remaining = min(remaining, limit.lifetime_epsilon - lifetime + paid_ahead)
    return BudgetStatus(float(spent), float(max(remaining, 0)), float(lifetime))


def history(state: State) -> list[SentReport]:
    reports = []
    for batch in state["history"]:
        for metric, definition, cells, _ in batch["reports"]:
            reports.append(SentReport(*_fields(metric, batch, cells), _time(batch["at"])))
            reports[-1].summary = _summary(state, metric, definition, cells)
    return reports


def pending(state: State) -> list[PendingReport]:
    found = [(*each[:3], batch) for batch in state["outbox"] for each in batch["reports"]]
    for each in sorted(state["open"], key=lambda each: each["cells"] is None):
        is_paid = each["gathered"] or state["definitions"][each["id"]].get("unrecorded") is not None
        if is_paid or each["cells"]:
            found.append((each["metric"], each["id"], each["cells"], each))
    return [
        PendingReport(
            *_fields(metric, holder, cells),
            "queued" if cells else "gathering",
            _summary(state, metric, definition, cells),
        )
        for metric, definition, cells, holder in found
    ]


def _fields(metric: str, holder: Any, cells: Any) -> tuple[str, datetime, Any, Any, str]:
    url = holder["to"].removeprefix(SEALED).removeprefix(MIXED)
    return metric, _time(holder["start"]), holder["labels"], cells, url


def _summary(state: State, metric: str, definition: str, cells: list[int] | None) -> str:
    if cells is None:
        return f"{metric}: still gathering; it is randomized before it leaves"
    if definition not in state["definitions"]:
        return f"{metric}: made by another version of the app"
    summaries = process.load("deniable_shared.summary")
    return str(summaries.summary_of(state["definitions"][definition], cells))


def _time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, timezone.utc)
