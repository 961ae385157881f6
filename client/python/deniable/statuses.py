"""What a client tells its app about the budget, and about what was and will be sent."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, NamedTuple


class BudgetStatus(NamedTuple):
    """Epsilons. `remaining` is what this period still allows, within the lifetime cap."""

    spent: float
    remaining: float
    lifetime_spent: float


class _SentFields(NamedTuple):
    metric: str
    window: datetime
    labels: dict[str, str]
    cells: list[int]
    url: str
    sent_at: datetime


class SentReport(_SentFields):
    """One report, as the server acknowledged it. `summary` says it in words.

    That is an attribute beside the tuple, since apps unpack the six fields.
    """

    summary: str = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, summary={self.summary!r})"


class PendingReport(NamedTuple):
    """A report that is paid for and not yet delivered. It has no cells while it is gathering."""

    metric: str
    window: datetime
    labels: dict[str, str]
    cells: list[int] | None
    url: str
    state: Literal["queued", "gathering"]
    summary: str


class Inspection(NamedTuple):
    """What a client's members of the same names would give."""

    enabled: bool | None
    budget: BudgetStatus
    pending: list[PendingReport]
    history: list[SentReport]
