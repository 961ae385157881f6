"""Who may read which apps, and who may send bulk batches."""

import hmac
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from ipaddress import ip_address
from typing import Any, NamedTuple, Protocol
from wsgiref.types import WSGIEnvironment

from flask import Response, g, request
from itsdangerous import BadData, TimestampSigner

from deniable_server.service.api_error import ApiError
from deniable_server.store import Store, StoreUnavailable
from deniable_server.tally import Registration
from deniable_shared.schema import Schema

SESSION_COOKIE = "deniable_session"
SESSION_SECONDS = 12 * 3600
_CLOCK_SKEW_SECONDS = 3600
_PROXY_HEADERS = (
    "HTTP_FORWARDED",
    "HTTP_VIA",
    "HTTP_X_FORWARDED_FOR",
    "HTTP_X_FORWARDED_HOST",
    "HTTP_X_FORWARDED_PROTO",
    "HTTP_X_REAL_IP",
)


class AccessSettings(Protocol):
    @property
    def dev(self) -> bool: ...
    @property
    def read_token(self) -> str | None: ...
    @property
    def bulk_token(self) -> str | None: ...


class Reader(NamedTuple):
    """`app` is the one app that it may read, or None for all of them."""

    app: str | None = None
    token_digest: str = ""

    def sees(self, app: str) -> bool:
        return self.app in (None, app)


class Access:
    """`dev` is true when no token is asked for. The methods for readers need a Flask request."""

    def __init__(self, settings: AccessSettings, store: Store) -> None:
        self.dev, self._store = settings.dev, store
        self._read_token, self._bulk_token = settings.read_token, settings.bulk_token
        self._signer = TimestampSigner(
            self._read_token or "", SESSION_COOKIE, key_derivation="hmac", digest_method=sha256
        )

    def identify(self) -> Reader | None:
        """The request's reader. The first call may ask the store, and fail with it."""
        if "reader" not in g:
            g.reader = None
            g.reader = Reader() if self.dev else self._by_bearer() or self._by_cookie()
        reader: Reader | None = g.reader
        return reader

    def reader(self) -> Reader | None:
        """For pages that must show even while the store is down."""
        with suppress(StoreUnavailable):
            return self.identify()
        return None

    def may_read(self) -> bool:
        return self.reader() is not None

    def sign_in(self, response: Response, token: str) -> bool:
        """False if it is no read token.

        The cookie holds no token, and is signed with the main one, so changing that one ends
        every session.
        """
        if reader := self._owner_of(token):
            self._void_sessions()
            value = self._signer.sign(f"{secrets.token_hex(16)}-{reader.token_digest}")
            _set_cookie(response, value.decode(), SESSION_SECONDS)
        return reader is not None

    def sign_out(self, response: Response) -> bool:
        """The browser forgets its cookie whatever happens. False if a copy would still work."""
        _set_cookie(response, "", 0)
        for name in request.cookies:
            if name.startswith(SESSION_COOKIE) and name != _cookie_name() and self._is_ours(name):
                response.delete_cookie(name, path=request.script_root or "/")
        try:
            self._void_sessions()
        except StoreUnavailable:
            return False
        return True

    def _void_sessions(self) -> None:
        expires = int(time.time()) + SESSION_SECONDS + _CLOCK_SKEW_SECONDS
        for session_id, _ in self._sessions():
            self._store.sessions.void(session_id, expires)

    def _is_ours(self, cookie: str) -> bool:
        return self._signer.validate(request.cookies[cookie])

    def read_refusal(self) -> ApiError:
        message = "send the server's DENIABLE_READ_TOKEN, or an app's token, as a bearer token"
        return ApiError(401, "unauthorized", message)

    def may_send_bulk(self, environ: WSGIEnvironment) -> bool:
        if self.dev:
            # Any site the developer visits can reach this port, and browsers always say so.
            return "HTTP_ORIGIN" not in environ
        return "HTTP_AUTHORIZATION" in environ and is_token(bearer(environ), self._bulk_token)

    def bulk_refusal(self) -> ApiError:
        if self.dev:
            return ApiError(403, "bulk_disabled", "web pages cannot send bulk batches")
        if not self._bulk_token:
            return ApiError(
                403, "bulk_disabled", "bulk batches are off; set DENIABLE_BULK_TOKEN on the server"
            )
        return ApiError(
            401,
            "unauthorized",
            "bulk batches need the server's DENIABLE_BULK_TOKEN as a bearer token",
        )

    def _by_bearer(self) -> Reader | None:
        return self._owner_of(bearer(request.environ))

    def _owner_of(self, token: str) -> Reader | None:
        if is_token(token, self._read_token):
            return Reader()
        if self._read_token and token.strip() and token.isascii():
            found = self._store.tokens.find(token.strip())
            return found and Reader(found.app, found.digest)
        return None

    def _by_cookie(self) -> Reader | None:
        # Signing in and out are the only changes that a page can ask for, and need no reader.
        for session_id, digest in self._sessions() if request.method in ("GET", "HEAD") else ():
            if self._store.sessions.is_void(session_id):
                continue
            if not digest:
                return Reader()
            if token := self._store.tokens.with_digest(digest):
                return Reader(token.app, digest)
        return None

    def _sessions(self) -> Iterator[tuple[str, str]]:
        """The id and token digest in each cookie that this server signed, this port's first."""
        names = [name for name in request.cookies if name.startswith(SESSION_COOKIE)]
        for name in sorted(names, key=_cookie_name().__ne__) if self._read_token else ():
            with suppress(BadData):
                value = self._signer.unsign(request.cookies[name], SESSION_SECONDS).decode()
                session_id, _, digest = value.partition("-")
                yield session_id, digest


