"""The outbox against real servers, well and unwell."""

import json
import socket
import ssl
import sys
import time
from datetime import datetime
from email.utils import formatdate
from types import SimpleNamespace

import msgpack
import pytest
import trustme
import truststore
from scipy.stats import kstest

from deniable import DeniableError, limits, upload
from deniable.files import StateFiles
from deniable.host import device
from deniable.ledger import Ledger, new_state
from deniable_shared.core import reports
from deniable_shared.windows import UTC
from sdk.kit import (
    DAY,
    FLAG,
    HIDDEN_SUM,
    LETTER,
    MONDAY,
    NOON,
    PRESENCE,
    SUM,
    Collector,
    answering,
    dripping,
    hanging_up,
    manifest_of,
    never_answering,
)
from support.aggregator import wait_until
from support.seeded import seeded_entropy


def refusing(status, code):
    return answering(status, json.dumps({"error": {"code": code, "message": "no"}}).encode())


PAGE = b"<html>Please sign in</html>"
RETRIED = {
    **{f"{status} page": answering(status, PAGE) for status in (400, 401, 403, 404, 405, 407, 413)},
    "wrong base path": refusing(404, "not_found"),
    "another service's error": refusing(400, "invalid_request"),
    "a code under another status": refusing(409, "future_window"),
    "an odd code": refusing(422, ["window_too_old"]),
    **{str(status): answering(status) for status in (201, 202, 408, 409, 429, 500, 502, 503)},
    "204": answering(204, b""),
    "redirect": answering(307, Location="/v1/reports"),
    "captive portal": answering(200, b"<html>Sign in to the Wi-Fi</html>"),
    "another id": answering(200, json.dumps({"id": "00" * 16}).encode()),
    "not an object": answering(200, b"[" * 50_000),
    "hang-up": hanging_up,
}


def queue_days(client, clock, days):
    for _ in range(days):
        client.record("m", True)
        clock.now += DAY


def test_a_batch_holds_what_the_wire_format_says_and_no_more(start, server):
    client = start(labels={"platform": "linux"}, z=LETTER, a=LETTER)
    client.record("z", "c")
    client.record("a", "b")
    assert client.flush(60)
    (batch,), ((path, headers),) = server.batches, server.heads
    assert len(batch.pop("id")) == 16
    assert [(name, cells) for name, _, cells in batch.pop("reports")] == [("a", [1]), ("z", [2])]
    assert batch == {"v": 1, "app": "notes", "window": MONDAY, "labels": {"platform": "linux"}}
    assert (path, headers.pop("User-Agent")) == ("/v1/reports", "deniable")
    assert headers.pop("Content-Type") == "application/msgpack"
    assert headers.keys() == {"Host", "Content-Length", "Accept-Encoding", "Connection"}
    monday, noon = (datetime.fromtimestamp(moment, UTC) for moment in (MONDAY, NOON))
    assert client.history()[0] == ("a", monday, {"platform": "linux"}, [1], server.url, noon)


@pytest.mark.parametrize("fault", RETRIED)
def test_a_retry_after_a_restart_sends_the_same_bytes(start, server, randomized, fault):
    server.fault = RETRIED[fault]
    with start(m=FLAG, n=FLAG) as client:
        client.record("m", True)
        assert not client.flush(60)
        assert client.history() == []
    server.fault = None
    client = start(m=FLAG, n=FLAG)
    client.record("n", True)
    assert client.flush(60)
    assert len(server.bodies) == 3
    assert server.bodies.count(server.bodies[0]) == 2
    assert randomized == [("m", True), ("n", True)]


@pytest.mark.parametrize(
    ("status", "code"), [(400, "bad_window"), (413, "too_large"), (422, "window_too_old")]
)
def test_the_aggregators_own_refusal_drops_the_batch_and_refunds_nothing(
    start, server, status, code
):
    server.fault = refusing(status, code)
    client = start(m=FLAG)
    client.record("m", True)
    assert client.flush(60) and client.flush(60)
    assert (len(server.bodies), client.history(), client.budget().spent) == (1, [], 1)


