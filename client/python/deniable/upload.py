"""What to do with the outbox: send, wait or done. This only decides, and the host does the HTTP.

There is one backoff, and it is kept on the batch that failed. `binds` says who must wait it out:
the timer, exits too, or even `flush`. With `holds_all`, every batch for that server waits with it.
"""

from __future__ import annotations

from enum import Enum
from math import inf
from typing import Any, NamedTuple

from deniable_shared import entropy
from deniable_shared.core.budget import State

Batch = dict[str, Any]
SEALED, MIXED = "sealed ", "mixed "  # before the URL, in a batch's `to`
URGENCIES = ("timer", "exit", "flush")
FIRST_BACKOFF, MAX_BACKOFF = 2.0, 3600.0
STALL_BACKOFF = 600.0  # the least after a server held up an exit, since a person waited for that
MAX_RETRY_AFTER = 86_400.0  # so that one bad header cannot silence a device
MAX_FAILURES_IN_A_ROW = 3  # one can be the batch's fault, but these are the server's
MAX_QUEUED, MAX_HISTORY = 1000, 100  # batches; they keep the ledger small

# The server's own ways of saying that a batch can never be stored. A proxy, a sign-in page or a
# wrong base path can give the same statuses, but not these codes.
_NEVER_STORABLE = {
    400: (
        *("bad_msgpack", "trailing_bytes", "too_deep", "too_many_items"),
        *("bad_version", "bad_field", "bad_window"),
    ),
    413: ("too_large", "too_many_reports"),
    422: ("window_too_old", "future_window"),
}


class Reply(NamedTuple):
    status: int
    content: dict[str, Any]  # empty unless the body was a JSON object
    retry_after: float | None = None
    is_key_unknown: bool = False  # to the gateway


class Outcome(Enum):
    DELIVERED = "delivered"
    REFUSED = "it can never be stored"
    NOT_YET = "something answers, but does not take this batch now"
    FAILED = "not stored, or unsure"
    UNREACHED = "there was no reply"


def decide(state: State, to: str, now: float, urgency: str, tried: dict[str, Outcome]) -> Any:
    """A batch to send, the seconds to wait, or inf when done. `tried` has this round's outcomes."""
    state["outbox"] = [batch for batch in state["outbox"][-MAX_QUEUED:] if now < batch["expires"]]
    queue = [batch for batch in state["outbox"] if batch["to"] == to]

    def wait(batch: Batch) -> float:
        is_bound = URGENCIES.index(batch["binds"]) >= URGENCIES.index(urgency)
        # No wait is ever set for longer than this, so the clock has gone back since.
        return batch["due"] - now if is_bound and 0 < batch["due"] - now <= MAX_RETRY_AFTER else 0.0

    latest = list(tried.values())[-MAX_FAILURES_IN_A_ROW:]
    is_down = Outcome.UNREACHED in latest or latest == [Outcome.FAILED] * MAX_FAILURES_IN_A_ROW
    pause = max((wait(batch) for batch in queue if batch["holds_all"]), default=0.0)
    for batch in sorted(queue, key=lambda each: each["tries"]):  # so that none blocks the others
        if not (is_down or pause or wait(batch) or batch["id"] in tried):
            # Its retry is set now, in case this process dies while it sends.
            batch["tries"] += 1
            batch |= {"due": now + backoff(batch["tries"]), "binds": "timer", "holds_all": False}
            return batch
    return min((max(pause, wait(batch)) for batch in queue), default=inf)


def judge(reply: Reply | None, batch: Batch) -> Outcome:
    if reply is None:
        return Outcome.UNREACHED
    # A captive portal says 200 too, but does not know the id.
    if reply.status == 200 and reply.content.get("id") == batch["id"]:
        return Outcome.DELIVERED
    error = reply.content.get("error")
    if isinstance(error, dict) and error.get("code") in _NEVER_STORABLE.get(reply.status, ()):
        return Outcome.REFUSED
    is_about_batch = 400 <= reply.status < 500 and reply.status not in (408, 429)
    return Outcome.NOT_YET if is_about_batch else Outcome.FAILED


def settle(state: State, sent: Batch, reply: Reply | None, now: float, *, stalled: bool) -> None:
    """`stalled` says that the request held up an exit."""
    outcome = judge(reply, sent)
    queue = [batch for batch in state["outbox"] if batch["to"] == sent["to"]]
    for batch in queue:
        if outcome is Outcome.DELIVERED and batch["binds"] != "flush":
            batch["holds_all"] = False
        if batch["id"] != sent["id"]:
            continue
        if outcome is Outcome.DELIVERED:
            delivered = {key: batch[key] for key in ("to", "start", "labels", "reports")}
            state["history"] = [*state["history"], delivered | {"at": now}][-MAX_HISTORY:]
        if outcome in (Outcome.DELIVERED, Outcome.REFUSED):
            state["outbox"].remove(batch)
        elif reply and reply.retry_after:
            seconds, is_sealed = min(reply.retry_after, MAX_RETRY_AFTER), sent["to"][:7] == SEALED
            if is_sealed:  # an exact or shared wait would let the gateway mark a device
                seconds = _jittered(min(2 * seconds, MAX_RETRY_AFTER))
            holds_all = outcome is Outcome.FAILED and not is_sealed
            batch |= {"due": now + seconds, "binds": "flush", "holds_all": holds_all}
        elif stalled:
            due = now + backoff(batch["tries"], STALL_BACKOFF)
            batch |= {"due": due, "binds": "exit", "holds_all": True}
        elif outcome is not Outcome.NOT_YET and batch["binds"] == "timer":
            tries = sum(each["tries"] for each in queue)
            batch |= {"due": now + backoff(tries), "holds_all": True}


def backoff(tries: int, first: float = FIRST_BACKOFF) -> float:
    return _jittered(min(first * (1 << min(tries - 1, 32)), MAX_BACKOFF))


def _jittered(longest: float) -> float:
    """From half of it to all, so that a fleet does not come back at once."""
    return longest / 2 * (1 + entropy.below(1 << 32) / (1 << 32))
