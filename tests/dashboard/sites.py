"""A dashboard in the test's own process, for histories that a real server takes too long to get."""

from collections import Counter
from threading import Thread

import numpy as np
from flask import Flask
from werkzeug.serving import WSGIRequestHandler, make_server

from dashboard.reading import Page
from deniable import Schema
from deniable_server.estimators import estimator_for
from deniable_server.runtime.settings import Settings
from deniable_server.service.access import Access
from deniable_server.service.dashboard import dashboard_blueprint
from deniable_server.service.query_routes import query_blueprint
from deniable_server.tools.memory_source import MemorySource
from deniable_shared.metric_types import Presence
from support.schemas import metric_toml
from support.sources import DAY, moment

TODAY = moment("2030-03-20")  # a Wednesday
YESTERDAY = TODAY - DAY
METRIC = "/apps/app/metrics/m"
ARMS = "a=label.arm:a&b=label.arm:b"
_LABELS = "arm = ['a', 'b']\nversion = { pattern = '[0-9.]+', max_values = 100 }"


def schema(*others, window="day", labels=_LABELS, budget="epsilon = 1e6, period = 'year'", **keys):
    """`keys` are those of the metric `m`, and `others` the tables of further metrics."""
    head = f"format = 2\napp = 'app'\nwindow = '{window}'\nbudget = {{ {budget} }}\n"
    tables = [metric_toml(**keys)] if keys else []
    return Schema.parse("".join([head, f"[labels]\n{labels}\n", *tables, *others]))


def days_to(last, count):
    return range(last - (count - 1) * DAY, last + 1, DAY)


class Site(MemorySource):
    """`cells_read` counts the reads of each tally."""

    _app = Flask(__name__)
    current = None

    def __init__(self, *schemas, **keys):
        self.all = schemas or (schema(**keys),)
        super().__init__(*self.all)
        self.cells_read, self._random = Counter(), np.random.default_rng(0)
        self.client, Site.current = self._app.test_client(), self

    def oldest_accepted(self, window):
        return TODAY - 2 * DAY

    def tallies(self, app, definition, *wanted):
        for tally in super().tallies(app, definition, *wanted):
            self.cells_read[definition.id, tally.window, tuple(tally.labels.items())] += 1
            yield tally

    def report_counts(self, *arguments):
        before = self.cells_read.copy()
        counts = list(super().report_counts(*arguments))
        self.cells_read = before  # the parent counts by reading
        return counts

    def report(self, devices, windows=(YESTERDAY,), schema=-1, metric="m", **labels):
        """`devices` says how many hold each value."""
        definition = self.all[schema].definition(metric)
        for window in windows:
            counts = sum(self._counts_of(definition, *each) for each in devices.items())
            self.add_counts(definition, window, labels, counts)
        return self

    def _counts_of(self, definition, value, devices):
        kind, mechanism = definition.type, definition.mechanism
        cleaned = value if isinstance(kind, Presence) else kind.clean(value)
        if mechanism.report_length == 1 and kind.names:
            chances = estimator_for(kind, mechanism).cell_probabilities(kind.encode(cleaned))
            return self._random.multinomial(devices, chances / chances.sum())
        cells = [cell for _ in range(devices) for cell in definition.randomize(cleaned)]
        return np.bincount(cells, minlength=mechanism.cell_count)

    def visit(self, view="", status=200):
        """`view` is a path, or what follows that of the metric `m`."""
        reply = self.client.get(view if view.startswith("/apps") else METRIC + view)
        assert reply.status_code == status, reply.text
        return Page(reply.text)

    def api(self, parameters=""):
        return self.client.get(f"/v1{METRIC}{parameters}").json


class _Current:
    """One Flask application serves every site, so its templates are compiled once."""

    def __getattr__(self, name):
        return getattr(Site.current, name)


Site._app.testing = True
Site._app.register_blueprint(query_blueprint(_Current()))
Site._app.register_blueprint(
    dashboard_blueprint(_Current(), None, Access(Settings(dev=True), None))
)


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_):
        pass


class ServedSite:
    """The latest Site over HTTP. At one address, a browser keeps Plotly compiled."""

    def __enter__(self):
        self._server = make_server("127.0.0.1", 0, Site._app, True, request_handler=_Quiet)
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{self._server.port}"

    def __exit__(self, *_):
        self._server.shutdown()