@pytest.mark.parametrize("fault", [answering(400), answering(409), answering(500), hanging_up])
def test_a_refused_batch_does_not_block_those_behind_it(start, server, clock, fault):
    server.fault = lambda handler, batch: batch["window"] == MONDAY and fault(handler, batch)
    client = start(m=FLAG)
    queue_days(client, clock, 3)
    client.flush(60)
    if fault is hanging_up:  # which looks like being offline, and ends the round
        client.flush(60)
    assert server.windows() == [MONDAY + DAY, MONDAY + 2 * DAY]


def test_batches_that_a_proxy_bars_do_not_block_those_behind_them(start, server, clock):
    barred = answering(403, PAGE, Retry_After="600")
    server.fault = lambda handler, batch: batch["window"] < MONDAY + 5 * DAY and barred(handler, 0)
    client = start(m=FLAG)
    queue_days(client, clock, 6)
    assert not client.flush(60)
    assert (server.windows(), len(client.pending())) == ([MONDAY + 5 * DAY], 5)


def test_a_failing_server_is_not_sent_the_whole_outbox(start, server, clock):
    server.fault = answering(503)
    client = start(m=FLAG)
    queue_days(client, clock, 10)
    assert not client.flush(60)
    assert len(server.bodies) == upload.MAX_FAILURES_IN_A_ROW


@pytest.mark.parametrize(
    ("header", "wait"),
    [("120", 120), (formatdate(NOON + 2 * DAY + 300, usegmt=True), 300), ("9" * 400, DAY)],
    ids=["seconds", "date", "absurd"],
)
def test_retry_after_holds_the_whole_outbox_across_restarts(start, server, clock, header, wait):
    server.fault = answering(429, Retry_After=header)
    client = start(m=FLAG)
    queue_days(client, clock, 2)
    assert not client.flush(60)
    server.fault = None
    clock.now += wait - 1
    assert not start(m=FLAG).flush(60)
    assert len(server.bodies) == 1
    clock.now += 1
    assert client.flush(60)


@pytest.mark.parametrize("header", ["soon", "-5", "nan", ""])
def test_a_senseless_retry_after_is_ignored(start, server, header):
    server.fault = answering(503, Retry_After=header)
    client = start(m=FLAG)
    client.record("m", True)
    assert not client.flush(60)
    server.fault = None
    assert client.flush(60)


def test_backoff_doubles_to_a_cap_with_jitter():
    for failures, longest in [(1, 2), (2, 4), (6, 64), (10**6, 3600)]:
        waits = {upload.backoff(failures) for _ in range(50)}
        assert len(waits) > 40
        assert longest / 2 <= min(waits) <= max(waits) <= longest


def test_the_background_thread_retries_only_after_its_backoff(start, server, busy_background):
    now, readings = [NOON], []

    def clock():
        readings.append(now[0])
        return now[0]

    server.fault = answering(500)
    start(format=2, active=PRESENCE, clock=clock)
    wait_until(lambda: server.bodies)
    seen = len(readings)
    wait_until(lambda: len(readings) > seen + 40)
    assert len(server.bodies) == 1
    server.fault = None
    now[0] += upload.FIRST_BACKOFF
    wait_until(server.reports)


@pytest.mark.parametrize("edge", [MONDAY, MONDAY + DAY])
def test_a_fleet_spreads_its_sends_at_a_windows_edge(edge):
    metric, waits = manifest_of(m=HIDDEN_SUM).metrics["m"], []
    with seeded_entropy(3):
        for state in (new_state() for _ in range(200)):
            reports.finish(state, [reports.open_report(state, metric, MONDAY, "url", {})], edge)
            waits.append(state["outbox"][0]["due"] - edge)
            assert upload.decide(state, "url", edge, "exit", {}) == state["outbox"][0]
    assert kstest(waits, "uniform", args=(0, 600)).pvalue > 1e-4


