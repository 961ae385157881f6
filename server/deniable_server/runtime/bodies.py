"""Read requests' bodies on the event loop, within bounds on memory and on stalled senders."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIEnvironment

from granian.rsgi import HTTPProtocol, ProtocolClosed, ProtocolError

from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import cut_short, declared_length
from deniable_server.service.dispatcher import DISCARDED_BYTES
from deniable_server.service.ingest.limits import SMALL_BYTES

CONNECTIONS = 4096
# For all the bodies over SMALL_BYTES that a worker holds at one time.
LARGE_BYTES = 64 * 1024 * 1024
_PATIENT_SECONDS, _CROWDED_SECONDS = 600, 3


class Bodies:
    """The bodies that are arriving at one worker. One timer for all costs less than one each."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.waiting_since: dict[asyncio.Task[Any] | None, float] = {}

    def watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Each second, end slow uploads; soon, if they hold half the connections or the bytes."""
        is_crowded = (
            len(self.waiting_since) > CONNECTIONS / 2 or self.held_bytes > LARGE_BYTES * 0.9
        )
        cutoff = time.monotonic() - (_CROWDED_SECONDS if is_crowded else _PATIENT_SECONDS)
        for task, began in self.waiting_since.items():
            if task and began < cutoff:
                task.cancel()
        loop.call_later(1, self.watch, loop)


class Body:
    def __init__(self, bodies: Bodies, protocol: HTTPProtocol, environ: WSGIEnvironment) -> None:
        self._bodies, self._protocol = bodies, protocol
        self._pieces: Any = None
        self._length, self._held = declared_length(environ), 0
        self._began = time.monotonic()
        self.has_more = self._length != 0

    async def read(self, limit: int) -> bytes | None:
        """None if the body is longer than the limit."""
        if (self._length or 0) > limit:
            return None
        pieces, size = [], 0
        while self.has_more:
            pieces.append(await self._next_piece())
            size += len(pieces[-1])
            if size > limit:
                return None
            if size > SMALL_BYTES:
                self._hold(size)
        if size < (self._length or 0):
            raise cut_short()
        return b"".join(pieces)

    def release(self) -> None:
        self._bodies.held_bytes -= self._held
        self._held = 0

    async def discard(self) -> None:
        left = DISCARDED_BYTES
        with suppress(ApiError):
            while self.has_more and left > 0:
                left -= len(await self._next_piece())

    async def _next_piece(self) -> bytes:
        """A small body comes whole, which costs one wait and not two."""
        self.has_more = False
        if self._length is not None and self._length <= SMALL_BYTES:
            return await self._arriving(self._protocol())
        self._pieces = self._pieces or aiter(self._protocol)
        try:
            piece = await self._arriving(anext(self._pieces))
        except StopAsyncIteration:
            return b""
        self.has_more = True
        return piece

    async def _arriving(self, piece: Awaitable[bytes]) -> bytes:
        task, waiting = asyncio.current_task(), self._bodies.waiting_since
        waiting[task] = self._began
        try:
            return await piece
        except (asyncio.CancelledError, ProtocolClosed, ProtocolError):
            raise cut_short() from None
        finally:
            del waiting[task]

    def _hold(self, size: int) -> None:
        self._bodies.held_bytes += size - self._held
        self._held = size
        if self._bodies.held_bytes > LARGE_BYTES:
            raise ApiError(503, "overloaded", "too many large bodies are arriving; send it again")
