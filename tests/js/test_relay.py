"""Sealed batches from Node and from browsers, through deploy/relay.conf to the real gateway."""

import time

import pytest

from deniable_server.service.gateway.key_file import add_key
from js import chromium
from js.browsers import Device
from js.kit import HERE, NOON, manifest_of, run_script
from support import mixer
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
    # Node 22.12 prints a warning when Web Crypto seals, so here any use of it fails.
    (preload := tmp_path / "silent.cjs").write_text("""
        Object.defineProperty(require("node:crypto").webcrypto, "subtle", { value: undefined });
        process.on("warning", () => process.exit(1));""")
    given = {**settings, **days, "stateDir": str(tmp_path)}
    assert run_script("device.mjs", given, NODE_OPTIONS=f"--require {preload}") == [True] * 2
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


def test_through_a_mixer_nothing_tells_this_sdks_answers_from_dummies(tmp_path):
    (path := tmp_path / "metrics.toml").write_text(mixer.TOML)
    stored = add_key(tmp_path / "keys.json")
    key, secret = stored.key, stored.secret
    pool = mixer.SCHEMA.entries["theme"].pool("notes", key.config.public_key)
    pools = [each.pool("notes", key.config.public_key) for each in mixer.SCHEMA.entries.values()]
    with mixer.Mixer() as service:
        assert service.add_pools(pools).status < 300
        options = {"gatewayKey": key.config.to_text()}
        for device in range(4):
            settings = {"manifest": manifest_of(path), "url": service.url, "options": options}
            # The first run's answers leave with the second's flush.
            run = {"moments": [time.time()] * 2, "values": {"theme": "dark"}, "sends": True}
            run_script("device.mjs", {**settings, **run, "stateDir": str(tmp_path / str(device))})
        _, ((group, seals),) = service.shuffle(pool)
    assert group["answers"] == 4 and len({seal[:32] for seal in seals}) == len(seals)
    assert None not in mixer.opened(secret, pool, seals)
