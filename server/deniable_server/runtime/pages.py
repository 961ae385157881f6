"""Flask behind a2wsgi. It gets only whole bodies, and its reply leaves only once it is whole.

So no slow peer holds a thread, and a query that fails half way is an error, not a short file.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from string import punctuation
from tempfile import NamedTemporaryFile
from typing import IO, Any
from urllib.parse import quote
from wsgiref.types import WSGIApplication, WSGIEnvironment

from a2wsgi import WSGIMiddleware
from granian.rsgi import HTTPProtocol, Scope

from deniable_server.runtime.bodies import Body
from deniable_server.service.api_error import ApiError, flask_error
from deniable_server.service.device_route import JSON_TYPE, MOST_WAITING, error_reply
from deniable_server.service.guard import FORM_BYTES
from deniable_server.tally import check_reader, stop_when

LONGEST_SECONDS = 120
_THREADS = 48
_IN_MEMORY_BYTES = 2 * 1024 * 1024
# The server opens the file a moment after it is named, and does not say when.
_FILE_SECONDS = 10

log = logging.getLogger(__name__)


Message = dict[str, Any]


class Pages:
    def __init__(self, flask: WSGIApplication) -> None:
        def unless_left(environ: Any, start: Any) -> Any:
            check_reader()
            return flask(environ, start)

        self._adapter: Callable[..., Any] = WSGIMiddleware(unless_left, workers=_THREADS)
        self._waiting = 0

    async def answer(
        self, scope: Scope, environ: WSGIEnvironment, body: Body, protocol: HTTPProtocol
    ) -> None:
        if environ["PATH_INFO"] == "/livez":  # it must answer though every thread is taken
            return protocol.response_bytes(200, [JSON_TYPE], b'{"status":"ok"}')
        if (whole := await body.read(FORM_BYTES)) is None:
            raise ApiError(413, "too_large", f"this route takes at most {FORM_BYTES:,} bytes")
        if self._waiting >= MOST_WAITING:
            raise ApiError(503, "overloaded", "too many requests are waiting; ask again")

        async def replay() -> Message:
            return {"type": "http.request", "body": whole}

        inner, gathered = _asgi_scope(scope, environ, len(whole)), _Gathered()
        has_left = threading.Event()
        watcher = asyncio.create_task(_until_gone(protocol, has_left))
        self._waiting += 1
        try:
            with stop_when(has_left.is_set):
                await self._adapter(inner, replay, gathered.add)
        except Exception as failure:
            return protocol.response_bytes(*error_reply(flask_error(failure)[0]))
        finally:
            self._waiting -= 1
            watcher.cancel()
        gathered.send(protocol)


def _asgi_scope(scope: Scope, environ: WSGIEnvironment, length: int) -> Message:
    root, framing = environ.get("SCRIPT_NAME", ""), ("content-length", "transfer-encoding")
    headers = [each for each in scope.headers.items() if each[0] not in framing]
    headers.append(("content-length", str(length)))
    return {
        "type": "http",
        "http_version": scope.http_version,
        "scheme": scope.scheme,
        "method": scope.method,
        "root_path": root,
        "path": root + environ["PATH_INFO"],
        "query_string": quote(scope.query_string, punctuation).encode(),
        "headers": [(name.encode(), value.encode()) for name, value in headers],
        "client": (environ["REMOTE_ADDR"], 0),
    }


async def _until_gone(protocol: HTTPProtocol, has_left: threading.Event) -> None:
    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            await protocol.client_disconnect()
    except TimeoutError:
        log.warning("a query was stopped after %d seconds", LONGEST_SECONDS)
    has_left.set()


class _Gathered:
    """A long reply goes to a file, since the server would queue it in memory for a slow reader."""

    def __init__(self) -> None:
        self._start: Message = {}
        self._body = bytearray()
        self._file: IO[bytes] | None = None
        self._failure: OSError | None = None

    async def add(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
        elif not self._failure:
            self._body += message["body"]
            if len(self._body) > _IN_MEMORY_BYTES or (self._file and not message.get("more_body")):
                self._spill()

    def _spill(self) -> None:
        try:
            self._file = self._file or NamedTemporaryFile(prefix="deniable-reply-")  # noqa: SIM115
            self._file.write(self._body)
            self._file.flush()
        except OSError as error:  # raised here, it would leave Flask's thread waiting for ever
            self._failure = error
        self._body.clear()

    def send(self, protocol: HTTPProtocol) -> None:
        if self._failure:
            return protocol.response_bytes(*error_reply(flask_error(self._failure)[0]))
        headers = [(name.decode(), text.decode("latin-1")) for name, text in self._start["headers"]]
        if all(name != "content-length" for name, _ in headers):
            size = self._file.tell() if self._file else len(self._body)
            headers.append(("content-length", str(size)))
        if self._file:
            asyncio.get_running_loop().call_later(_FILE_SECONDS, self._file.close)
            protocol.response_file(self._start["status"], headers, self._file.name)
        else:
            protocol.response_bytes(self._start["status"], headers, bytes(self._body))
