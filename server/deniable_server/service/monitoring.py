"""Health checks and Prometheus metrics."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from deniable_server.service.access import Access
from deniable_server.service.api_error import ApiError
from deniable_server.store import Store, StoreUnavailable
from deniable_server.store.counters import AppCounts, Counters

_PROBES = 4
_LATENCY = "latency"
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
_BUCKETS = (*map(str, _BOUNDS), "+Inf")

_Series = list[tuple[dict[str, str], Any]]


def observe_latency(counters: Counters, seconds: float) -> None:
    counters.add(_LATENCY, _BUCKETS[bisect_left(_BOUNDS, seconds)])
    counters.add(_LATENCY, "microseconds", int(seconds * 1e6))


def monitoring_blueprint(
    probe: Callable[[], None],
    collector: Callable[[bool], Collector],
    problem: Callable[[], str | None] = lambda: None,
) -> Blueprint:
    """`probe` fails as storing a batch would, and `collector` hears whether it did."""
    blueprint, rationed = Blueprint("monitoring", __name__), _Probe(probe)

    @blueprint.get("/livez")
    def livez() -> dict[str, str]:
        return {"status": "ok"}

    @blueprint.get("/healthz")
    def healthz() -> dict[str, str]:
        if not rationed.can_store():
            raise ApiError(503, "store_unavailable", "reports cannot be stored now")
        if found := problem():
            raise ApiError(503, "keys_unavailable", found)
        return {"status": "ok"}

    @blueprint.get("/metrics")
    def metrics() -> Response:
        text = generate_latest(collector(rationed.can_store()))
        return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)

    return blueprint


class _Probe:
    """Anyone may ask, so only a few wait for Redis, and the others get the latest answer."""

    def __init__(self, probe: Callable[[], None]) -> None:
        self._probe, self._asking, self._latest = probe, threading.Semaphore(_PROBES), True

    def can_store(self) -> bool:
        if self._asking.acquire(blocking=False):
            try:
                self._probe()
                self._latest = True
            except StoreUnavailable:
                self._latest = False
            finally:
                self._asking.release()
        return self._latest


class StoreCollector(Collector):
    """Reads the store's totals, so whichever worker is scraped gives the same answer."""

    def __init__(self, store: Store, access: Access, is_up: bool) -> None:
        reader = access.reader()
        assert reader  # the guard let it in
        self._store, self._is_up, self._reader = store, is_up, reader

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("deniable_store_up", "1 while reports can be stored", self._is_up)
        with suppress(StoreUnavailable):
            if self._reader.app is None:
                yield from self._of_store()
            yield from self._by_app()

    def _of_store(self) -> Iterator[Metric]:
        for name, total in self._store.counters.health()._asdict().items():
            yield _family("counter", f"deniable_{name}", name, [({}, total)])
        latency = self._store.counters.family(_LATENCY)
        running = accumulate(latency.get(bucket, 0) for bucket in _BUCKETS)
        yield HistogramMetricFamily(
            "deniable_ingest_seconds",
            "Time to answer a batch with 200",
            list(zip(_BUCKETS, running, strict=True)),
            latency.get("microseconds", 0) / 1e6,
        )

    def _by_app(self) -> Iterator[Metric]:
        """A registered app has its zeros, so that an alert can see its silence."""
        activity, nothing = self._store.counters.activity(), AppCounts.none()
        registered = set(filter(self._reader.sees, self._store.apps()))
        apps = sorted(registered.union(filter(self._reader.sees, activity.total)))

        def series(counts: Mapping[str, AppCounts], field: int, **labels: str) -> _Series:
            amounts = {app: counts.get(app, nothing)[field] for app in apps}
            return [({"app": a, **labels}, n) for a, n in amounts.items() if n or a in registered]

        for field, name in enumerate(AppCounts._fields):
            yield _family("counter", f"deniable_app_{name}", name, series(activity.total, field))
            hour = series(activity.last_hour, field, last="hour")
            day = series(activity.last_day, field, last="day")
            yield _family("gauge", f"deniable_app_recent_{name}", name, hour + day)
        moments = [({"app": a}, activity.last_accepted.get(a, 0)) for a in sorted(registered)]
        name = "last_accepted_timestamp_seconds"
        yield _family("gauge", f"deniable_app_{name}", name, moments)
        unknown = [
            ({"app": each.app, "kind": each.kind, "name": each.name, "last": span}, count)
            for each in activity.unknown
            if self._reader.sees(each.app)
            for span, count in (("hour", each.last_hour), ("day", each.last_day))
        ]
        yield _family("gauge", "deniable_unknown_name_batches", "unknown_name_batches", unknown)


def _family(kind: str, name: str, subject: str, series: _Series) -> Metric:
    """Each series has a number, or numbers by code (for the caps, by label)."""
    family = Metric(name, subject.replace("_", " ").capitalize(), kind)
    sample = f"{name}_total" if kind == "counter" else name
    key = "label" if subject == "capped_labels" else "code"
    for labels, amount in series:
        if isinstance(amount, int):
            family.add_sample(sample, labels, amount)
        else:
            for part, count in amount.items():
                family.add_sample(sample, {**labels, key: part}, count)
    return family
