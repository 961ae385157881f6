"""Sealed batches from Node and from browsers, through deploy/relay.conf to the real gateway."""

import pytest

from js import chromium
from js.browsers import Device
from js.kit import HERE, NOON, manifest_of, run_script
from support.relay import RelayedAggregator
from support.tap import tap

RELAY_BUNDLE = "/client/js/dist/deniable-relay.min.js"
# What HTTP itself needs, and what the aggregator's own front adds.
HARMLESS = {"host", "content-type", "content-length", "connection", "x-forwarded-proto"}


@pytest.fixture(scope="module")
def way():
    with RelayedAggregator(HERE / "tabs.toml") as relayed:
        yield relayed


def assert_arrived_sealed(way, case):
    reply = way.server.get(f"/v1/apps/tabs/metrics/theme?label.case={case}")
    shares = {each["name"]: round(each["estimate"]) for each in reply["estimates"]}
    assert (reply["reports"], shares) == (1, {"light": 0, "dark": 1})
    assert way.arrived.seen
    for request in way.arrived.seen:
        assert set(request.headers) <= HARMLESS
        assert len(request.body) == 7 + 32 + 1024 + 16  # header, key, padded request, tag
        assert not any(word.encode() in request.body for word in ("tabs", "theme", case))


def test_from_node(way, tmp_path):
    options = {"gatewayKey": way.gateway_key, "labels": {"case": "from_node"}}
    settings = {"manifest": manifest_of(HERE / "tabs.toml"), "url": way.url, "options": options}
    days = {"moments": [NOON, NOON], "values": {"theme": "dark"}, "sends": True}
    assert run_script("device.mjs", {**settings, **days, "stateDir": str(tmp_path)}) == [True] * 2
    assert_arrived_sealed(way, "from_node")


@pytest.mark.slow
def test_from_a_browser(way, device):
    tab = device.tab(sdk=RELAY_BUNDLE, url=way.url, gatewayKey=way.gateway_key)
    assert tab.evaluate("client.record('theme', 'dark'), client.flush(120000)") is True
    assert_arrived_sealed(way, device.case)


@pytest.mark.slow
def test_a_relay_that_refuses_the_preflight_is_named(way, site, tmp_path):
    with tap(lambda _: (405, {}, b"")) as relay, chromium.launched(tmp_path) as browser:
        device = Device(chromium.Context(browser, False).new_page(), site, way.server)
        tab = device.tab(sdk=RELAY_BUNDLE, url=relay.url, gatewayKey=way.gateway_key, strict=True)
        error = tab.evaluate("client.record('theme', 'dark'), client.flush(120000).catch(String)")
        assert "must answer OPTIONS" in error and len(tab.evaluate("client.pending()")) == 1
