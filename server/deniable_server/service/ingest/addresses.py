"""A limit on the batches that one network address sends in a day. No address is kept."""

import secrets
import time
from array import array
from hashlib import blake2s
from ipaddress import IPv6Address, ip_address
from wsgiref.types import WSGIEnvironment

from deniable_server.service.api_error import ApiError

_DAY = 86_400
# An address has a counter in each of two tables, and the smaller counts (Cormode and Muthukrishnan
# 2005). Each is shared by thousands of possible addresses, and its key is gone by the next day.
_COUNTERS = 1 << 21


class AddressLimit:
    def __init__(self, batches: int) -> None:
        self._batches, self._day = batches, 0
        self._key, self._counts = b"", array("I")

    def check(self, environ: WSGIEnvironment) -> None:
        """Counts a batch, or refuses it. Its sender keeps it, and tries again the next day."""
        if not (self._batches and (sender := _sender(environ))):
            return
        day, second = divmod(int(time.time()), _DAY)
        if day != self._day:
            self._day, self._key = day, secrets.token_bytes(16)
            self._counts = array("I", bytes(4)) * (2 * _COUNTERS)
        digest = int.from_bytes(blake2s(sender, digest_size=8, key=self._key).digest())
        first, other, counts = (
            digest % _COUNTERS,
            _COUNTERS + (digest >> 32) % _COUNTERS,
            self._counts,
        )
        if (sent := min(counts[first], counts[other])) >= self._batches:
            error = ApiError(429, "address_limited", "this address has sent its batches for today")
            error.retry_after = _DAY - second
            raise error
        counts[first], counts[other] = max(counts[first], sent + 1), max(counts[other], sent + 1)


def _sender(environ: WSGIEnvironment) -> bytes | None:
    """The nearest public address. A peer that forwards, or a private one, is a proxy."""
    forwarded = environ.get("HTTP_X_FORWARDED_FOR")
    if forwarded is None and not environ.keys().isdisjoint(("HTTP_FORWARDED", "HTTP_VIA")):
        return None
    chain = environ.get("REMOTE_ADDR", "") if forwarded is None else forwarded
    if chain == "127.0.0.1":
        return None
    for text in reversed(chain.split(",")[-8:]):
        try:
            address = ip_address(text.strip())
        except ValueError:
            return None
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        if address.is_global:
            return address.packed[:8]  # one subscriber has a whole IPv6 /64
    return None
