"""A report's life in the ledger: opened and paid for, given values, then randomized and queued.

An open report is the only place where true values are stored. Finishing it erases them in the same
transaction that queues its cells, so one charge gives one report.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from deniable_shared import entropy
from deniable_shared.core.budget import State, note_asked
from deniable_shared.core.collect import Gathered, Labels, belongs, merge
from deniable_shared.core.manifest import Entry, Metric
from deniable_shared.windows import end_of

Report = dict[str, Any]
# Each definition's keys that a value means the same under, whatever its mechanism.
_MEANING = ("type", "window", "keys", "unit", "collect", "scope", "unrecorded")
# Apps that run all the time would all send at a window's edge, so they spread over this long.
SPREAD = 600


class Unsaved(NamedTuple):
    """What one client gathered for a metric in a window, on its way to the ledger."""

    metric: str
    id: str
    window: int
    to: str
    run: str
    opt_outs: int | None  # as the client last read them
    gathered: Gathered
    is_randomized: bool = False  # then the gathered value is a report's cells


def open_report(state: State, entry: Entry, start: int, to: str, labels: Labels) -> Report:
    """Due when its window ends and open to every run, unless the caller says otherwise."""
    stop = end_of(entry.window, start)
    note_asked(state, entry.name, start, stop)
    state["definitions"][entry.id] = entry.entry
    report = {"metric": entry.name, "id": entry.id, "start": start, "stop": stop, "to": to}
    report |= {"labels": labels, "due": stop, "run": None, "gathered": None, "cells": None}
    state["open"].append(report | {"pool": entry.pool})
    return state["open"][-1]  # type: ignore[no-any-return]


def refusal(state: State, report: Report, metric: Metric, values: Unsaved) -> str | None:
    """Why these values cannot go into this report."""
    paid_for = state["definitions"][report["id"]]
    if report["cells"] is not None:
        return "this window has its first value"
    if report["to"] != values.to or any(paid_for.get(k) != metric.entry.get(k) for k in _MEANING):
        return "it or the URL changed in this window"
    if report["run"] not in (None, values.run) or values.gathered.at >= report["due"]:
        return "another run answers in this window"
    has_labels = metric.always_answers or report["gathered"]
    if has_labels and not belongs(metric, report["labels"], values.gathered.labels):
        return "this window's report has other labels"
    return None


def add_values(state: State, report: Report, metric: Metric, values: Unsaved) -> None:
    saved = report["gathered"] and Gathered(*report["gathered"])
    gathered = merge(metric, saved, values.gathered)
    if not metric.always_answers:
        report["labels"] = gathered.labels
    if values.is_randomized:
        report["cells"] = gathered.value
    elif metric.is_final_at_once:  # so its true value never reaches the disk
        report["cells"] = Metric(state["definitions"][report["id"]]).randomize(gathered.value)
    else:
        report["gathered"] = list(gathered)


def finish(state: State, reports: list[Report], now: float) -> None:
    """Randomize and queue them. Neither the batches nor their order follow what was recorded."""
    batches: dict[str, dict[str, Any]] = {}
    hides = {key: each.get("unrecorded") is not None for key, each in state["definitions"].items()}
    for report in sorted(reports, key=lambda r: (r["start"], hides[r["id"]], r["metric"])):
        state["open"].remove(report)
        entry, cells = state["definitions"][report["id"]], report["cells"]
        if cells is None:
            metric, gathered = Metric(entry), report["gathered"]
            if not (gathered or metric.always_answers):
                continue
            cells = metric.randomize(gathered and Gathered(*gathered).result(metric))
        # Presence travels alone, and a report that tells of an event never with one that hides it.
        kind = report["metric"] if "max_age" in entry else hides[report["id"]]
        header = {key: report[key] for key in ("to", "start", "stop", "labels")}
        key = repr([kind, header | {"labels": sorted(report["labels"].items())}])
        batch = batches.setdefault(key, header | {"reports": []})
        batch["reports"].append([report["metric"], report["id"], cells, report["pool"]])
        batch["expires"] = report["stop"] + entry["wait_days"] * 86_400
    for batch in batches.values():
        edge = batch["stop"] if batch["stop"] <= now else min(batch["start"], now)
        batch |= {"id": entropy.token(16).hex(), "tries": 0, "due": edge + entropy.below(SPREAD)}
        state["outbox"].append(batch | {"binds": "timer", "holds_all": False})
