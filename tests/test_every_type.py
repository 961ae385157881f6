"""Every registered metric type, through every command, route and page.

A type that is missing a part fails here, under its own name.
"""

import csv
import io
import json
import re
from html import unescape

import pytest

from deniable_shared.metric_types import TYPES
from support.aggregator import Aggregator, fetch
from support.commands import deniable
from support.data import ROOT
from support.schemas import EXAMPLE_KEYS, HEADER_2, metric_toml

pytestmark = pytest.mark.parametrize("name", TYPES)

DEVICES = 1500
LABELS = '[labels]\narm = ["old", "new"]\n'
ARMS = "a=label.arm:old&b=label.arm:new"


def schema_text(*names):
    tables = [
        # So few devices need a large epsilon, or a string is never discovered.
        metric_toml(name, type=name, epsilon=8 if name != "presence" else None, **keys)
        for name, keys in EXAMPLE_KEYS.items()
        if name in names
    ]
    return HEADER_2 + LABELS + "".join(tables)


def succeed(*arguments):
    outcome = deniable(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome.out


@pytest.fixture
def schema(name, tmp_path):
    assert name in EXAMPLE_KEYS, f"give '{name}' an example in tests/support/schemas.py"
    path = tmp_path / "metrics.toml"
    path.write_text(schema_text(name))
    return path


@pytest.fixture(scope="module")
def server():
    with Aggregator(schema_text(*TYPES)) as server:
        yield server


@pytest.mark.quick
def test_its_files_exist(name):
    for folder in (
        "shared/deniable_shared",
        "server/deniable_server/query",
        "server/deniable_server/service/dashboard",
    ):
        assert (ROOT / folder / "metric_types" / f"{name}.py").is_file(), folder
    for page in ("schema", "specification"):
        assert re.search(rf"^\| \[?`{name}`", (ROOT / f"docs/{page}.md").read_text(), re.M), page


def test_commands_without_a_server(name, schema):
    assert re.search(rf"^{name} +{name} ", succeed("check", schema), re.M)
    assert f"| {name} | {name} |" in succeed("check", schema, "--markdown")
    manifest = json.loads(succeed("manifest", schema))
    assert manifest["presence" if name == "presence" else "metrics"][0]["name"] == name
    assert f"{name}: {name}" in succeed("plan", schema, "--devices", 10_000)
    assert name in succeed("audit", schema, "--samples", 1000)
    assert "truth" in succeed("simulate", schema, "--devices", DEVICES)


def test_routes_and_pages(name, schema, server):
    route, page = f"/v1/apps/notes/metrics/{name}", f"/apps/notes/metrics/{name}"

    def read(path):
        reply = fetch(server.url + path)
        assert reply.status == 200, (path, reply.body)
        return reply.body.decode()

    def visit_pages():
        tabs = ("", "/breakdown?by=label.arm", f"/compare?{ARMS}", "/card")
        return [unescape(read(page + tab)) for tab in tabs]

    assert server.get(route)["estimates"] == []
    visit_pages()

    succeed("simulate", schema, "--devices", DEVICES, "--url", server.url)
    reply = server.get(route)
    assert reply["type"] == name and reply["reports"] == DEVICES and reply["estimates"]
    assert len(server.get(f"{route}?by=label.arm&by=window")["groups"]) == 2
    assert server.get(f"{route}/compare?{ARMS}")["estimates"]
    for path in (f"{route}?", f"{route}?by=label.arm&", f"{route}/compare?{ARMS}&"):
        rows = list(csv.DictReader(io.StringIO(read(path + "format=csv"))))
        assert len(rows) == len(server.get(path + "format=rows")) > 0
    assert name in [each["name"] for each in server.get("/v1/apps/notes/metrics")["metrics"]]

    ask = ("query", "notes", name, "--url", server.url)
    assert f"{DEVICES:,}" in succeed(*ask)
    assert "old" in succeed(*ask, "--by", "label.arm")
    assert "b - a" in succeed(*ask, "--a", "label.arm:old", "--b", "label.arm:new")

    assert f"{DEVICES:,}" in visit_pages()[0]
    assert name in read("/apps/notes") and name in read("/apps/notes/privacy")
