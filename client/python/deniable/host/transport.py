"""One HTTP request, within a deadline. The sender imports this only when it has a batch."""

from __future__ import annotations

import encodings.idna  # noqa: F401 - else sockets import it later, when a fork could interrupt
import io
import json
import os
import sys
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from socket import socket
from typing import TYPE_CHECKING, Any
from urllib.error import URLError

from deniable import process
from deniable.host.settings import Settings
from deniable.upload import Batch, Reply
from deniable_shared import wire
from deniable_shared.errors import DeniableError

if TYPE_CHECKING:
    from ssl import SSLContext


_MOST_REPLY_BYTES = 1 << 17


class UntrustedServer(DeniableError):
    """Its certificate cannot be verified. Unlike being offline, this does not pass by itself."""


class Transport:
    """It follows no redirect and keeps no cookie, connection or TLS session."""

    def __init__(self, settings: Settings, *, direct: bool) -> None:
        self._settings, self._url, self._is_direct = settings, settings.url, direct
        self._tls = {"context": _tls_context()} if self._url.lower().startswith("https:") else {}

    def post(self, batch: Batch, timeout: float, now: float) -> Reply:
        return reply_of(
            *self._request(wire.PATH, wire.CONTENT_TYPE, self._body(batch), timeout), now
        )

    def _body(self, batch: Batch) -> bytes:
        reports = [(name, bytes.fromhex(id), cells) for name, id, cells, _ in batch["reports"]]
        app, batch_id = self._settings.manifest.app, bytes.fromhex(batch["id"])
        return wire.encode_batch(app, batch_id, batch["start"], batch["labels"], reports)

    def _request(
        self, path: str, content_type: str, body: bytes, timeout: float
    ) -> tuple[int, dict[str, str], bytes]:
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler({} if self._is_direct else _proxies()))
        opener.add_handler(_Handler(time.monotonic() + timeout, self._tls))
        opener.add_handler(urllib.request.UnknownHandler())
        # No version, platform or language: those would help to tell devices apart.
        headers = {"Content-Type": content_type, "User-Agent": "deniable"}
        request = urllib.request.Request(self._url + path, body, headers)
        try:
            with opener.open(request, timeout=timeout) as response:
                headers = {name.lower(): value for name, value in response.headers.items()}
                return response.status, headers, response.read(_MOST_REPLY_BYTES)
        except URLError as error:
            if cause := getattr(error.reason, "verify_message", None):
                raise UntrustedServer(
                    f"the certificate of {self._url} cannot be verified ({cause}), so batches "
                    "wait; if the server is right, install deniable[truststore] to use the "
                    "system's certificates, or name a bundle in SSL_CERT_FILE"
                ) from None
            raise


def reply_of(status: int, headers: Mapping[str, str], body: bytes, now: float) -> Reply:
    """Header names are in lower case."""
    return Reply(status, _json_object(body), _retry_after(headers, now))


def _tls_context() -> SSLContext:
    import ssl  # some builds of Python have none

    is_chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    # Asking macOS about a certificate can crash a forked child.
    if not is_chosen and not (sys.platform == "darwin" and process.is_forked()):
        with suppress(ImportError):
            import truststore

            return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context()


def _proxies() -> dict[str, str]:
    """From the environment alone: asking macOS for its settings can crash a forked child."""
    found = urllib.request.getproxies_environment()
    proxies = {scheme: found.get(scheme, found.get("all")) for scheme in ("http", "https")}
    return {scheme: proxy for scheme, proxy in proxies.items() if proxy}


def _json_object(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(content := json.loads(body), dict):
            return content
    return {}


def _retry_after(headers: Mapping[str, str], now: float) -> float | None:
    text = headers.get("retry-after", "").strip()
    try:
        seconds = float(text)
    except ValueError:
        moment = _http_date(text)
        if moment is None:
            return None
        seconds = moment - (_http_date(headers.get("date", "")) or now)
    return seconds if seconds > 0 else None


def _http_date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(text):
            return mktime_tz(parts)
    return None


class _Handler(urllib.request.AbstractHTTPHandler):
    def __init__(self, deadline: float, tls: dict[str, Any]) -> None:
        super().__init__()
        self._deadline, self._tls = deadline, tls

    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connection, HTTPConnection), request)

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connection, HTTPSConnection, **self._tls), request)

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def _connection(self, kind: type[HTTPConnection], host: str, **options: Any) -> HTTPConnection:
        connection: Any = kind(host, **options)
        connection.response_class = self._response
        return connection  # type: ignore[no-any-return]

    def _response(self, sock: socket, *arguments: Any, **options: Any) -> HTTPResponse:
        response = HTTPResponse(sock, *arguments, **options)
        response.fp = io.BufferedReader(_TimedReader(response.fp.detach(), sock, self._deadline))
        return response


class _TimedReader(io.RawIOBase):
    """A socket's timeout restarts with every byte, so alone it lets a server drip forever."""

    def __init__(self, raw: Any, sock: socket, deadline: float) -> None:
        self._raw, self._sock, self._deadline = raw, sock, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError("timed out")
        self._sock.settimeout(remaining)
        return int(self._raw.readinto(buffer))

    def close(self) -> None:
        self._raw.close()
        super().close()
