"""The routes of an app's aggregator. The mixer makes no request of its own."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import msgspec
from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from deniable_server.mixer.shuffling import make_shuffle
from deniable_server.mixer.vault import Heap, Vault
from deniable_server.service.access import bearer
from deniable_server.service.api_error import ApiError
from deniable_server.shuffles import SHUFFLE_GAP_SECONDS, PoolFields, Waiting, grouped, is_large
from deniable_server.store import StoreUnavailable
from deniable_server.tally import ReadAbandoned
from deniable_shared.dummy_accounting import MAX_DUMMIES
from deniable_shared.labels import MAX_LABELS
from deniable_shared.mixing import MAX_CELLS, MAX_POOL_SIZE, Pool, seal
from deniable_shared.windows import WINDOWS, end_of
from deniable_shared.wire import DEFINITION_ID_BYTES

MOST_POOLS = 10_000
_HEAP = "/shuffles/<pool_id>/<int:window>"
_TURN_SECONDS, _PATIENCE_SECONDS = 10, 5

log = logging.getLogger(__name__)


class Shuffler:
    """Makes one shuffle at a time, which bounds the memory. A request waits only a little."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._thread = vault, ThreadPoolExecutor(1, "shuffle")
        self._jobs: dict[Heap, Future[None]] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def make(self, heap: Heap, takes_all: bool) -> None:
        with self._lock:
            self._jobs = {each: job for each, job in self._jobs.items() if not job.done()}
            if heap not in self._jobs:
                self._jobs[heap] = self._thread.submit(self._make, heap, takes_all)
            job = self._jobs[heap]
        if wait([job], _PATIENCE_SECONDS).done:
            job.result()

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown(cancel_futures=True)

    def _make(self, heap: Heap, takes_all: bool) -> None:
        def progress() -> None:
            if self._is_closed:
                raise ReadAbandoned("the mixer is stopping")
            self._vault.take_turn(heap, _TURN_SECONDS, renew=True)

        if self._vault.take_turn(heap, _TURN_SECONDS):
            try:
                make_shuffle(self._vault, heap, takes_all, progress)
            except Exception as error:
                log.warning("a shuffle of %s failed: %r", heap.pool.app, error)
                raise
            finally:
                with suppress(StoreUnavailable):
                    self._vault.end_turn(heap)


def operator_blueprint(vault: Vault, shuffler: Shuffler, dev: bool) -> Blueprint:
    routes = Blueprint("operator", __name__, url_prefix="/v1/apps/<app>")

    @routes.before_request
    def authorize() -> None:
        app = (request.view_args or {})["app"]
        # Under --dev, any site that the developer visits can reach this port.
        if not (
            "Origin" not in request.headers
            if dev
            else vault.is_token_of(app, bearer(request.environ))
        ):
            remedy = "set DENIABLE_MIXER_TOKEN to what `deniable mixer admit` printed for it"
            raise ApiError(401, "unauthorized", f"that is not this app's token; {remedy}")

    def heap_of(app: str, pool_id: str, window: int) -> Heap:
        with suppress(ValueError):
            if pool := vault.pool(app, bytes.fromhex(pool_id)):
                return Heap(pool, window)
        raise ApiError(404, "unknown_pool", "this app has no such pool")

    @routes.post("/pools")
    def register(app: str) -> ResponseReturnValue:
        try:
            listed = msgspec.json.decode(request.get_data(), type=list[PoolFields])
            pools = [_checked(each.pool(app)) for each in listed]
        except (msgspec.DecodeError, ValueError) as error:
            raise ApiError(400, "bad_pool", f"a pool is refused: {error}") from None
        new = [pool for pool in pools if not vault.pool(app, pool.id)]
        if new and vault.pool_count(app) + len(new) > MOST_POOLS:
            raise ApiError(400, "bad_pool", f"an app has at most {MOST_POOLS:,} pools")
        if new:
            vault.register(app, new)
        return {"pools": [pool.id.hex() for pool in pools]}

    @routes.get("/shuffles")
    def waiting(app: str) -> Response:
        listed = [_waiting(vault, heap) for heap in vault.backlog(app)]
        return Response(msgspec.json.encode(listed), mimetype="application/json")

    @routes.post(_HEAP)
    def shuffle(app: str, pool_id: str, window: int) -> ResponseReturnValue:
        """200 with the stored shuffle, 202 while it is made, or 204 if no answer can leave."""
        heap = heap_of(app, pool_id, window)
        if not (header := vault.header(heap)):
            sets = vault.label_sets(heap)
            takes_all = "all" in request.args or (
                bool(sets) and time.time() >= end_of(heap.pool.window, window)
            )
            if not grouped(heap.pool, sets, takes_all):
                return "", 204
            if not dev and time.time() < vault.history(heap)[1] + SHUFFLE_GAP_SECONDS:
                raise ApiError(429, "too_soon", "a pool and window is shuffled at most hourly")
            shuffler.make(heap, takes_all)
            header = vault.header(heap)
        return Response(header, mimetype="application/json") if header else ("", 202)

    @routes.get(f"{_HEAP}/<shuffle_id>/<int(max=1000000000):number>")
    def part(app: str, pool_id: str, window: int, shuffle_id: str, number: int) -> Response:
        if not (seals := vault.part(heap_of(app, pool_id, window), shuffle_id, number)):
            raise ApiError(404, "unknown_shuffle", "there is no such part, or it was acknowledged")
        return Response(seals, mimetype="application/octet-stream")

    @routes.delete(f"{_HEAP}/<shuffle_id>")
    def acknowledge(app: str, pool_id: str, window: int, shuffle_id: str) -> ResponseReturnValue:
        vault.erase(heap_of(app, pool_id, window), shuffle_id)
        return "", 204

    return routes


def _waiting(vault: Vault, heap: Heap) -> Waiting:
    sets, (_, last, is_made) = vault.label_sets(heap), vault.history(heap)
    ready = [each.waiting for each in sets if each.waiting and is_large(heap.pool, each.total)]
    counts = sum(each.waiting for each in sets), sum(ready), len(ready)
    return Waiting(
        heap.pool.id.hex(), PoolFields.of(heap.pool), heap.window, *counts, last, is_made
    )


def _checked(pool: Pool) -> Pool:
    if pool.window not in WINDOWS or len(pool.definition) != DEFINITION_ID_BYTES:
        raise ValueError("its window or its definition id is not one")
    if not (0 < pool.cells <= MAX_CELLS and 0 <= pool.dummies <= MAX_DUMMIES):
        raise ValueError(f"it takes up to {MAX_CELLS:,} cells, and {MAX_DUMMIES:,} dummies")
    if pool.cells * pool.dummies > MAX_POOL_SIZE:
        raise ValueError(f"it is too large to fill: cells times dummies is over {MAX_POOL_SIZE:,}")
    if (
        len(pool.by) > MAX_LABELS
        or len(set(pool.by)) < len(pool.by)
        or any(len(n) > 64 for n in pool.by)
    ):
        raise ValueError(f"`by` takes up to {MAX_LABELS} different names")
    seal(pool.key, pool.id, 0, 0)  # fails on what is no key
    return pool
