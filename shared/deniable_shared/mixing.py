"""The mixed route as a device sees it: pools, and the batch that `POST /v1/answers` carries.

Each answer is sealed to the aggregator and sent to the mixer. The mixer hides it among dummies of
every cell before the aggregator may open it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import msgpack

VERSION = 1
PATH = "/v1/answers"
POOL_ID_BYTES = 32
CELL_BYTES = 2
SEAL_BYTES = 32 + CELL_BYTES + 16  # the ephemeral key, the cell and its tag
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
    def of(cls, app: str, key: bytes, definition: str, pool: Sequence[Any]) -> Pool:
        """From a definition id, and the `pool` of the manifest's entry."""
        window, cells, dummies, by = pool
        return cls(app, key, bytes.fromhex(definition), window, cells, dummies, tuple(by))

    @property
    def id(self) -> bytes:
        """Device and mixer each compute it, so an operator cannot ask for fewer dummies."""
        return sha256(msgpack.packb(self)).digest()


def seal_info(pool_id: bytes, window: int) -> bytes:
    """Bound into each seal, so that it opens nowhere but where it was meant to."""
    return b"deniable answer 1\0" + pool_id + window.to_bytes(8, "big", signed=True)


def seal(key: bytes, pool_id: bytes, window: int, cell: int) -> bytes:
    from deniable_shared.ohttp.sealing import seal_once  # only a run that answers loads it

    return seal_once(key, seal_info(pool_id, window), cell.to_bytes(CELL_BYTES, "big"))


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


def sealed_batch(app: str, key: bytes, batch: Mapping[str, Any]) -> bytes:
    """A request's body, from a batch of the outbox."""
    window, labels = batch["start"], batch["labels"]
    cells = {Pool.of(app, key, each[1], each[3]): each[2][0] for each in batch["reports"]}
    carried = {name: labels[name] for pool in cells for name in pool.by if name in labels}
    answers = [(pool.id, seal(key, pool.id, window, cell)) for pool, cell in cells.items()]
    return encode_answers(app, bytes.fromhex(batch["id"]), window, carried, answers)