def test_a_flush_with_no_time_tells_whether_anything_is_due(start, server):
    client = start(m=FLAG)
    assert client.flush(0)
    client.record("m", True)
    assert not client.flush(0)
    assert server.connections == 0


def test_jitter_never_defers_a_report_past_close(start, server, clock):
    with start(m=HIDDEN_SUM, exit_timeout=60):
        clock.now = MONDAY + DAY
    assert server.windows() == [MONDAY]


def test_a_server_that_held_up_an_exit_is_spared_the_next_ones(start, server, clock, monkeypatch):
    def run():
        with start(m=FLAG, exit_timeout=600) as client:
            client.record("m", True)

    # Each request seems to take most of the timeout.
    stopwatch = SimpleNamespace(monotonic=lambda: time.monotonic() + 400 * len(server.bodies))
    monkeypatch.setattr(device, "time", stopwatch)
    server.fault = hanging_up
    for tries, longest in enumerate([600, 1200, 2400, 3600, 3600], 1):
        run()
        clock.now += longest / 2 - 1
        run()
        assert len(server.bodies) == tries
        clock.now += longest / 2 + 1
    server.fault = None
    run()
    assert server.windows() == [MONDAY]


def test_flush_and_other_servers_ignore_a_stall(start, server, state, clock):
    with start(m=FLAG) as client:
        client.record("m", True)
    with Ledger(StateFiles(state, "notes")).transaction(60) as stored:
        batch = upload.decide(stored, server.url, clock.now, "exit", {})
        upload.settle(stored, batch, None, clock.now, stalled=True)
    start(m=FLAG, exit_timeout=60).close()
    with Collector() as other, start(n=FLAG, url=other.url, exit_timeout=60) as elsewhere:
        elsewhere.record("n", True)
    assert (len(other.batches), server.connections) == (1, 0)
    assert start(m=FLAG).flush(60)
    with start(o=FLAG, exit_timeout=60) as later:
        later.record("o", True)
    assert len(server.batches) == 2


def test_a_quick_failure_does_not_stop_the_next_exit_from_trying(start, server):
    for server.fault in (answering(503), None):
        with start(m=FLAG, exit_timeout=600) as client:
            client.record("m", True)
    assert server.windows() == [MONDAY]


def test_the_outbox_keeps_its_newest_batches(start, server, clock, monkeypatch):
    monkeypatch.setattr(upload, "MAX_QUEUED", 3)
    client = start(m=FLAG)
    queue_days(client, clock, 5)
    assert client.flush(60)
    assert server.windows() == [MONDAY + day * DAY for day in (2, 3, 4)]


def test_a_batch_is_retried_until_its_window_is_too_old(start, server, clock):
    server.fault = answering(409)
    client = start(m=FLAG)
    client.record("m", True)
    clock.now = MONDAY + 31 * DAY - 1
    assert not client.flush(60)
    clock.now += 1
    assert client.flush(60)
    assert len(server.bodies) == 1


def test_batches_go_only_to_the_url_they_were_queued_for(start, server, clock):
    with start(m=FLAG, n=HIDDEN_SUM) as client:
        client.record("m", True)
    clock.now += DAY
    with Collector() as other:
        assert start(m=FLAG, n=HIDDEN_SUM, url=other.url).flush(60)
    assert (other.connections, server.connections) == (0, 0)
    assert start(m=FLAG, n=HIDDEN_SUM, url=server.url + "/v1/reports/").flush(60)
    assert server.reports() == {(MONDAY, "m"): 1, (MONDAY, "n"): 1}


def test_an_unreachable_server_is_no_error(start, caplog):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        client = start(m=FLAG, url=f"http://127.0.0.1:{unopened.getsockname()[1]}")
        client.record("m", True)
        assert not client.flush(60)
    assert caplog.text == ""


