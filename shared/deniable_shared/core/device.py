"""The device's rules: `step` takes the ledger's state and one event, and says what to do.

It reads no clock and no file. The host holds the ledger, calls `step`, stores the state, and only
then acts. So a run can be killed at any point without a report going unpaid or going twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from deniable_shared.core import budget, draws, reports
from deniable_shared.core.budget import State
from deniable_shared.core.collect import Labels
from deniable_shared.core.manifest import Manifest, Metric
from deniable_shared.core.reports import Report, Unsaved
from deniable_shared.core.turns import DAY, Turn, arrive
from deniable_shared.windows import end_of, index_of, start_of

GRACE = 30  # lets other processes save their last values of a closed window
CLOCK_SLACK = 60  # a clock that is put back by less does not end a run
EARLIEST_SANE_TIME = 1_704_067_200  # 2024


class Run(NamedTuple):
    """Who a client is, and the run that it is in. Its first step begins one."""

    id: str
    to: str  # where its reports go
    is_opt_in: bool = False
    answer: bool | None = None  # the host's copy of the user's answer
    is_blocked: bool = False  # by DO_NOT_TRACK, or as a robot
    is_rehearsal: bool = False
    start: float = inf
    stop: float = -inf
    is_quiet: bool = False  # it makes contact only as it ends


class Event(NamedTuple):
    kind: str  # save, timer, flush, end, leave (a forked copy exits), enable or disable
    now: float
    labels: Labels
    values: Sequence[Unsaved] = ()
    held: Sequence[Unsaved] = ()  # the first and last values since the client was made


class Actions(NamedTuple):
    send: str | None  # how urgently: timer, exit or flush
    not_collecting: dict[str, str]  # for each such metric, why
    skipped: list[str]


def answer_of(state: State, run: Run) -> bool | None:
    """A no from the ledger or from the host wins."""
    if run.is_blocked or run.answer is False:
        return False
    return run.answer if state["answer"] is None else bool(state["answer"])


def has_consent(state: State, run: Run) -> bool:
    answer = answer_of(state, run)
    return not run.is_opt_in if answer is None else answer


def step(manifest: Manifest, state: State, run: Run, event: Event) -> tuple[Run, Actions]:
    """Changes `state`, and nothing else."""
    if event.kind in ("enable", "disable"):
        state["answer"], run = event.kind == "enable", run._replace(answer=None)
        state["opt_outs"] += event.kind == "disable"
    if state["answer"] is False or run.answer is False:
        state["open"], state["outbox"] = [], []
    if not has_consent(state, run):
        state["open"] = [r for r in state["open"] if r["cells"] or not _is_due(r, event.now)]
        reasons = dict.fromkeys(manifest.metrics, "telemetry is not enabled")
        return run._replace(start=inf, stop=-inf, is_quiet=False), Actions(None, reasons, [])
    return _Step(manifest, state, run, event).take()


def open_turn(manifest: Manifest, state: State, window: int, names: Sequence[str]) -> Turn | None:
    """The window's turn, if one of these metrics waits for the run that will answer it."""
    waiting = any(manifest.metrics[name].scope == "run" for name in names)
    return draws.turn_in(manifest, state["secret"], window) if waiting else None


def unasked(manifest: Manifest, state: State, now: float, *, every: bool = False) -> list[str]:
    """The metrics that are drawn in this window, and have no report in it yet."""
    start, stop = start_of(manifest.window, now), end_of(manifest.window, now)
    drawn = draws.drawn_metrics(manifest, state["secret"], start)
    return [
        name
        for name in (sorted(manifest.metrics) if every else drawn)
        if now < manifest.metrics[name].expiry and not budget.was_asked(state, name, start, stop)
    ]


def _is_due(report: Report, now: float) -> bool:
    """Windows far ahead count too: a clock that jumped must not leave values here for years."""
    return bool(report["due"] <= now or report["start"] > now + 30 * DAY)


