"""Seal one cell to the aggregator's key with HPKE (RFC 9180), and open it.

Answers and dummies are sealed by the same call, each under a fresh ephemeral key that the library
makes. The pool id and the window are bound in, so a seal opens nowhere but where it was meant to.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_CELL_BYTES = 2
_SEAL_BYTES = 32 + _CELL_BYTES + 16  # the ephemeral key, the cell and its tag


def info(pool_id: bytes, window: int) -> bytes:
    return b"deniable answer 1\0" + pool_id + window.to_bytes(8, "big", signed=True)


def seal(key: bytes, pool_id: bytes, window: int, cell: int) -> bytes:
    return next(seal_each(key, pool_id, window, [cell]))


def seal_each(key: bytes, pool_id: bytes, window: int, cells: Iterable[int]) -> Iterator[bytes]:
    public_key, context = X25519PublicKey.from_public_bytes(key), info(pool_id, window)
    for cell in cells:
        yield _SUITE.encrypt(cell.to_bytes(_CELL_BYTES, "big"), public_key, context)


def open_each(
    secret: bytes, pool_id: bytes, window: int, seals: Iterable[bytes]
) -> Iterator[int | None]:
    """Each seal's cell, or None if it does not open."""
    private_key, context = X25519PrivateKey.from_private_bytes(secret), info(pool_id, window)
    for sealed in seals:
        try:
            yield int.from_bytes(_SUITE.decrypt(sealed, private_key, context), "big")
        except (InvalidTag, ValueError):  # the second is for a point that is no key
            yield None


def seal_joined(key: bytes, pool_id: bytes, window: int, cells: Iterable[int]) -> bytes:
    return b"".join(seal_each(key, pool_id, window, cells))


def count_cells(secret: bytes, pool_id: bytes, window: int, joined: bytes) -> Counter[int | None]:
    seals = (joined[start : start + _SEAL_BYTES] for start in range(0, len(joined), _SEAL_BYTES))
    return Counter(open_each(secret, pool_id, window, seals))
