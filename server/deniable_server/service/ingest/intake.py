"""From a batch's bytes to its reply: check it, count it once, and note what happened."""

import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from deniable_server.service.api_error import ApiError, SenderErrors
from deniable_server.service.device_route import (
    JSON_TYPE,
    Aside,
    Reply,
    Respond,
    error_reply,
    json_reply,
)
from deniable_server.service.ingest import limits
from deniable_server.service.ingest.decode import DecodedBatch, decode_batch
from deniable_server.service.ingest.placement import checked_labels, too_old, window_end
from deniable_server.service.ingest.reports import CheckedReports, Unregistered, is_bulk
from deniable_server.service.monitoring import observe_latency
from deniable_server.store import Counted, RegistryChanged, Store, StoreUnavailable
from deniable_server.store.commit import Outcome, Place
from deniable_server.store.counters import BAD_FIELD, REFUSED_BATCHES, REFUSED_REPORTS

_CACHED_LABELS = 16_384
_NONE_DELETED: frozenset[bytes] = frozenset()
_USUAL_REPLY = b'{"id": "%s", "accepted": %d, "duplicate": false, "refused": []}'


class _Request(NamedTuple):
    """`bulk_refusal` is None for a sender that may send bulk batches."""

    body: bytes
    bulk_refusal: Callable[[], ApiError] | None
    respond: Respond
    began: float
    is_aside: bool = False
    is_retried: bool = False


class _MustWait(Exception):
    """The batch needs Redis before it can be counted, so it starts again on a thread."""


class Intake:
    def __init__(self, store: Store, rate_limit: int, takes_rehearsals: bool) -> None:
        self._store, self._registry, self._counters = store, store.registry, store.counters
        self.rate, self._takes_rehearsals = limits.RateLimit(rate_limit), takes_rehearsals
        self._checked_labels = lru_cache(_CACHED_LABELS)(checked_labels)
        self._aside, self._errors = Aside(), SenderErrors()
        self._one_large_batch = threading.Lock()

    def take(
        self, body: bytes, bulk_refusal: Callable[[], ApiError] | None, respond: Respond
    ) -> None:
        request = _Request(body, bulk_refusal, respond, time.monotonic())
        if len(body) > limits.SMALL_BYTES:
            self._set_aside(request)
        else:
            self._take(request)

    def refuse(self, failure: Exception, app: str = "") -> Reply:
        error = self._errors.of(failure)
        app = app or error.app
        if app not in self._registry.apps and app not in self._registry.deleted:
            app = ""
        if isinstance(error, Unregistered):
            self._counters.add_unknown(error.kind, app, error.name)
        elif error.field:
            self._counters.add_unknown(BAD_FIELD, app, error.field)
        self._counters.add(REFUSED_BATCHES, error.code, app=app)
        return error_reply(error)

    def _set_aside(self, request: _Request) -> None:
        def in_turn() -> None:
            """Large batches take turns, which bounds their memory, and small ones pass them."""
            with self._one_large_batch:
                self._take(request)

        request = request._replace(is_aside=True)
        is_large = len(request.body) > limits.SMALL_BYTES
        try:
            self._aside.run(in_turn if is_large else partial(self._take, request))
        except ApiError as error:
            request.respond(self.refuse(error))

    def _take(self, request: _Request) -> None:
        app = ""
        try:
            batch = decode_batch(request.body)
            app = batch.app
            try:
                self._count(request, batch)
            except Unregistered:
                if not request.is_aside:
                    raise _MustWait from None
                self._registry.refresh_after_miss()
                self._count(request, batch)
        except _MustWait:
            self._set_aside(request)
        except Exception as failure:
            request.respond(self.refuse(failure, app))

    def _count(self, request: _Request, batch: DecodedBatch) -> None:
        if (bulk := is_bulk(batch.reports)) and request.bulk_refusal:
            raise request.bulk_refusal()
        if (app := self._registry.apps.get(batch.app)) is None:
            if batch.app not in self._registry.deleted:
                raise Unregistered("app", batch.app)
            return self._reply(request, batch, CheckedReports.of_deleted_app(batch.reports), None)
        deleted = self._registry.deleted.get(batch.app, _NONE_DELETED)
        reports = CheckedReports(batch.reports, app.definitions, bulk, deleted)
        if not reports.accepted:
            return self._reply(request, batch, reports, None)
        if reports.drawn > 1 and request.bulk_refusal and not self._takes_rehearsals:
            message = "a device draws one metric in a window; a rehearsal needs `serve --dev`"
            raise ApiError(422, "too_many_draws", message)
        end = window_end(reports.spans, batch.window, self._store.oldest_accepted)
        labels, caps = self._checked_labels(app, tuple(batch.labels.items()))
        label_sets, where = self._store.label_sets, (batch.app, batch.window, end)
        if bulk or (label_set := label_sets.recall(*where, labels)) is None:
            if not request.is_aside:
                raise _MustWait
            label_set = label_sets.admit(*where, labels, caps, reports.accepted if bulk else 1)
        counted = Counted(batch.id, reports.accepted, reports.cells, reports.counts)
        done = partial(self._reply, request, batch, reports)
        self._store.commits.submit(Place(*where, label_set), counted, done)

    def _reply(
        self,
        request: _Request,
        batch: DecodedBatch,
        reports: CheckedReports,
        outcome: Outcome | StoreUnavailable | None,
    ) -> None:
        """`outcome` is None if there was nothing to count."""
        app, is_duplicate = batch.app, outcome is Outcome.DUPLICATE
        if outcome is Outcome.COUNTED or is_duplicate:
            self._counters.add_accepted(app, reports.accepted, is_duplicate)
        elif outcome is None:
            self._counters.add(REFUSED_BATCHES, "no_valid_report", app=app)
        elif isinstance(outcome, RegistryChanged) and not request.is_retried:
            return self._set_aside(request._replace(is_retried=True))
        else:
            request.respond(
                self.refuse(outcome if isinstance(outcome, Exception) else too_old(), app)
            )
            return
        observe_latency(self._counters, time.monotonic() - request.began)
        if outcome is Outcome.COUNTED and not reports.refused:
            body = _USUAL_REPLY % (batch.id.hex().encode(), reports.accepted)
            request.respond(Reply(200, [JSON_TYPE], body))
            return
        for refusal in () if is_duplicate else reports.refused:
            self._counters.add(REFUSED_REPORTS, refusal.code, refusal.reports, app)
        content = {
            "id": batch.id.hex(),
            "accepted": 0 if is_duplicate else reports.accepted,
            "duplicate": is_duplicate,
            "refused": [{"metric": each.metric, "code": each.code} for each in reports.refused],
        }
        request.respond(json_reply(200, content))
