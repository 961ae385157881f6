"""The aggregator as a WSGI application: `gunicorn 'deniable_server.app:create_app()'`."""

import atexit
import logging
import os
from functools import partial

from flask import Flask, Response, jsonify

from deniable_server.fetching import Fetcher
from deniable_server.runtime.application import Application
from deniable_server.runtime.http_server import start_worker
from deniable_server.runtime.settings import OPTIONS, Settings, read_settings
from deniable_server.service.access import Access, VisibleSource
from deniable_server.service.api_error import error_body, flask_error
from deniable_server.service.dashboard import browser_error, dashboard_blueprint
from deniable_server.service.dispatcher import Dispatcher
from deniable_server.service.gateway.key_file import LiveKeys, read_keys
from deniable_server.service.gateway.route import GatewayRoute
from deniable_server.service.guard import guard
from deniable_server.service.ingest.addresses import AddressLimit
from deniable_server.service.ingest.intake import Intake
from deniable_server.service.ingest.route import IngestRoute
from deniable_server.service.monitoring import StoreCollector, monitoring_blueprint
from deniable_server.service.query_routes import query_blueprint
from deniable_server.store import Store
from deniable_server.store.inspection import require_durable
from deniable_server.store.upkeep import Upkeep, store_jobs
from deniable_shared import ohttp, wire
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema

_SHORT_TOKEN = 20

log = logging.getLogger(__name__)


class Aggregator(Flask):
    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__(__name__, static_folder=None)
        self.store, access, keys = store, Access(settings, store), LiveKeys(settings.key_file)
        self.upkeep = Upkeep(store_jobs(store))
        if settings.mixer:
            self.upkeep.add(Fetcher(settings, store).job())
        source = VisibleSource(store, access)
        intake = Intake(store, settings.rate_limit, takes_rehearsals=settings.dev)
        self.json.sort_keys = False  # type: ignore[attr-defined]
        self.register_error_handler(Exception, _error_reply)
        guard(self, access)
        collector = partial(StoreCollector, store, access)
        self.register_blueprint(monitoring_blueprint(store.commits.probe, collector, keys.problem))
        self.register_blueprint(query_blueprint(source))
        self.register_blueprint(dashboard_blueprint(source, store.counters, access))
        routes = {
            wire.PATH: IngestRoute(intake, access, AddressLimit(settings.daily_batches)),
            ohttp.GATEWAY_PATH: GatewayRoute(intake, keys),
        }
        self.dispatcher = Dispatcher(
            settings.base_path, settings.dev, self.upkeep.start, routes, self.wsgi_app
        )
        self.wsgi_app = self.dispatcher  # type: ignore[method-assign, assignment]

    def close(self) -> None:
        atexit.unregister(self.close)
        self.upkeep.stop()
        self.store.close()


def create_app(settings: Settings | None = None) -> Aggregator:
    """Open the store and register the schemas. Settings default to the DENIABLE_ variables."""
    # Only `serve` knows what it listens on, so no variable can turn the tokens off here.
    settings = settings or read_settings(OPTIONS.keys() - {"dev", "host", "port", "workers"})
    store = open_store(settings)
    if not (settings.dev or settings.read_token):
        log.warning("DENIABLE_READ_TOKEN is not set, so every query will be refused")
    app = Aggregator(settings, store)
    atexit.register(app.close)
    return app


def create_worker() -> Application:
    """For `deniable serve`, which has registered the schemas and exported its settings."""
    settings = read_settings(OPTIONS)
    app = start_worker(lambda: Aggregator(settings, Store(settings)))
    return Application(app.dispatcher, app.close)


def open_store(settings: Settings) -> Store:
    schemas = [Schema.load(path) for path in settings.schemas]
    if not gateway_key_ids(settings) and settings.gateway_keys:
        log.warning("%s holds no key, so sealed batches will be refused", settings.gateway_keys)
    store = Store(settings)
    try:
        require_durable(store.layout.redis, settings.replicas, settings.accept_lost_reports)
    except DeniableError:
        store.close()
        raise
    for name, token in (("READ", settings.read_token), ("BULK", settings.bulk_token)):
        if token and len(token) < _SHORT_TOKEN and not settings.dev:
            remedy = "make one with `openssl rand -hex 32`"
            log.warning("DENIABLE_%s_TOKEN is short enough to guess; %s", name, remedy)
    for path, schema in zip(settings.schemas, schemas, strict=True):
        store.registry.register(schema)
        if deleted := store.registry.deleted_metrics(schema):
            log.warning("%s: reports stay refused for deleted %s", path, ", ".join(deleted))
    store.registry.refresh()
    if not (settings.mixer or settings.dev) and any(schema.mixer for schema in schemas):
        log.warning("a schema names a mixer, whose answers will wait there; add --mixer URL")
    return store


def gateway_key_ids(settings: Settings) -> list[int]:
    """A damaged file stops a start. A data folder that is out of reach, and unused, does not."""
    is_meant = settings.gateway_keys or os.path.exists(settings.key_file)
    return [key.id for key in read_keys(settings.key_file)] if is_meant else []


def _error_reply(failure: Exception) -> Response:
    error, headers = flask_error(failure)
    if page := browser_error(error):
        return page
    response = jsonify(error_body(error))
    response.status_code = error.status
    response.headers.extend(headers)
    return response
