"""A gateway's public key, as RFC 9458 section 3 encodes it."""

from __future__ import annotations

import struct
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from deniable_shared.errors import DeniableError

# X25519, HKDF-SHA256 and AES-128-GCM, by their HPKE ids.
KEM, KDF, AEAD = 0x20, 1, 1
KEY_BYTES = 32
_START = struct.Struct(f">BH{KEY_BYTES}sH")
_SUITE = struct.Struct(">HH")


class KeyConfig(NamedTuple):
    key_id: int
    public_key: bytes

    def to_bytes(self) -> bytes:
        return _START.pack(self.key_id, KEM, self.public_key, _SUITE.size) + _SUITE.pack(KDF, AEAD)

    def to_text(self) -> str:
        """The `gateway_key` that ships with an app."""
        return urlsafe_b64encode(self.to_bytes()).decode().rstrip("=")

    @classmethod
    def from_text(cls, text: object) -> KeyConfig:
        with suppress(ValueError, struct.error):
            data = b64decode(_padded(str(text).strip()), b"-_", validate=True)
            key_id, kem, public_key, length = _START.unpack_from(data)
            suites = data[_START.size :]
            if kem == KEM and length == len(suites) and (KDF, AEAD) in _SUITE.iter_unpack(suites):
                return cls(key_id, public_key)
        raise DeniableError(
            "gateway_key must be the text that `deniable keys new` prints: a key configuration "
            "for X25519, HKDF-SHA256 and AES-128-GCM, in base64url"
        )


def key_list(configs: Iterable[KeyConfig]) -> bytes:
    """An application/ohttp-keys body."""
    return b"".join(
        len(data).to_bytes(2, "big") + data for data in map(KeyConfig.to_bytes, configs)
    )


def _padded(text: str) -> str:
    return text + "=" * (-len(text) % 4)
