"""An aggregator or a mixer, as the command line reaches it over HTTP."""

import json
import os
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit

from deniable_server import defaults
from deniable_server.text.tables import printable
from deniable_shared import wire
from deniable_shared.errors import DeniableError

TIMEOUT_SECONDS = 120


class Unreachable(DeniableError):
    """No answer came, so a request may or may not have taken effect."""


class Refused(DeniableError):
    """The server's own error, with its HTTP status and its code."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def app_path(app: str, *rest: str) -> str:
    return "/".join(("/v1/apps", *(quote(part, safe="") for part in (app, *rest))))


class Remote:
    """`command` starts the server, and `flag` gave its URL. Both are for messages."""

    def __init__(self, url: str, command: str = "deniable serve", flag: str = "--url") -> None:
        self._command, self._flag = command, flag
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise DeniableError(f"'{url}' is not a server's URL, such as {defaults.URL}") from None
        self.url = url.rstrip("/")
        self._is_local = parts.hostname in ("127.0.0.1", "localhost", "::1")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({} if self._is_local else None)
        )

    def get_text(self, path: str, parameters: Sequence[tuple[str, str]] = ()) -> str:
        query = f"?{urlencode(parameters)}" if parameters else ""
        return self._send(urllib.request.Request(self.url + path + query), self._read_token())

    def get(self, path: str, parameters: Sequence[tuple[str, str]] = ()) -> Any:
        return self._parse(self.get_text(path, parameters))

    def post_bulk(self, batch: bytes) -> Any:
        headers = {"Content-Type": wire.CONTENT_TYPE}
        request = urllib.request.Request(self.url + wire.PATH, batch, headers)
        return self._parse(self._send(request, os.environ.get("DENIABLE_BULK_TOKEN")))

    def _read_token(self) -> str | None:
        if token := os.environ.get("DENIABLE_READ_TOKEN"):
            return token
        # The token that `serve` made belongs to this machine, so it goes to no other.
        if self._is_local:
            folder = Path(os.environ.get("DENIABLE_DATA_DIR") or defaults.DATA_DIR)
            with suppress(OSError):
                return (folder / defaults.READ_TOKEN_FILE).read_text().strip()
        return None

    def call(
        self,
        method: str,
        path: str,
        token: str | None,
        body: bytes | None = None,
        kind: str = "application/json",
    ) -> tuple[int, bytes]:
        request = urllib.request.Request(
            self.url + path, body, {"Content-Type": kind}, method=method
        )
        return self._exchange(request, token)

    def _send(self, request: urllib.request.Request, token: str | None) -> str:
        return self._exchange(request, token)[1].decode(errors="replace")

    def _exchange(self, request: urllib.request.Request, token: str | None) -> tuple[int, bytes]:
        if token:
            if not (token.isascii() and token.isprintable()):
                raise DeniableError("the token must be printable ASCII, on one line")
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as reply:
                return reply.status, reply.read()
        except HTTPError as error:
            with error:
                raise self._refusal(error) from None
        except (OSError, HTTPException, UnicodeError) as error:
            reason = getattr(error, "reason", error)
            raise Unreachable(
                f"cannot reach {self.url} ({reason}); "
                f"start `{self._command}`, or correct {self._flag}"
            ) from None

    def _refusal(self, error: HTTPError) -> Refused:
        try:
            detail = json.load(error)["error"]
            message = detail["message"]
            if detail["code"] == "not_found":
                route = error.url.partition("?")[0]
                message = f"there is no {route}; correct {self._flag}"
            return Refused(error.code, detail["code"], printable(message))
        except (ValueError, LookupError, TypeError, OSError, HTTPException):
            return Refused(error.code, "http", f"{self.url} answered {error.code} {error.reason}")

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise DeniableError(f"{self.url} did not answer as an aggregator does") from None
