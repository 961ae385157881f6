"""A worker's peak memory under the heaviest requests, each on a server of its own."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from figures import Figure
from workload import day

from deniable import Schema
from deniable_server.service.ingest import limits
from deniable_shared import wire
from support.aggregator import Aggregator, bearer, fetch
from support.processes import peak_bytes, workers_of
from support.schemas import HEADER, metric_toml, numerals

VALUES, DAYS, PLATFORMS, SCHEMAS = 1000, 24, 40, 200
QUERY = "/v1/apps/notes/metrics/m"


def toml(epsilon=1.0, values=VALUES):
    metric = metric_toml(type="category", values=numerals(values), epsilon=epsilon)
    return f"{HEADER}[labels]\nplatform = {numerals(PLATFORMS)}\n{metric}"


def long_csv(server):
    places = [(day(ago), platform) for ago in range(DAYS) for platform in numerals(PLATFORMS)]
    definition, cells = cells_of(toml(), 2000)
    for window, platform in places:
        send(server, definition, cells, window, {"platform": platform})
    url = f"{server.url}{QUERY}?by=window&by=label.platform&format=csv"
    rows = fetch(url, headers=bearer(server.read_token)).body.count(b"\n") - 1
    assert rows == len(places) * VALUES, rows


def ignored_arrays(server):
    arrays = b"\xdc\x08\x00" + (b"\xdc\x08\x00" + b"\x90" * 2048) * 2048
    head = wire.encode_batch("notes", os.urandom(16), day(), {}, [])
    body = bytes([head[0] + 1]) + head[1:] + b"\xa4more\x93" + arrays * 3
    assert server.post(body, bulk=True).json["error"]["code"] == "too_many_items"


def full_bulk_batches(server):
    definition, cells = cells_of(toml(), limits.BULK_BYTES // 4 - 100)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: send(server, definition, cells), range(9)))


def many_schemas(server):
    for number in range(SCHEMAS):
        server.register(text := toml(1 + number / 100, 20_000))
        send(server, *cells_of(text, 2000))
    assert server.get(QUERY)["reports"] == SCHEMAS * 2000
    for page in ("/apps/notes", "/apps/notes/metrics/m"):
        assert fetch(server.url + page, headers=bearer(server.read_token)).status == 200


def long_string_history(server):
    text = HEADER + metric_toml(type="string", max_length=128, epsilon=4)
    server.register(text)
    schema = Schema.parse(text)
    rows = [schema.randomize("m", f"plugin-{number % 7}") for number in range(60_000)]
    cells = np.array(rows, "<u4")
    for ago in range(365):
        send(server, schema.definition("m"), cells[ago % 6 :: 6].tobytes(), day(ago))
    for page in (QUERY, "/apps/notes", "/apps/notes/metrics/m"):
        assert fetch(server.url + page, headers=bearer(server.read_token)).status == 200


def cells_of(text, reports):
    definition = Schema.parse(text).definition("m")
    values = numerals(VALUES)[::10]
    rows = [definition.randomize(definition.type.clean(value)) for value in values]
    return definition, np.resize(np.array(rows, "<u4"), (reports, len(rows[0]))).tobytes()


def send(server, definition, cells, window=None, labels=None):
    reports = [("m", definition.id, cells)]
    batch = wire.encode_batch("notes", os.urandom(16), window or day(), labels or {}, reports)
    assert server.post(batch, bulk=True).json["accepted"]


CASES = {
    "a 960,000-row CSV": long_csv,
    "12 MB of ignored arrays": ignored_arrays,
    "16 MB bulk batches, three at once": full_bulk_batches,
    "a year of 128-byte strings": long_string_history,
    "200 schemas of 20,000 values, queried": many_schemas,
}


def measure(_):
    for name, load in CASES.items():
        with Aggregator(toml(), dev=False, flags=["--late-days", 366]) as server:
            load(server)
            yield Figure(f"Worker MB: {name}", peak_bytes(*workers_of(server)) / 1e6, at_most=300)
