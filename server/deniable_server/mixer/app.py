"""The mixer as a WSGI application: `gunicorn 'deniable_server.mixer.app:create_app()'`."""

import atexit
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from flask import Flask, request
from flask.typing import ResponseReturnValue
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from deniable_server import defaults
from deniable_server.mixer.answers import AnswersRoute, Refusals
from deniable_server.mixer.operators import Shuffler, operator_blueprint
from deniable_server.mixer.vault import Vault
from deniable_server.runtime.application import Application
from deniable_server.runtime.http_server import start_worker
from deniable_server.runtime.settings import OPTIONS, Settings, read_settings
from deniable_server.service.access import bearer, is_token
from deniable_server.service.api_error import ApiError, error_body, flask_error
from deniable_server.service.dispatcher import Dispatcher
from deniable_server.service.guard import FORM_BYTES
from deniable_server.service.monitoring import monitoring_blueprint
from deniable_server.store import StoreUnavailable
from deniable_server.store.inspection import require_durable
from deniable_server.store.upkeep import SWEEP_SECONDS, SYNC_SECONDS, Job, Upkeep
from deniable_shared import mixing

USUAL = Settings(
    port=defaults.MIXER_PORT, data_dir=Path(defaults.MIXER_DATA_DIR), key_prefix="deniable-mixer:"
)
_OF_AGGREGATORS = (
    "gateway_keys",
    "mixer",
    "shards",
    "late_days",
    "retention_days",
    "max_label_sets",
)
MIXER_OPTIONS = tuple(name for name in OPTIONS if name not in _OF_AGGREGATORS)


class Mixer(Flask):
    def __init__(self, settings: Settings, vault: Vault) -> None:
        super().__init__(__name__, static_folder=None)
        self.vault, self._shuffler, refusals = vault, Shuffler(vault), Refusals(vault)
        self.upkeep = Upkeep(
            [
                Job("counting refusals", refusals.flush, SYNC_SECONDS),
                Job("closing old windows", vault.sweep, SWEEP_SECONDS),
            ]
        )
        self.config["MAX_CONTENT_LENGTH"] = FORM_BYTES
        self.register_error_handler(Exception, _error_reply)
        self.before_request(partial(_guard_metrics, settings))
        self.register_blueprint(monitoring_blueprint(vault.probe, partial(_Collector, vault)))
        self.register_blueprint(operator_blueprint(vault, self._shuffler, settings.dev))
        routes = {mixing.PATH: AnswersRoute(settings, vault, refusals)}
        self.dispatcher = Dispatcher(
            settings.base_path, settings.dev, self.upkeep.start, routes, self.wsgi_app
        )
        self.wsgi_app = self.dispatcher  # type: ignore[method-assign, assignment]

    def close(self) -> None:
        atexit.unregister(self.close)
        self.upkeep.stop()
        self._shuffler.close()
        self.vault.close()


def create_app(settings: Settings | None = None) -> Mixer:
    own = set(MIXER_OPTIONS) - {"dev", "host", "port", "workers"}
    settings = settings or read_settings(own, usual=USUAL)
    app = Mixer(settings, open_vault(settings))
    atexit.register(app.close)
    return app


def create_worker() -> Application:
    settings = read_settings(MIXER_OPTIONS, usual=USUAL)
    app = start_worker(lambda: Mixer(settings, Vault(settings)))
    return Application(app.dispatcher, app.close)


def open_vault(settings: Settings) -> Vault:
    vault = Vault(settings)
    require_durable(vault.redis, settings.replicas, settings.accept_lost_reports)
    return vault


def _guard_metrics(settings: Settings) -> None:
    is_private = request.endpoint == "monitoring.metrics" and not settings.dev
    if is_private and not is_token(bearer(request.environ), settings.read_token):
        raise ApiError(
            401, "unauthorized", "send the mixer's DENIABLE_READ_TOKEN as a bearer token"
        )


def _error_reply(failure: Exception) -> ResponseReturnValue:
    error, headers = flask_error(failure)
    return error_body(error), error.status, headers


class _Collector(Collector):
    def __init__(self, vault: Vault, is_up: bool) -> None:
        self._vault, self._is_up = vault, is_up

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("deniable_mixer_up", "1 while answers can be stored", self._is_up)
        vault = self._vault
        taken = CounterMetricFamily("deniable_mixer_events", "By kind", labels=["app", "kind"])
        refused = CounterMetricFamily("deniable_mixer_refused_batches", "By code", labels=["code"])
        waiting = GaugeMetricFamily(
            "deniable_mixer_waiting_answers", "In no shuffle", labels=["app"]
        )
        with suppress(StoreUnavailable):
            for app in vault.apps():
                for kind, count in vault.totals(app).items():
                    taken.add_metric([app, kind], count)
                sets = (each for heap in vault.backlog(app) for each in vault.label_sets(heap))
                waiting.add_metric([app], sum(each.waiting for each in sets))
            for code, count in vault.refusals().items():
                refused.add_metric([code], count)
            yield from (taken, refused, waiting)
