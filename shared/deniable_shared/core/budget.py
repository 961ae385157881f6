"""What a device has spent, and on which windows.

Nothing here is forgotten because of what the clock says, since a clock can be wrong. Old entries
are merged instead, in ways that can only refuse more.
"""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import Any

from deniable_shared.core.accounting import affords, lifetime_share
from deniable_shared.core.manifest import Cost, Manifest, Metric
from deniable_shared.windows import end_of, index_of, shortest_stretch, start_of

State = dict[str, Any]
# Entries of [start, end, share of the lifetime cap, {cost: reports}], last charged last.
Book = list[list[Any]]
MAX_SPANS, MAX_RECENT_PERIODS, MAX_RECENT_DRAWS = 32, 40, 256


def was_asked(state: State, name: str, start: int, end: int) -> bool:
    return any(low < end and start < high for low, high in state["asked"].get(name, ()))


def note_asked(state: State, name: str, start: int, end: int) -> None:
    spans: list[list[int]] = []
    for span in sorted([*state["asked"].get(name, ()), [start, end]]):
        if spans and spans[-1][1] == span[0]:
            span = [spans.pop()[0], span[1]]
        spans.append(span)
    if len(spans) > MAX_SPANS:
        # Give up the shortest old gap. A clock that jumped ahead comes back to a long or new one.
        at = min(range(len(spans) // 2), key=lambda at: spans[at + 1][0] - spans[at][1])
        spans[at : at + 2] = [[spans[at][0], spans[at + 1][1]]]
    state["asked"][name] = spans


def pay(manifest: Manifest, state: State, metric: Metric, window: int) -> str | None:
    """Pay for one report and return None, or return why not."""
    budget, stop = manifest.budget, end_of(metric.window, window)
    if manifest.mixer:
        return pay_mixer(state["mixed"], window, stop, metric.charge, manifest.mixer["limit"])
    if budget.draws and any(low < stop and window < high for low, high, _ in state["draws"]):
        return "this window has paid for its draw"
    limiting, own = period_entries(manifest, state, window)
    draws = _stretches(manifest, state, window) if budget.draws else []
    for reports in [reports_in(limiting), *draws]:
        reports[metric.cost] += 1
        if budget.draws and sum(reports.values()) > budget.draws:
            return f"this {budget.period}'s draws are spent"
        if not affords(budget, reports):
            return f"this {budget.period}'s budget is spent"
    share = metric.cost.epsilon
    if budget.renyi_order:
        whole = lifetime_share(budget, reports_in(own) + Counter([metric.cost]))
        share = max(whole - share_of(own), Fraction(0))
    if budget.lifetime_epsilon and share_of(state["spent"]) + share > budget.lifetime_epsilon:
        return "the lifetime budget is spent"
    cost = " ".join(str(part) for part in metric.cost if part is not None)
    entry = [start_of(budget.period, window), end_of(budget.period, window), str(share), {cost: 1}]
    if budget.draws:
        state["drawn"] = _with_entry(state["drawn"], entry)
        kept = max(MAX_RECENT_DRAWS, 2 * budget.draws)
        state["draws"] = [*state["draws"][-kept:], [window, stop, cost]]
        # Over its window alone, so that a budget with no draws is not silenced for a year.
        entry = [window, stop, *entry[2:]]
    state["spent"] = _with_entry(state["spent"], entry)
    return None


def period_entries(manifest: Manifest, state: State, window: int) -> tuple[Book, Book]:
    """The spending that limits the window's period, and the part that is the period's own.

    All that overlaps the period limits it, so editing `period` renews nothing. But what a Renyi
    period paid ahead towards the lifetime cap covers only the reports that one filter saw
    together. So no other period, and no mix of drawn and undrawn reports, may use it.
    """
    budget = manifest.budget
    start, end = start_of(budget.period, window), end_of(budget.period, window)
    book = state["drawn" if budget.draws else "spent"]
    limiting = [entry for entry in book if entry[0] < end and start < entry[1]]
    is_mixed = not budget.draws and any(e[0] < end and start < e[1] for e in state["drawn"])
    return limiting, [entry for entry in limiting if entry[:2] == [start, end] and not is_mixed]


def reports_in(book: Book) -> Counter[Cost]:
    counts = sum((Counter(entry[3]) for entry in book), Counter[str]())
    return Counter({Cost(*map(Fraction, cost.split())): count for cost, count in counts.items()})


def share_of(book: Book) -> Fraction:
    return sum((Fraction(entry[2]) for entry in book), Fraction(0))


def _stretches(manifest: Manifest, state: State, window: int) -> list[Counter[Cost]]:
    """The draws in each fullest stretch of a period's length that holds this window."""
    length = shortest_stretch(manifest.window, manifest.budget.period)
    draws: Book = [[start, stop, "0", {cost: 1}] for start, stop, cost in state["draws"]]
    ends = [window, *(draw[0] for draw in draws if window < draw[0] < window + length)]
    return [reports_in([each for each in draws if end - length < each[0] <= end]) for end in ends]


def pay_mixer(paid: dict[str, int], start: int, stop: int, charge: int, limit: int) -> str | None:
    """Any twelve months stay within the limit. Later ones count too: a clock can be put back."""
    months = range(index_of("month", start), index_of("month", stop - 1) + 1)
    after = {**paid, **{str(month): paid.get(str(month), 0) + charge for month in months}}
    for first in range(months[0] - 11, months[-1] + 1):
        if sum(after.get(str(month), 0) for month in range(first, first + 12)) > limit:
            return "these twelve months' budget is spent"
    paid.update(after)
    return None


def _with_entry(book: Book, fresh: list[Any]) -> Book:
    same = [entry for entry in book if entry[:2] == fresh[:2]]
    book = [*(entry for entry in book if entry not in same), _joined([*same, fresh])]
    months: dict[int, Book] = {}
    for entry in book[:-MAX_RECENT_PERIODS]:
        months.setdefault(start_of("month", entry[0]), []).append(entry)
    return [*map(_joined, months.values()), *book[-MAX_RECENT_PERIODS:]]


def _joined(book: Book) -> list[Any]:
    counts = sum((Counter(entry[3]) for entry in book), Counter[str]())
    return [min(e[0] for e in book), max(e[1] for e in book), str(share_of(book)), dict(counts)]
