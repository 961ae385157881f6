"""The SDK under Node, against the real aggregator and beside the Python SDK."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import msgpack
import pytest
import trustme

from deniable import Client, Schema
from js.kit import DAY, HERE, NOON, manifest_of, only_day, run_script
from support.aggregator import free_port
from support.tap import tap

DEVICES = 20_000
# Devices take these values in turn.
VALUES = {
    "boolean": [True, False, False, False],
    "category": list("aaaaabbbcf"),
    "number": [5, 20, 35, 140],
    "distribution": [1, 10, 10, 49, 50],
    "vector": [[0.2, 1], [0.4, 0.5]],
    "set": [["x"], ["x", "y"], [], ["x", "z"]],
    "string": ["badge", "badge", "badge", "cafe", "face"],
}
TRUTH = {
    "boolean": {"true": 0.25, "false": 0.75},
    "category": {"a": 0.5, "b": 0.3, "c": 0.1, "d": 0, "e": 0, "f": 0.1},
    "number": {"mean": 40},
    "distribution": {"(-inf,10)": 0.2, "[10,50)": 0.6, "[50,inf)": 0.2},
    "vector": {"0": 0.3, "1": 0.75},
    "set": {"x": 0.75, "y": 0.25, "z": 0.25},
    "string": {"badge": 0.6, "cafe": 0.2, "face": 0.2},
}


def play(tmp_path, schema_path, url, moments, values, *, sends, **variables):
    settings = {"manifest": manifest_of(schema_path), "url": url, "stateDir": str(tmp_path)}
    days = {"moments": moments, "values": values, "sends": sends}
    return run_script("device.mjs", {**settings, **days}, **variables)


@pytest.mark.slow
def test_20000_reports_of_each_type_are_within_4_standard_errors(aggregator):
    settings = {"manifest": manifest_of(HERE / "fleet.toml"), "url": aggregator.url}
    fleet = {"window": NOON - DAY // 2, "values": VALUES, "devices": DEVICES}
    run_script("fleet.mjs", {**settings, **fleet})
    for metric, truth in TRUTH.items():
        reply = aggregator.get(f"/v1/apps/fleet/metrics/{metric}?{only_day(NOON)}")
        assert reply["reports"] == DEVICES
        estimates = {each["name"]: each for each in reply["estimates"]}
        for name, value in truth.items():
            errors = abs(estimates[name]["estimate"] - value) / estimates[name]["stderr"]
            print(f"{metric} {name}: {errors:.2f} standard errors")
            assert errors < 4


def test_the_aggregator_counts_a_clients_report_of_each_type_once(aggregator, tmp_path):
    values = {metric: cycle[0] for metric, cycle in VALUES.items()}
    moments = [NOON + DAY, NOON + DAY, NOON + 2 * DAY]
    flushed = play(tmp_path, HERE / "fleet.toml", aggregator.url, moments, values, sends=True)
    assert flushed == [True] * 3
    for metric in VALUES:
        reply = aggregator.get(f"/v1/apps/fleet/metrics/{metric}?{only_day(NOON + DAY)}")
        assert reply["reports"] == 1


PURE = 'type = "number", range = [0, 1], collect = "sum", if_unrecorded = 0, epsilon = 0.05'
GAUSSIAN = f'{PURE}, mechanism = "gaussian", delta = 1e-9'
RENYI = 'accounting = "renyi", delta = 1e-6'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "metrics"),
    [
        ("epsilon = 3.1, delta = 1e-6, lifetime_epsilon = 3.35", [PURE, GAUSSIAN]),
        (f"epsilon = 4, {RENYI}, lifetime_epsilon = 5", [PURE] * 6),
        (f"epsilon = 2, {RENYI}, lifetime_epsilon = 4.5", [PURE, GAUSSIAN]),
    ],
)
def test_both_sdks_spend_alike(tmp_path, budget, metrics):
    path = write_schema(tmp_path, budget, metrics)
    moments = [1_893_499_200 + day * DAY for day in [*range(38), 3, 70]]
    assert_same_spending(tmp_path, path, moments, compared=slice(None))


def test_an_edit_cannot_get_round_the_lifetime_cap(tmp_path):
    def spend(period, metric, days):
        budget = f'period = "{period}", epsilon = 4, {RENYI}, lifetime_epsilon = 4'
        path = tmp_path / "metrics.toml"
        path.write_text(f'format = 1\napp = "a"\nbudget = {{ {budget} }}\nmetrics = {{ {metric} }}')
        moments = [1_893_499_200 + day * DAY for day in days]
        return play(tmp_path, path, server.url, moments, {metric.split()[0]: 1}, sends=True)

    noisy = 'type = "number", range = [0, 1], mechanism = "gaussian", delta = 1e-9'
    with tap(lambda seen: (200, {}, json.dumps(receipt(seen)).encode())) as server:
        spend("month", f'first = {{ {noisy}, collect = "first", epsilon = 0.05 }}', [0])
        assert len(server.seen) == 1
        spend("day", 'flag = { type = "boolean", collect = "first", epsilon = 1 }', range(1, 31))
    # The month's filter counted the whole of the lifetime's 4.
    assert len(server.seen) == 1


def receipt(request):
    return {"id": msgpack.unpackb(request.body)["id"].hex()}


def write_schema(folder, budget, metrics):
    head = f'format = 1\napp = "a"\nbudget = {{ period = "month", {budget} }}\n[metrics]\n'
    path = folder / "metrics.toml"
    path.write_text(head + "".join(f"m{at} = {{ {keys} }}\n" for at, keys in enumerate(metrics)))
    return path


def assert_same_spending(folder, path, moments, compared):
    url, now = f"http://127.0.0.1:{free_port()}", [moments[0]]
    options = {"state_dir": folder, "strict": True, "exit_timeout": 0, "clock": lambda: now[0]}
    expected = []
    with Client(Schema.load(path), url, **options) as client:
        for now[0] in moments:
            expected.append(pytest.approx(list(client.budget()), abs=1e-9))
    budgets = play(folder, path, url, moments, {}, sends=False)
    assert budgets[compared] == expected[compared]
    assert budgets[-1][2] > 0


@contextmanager
def relay(prepare):
    """A server that joins each connection to a port. `prepare` gives the socket and the port."""

    def pump(source, sink):
        with suppress(OSError):
            while piece := source.recv(65_536):
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                near, port = prepare(self)
                with near, socket.create_connection(("127.0.0.1", port)) as far:
                    threading.Thread(target=pump, args=(near, far), daemon=True).start()
                    pump(far, near)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def test_https_is_verified_and_goes_through_a_proxy(aggregator, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    trust, tunnels = {"NODE_EXTRA_CA_CERTS": str(tmp_path / "authority.pem")}, []

    def end_tls(handler):
        return context.wrap_socket(handler.request, server_side=True), aggregator.port

    def open_tunnel(handler):
        head = list(iter(handler.rfile.readline, b"\r\n"))
        tunnels.append(head[0].decode())
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return handler.request, secure

    def flushed(folder, host, **variables):
        """What a strict flush gives, or its error."""
        url, values = f"https://{host}:{secure}", {"theme": "dark"}
        state, schema = tmp_path / folder, HERE / "tabs.toml"
        return play(state, schema, url, [NOON], values, sends=True, **variables)[0]

    with relay(end_tls) as secure, relay(open_tunnel) as proxy:
        assert "not trusted (UNABLE_TO_VERIFY_LEAF_SIGNATURE" in flushed("untrusted", "localhost")
        assert "(ERR_TLS_CERT_ALTNAME_INVALID" in flushed("misnamed", "127.0.0.1", **trust)
        assert flushed("direct", "localhost", **trust) is True
        through = {"https_proxy": f"127.0.0.1:{proxy}", "no_proxy": ""}
        assert flushed("tunnelled", "localhost", **trust, **through) is True
    assert tunnels == [f"CONNECT localhost:{secure} HTTP/1.1\r\n"]
