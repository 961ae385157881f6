"""The mixed route as a device sees it: pools, and the batch that `POST /v1/answers` carries.

Each answer is sealed to the aggregator and sent to the mixer. The mixer hides it among dummies of
every cell before the aggregator may open it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from hashlib import sha256
from time import gmtime
from typing import Any, NamedTuple

import msgpack

VERSION = 1
PATH = "/v1/answers"
POOL_ID_BYTES = 32
SEAL_BYTES = 50
MAX_CELLS = 1024
# Cells times dummies. One label set then takes about two million seals, or 100 MB.
MAX_POOL_SIZE = 1 << 22
FEW = "(few)"


class Pool(NamedTuple):
    """All that a mixer is told about a metric. `window` is a length, such as "month"."""

    app: str
    key: bytes
    definition: bytes
    window: str
    cells: int
    dummies: int
    by: tuple[str, ...]

    @classmethod
    def of(cls, app: str, key: bytes, entry: Mapping[str, Any]) -> Pool:
        """From a manifest's entry for a metric or for presence."""
        definition, by = bytes.fromhex(entry["id"]), tuple(entry["by"])
        return cls(app, key, definition, entry["window"], entry["cells"], entry["dummies"], by)

    @property
    def id(self) -> bytes:
        """Device and mixer each compute it, so an operator cannot ask for fewer dummies."""
        return sha256(msgpack.packb(self)).digest()


def months_of(start: int, end: int) -> range:
    """The calendar months that a window touches, counted from January 1970."""
    first, last = ((at.tm_year - 1970) * 12 + at.tm_mon - 1 for at in map(gmtime, (start, end - 1)))
    return range(first, last + 1)


def can_pay(charged: Mapping[int, int], months: range, charge: int, limit: int) -> bool:
    """Whether any twelve months stay within the limit, once each of `months` has this charge too.

    Later months count as well as earlier ones, since a clock can be put back.
    """
    stretches = (range(first, first + 12) for first in range(months[0] - 11, months[-1] + 1))
    return all(
        sum(charged.get(month, 0) + charge * (month in months) for month in stretch) <= limit
        for stretch in stretches
    )


def encode_answers(
    app: str,
    batch_id: bytes,
    window: int,
    labels: Mapping[str, str],
    answers: Iterable[tuple[bytes, bytes]],
) -> bytes:
    """An answer is a pool id and a seal. Sorted, they do not tell the order of recording."""
    batch = {
        "v": VERSION,
        "app": app,
        "id": batch_id,
        "window": window,
        "labels": dict(sorted(labels.items())),
        "answers": sorted(answers),
    }
    return msgpack.packb(batch)


def sealed_batch(
    app: str,
    key: bytes,
    batch_id: bytes,
    window: int,
    labels: Mapping[str, str],
    reports: Iterable[tuple[Mapping[str, Any], int]],
) -> bytes:
    """A request's body, from each report's entry in the manifest and its cell."""
    from deniable_shared.seals import seal  # only a run that answers loads the cryptography

    cells = {Pool.of(app, key, entry): cell for entry, cell in reports}
    carried = {name: labels[name] for pool in cells for name in pool.by if name in labels}
    answers = [(pool.id, seal(key, pool.id, window, cell)) for pool, cell in cells.items()]
    return encode_answers(app, batch_id, window, carried, answers)
