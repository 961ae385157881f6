"""What a device has spent, and on which windows. Pure logic: the ledger stores it.

Nothing here is forgotten because of what the clock says, since a clock can be wrong. Old entries
are merged instead, in ways that can only refuse more.
"""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from deniable import limits
from deniable.statuses import BudgetStatus
from deniable_shared import accounting, entropy
from deniable_shared.accounting import Budget, Cost
from deniable_shared.definition import Definition
from deniable_shared.draws import SECRET_BYTES, Lottery
from deniable_shared.schema import Schema
from deniable_shared.windows import end_of, index_of, start_of, window_starts

NOT_DRAWN = "it was not drawn in this window"
# Ranges [start, end) of windows, in order.
_Spans = list[list[int]]


class Spending(NamedTuple):
    """The reports charged to [start, end), and what they count towards the lifetime cap."""

    start: int
    end: int
    share: Fraction
    reports: Counter[Cost]

    def plus(self, other: "Spending") -> "Spending":
        start, end = min(self.start, other.start), max(self.end, other.end)
        return Spending(start, end, self.share + other.share, self.reports + other.reports)


class Book:
    """Spending by period. The period charged longest ago comes first."""

    def __init__(self, stored: list[Any]) -> None:
        self._entries = [_spending_from_json(*entry) for entry in stored]

    def to_json(self) -> list[Any]:
        return [_spending_to_json(entry) for entry in self._entries]

    def total_share(self) -> Fraction:
        return sum((entry.share for entry in self._entries), Fraction(0))

    def overlapping(self, start: int, end: int) -> Spending:
        return _sum(start, end, (e for e in self._entries if e.start < end and start < e.end))

    def exactly(self, start: int, end: int) -> Spending:
        return _sum(start, end, (e for e in self._entries if (e.start, e.end) == (start, end)))

    def add(self, fresh: Spending) -> None:
        entries = [entry for entry in self._entries if entry[:2] != fresh[:2]]
        entries.append(fresh.plus(self.exactly(fresh.start, fresh.end)))
        recent = limits.MAX_RECENT_PERIODS
        self._entries = [*_by_month(entries[:-recent]), *entries[-recent:]]


class Account:
    """It is stored in two parts: what every version of the SDK reads, and what format 2 adds."""

    def __init__(
        self, stored: dict[str, Any] | None = None, added: dict[str, Any] | None = None
    ) -> None:
        stored = stored or {"secret": entropy.token(SECRET_BYTES).hex(), "runs": {}, "spending": []}
        added = added or {"first_run": None, "windows": [], "spending": []}
        self.secret: str = stored["secret"]
        self._charged_windows: dict[str, _Spans] = stored["runs"]  # by metric
        self._all = Book(stored["spending"])
        # When the device first ran with consent, and the presence metrics that it had then.
        self._first_run: tuple[float, list[str]] | None = added["first_run"]
        self._drawn_windows: _Spans = added["windows"]
        self._drawn = Book(added["spending"])

    def to_json(self) -> tuple[dict[str, Any], dict[str, Any]]:
        runs, windows = self._charged_windows, self._drawn_windows
        return (
            {"secret": self.secret, "runs": runs, "spending": self._all.to_json()},
            {"first_run": self._first_run, "windows": windows, "spending": self._drawn.to_json()},
        )

    @property
    def has_run(self) -> bool:
        return self._first_run is not None

    def note_first_run(self, moment: float, presence_metrics: Iterable[str]) -> None:
        self._first_run = moment, sorted(presence_metrics)

    def age(self, presence: Definition, window: int) -> int | None:
        """In the metric's windows; None if the ledger is older than the metric."""
        if self._first_run is None or presence.name not in self._first_run[1]:
            return None
        return index_of(presence.window, window) - index_of(presence.window, self._first_run[0])

    def has_charged(self, definition: Definition, window: int) -> bool:
        spans = self._charged_windows.get(definition.name, [])
        return _overlaps(spans, window, end_of(definition.window, window))

    def has_drawn(self, start: int, end: int) -> bool:
        return _overlaps(self._drawn_windows, start, end)

    def charge(self, schema: Schema, metric: str, window: int, *, free: bool = False) -> str | None:
        """Pay for one report and return None, or return why not."""
        definition = schema.definition(metric)
        end = end_of(definition.window, window)
        if self.has_charged(definition, window):
            return "this window was already charged"
        if not definition.is_presence and not free:
            refusal = self._refuse_window(schema, metric, window, end)
            if refusal := refusal or self._spend(schema.budget, definition.cost, window, end):
                return refusal
        spans = self._charged_windows.get(metric, [])
        self._charged_windows[metric] = _with_span(spans, window, end)
        return None

    def status(self, schema: Schema, now: float) -> BudgetStatus:
        budget = schema.budget
        period, own = self._period(budget, start_of(schema.window, now))
        spent = accounting.spent(budget, period.reports)
        remaining = budget.epsilon - spent
        lifetime = self._all.total_share()
        if budget.lifetime_epsilon is not None:
            paid_ahead = max(own.share - spent, 0) if budget.accounting == "renyi" else 0
            remaining = min(remaining, budget.lifetime_epsilon - lifetime + paid_ahead)
        return BudgetStatus(float(spent), float(max(remaining, 0)), float(lifetime))

    def _refuse_window(self, schema: Schema, metric: str, window: int, end: int) -> str | None:
        if schema.budget.when_short and not self._is_sampled(schema, window):
            return "this window is not among those sampled"
        if schema.budget.draws:
            if drawn_metric(schema, self.secret, window) != metric:
                return NOT_DRAWN
            if self.has_drawn(window, end):
                return "this window has paid for its draw"
        return None

    def _spend(self, budget: Budget, cost: Cost, window: int, end: int) -> str | None:
        period, own = self._period(budget, window)
        report = Counter([cost])
        if budget.draws and period.reports.total() >= budget.draws:
            return f"this {budget.period}'s draws are spent"
        if not accounting.affords(budget, period.reports + report):
            return f"this {budget.period}'s budget is spent"
        share = cost.epsilon
        if budget.accounting == "renyi":
            whole = accounting.lifetime_share(budget, own.reports + report)
            share = max(whole - own.share, Fraction(0))
        cap = budget.lifetime_epsilon
        if cap is not None and self._all.total_share() + share > cap:
            return "the lifetime budget is spent"
        fresh = Spending(period.start, period.end, share, report)
        if budget.draws:
            self._drawn.add(fresh)
            self._drawn_windows = _with_span(self._drawn_windows, window, end)
            # Over its window alone, so that a budget with no draws is not silenced for a year.
            fresh = fresh._replace(start=window, end=end)
        self._all.add(fresh)
        return None

    def _period(self, budget: Budget, window: int) -> tuple[Spending, Spending]:
        """The spending that limits the window's period, and the part that is the period's own.

        All that overlaps the period limits it, so editing `period` renews nothing. But what a
        Renyi period paid ahead towards the lifetime cap covers only the reports that one filter
        saw together. So no other period, and no mix of drawn and undrawn reports, may use it.
        """
        start, end = start_of(budget.period, window), end_of(budget.period, window)
        book = self._drawn if budget.draws else self._all
        is_mixed = not budget.draws and self.has_drawn(start, end)
        own = _sum(start, end, []) if is_mixed else book.exactly(start, end)
        return book.overlapping(start, end), own

    def _is_sampled(self, schema: Schema, window: int) -> bool:
        windows = tuple(window_starts(schema.window, schema.budget.period, window))
        count = accounting.affordable_windows(schema.budget, schema.costs(1), len(windows))
        return window in _sample(self.secret, windows, count)


