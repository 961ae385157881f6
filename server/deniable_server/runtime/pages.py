"""Flask behind a2wsgi. It gets only whole bodies, and its reply leaves only once it is whole.

So no slow peer holds a thread, and a query that fails half way is an error, not a short file.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from tempfile import NamedTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from a2wsgi import WSGIMiddleware

from deniable_server.runtime.bodies import Body, Message, Receive, Scope, Send
from deniable_server.service.api_error import ApiError, flask_error
from deniable_server.service.device_route import JSON_TYPE, MOST_WAITING, Reply, error_reply
from deniable_server.service.guard import FORM_BYTES
from deniable_server.tally import check_reader, stop_when

LONGEST_SECONDS = 120
_THREADS = 48
_IN_MEMORY_BYTES = 2 * 1024 * 1024
# The server opens the file a moment after it is named, and does not say when.
_FILE_SECONDS = 10

log = logging.getLogger(__name__)


async def send_reply(send: Send, reply: Reply) -> None:
    headers = [(name.encode(), value.encode()) for name, value in reply.headers]
    headers.append((b"content-length", b"%d" % len(reply.body)))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})


class Pages:
    def __init__(self, flask: WSGIApplication) -> None:
        def unless_left(environ: Any, start: Any) -> Any:
            check_reader()
            return flask(environ, start)

        self._adapter: Callable[..., Any] = WSGIMiddleware(unless_left, workers=_THREADS)
        self._waiting = 0

    async def answer(
        self, scope: Scope, environ: WSGIEnvironment, body: Body, receive: Receive, send: Send
    ) -> None:
        if environ["PATH_INFO"] == "/livez":  # it must answer though every thread is taken
            return await send_reply(send, Reply(200, [JSON_TYPE], b'{"status":"ok"}'))
        if (whole := await body.read(FORM_BYTES)) is None:
            raise ApiError(413, "too_large", f"this route takes at most {FORM_BYTES:,} bytes")
        if self._waiting >= MOST_WAITING:
            raise ApiError(503, "overloaded", "too many requests are waiting; ask again")

        async def replay() -> Message:
            return {"type": "http.request", "body": whole}

        root, gathered, has_left = environ.get("SCRIPT_NAME", ""), _Gathered(), threading.Event()
        framing = (b"content-length", b"transfer-encoding")
        headers = [each for each in scope["headers"] if each[0] not in framing]
        headers.append((b"content-length", b"%d" % len(whole)))
        inner = {
            **scope,
            "root_path": root,
            "path": root + environ["PATH_INFO"],
            "headers": headers,
        }
        watcher = asyncio.create_task(_until_gone(receive, has_left))
        self._waiting += 1
        try:
            with stop_when(has_left.is_set):
                await self._adapter(inner, replay, gathered.add)
        except Exception as failure:
            return await send_reply(send, error_reply(flask_error(failure)[0]))
        finally:
            self._waiting -= 1
            watcher.cancel()
        await gathered.send(send)


async def _until_gone(receive: Receive, has_left: threading.Event) -> None:
    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            while (await receive())["type"] != "http.disconnect":
                pass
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

    async def send(self, send: Send) -> None:
        if self._failure:
            return await send_reply(send, error_reply(flask_error(self._failure)[0]))
        headers = list(self._start["headers"])
        if all(name != b"content-length" for name, _ in headers):
            size = self._file.tell() if self._file else len(self._body)
            headers.append((b"content-length", b"%d" % size))
        await send({**self._start, "headers": headers})
        if self._file:
            asyncio.get_running_loop().call_later(_FILE_SECONDS, self._file.close)
            await send({"type": "http.response.pathsend", "path": self._file.name})
        else:
            await send({"type": "http.response.body", "body": bytes(self._body)})
