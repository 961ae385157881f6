"""Oblivious HTTP (RFC 9458): a relay sees who sends but not what, and the gateway the reverse.

Only `sealing` needs the relay extra.
"""

from __future__ import annotations

from deniable_shared.errors import DeniableError

GATEWAY_PATH = "/.well-known/ohttp-gateway"
REQUEST_TYPE, RESPONSE_TYPE = "message/ohttp-req", "message/ohttp-res"
KEYS_TYPE = "application/ohttp-keys"


class BadMessage(DeniableError, ValueError):
    """Bytes that cannot be opened or parsed. The message quotes none of them."""


class UnknownKey(BadMessage):
    """A request sealed to a key or a suite that the gateway does not have."""
