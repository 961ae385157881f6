"""Which of a window's runs answers: a typical one, picked before it begins.

The secret gives a moment in the window. The device is ready at the first run after which it would
not expect to be back by that moment. It then skips a random number of runs, fewer than it had on
its previous active day, so that the first run of a burst is not always the one.

Idle runs follow this rule too, so it imports nothing.
"""

from __future__ import annotations

DAY = 86_400
Turn = tuple[int, int, int]  # a window's start, its moment, and 32 random bits


def new_runs() -> dict[str, int]:
    """All that is kept about earlier runs."""
    return {"last": 0, "today": 0, "before": 0, "ready_in": 0, "skip": 0, "unended": 0}


def arrive(runs: dict[str, int], now: float, turn: Turn | None) -> bool:
    """Count a run that begins now, and tell whether it is the one that answers."""
    last, runs["last"] = runs["last"], int(now)
    if last // DAY != now // DAY:
        runs["today"], runs["before"] = 0, runs["today"]
    runs["today"] += 1
    if turn is None:
        return False
    window, moment, ticket = turn
    if runs["ready_in"] == window:
        runs["skip"] -= 1
    elif now + max(now - last, 0) >= moment:  # which a new device's first run always passes
        runs["ready_in"], runs["skip"] = window, ticket * runs["before"] >> 32
    return runs["ready_in"] == window and runs["skip"] <= 0