@pytest.mark.parametrize("fault", [never_answering, dripping])
def test_a_stalled_request_does_not_hold_the_thread(start, server, monkeypatch, fault):
    server.fault = fault
    client = start(m=FLAG)
    client.record("m", True)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "REQUEST_TIMEOUT", 0.3)
        assert not client.flush(60)
    wait_until(lambda: server.bodies)
    server.fault = None
    assert client.flush(60)


def test_record_does_not_wait_for_a_request_under_way(start, server, busy_background):
    server.fault = never_answering
    client = start(format=2, active=PRESENCE, n=SUM)
    wait_until(lambda: server.bodies)
    client.record("n", 1)
    assert client.budget().spent == 1
    assert [len(msgpack.unpackb(body)["reports"]) for body in server.bodies] == [1]


@pytest.fixture
def https():
    """An authority, and a server for 127.0.0.1 that it vouches for."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Collector(tls) as server:
        yield authority, server


@pytest.mark.parametrize(
    ("roots", "host", "cause"),
    [
        ("none", "127.0.0.1", "unable to get local issuer"),
        ("another", "127.0.0.1", "unable to get local issuer"),
        ("right", "localhost", "Hostname mismatch"),
    ],
)
def test_a_certificate_that_cannot_be_verified_is_named_and_loses_nothing(
    start, https, tmp_path, monkeypatch, caplog, background_errors, roots, host, cause
):
    authority, server = https
    bundles = {"right": authority.cert_pem.bytes(), "another": trustme.CA().cert_pem.bytes()}
    (bundle := tmp_path / "ca.pem").write_bytes(bundles.get(roots, b""))
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    monkeypatch.setattr(ssl, "_create_default_https_context", ssl._create_unverified_context)
    url = server.url.replace("127.0.0.1", host)
    client = start(m=FLAG, url=url)
    client.record("m", True)
    with pytest.raises(DeniableError, match=f"{cause}.*SSL_CERT_FILE"):
        client.flush(60)
    assert cause in caplog.text
    assert not start(m=FLAG, url=url, strict=False).flush(60)
    assert (server.bodies, len(client.pending())) == ([], 1)
    background_errors.clear()


@pytest.mark.parametrize("source", ["SSL_CERT_FILE", "the system"])
def test_https_trusts_a_named_bundle_or_else_the_systems_store(
    start, https, tmp_path, monkeypatch, source
):
    authority, server = https
    real_context = truststore.SSLContext

    def system_store(protocol):
        context = real_context(protocol)
        if source == "the system":
            authority.configure_trust(context)
        return context

    monkeypatch.setattr(truststore, "SSLContext", system_store)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    if source == "SSL_CERT_FILE":
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv(source, str(tmp_path / "ca.pem"))
    client = start(m=FLAG, url=server.url)
    client.record("m", True)
    assert client.flush(60)


@pytest.mark.parametrize("has_truststore", [True, False])
def test_the_default_stores_refuse_an_unknown_issuer(
    start, https, monkeypatch, background_errors, has_truststore
):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    if not has_truststore:
        monkeypatch.setitem(sys.modules, "truststore", None)
    client = start(m=FLAG, url=https[1].url)
    client.record("m", True)
    with pytest.raises(DeniableError, match="cannot be verified"):
        client.flush(60)
    background_errors.pop()


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("HTTP_PROXY", "http"), ("https_proxy", "https"), ("ALL_PROXY", "http")],
)
def test_proxy_variables_are_obeyed(start, server, monkeypatch, variable, scheme):
    host = server.url.removeprefix("http://")
    with Collector() as proxy:
        monkeypatch.setenv(variable, proxy.url)
        client = start(m=FLAG, url=f"{scheme}://{host}")
        client.record("m", True)
        client.flush(60)
    assert server.connections == 0
    assert proxy.heads[0][0] == (host if scheme == "https" else f"{server.url}/v1/reports")


def test_no_proxy_is_obeyed(start, server, monkeypatch):
    with Collector() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        client = start(m=FLAG)
        client.record("m", True)
        assert client.flush(60)
    assert (proxy.connections, server.connections) == (0, 1)
