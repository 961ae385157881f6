"""A note beside the ledger that tells a later run when it has nothing to do.

Reading it takes neither the manifest nor SQLite. It can only spare work: a run that trusts it
collects and sends nothing, and a run that cannot trust it asks the ledger.
"""

from __future__ import annotations

import os

from deniable import files
from deniable.files import StateFiles
from deniable.host.arguments import Arguments
from deniable_shared.core.turns import DAY, Turn

ALWAYS = (-float("inf"), float("inf"))
_FORMAT = "deniable idle 2"
_ANSWERS = {"True": True, "False": False, "None": None}


class Note:
    def __init__(
        self,
        *,
        stamp: str,
        answer: bool | None,
        has_unsent: bool,
        erase_at: float,
        span: tuple[float, float],
        turn: Turn | None,
        metrics: dict[str, str],
        labels: list[str],
        client: bytes,
    ) -> None:
        self.stamp = stamp  # of the ledger that all this was read from
        self.answer, self.has_unsent = answer, has_unsent
        self.erase_at = erase_at  # when the first stored value is due
        self.span = ALWAYS if answer is False else span  # in which only a turn can make work
        self.turn = None if answer is False else turn
        self.metrics = metrics  # for each, "first" or "last" if its value is to be held
        self.labels = frozenset(labels)
        self.client = client  # what `client_of` gave the writer

    @classmethod
    def read(cls, state: StateFiles) -> Note | None:
        """None if there is none, or if the ledger has changed since."""
        head, _, client = files.read(state.note).partition(b"\0")
        try:
            version, stamp, answer, unsent, times, turn, metrics, labels = head.decode().split("\n")
            erase_at, start, end = map(float, times.split())
            window, moment, ticket = map(int, turn.split() or "000")
            note = cls(
                stamp=stamp,
                answer=_ANSWERS[answer],
                has_unsent=unsent != "False",
                erase_at=erase_at,
                span=(start, end),
                turn=(window, moment, ticket) if turn else None,
                metrics=dict(each.split("=") for each in metrics.split()),
                labels=labels.split(),
                client=client,
            )
        except (ValueError, KeyError):
            return None
        return note if version == _FORMAT and note.is_current(state) else None

    def to_bytes(self) -> bytes:
        """A note cut short lacks its client, so nobody trusts it."""
        lines = [
            *(_FORMAT, self.stamp, str(self.answer), str(self.has_unsent)),
            " ".join(map(str, (self.erase_at, *self.span))),
            " ".join(map(str, self.turn or ())),
            " ".join(f"{name}={held}" for name, held in self.metrics.items()),
            " ".join(sorted(self.labels)),
        ]
        return "\n".join(lines).encode() + b"\0" + self.client

    def is_current(self, state: StateFiles) -> bool:
        return self.stamp == stamp_of(state) and not state.spooled()

    def must_erase(self, now: float) -> bool:
        """Whether a stored value is due, or lies so far ahead that the clock jumped."""
        return self.erase_at < float("inf") and not 0 < self.erase_at - now <= 62 * DAY


def client_of(arguments: Arguments) -> bytes:
    """All that decides whether a client starts, and what it has to do."""
    schema = arguments.schema_file.read_bytes() if arguments.schema_file else b""
    return f"{arguments.url!a} {arguments.gateway_key!a} {len(schema)}\n".encode() + schema


def stamp_of(state: StateFiles) -> str:
    try:
        ledger = os.stat(state.ledger)
    except OSError:
        return ""
    return f"{ledger.st_ino} {ledger.st_size} {ledger.st_mtime_ns}"