class VisibleSource:
    """The store as a TallySource that holds only the apps of the request's reader."""

    def __init__(self, store: Store, access: Access) -> None:
        self._store, self._access = store, access

    def apps(self) -> Sequence[str]:
        return [app for app in self._store.apps() if self._sees(app)]

    def schemas(self, app: str) -> Sequence[Schema]:
        return self._store.schemas(app) if self._sees(app) else ()

    def registrations(self, app: str) -> Sequence[Registration]:
        return self._store.registrations(app) if self._sees(app) else ()

    def __getattr__(self, name: str) -> Any:
        """Counts are asked for by definition, and only the methods above give one."""
        return getattr(self._store, name)

    def _sees(self, app: str) -> bool:
        reader = self._access.reader()
        return reader is not None and reader.sees(app)


def is_direct(environ: WSGIEnvironment) -> bool:
    """Whether it came from this machine, through no proxy and by no other name for this port."""
    return (
        is_loopback(re.sub(r":\d*$", "", environ.get("HTTP_HOST", "")).strip("[]"))
        and is_loopback(environ.get("REMOTE_ADDR", ""))
        and environ.keys().isdisjoint(_PROXY_HEADERS)
    )


def host_refusal() -> ApiError:
    message = "--dev answers only requests made straight to localhost; serve without it"
    return ApiError(403, "dev_only", message)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() in ("localhost", "127.0.0.1") or ip_address(host).is_loopback
    except ValueError:
        return False


def bearer(environ: WSGIEnvironment) -> str:
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(token) if scheme.lower() == "bearer" else ""


def is_token(submitted: str, token: str | None) -> bool:
    given = submitted.strip().encode(errors="backslashreplace")
    return bool(token) and hmac.compare_digest(given, (token or "").encode())


def _cookie_name() -> str:
    """A browser shares a host's cookies among its ports."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("Host", ""))
    return f"{SESSION_COOKIE}_{port[1]}" if port else SESSION_COOKIE


def _set_cookie(response: Response, value: str, seconds: int) -> None:
    # A forged header here can only make the forger's own cookie stricter.
    is_https = request.is_secure or "https" in request.headers.get("X-Forwarded-Proto", "")
    response.set_cookie(
        _cookie_name(),
        value,
        max_age=seconds,
        path=request.script_root or "/",
        secure=is_https,
        httponly=True,
        samesite="Lax",
    )
