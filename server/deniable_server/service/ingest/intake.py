"""From a batch's bytes to its reply: check it, count it once, and note what happened."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from deniable_server.service.api_error import ApiError, internal_error
from deniable_server.service.exchange import Exchange, Reply, T, error_reply, json_reply
from deniable_server.service.ingest import limits
from deniable_server.service.ingest.decode import DecodedBatch, decode_batch
from deniable_server.service.ingest.placement import checked_labels, too_old, window_end
from deniable_server.service.ingest.reports import CheckedReports, Unregistered, is_bulk
from deniable_server.service.monitoring import observe_latency
from deniable_server.store import Counted, RegistryChanged, Store, StoreUnavailable
from deniable_server.store.commit import Outcome, Place
from deniable_server.store.counters import REFUSED_BATCHES, REFUSED_REPORTS

_CACHED_LABELS = 16_384
_LOG_EVERY_SECONDS = 10
_NONE_DELETED: frozenset[bytes] = frozenset()

log = logging.getLogger(__name__)


class _Checked(NamedTuple):
    """If no report was accepted, only `reports` means anything."""

    reports: CheckedReports
    end: int = 0
    labels: Mapping[str, str] = {}
    caps: Mapping[str, int] = {}


class Intake:
    def __init__(self, store: Store, rate_limit: int) -> None:
        self._store, self._registry, self._counters = store, store.registry, store.counters
        self._rate = limits.RateLimit(rate_limit)
        self._checked_labels = lru_cache(_CACHED_LABELS)(checked_labels)
        self._one_large_batch = threading.Lock()
        self._quiet_until = 0.0

    def check_rate(self) -> None:
        if not self._rate.allows():
            message = f"a worker takes at most {self._rate.rate} batches a second"
            raise ApiError(429, "rate_limited", message)

    async def take(
        self, exchange: Exchange, body: bytes, bulk_refusal: Callable[[], ApiError] | None
    ) -> Reply:
        """`bulk_refusal` is None for a sender that may send bulk batches."""
        began, app, is_large = time.monotonic(), "", len(body) > limits.SMALL_BYTES
        try:
            decode = partial(decode_batch, body)
            batch = await self._aside(exchange, decode) if is_large else decode()
            app, bulk = batch.app, is_bulk(batch.reports)
            if bulk and bulk_refusal:
                raise bulk_refusal()
            try:
                reply = await self._count(exchange, batch, bulk, is_large)
            except (Unregistered, RegistryChanged):
                await exchange.run(self._registry.refresh_after_miss)
                reply = await self._count(exchange, batch, bulk, is_large)
        except Exception as failure:
            return self.refuse(failure, app)
        observe_latency(self._counters, time.monotonic() - began)
        return reply

    def refuse(self, failure: Exception, app: str = "") -> Reply:
        """Senders are anonymous, so the inner causes go to the log alone."""
        app = app or getattr(failure, "app", "")
        if app not in self._registry.apps and app not in self._registry.deleted:
            app = ""
        if isinstance(failure, StoreUnavailable):
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _LOG_EVERY_SECONDS
                log.warning("answering batches with 503: %s", failure)
            error = ApiError(503, "store_unavailable", "the batch may not be stored; send it again")
        elif isinstance(failure, ApiError):
            error = failure
        else:
            log.error("ingest failed", exc_info=failure)
            error = internal_error()
        if isinstance(error, Unregistered):
            self._counters.add_unknown(error.kind, app, error.name)
        code = f"{error.code}:{error.field}" if error.field else error.code
        self._counters.add(REFUSED_BATCHES, code, app=app)
        return error_reply(error)

    async def _count(
        self, exchange: Exchange, batch: DecodedBatch, bulk: bool, is_large: bool
    ) -> Reply:
        check = partial(self._check, batch, bulk)
        reports, end, labels, caps = await self._aside(exchange, check) if is_large else check()
        app, window, is_duplicate = batch.app, batch.window, False
        if reports.accepted:
            label_sets = self._store.label_sets
            label_set = None if bulk else label_sets.recall(app, window, end, labels)
            if label_set is None:
                devices = reports.accepted if bulk else 1
                admit = partial(label_sets.admit, app, window, end, labels, caps, devices)
                label_set = await exchange.run(admit)
            counted = Counted(batch.id, reports.accepted, reports.cells, reports.counts)
            outcome = await exchange.commit(Place(app, window, end, label_set), counted)
            if outcome is Outcome.TOO_OLD:
                raise too_old()
            is_duplicate = outcome is Outcome.DUPLICATE
            self._counters.add_accepted(app, reports.accepted, is_duplicate)
        else:
            self._counters.add(REFUSED_BATCHES, "no_valid_report", app=app)
        for refusal in () if is_duplicate else reports.refused:
            self._counters.add(REFUSED_REPORTS, refusal.code, refusal.reports, app)
        content = {
            "id": batch.id.hex(),
            "accepted": 0 if is_duplicate else reports.accepted,
            "duplicate": is_duplicate,
            "refused": [{"metric": each.metric, "code": each.code} for each in reports.refused],
        }
        return json_reply(200, content)

    def _check(self, batch: DecodedBatch, bulk: bool) -> _Checked:
        app = self._registry.apps.get(batch.app)
        if app is None:
            if batch.app not in self._registry.deleted:
                raise Unregistered("app", batch.app)
            return _Checked(CheckedReports.of_deleted_app(batch.reports))
        deleted = self._registry.deleted.get(batch.app, _NONE_DELETED)
        reports = CheckedReports(batch.reports, app.definitions, bulk, deleted)
        if not reports.accepted:
            return _Checked(reports)
        end = window_end(reports.spans, batch.window, self._store.oldest_accepted)
        return _Checked(reports, end, *self._checked_labels(app, tuple(batch.labels.items())))

    async def _aside(self, exchange: Exchange, work: Callable[[], T]) -> T:
        """Large batches take turns, which bounds their memory, and small ones pass them."""

        def in_turn() -> T:
            with self._one_large_batch:
                return work()

        return await exchange.run(in_turn)
