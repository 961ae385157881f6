"""A route that any device or web page may call. It comes before Flask, whose request objects cost
more than a batch does.

A route never blocks. It gives its reply to a callback, perhaps later and on another thread. So
under `serve` a batch that waits for Redis holds no thread, and a WSGI server simply waits.
"""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol
from wsgiref.types import WSGIEnvironment

from deniable_server.service.api_error import ApiError, Headers, error_body, error_headers
from deniable_shared import wire

JSON_TYPE = ("Content-Type", "application/json")
_CONTENT_TYPES = (wire.CONTENT_TYPE, "application/x-msgpack", "application/vnd.msgpack")
_ANY_ORIGIN = ("Access-Control-Allow-Origin", "*")
_PREFLIGHT = (
    ("Access-Control-Allow-Methods", "POST"),
    ("Access-Control-Allow-Headers", "Content-Type"),
    ("Access-Control-Max-Age", "86400"),
)
_THREADS, MOST_WAITING = 16, 1024


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes = b""


Respond = Callable[[Reply], object]


class Desk(Protocol):
    """What takes a route's batches."""

    def refuse(self, failure: Exception) -> Reply: ...


class DeviceRoute(ABC):
    methods: tuple[str, ...] = ("OPTIONS", "POST")

    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def open(self, environ: WSGIEnvironment) -> Reply | int:
        """From a request's head: the reply, or else the most bytes that its body may have."""
        try:
            if environ["REQUEST_METHOD"] not in self.methods:
                raise ApiError(405, "method_not_allowed", "send batches with POST")
            if environ["REQUEST_METHOD"] == "OPTIONS":
                return self._for_pages(Reply(204, list(_PREFLIGHT)))
            opened = self._open(environ)
        except Exception as failure:
            return self.refuse(failure)
        return self._for_pages(opened) if isinstance(opened, Reply) else opened

    def answer(self, environ: WSGIEnvironment, body: bytes, respond: Respond) -> None:
        try:
            self._answer(environ, body, lambda reply: respond(self._for_pages(reply)))
        except Exception as failure:
            respond(self.refuse(failure))

    def refuse(self, failure: Exception) -> Reply:
        return self._for_pages(self._desk.refuse(failure))

    @abstractmethod
    def too_large(self) -> ApiError: ...

    @abstractmethod
    def _open(self, environ: WSGIEnvironment) -> Reply | int: ...

    @abstractmethod
    def _answer(self, environ: WSGIEnvironment, body: bytes, respond: Respond) -> None: ...

    def _for_pages(self, reply: Reply) -> Reply:
        reply.headers.append(_ANY_ORIGIN)
        if reply.status >= 400:
            reply.headers.append(("Access-Control-Expose-Headers", "Retry-After"))
            reply.headers.append(("Allow", ", ".join(self.methods)))
        return reply


class Aside:
    """Threads for what asks Redis or takes long. While Redis hangs, senders give up and come
    again, so the queue has a bound of its own.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "ingest")
        self._places = threading.Semaphore(MOST_WAITING)

    def run(self, work: Callable[[], object]) -> None:
        if not self._places.acquire(blocking=False):
            raise ApiError(503, "overloaded", "too many requests are waiting; send it again")
        self._threads.submit(work).add_done_callback(lambda _: self._places.release())


def json_reply(status: int, content: Any, headers: Iterable[tuple[str, str]] = ()) -> Reply:
    return Reply(status, [JSON_TYPE, *headers], json.dumps(content).encode())


def error_reply(error: ApiError) -> Reply:
    return json_reply(error.status, error_body(error), error_headers(error))


def cut_short() -> ApiError:
    return ApiError(408, "incomplete_body", "the body did not arrive whole; send it again")


def content_type(environ: WSGIEnvironment) -> str:
    return str(environ.get("CONTENT_TYPE", "")).partition(";")[0].strip().lower()


def check_msgpack(environ: WSGIEnvironment) -> None:
    if content_type(environ) not in _CONTENT_TYPES:
        raise ApiError(415, "bad_content_type", f"Content-Type must be {wire.CONTENT_TYPE}")
    if environ.get("HTTP_CONTENT_ENCODING", "identity").lower() != "identity":
        raise ApiError(415, "bad_content_type", "a batch takes no Content-Encoding")


def declared_length(environ: WSGIEnvironment) -> int | None:
    """None for a body that comes in chunks."""
    if "HTTP_TRANSFER_ENCODING" in environ:
        return None
    declared = environ.get("CONTENT_LENGTH", "")
    return int(declared[:19]) if declared.isdecimal() else 0