def drawn_metric(schema: Schema, secret: str, window: int) -> str | None:
    lottery, key = Lottery(schema, window), bytes.fromhex(secret)
    return lottery.metric(key, window) if window in lottery.windows(key) else None


@lru_cache(maxsize=4)
def _sample(secret: str, windows: tuple[int, ...], count: int) -> frozenset[int]:
    """A uniform choice that every process of the device agrees on, and that no edit redraws."""
    ranked = sorted(windows, key=lambda window: sha256(f"{secret}{window}".encode()).digest())
    return frozenset(ranked[:count])


def _overlaps(spans: _Spans, start: int, end: int) -> bool:
    return any(low < end and start < high for low, high in spans)


def _with_span(spans: _Spans, start: int, end: int) -> _Spans:
    joined: _Spans = []
    for span in sorted([*spans, [start, end]]):
        if joined and joined[-1][1] == span[0]:
            joined[-1] = [joined[-1][0], span[1]]
        else:
            joined.append(span)
    if len(joined) > limits.MAX_CHARGED_SPANS:
        # Give up the shortest old gap. A clock that jumped ahead comes back to a long or new one.
        at = min(range(len(joined) // 2), key=lambda at: joined[at + 1][0] - joined[at][1])
        joined[at : at + 2] = [[joined[at][0], joined[at + 1][1]]]
    return joined


def _sum(start: int, end: int, entries: Iterable[Spending]) -> Spending:
    total = Spending(start, end, Fraction(0), Counter())
    for entry in entries:
        total = total.plus(entry)
    return total._replace(start=start, end=end)


def _by_month(entries: list[Spending]) -> list[Spending]:
    months: dict[int, Spending] = {}
    for entry in entries:
        month = start_of("month", entry.start)
        months[month] = months[month].plus(entry) if month in months else entry
    return list(months.values())


def _spending_to_json(entry: Spending) -> list[Any]:
    reports = [
        [count, *(str(part) for part in cost if part is not None)]
        for cost, count in entry.reports.items()
    ]
    return [entry.start, entry.end, str(entry.share), reports]


def _spending_from_json(start: int, end: int, share: str, reports: list[list[Any]]) -> Spending:
    counts = {Cost(*map(_fraction, cost)): count for count, *cost in reports}
    return Spending(start, end, _fraction(share), Counter(counts))


@lru_cache(maxsize=256)
def _fraction(text: str) -> Fraction:
    return Fraction(text)
