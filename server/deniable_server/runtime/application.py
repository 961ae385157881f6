"""A dispatcher on Granian's RSGI: devices' routes on the event loop, and Flask on threads.

A batch that waits, for its body or for Redis, holds no thread. So stalled uploads delay nobody, and
every batch that is waiting shares the next commit.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from granian.rsgi import HTTPProtocol, Scope

from deniable_server.runtime.bodies import Bodies, Body
from deniable_server.runtime.pages import Pages
from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import DeviceRoute, Reply, error_reply
from deniable_server.service.dispatcher import Dispatcher


class Application:
    def __init__(self, dispatcher: Dispatcher, close: Callable[[], None]) -> None:
        self._dispatcher, self._close = dispatcher, close
        self._bodies, self._pages = Bodies(), Pages(dispatcher.flask)
        self._replies: deque[tuple[asyncio.Future[Reply], Reply]] = deque()
        self._is_waking = False

    def __rsgi_init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._bodies.watch(loop)
        self._dispatcher.on_request()

    def __rsgi_del__(self, _: asyncio.AbstractEventLoop) -> None:
        self._close()

    async def __rsgi__(self, scope: Scope, protocol: HTTPProtocol) -> None:
        environ = _environ(scope)
        body = Body(self._bodies, protocol, environ)
        found = self._dispatcher.route_of(environ)
        try:
            if found is None:
                await self._pages.answer(scope, environ, body, protocol)
            elif isinstance(found, Reply):
                protocol.response_bytes(*found)
            else:
                protocol.response_bytes(*await self._take(found, environ, body))
        except ApiError as error:
            protocol.response_bytes(*error_reply(error))
        finally:
            body.release()
        if body.has_more:
            await body.discard()

    async def _take(self, route: DeviceRoute, environ: WSGIEnvironment, body: Body) -> Reply:
        if isinstance(limit := route.open(environ), Reply):
            return limit
        try:
            if (whole := await body.read(limit)) is None:
                raise route.too_large()
        except ApiError as error:
            return route.refuse(error)
        future: asyncio.Future[Reply] = self._loop.create_future()
        route.answer(environ, whole, lambda reply: self._hand_over(future, reply))
        return await future

    def _hand_over(self, future: asyncio.Future[Reply], reply: Reply) -> None:
        """From any thread. A group of batches wakes the loop once."""
        self._replies.append((future, reply))
        if not self._is_waking:
            self._is_waking = True
            self._loop.call_soon_threadsafe(self._resume)

    def _resume(self) -> None:
        self._is_waking = False
        while self._replies:
            future, reply = self._replies.popleft()
            if not future.done():
                future.set_result(reply)


def _environ(scope: Scope) -> WSGIEnvironment:
    """The part of a WSGI environment that the devices' routes read."""
    environ: WSGIEnvironment = {}
    for name, value in scope.headers.items():
        key = _variable(name)
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    environ["REQUEST_METHOD"], environ["PATH_INFO"] = scope.method, scope.path
    environ["REMOTE_ADDR"] = scope.client.rpartition(":")[0].strip("[]")
    return environ


@lru_cache(64)
def _variable(header: str) -> str:
    name = header.upper().replace("-", "_")
    return name if header in ("content-type", "content-length") else f"HTTP_{name}"
