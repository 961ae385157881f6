"""Reports held in memory, and the query routes over them."""

from datetime import UTC, datetime
from threading import Thread

import numpy as np
from flask import Flask
from werkzeug.serving import make_server

from deniable import Schema
from deniable_server.query.answers import run_query
from deniable_server.query.errors import QueryError
from deniable_server.query.parameters import Query
from deniable_server.service.query_routes import query_blueprint
from deniable_server.tools.memory_source import MemorySource
from support.schemas import HEADER_2, metric_toml
from support.seeded import seeded_entropy

DAY = 86_400
SAMPLED = HEADER_2.replace('1000\nperiod = "day"', '16\nperiod = "week"\nwhen_short = "sample"')


def moment(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def schema_of(header=HEADER_2, **keys):
    """A schema whose only metric is `m`. Its epsilon is high, so noise is slight."""
    return Schema.parse(header + metric_toml(**{"epsilon": 8, **keys}))


def id_of(schema, metric="m"):
    return schema.definition(metric).id.hex()


def cells_of(schema, metric, values):
    """`values` has pairs of a value and the number of devices that hold it."""
    definition = schema.definition(metric)
    clean = (lambda age: age) if definition.is_presence else definition.type.clean
    rows = [definition.randomize(clean(value)) for value, count in values for _ in range(count)]
    return np.array(rows, "<u4")


class Source(MemorySource):
    """Notes each definition whose cells are read."""

    def __init__(self, *schemas):
        super().__init__(*schemas)
        self.cells_read, self._seed = [], 0

    def report(self, schema, values, day="2026-01-01", metric="m", **labels):
        self._seed += 1
        with seeded_entropy(self._seed):
            cells = cells_of(schema, metric, values)
        self.add(schema.definition(metric), moment(day), labels, cells)
        return self

    def tallies(self, app, definition, *wanted):
        self.cells_read.append(definition.id.hex())
        return super().tallies(app, definition, *wanted)

    def report_counts(self, *arguments):
        before = list(self.cells_read)
        counts = list(super().report_counts(*arguments))
        self.cells_read = before  # the parent counts by reading
        return counts

    def ask(self, **query):
        return run_query(self, "notes", "m", Query(**query))


def shares(section):
    return {each["name"]: each["estimate"] for each in section["estimates"]}


class Served:
    """The query routes over HTTP, for commands. Set `source` to change what they hold."""

    def __enter__(self):
        app = Flask(__name__)
        app.register_blueprint(query_blueprint(self))
        app.register_error_handler(
            QueryError, lambda error: ({"error": {"code": error.code, "message": str(error)}}, 400)
        )
        self._server = make_server("127.0.0.1", 0, app)
        self.url, self.client = f"http://127.0.0.1:{self._server.port}", app.test_client()
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def __getattr__(self, name):
        return getattr(self.__dict__["source"], name)
