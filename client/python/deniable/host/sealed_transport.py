"""The sealed ways, through an Oblivious HTTP relay or to a mixer. They need the relay extra."""

from __future__ import annotations

from deniable.host.settings import Settings
from deniable.host.transport import Transport, reply_of
from deniable.upload import Batch, Reply
from deniable_shared import mixing, ohttp, wire
from deniable_shared.ohttp.binary_http import Request, Response
from deniable_shared.ohttp.sealing import seal_request

_KEY_PROBLEM = "https://iana.org/assignments/http-problem-types#ohttp-key"


def sealed_transport(settings: Settings, *, direct: bool) -> Transport:
    return (_ToMixer if settings.manifest.mixer else _ThroughRelay)(settings, direct=direct)


class _ThroughRelay(Transport):
    def post(self, batch: Batch, timeout: float, now: float) -> Reply:
        """Each try is sealed afresh. Raises BadMessage for a reply that does not open."""
        assert self._settings.gateway_key
        inner = Request("POST", wire.PATH, {"content-type": wire.CONTENT_TYPE}, self._body(batch))
        sealed, exchange = seal_request(self._settings.gateway_key, inner.to_bytes())
        status, headers, answer = self._request("", ohttp.REQUEST_TYPE, sealed, timeout)
        if status == 200:
            return reply_of(*Response.from_bytes(exchange.open_response(answer)), now)
        # The relay could have written this, so nothing in it may end the batch.
        outer = reply_of(status, headers, answer, now)
        return Reply(status, {}, outer.retry_after, outer.content.get("type") == _KEY_PROBLEM)


class _ToMixer(Transport):
    def post(self, batch: Batch, timeout: float, now: float) -> Reply:
        """Each try seals the same cells afresh, under the same batch id."""
        manifest, key = self._settings.manifest, self._settings.gateway_key
        assert key
        body = mixing.sealed_batch(manifest.app, key.public_key, batch)
        return reply_of(*self._request(mixing.PATH, wire.CONTENT_TYPE, body, timeout), now)
