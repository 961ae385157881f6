"""Every limit on batches."""

import threading
import time

from deniable_server.service.api_error import ApiError
from deniable_shared.schema.file import MAX_METRICS

# Holds the largest batch that any schema allows: 256 reports of 256 five-byte cells.
DEVICE_BYTES = 384 * 1024
BULK_BYTES = 16 * 1024 * 1024
REPORTS = MAX_METRICS
NESTING = 16
ARRAY_ITEMS = 2048
MAP_ENTRIES = 64
# In all. An empty array is one byte on the wire and 64 in memory, so bytes alone bound little.
CONTAINERS = 1024
ITEMS = 70_000
# A body up to this size is checked in passing, and a larger one waits its turn on a thread.
SMALL_BYTES = 17 * 1024

# A clock set to local time in place of UTC is at most 14 hours fast.
ACCEPTED_AHEAD_SECONDS = 15 * 3600
RETRIED_AHEAD_SECONDS = 7 * 86_400


class RateLimit:
    """A token bucket. Allows `rate` requests a second, and a burst of as many."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._tokens, self._filled = float(rate), time.monotonic()
        self._lock = threading.Lock()

    def check(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._tokens = min(self.rate, self._tokens + (now - self._filled) * self.rate)
            self._filled = now
            if self._tokens < 1:
                message = f"a worker takes at most {self.rate} batches a second"
                raise ApiError(429, "rate_limited", message)
            self._tokens -= 1
