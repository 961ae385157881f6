"""`POST /v1/answers`: a device's batch of sealed answers."""

import threading
import time
from collections import Counter
from wsgiref.types import WSGIEnvironment

from deniable_server.mixer.vault import Heap, Vault
from deniable_server.runtime.settings import Settings
from deniable_server.service.api_error import ApiError, SenderErrors
from deniable_server.service.device_route import (
    Aside,
    DeviceRoute,
    Reply,
    Respond,
    check_msgpack,
    error_reply,
    json_reply,
)
from deniable_server.service.ingest.addresses import AddressLimit
from deniable_server.service.ingest.decode import DecodedBatch, decode_answers
from deniable_server.service.ingest.limits import RateLimit
from deniable_server.service.ingest.placement import too_old, window_end
from deniable_shared.manifest_upgrade import wait_days
from deniable_shared.mixing import POOL_ID_BYTES, SEAL_BYTES

# Holds an answer to each of the most metrics that a schema can have.
BATCH_BYTES = 32 * 1024


class Refusals:
    """Added up in memory, so that a flood of bad requests costs Redis nothing."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._errors = vault, SenderErrors()
        self._counts, self._lock = Counter[str](), threading.Lock()

    def refuse(self, failure: Exception) -> Reply:
        error = self._errors.of(failure)
        with self._lock:
            self._counts[error.code] += 1
        return error_reply(error)

    def flush(self) -> None:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        for code, count in counts.items():
            self._vault.add_refusals(code, count)


class AnswersRoute(DeviceRoute):
    def __init__(self, settings: Settings, vault: Vault, refusals: Refusals) -> None:
        super().__init__(refusals)
        self._vault, self._refusals, self._aside = vault, refusals, Aside()
        self._rate = None if settings.dev else RateLimit(settings.rate_limit)
        self._addresses = AddressLimit(settings.daily_batches)

    def too_large(self) -> ApiError:
        return ApiError(413, "too_large", f"a batch takes at most {BATCH_BYTES:,} bytes")

    def _open(self, environ: WSGIEnvironment) -> int:
        check_msgpack(environ)
        return BATCH_BYTES

    def _answer(self, environ: WSGIEnvironment, body: bytes, respond: Respond) -> None:
        if self._rate:
            self._rate.check()
        self._addresses.check(environ)
        batch = decode_answers(body)
        self._aside.run(lambda: respond(self._reply(batch)))

    def _reply(self, batch: DecodedBatch) -> Reply:
        try:
            seals = self._seals(batch)
            window_end({heap.pool.window for heap in seals}, batch.window, _closed_until)
            outcome = self._vault.take(batch.id, batch.labels, seals)
            if outcome == "closed":
                raise too_old()
        except Exception as failure:
            return self._refusals.refuse(failure)
        is_repeat = outcome == "duplicate"
        counts = {"accepted": 0 if is_repeat else len(seals), "duplicate": is_repeat, "refused": []}
        return json_reply(200, {"id": batch.id.hex(), **counts})

    def _seals(self, batch: DecodedBatch) -> dict[Heap, bytes]:
        seals = {}
        for answer in batch.reports:
            sizes = type(answer) is list and [type(each) is bytes and len(each) for each in answer]
            if sizes != [POOL_ID_BYTES, SEAL_BYTES]:
                shape = f"a pool id of {POOL_ID_BYTES} bytes and a seal of {SEAL_BYTES}"
                raise ApiError(400, "bad_field", f"each of 'answers' must be {shape}")
            if not (pool := self._vault.pool(batch.app, answer[0])):
                raise ApiError(
                    409,
                    "unknown_pool",
                    "a pool is not registered for this app; its aggregator must serve the app's "
                    "schema with --mixer, and hold the key that the app has as gateway_key",
                )
            seals[Heap(pool, batch.window)] = answer[1]
        if not seals or len(seals) < len(batch.reports):
            raise ApiError(400, "bad_field", "'answers' must have one answer for each of its pools")
        return seals


def _closed_until(window: str) -> int:
    return int(time.time()) - wait_days(window) * 86_400