class _Step:
    def __init__(self, manifest: Manifest, state: State, run: Run, event: Event) -> None:
        self.manifest, self.state, self.run, self.event = manifest, state, run, event
        self.now, self.window = event.now, start_of(manifest.window, event.now)
        self.skipped: list[str] = []

    def take(self) -> tuple[Run, Actions]:
        state, old, kind, now = self.state, self.run, self.event.kind, self.now
        is_launch = old.start == inf
        has_ended = not is_launch and not old.start - CLOCK_SLACK <= now < old.stop
        ended = [r for r in self._own() if has_ended and r["due"] <= old.stop]
        carried = self._begin_run(is_launch) if is_launch or has_ended else []
        self._open_reports()
        for values in sorted([*self.event.values, *carried], key=lambda each: each.gathered.at):
            if values.opt_outs in (None, state["opt_outs"]) and (why := self._save(values)):
                self.skipped.append(f"'{values.metric}' was skipped: {why}")
        send = self._contact(has_ended)
        if send == "flush":  # it has spoken, so its retries tell nothing more
            self.run = self.run._replace(is_quiet=False)
        if kind == "end":
            ended = state["open"] if old.is_rehearsal else self._own()
        if kind == "end" or has_ended:
            state["runs"]["unended"] = 0
        is_unhurried = kind in ("save", "timer") and not is_launch
        done = [r for r in state["open"] if r in ended or self._is_done(r, send, is_unhurried)]
        reports.finish(state, done, now)
        return self.run, Actions(send, self._not_collecting(), self.skipped)

    def _begin_run(self, is_launch: bool) -> list[Unsaved]:
        """Returns the held values that the run takes with it."""
        manifest, run, now, runs = self.manifest, self.run, self.now, self.state["runs"]
        names = self._unasked()
        turn = open_turn(manifest, self.state, self.window, names)
        saw_moment = turn and run.start < turn[1] <= now
        is_answering = arrive(runs, now, turn) or saw_moment or run.is_rehearsal
        stop = min(now + DAY, end_of(manifest.window, now))
        if turn and not is_answering and now < turn[1]:
            stop = min(stop, turn[1])
        metrics = [manifest.metrics[name] for name in names]
        asked = [each for each in metrics if each.scope == "run" and is_answering]
        for metric in asked:
            if report := self._open(metric, self.window, pay=metric.always_answers):
                report |= {"run": run.id, "due": stop}
        collects = self._own() or any(m.is_final_at_once and m.scope != "run" for m in metrics)
        # A device whose runs all die would never be heard from, so the third speaks at launch.
        is_quiet = bool(is_launch and collects and runs["unended"] < 2)
        runs["unended"] += bool(is_launch and collects)
        self.run = run._replace(start=now, stop=stop, is_quiet=is_quiet)
        held = [each for each in self.event.held if manifest.metrics[each.metric] in asked]
        return [each._replace(window=self.window) for each in held]

    def _open_reports(self) -> None:
        """Of all that reports because the app runs, whatever it records."""
        state, run, now, labels = self.state, self.run, self.now, self.event.labels
        first = state["first_run"] = state["first_run"] or [now, sorted(self.manifest.presence)]
        if now >= EARLIEST_SANE_TIME and not EARLIEST_SANE_TIME <= first[0] <= now:
            first[0] = now
        for name, presence in self.manifest.presence.items():
            start, stop = start_of(presence.window, now), end_of(presence.window, now)
            if now < presence.expiry and not budget.was_asked(state, name, start, stop):
                age = index_of(presence.window, now) - index_of(presence.window, first[0])
                report = reports.open_report(state, presence, start, run.to, labels)
                report["cells"] = [presence.cell(age if name in first[1] else None)]
                report |= {"run": run.id, "due": run.stop if run.is_quiet else now}
        for metric in map(self.manifest.metrics.__getitem__, self._unasked()):
            if metric.always_answers and metric.scope == "window":
                self._open(metric, self.window)
        for report in filter(self._is_open_to_run, state["open"]):
            if report["metric"] in self.manifest.presence:
                report["labels"] = labels
            elif report["cells"] is None and report["start"] == self.window:
                is_fixed = state["definitions"][report["id"]]["unrecorded"] is None
                report["labels"] = report["labels"] if is_fixed else labels | report["labels"]

    def _save(self, values: Unsaved) -> str | None:
        state, metric = self.state, self.manifest.metrics.get(values.metric)
        if metric is None or metric.id != values.id:
            if values.id not in state["definitions"]:
                return "another version of the app recorded it"
            metric = Metric(state["definitions"][values.id])
        place = values.metric, values.window
        report = next((r for r in state["open"] if (r["metric"], r["start"]) == place), None)
        if report is None:
            # Never opened here if it always answers: that must not depend on its being recorded.
            may_open = metric.scope == "window" and not metric.always_answers
            if not may_open or metric.name not in self._unasked(values.window):
                return "it has no open report in that window"
            if not (report := self._open(metric, values.window)):
                return None
            report["to"] = values.to
        elif why := reports.refusal(state, report, metric, values):
            return why
        is_unpaid = metric.scope == "run" and not (metric.always_answers or report["gathered"])
        if is_unpaid and (why := self._pay(Metric(state["definitions"][report["id"]]), place[1])):
            return why
        reports.add_values(state, report, metric, values)
        if report["cells"] and metric.scope == "window":
            report["due"] = min(report["due"], self.run.stop)
        return None

    def _open(self, metric: Metric, window: int, *, pay: bool = True) -> Report | None:
        if pay and (why := self._pay(metric, window)):
            self.skipped.append(f"'{metric.name}' was skipped: {why}")
            return None
        return reports.open_report(self.state, metric, window, self.run.to, self.event.labels)

    def _pay(self, metric: Metric, window: int) -> str | None:
        is_free = self.run.is_rehearsal
        return None if is_free else budget.pay(self.manifest, self.state, metric, window)

    def _contact(self, has_ended: bool) -> str | None:
        """A flush in an error handler would tell of the error, so it only saves in such a run."""
        is_answering = any(report["metric"] not in self.manifest.presence for report in self._own())
        return {
            "end": "exit",
            "leave": None if self.run.is_quiet or is_answering else "exit",
            "flush": None if is_answering and not has_ended else "flush",
            "timer": None if self.run.is_quiet else "timer",
        }.get(self.event.kind)

    def _is_done(self, report: Report, send: str | None, is_unhurried: bool) -> bool:
        if report["cells"] is None:
            return _is_due(report, self.now - GRACE * is_unhurried)
        is_presence = report["metric"] in self.manifest.presence
        is_free = report["run"] is None or (is_presence and report["run"] == self.run.id)
        return bool(send) and (_is_due(report, self.now) or (is_free and send != "timer"))

    def _not_collecting(self) -> dict[str, str]:
        metrics, state = self.manifest.metrics, self.state
        reasons = dict.fromkeys(metrics, "it was not drawn, or has its report, in this window")
        for name in self._unasked():
            reasons[name] = "another run answers in this window" * (metrics[name].scope == "run")
        for report in filter(self._is_open_to_run, state["open"]):
            if report["start"] == self.window:
                reasons[report["metric"]] = "this window has its first value" * bool(
                    report["cells"]
                )
        return {name: why for name, why in reasons.items() if why}

    def _unasked(self, moment: float | None = None) -> list[str]:
        moment = self.now if moment is None else moment
        return unasked(self.manifest, self.state, moment, every=self.run.is_rehearsal)

    def _own(self) -> list[Report]:
        return [report for report in self.state["open"] if report["run"] == self.run.id]

    def _is_open_to_run(self, report: Report) -> bool:
        return report["to"] == self.run.to and report["run"] in (None, self.run.id)
