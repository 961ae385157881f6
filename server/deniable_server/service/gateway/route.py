"""Opens sealed requests, hands their batches to ingest, and seals the replies."""

import json
from wsgiref.types import WSGIEnvironment

from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import (
    DeviceRoute,
    Reply,
    Respond,
    check_msgpack,
    content_type,
)
from deniable_server.service.gateway.key_file import LiveKeys
from deniable_server.service.ingest import limits
from deniable_server.service.ingest.intake import Intake
from deniable_server.service.ingest.route import too_large
from deniable_shared import ohttp, wire
from deniable_shared.ohttp.binary_http import Request, Response, padded_size
from deniable_shared.ohttp.keys import key_list
from deniable_shared.ohttp.sealing import REQUEST_OVERHEAD, open_request

SEALED_BYTES = padded_size(limits.DEVICE_BYTES) + REQUEST_OVERHEAD
_KEY_PROBLEM = "https://iana.org/assignments/http-problem-types#ohttp-key"


class GatewayRoute(DeviceRoute):
    """Whatever follows from a request that opened is sealed, since a relay must not learn it."""

    methods = ("GET", "HEAD", "OPTIONS", "POST")

    def __init__(self, intake: Intake, keys: LiveKeys) -> None:
        super().__init__(intake)
        self._intake, self._keys = intake, keys

    def too_large(self) -> ApiError:
        return ApiError(413, "too_large", f"a sealed request takes at most {SEALED_BYTES:,} bytes")

    def _open(self, environ: WSGIEnvironment) -> Reply | int:
        if environ["REQUEST_METHOD"] != "POST":
            return self._public_keys()
        if content_type(environ) != ohttp.REQUEST_TYPE:
            raise ApiError(415, "bad_content_type", f"Content-Type must be {ohttp.REQUEST_TYPE}")
        return SEALED_BYTES

    def _answer(self, environ: WSGIEnvironment, body: bytes, respond: Respond) -> None:
        try:
            opened, sealer = open_request(self._keys.current(), body)
        except ohttp.UnknownKey as problem:
            self._keys.note_unknown()
            respond(self._key_problem(str(problem)))
            return
        except ohttp.BadMessage as problem:
            raise ApiError(400, "bad_seal", str(problem)) from None

        def seal(inner: Reply) -> None:
            response = Response(inner.status, dict(inner.headers), inner.body)
            headers = [("Content-Type", ohttp.RESPONSE_TYPE), ("Cache-Control", "no-store")]
            respond(Reply(200, headers, sealer.seal_response(response.to_bytes())))

        try:
            batch = _batch_in(opened)
            self._intake.rate.check()
        except ApiError as error:
            return seal(self._intake.refuse(error))
        self._intake.take(batch, _bulk_refusal, seal)

    def _public_keys(self) -> Reply:
        if not (keys := self._keys.current()):
            raise ApiError(404, "unknown_key", "this gateway has no key; run `deniable keys new`")
        newest_first = [key.config for key in reversed(keys.values())]
        return Reply(200, [("Content-Type", ohttp.KEYS_TYPE)], key_list(newest_first))

    def _key_problem(self, title: str) -> Reply:
        """In the form of RFC 9458 section 5.3, and in that of the other routes' errors."""
        usual = self._intake.refuse(ApiError(400, "unknown_key", title))
        body = json.dumps({"type": _KEY_PROBLEM, "title": title, **json.loads(usual.body)})
        return Reply(400, [("Content-Type", "application/problem+json")], body.encode())


def _batch_in(opened: bytes) -> bytes:
    try:
        method, path, headers, body = Request.from_bytes(opened)
    except ohttp.BadMessage as problem:
        raise ApiError(400, "bad_inner_request", str(problem)) from None
    if (method, path) != ("POST", wire.PATH):
        status = 405 if path == wire.PATH else 404
        raise ApiError(status, "bad_inner_request", f"the gateway takes only POST {wire.PATH}")
    if "expect" in headers:
        raise ApiError(417, "bad_inner_request", "a sealed request can have no Expect header")
    encoding = headers.get("content-encoding", "identity")
    check_msgpack(
        {"CONTENT_TYPE": headers.get("content-type", ""), "HTTP_CONTENT_ENCODING": encoding}
    )
    if len(body) > limits.DEVICE_BYTES:
        raise too_large()
    return body


def _bulk_refusal() -> ApiError:
    return ApiError(403, "bad_inner_request", f"the gateway takes no bulk batch; use {wire.PATH}")
