"""Seal and open answers in bulk with HPKE (RFC 9180), for the mixer and the aggregator.

A dummy is sealed as a device seals its answer, under a fresh ephemeral key. This library is the
faster one; devices use the relay's, which runs on older Pythons too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from deniable_shared.mixing import CELL_BYTES, SEAL_BYTES, seal_info

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)


def seal_each(key: bytes, pool_id: bytes, window: int, cells: Iterable[int]) -> Iterator[bytes]:
    public_key, context = X25519PublicKey.from_public_bytes(key), seal_info(pool_id, window)
    for cell in cells:
        yield _SUITE.encrypt(cell.to_bytes(CELL_BYTES, "big"), public_key, context)


def open_each(
    secret: bytes, pool_id: bytes, window: int, seals: Iterable[bytes]
) -> Iterator[int | None]:
    """Each seal's cell, or None if it does not open."""
    private_key, context = X25519PrivateKey.from_private_bytes(secret), seal_info(pool_id, window)
    for sealed in seals:
        try:
            yield int.from_bytes(_SUITE.decrypt(sealed, private_key, context), "big")
        except (InvalidTag, ValueError):  # the second is for a point that is no key
            yield None


def seal_joined(key: bytes, pool_id: bytes, window: int, cells: Iterable[int]) -> bytes:
    return b"".join(seal_each(key, pool_id, window, cells))


def count_cells(secret: bytes, pool_id: bytes, window: int, joined: bytes) -> Counter[int | None]:
    seals = (joined[start : start + SEAL_BYTES] for start in range(0, len(joined), SEAL_BYTES))
    return Counter(open_each(secret, pool_id, window, seals))
