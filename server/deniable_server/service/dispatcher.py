"""The first stop of every request: the base path, then one of the devices' routes or Flask."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus
from queue import SimpleQueue
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from deniable_server.service.access import host_refusal, is_direct
from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import (
    DeviceRoute,
    Reply,
    cut_short,
    declared_length,
    error_reply,
)

# Closing on a sender in mid-body resets its connection, and it would never see its refusal.
DISCARDED_BYTES = 32 * 1024 * 1024
_PIECE_BYTES = 1 << 16


class Dispatcher(NamedTuple):
    """A WSGI application. `serve` calls `route_of` and `flask` itself."""

    base_path: str
    dev: bool
    on_request: Callable[[], None]
    routes: Mapping[str, DeviceRoute]
    flask: WSGIApplication

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        self.on_request()
        found = self.route_of(environ)
        if found is None:
            return self.flask(environ, start)
        status, headers, body = found if isinstance(found, Reply) else _answer(found, environ)
        length = [("Content-Length", str(len(body)))] if body else []
        start(f"{status} {HTTPStatus(status).phrase}", headers + length)
        return _then_discard(environ, body) if status == 413 else [body]

    def route_of(self, environ: WSGIEnvironment) -> DeviceRoute | Reply | None:
        """None if the request is Flask's. This moves the base path into SCRIPT_NAME."""
        path = environ.get("PATH_INFO", "")
        if self.base_path:
            # Some proxies strip the base path and some do not; links need it either way.
            if f"{path}/".startswith(f"{self.base_path}/"):
                path = path.removeprefix(self.base_path)
            environ["SCRIPT_NAME"] = self.base_path
        # Flask would redirect the bare path, and it cannot know the scheme that a proxy speaks.
        environ["PATH_INFO"] = path or "/"
        route = self.routes.get(path)
        # Before Flask, where a blueprint's error page could show data to the refused host.
        if self.dev and not is_direct(environ):
            return route.refuse(host_refusal()) if route else error_reply(host_refusal())
        return route


def _answer(route: DeviceRoute, environ: WSGIEnvironment) -> Reply:
    if isinstance(limit := route.open(environ), Reply):
        return limit
    length = declared_length(environ)
    try:
        if length is None and not environ.get("wsgi.input_terminated"):
            raise ApiError(411, "length_required", "this server needs a Content-Length")
        if (length or 0) > limit:
            raise route.too_large()
        body = _read(environ, limit + 1 if length is None else length)
        if len(body) > limit:
            raise route.too_large()
        if len(body) < (length or 0):
            raise cut_short()
    except ApiError as error:
        return route.refuse(error)
    replies: SimpleQueue[Reply] = SimpleQueue()
    route.answer(environ, body, replies.put)
    return replies.get()


def _read(environ: WSGIEnvironment, size: int) -> bytes:
    pieces = []
    try:
        while size > 0 and (piece := environ["wsgi.input"].read(size)):
            pieces.append(piece)
            size -= len(piece)
    except Exception:  # each WSGI server has its own error for a broken connection
        raise cut_short() from None
    return b"".join(pieces)


def _then_discard(environ: WSGIEnvironment, reply: bytes) -> Iterator[bytes]:
    yield reply
    if environ.get("wsgi.input_terminated"):
        with suppress(ApiError):
            for _ in range(DISCARDED_BYTES // _PIECE_BYTES):
                if not _read(environ, _PIECE_BYTES):
                    break
