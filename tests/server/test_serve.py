"""`deniable serve` and `register`, run as an operator runs them."""

import logging
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from deniable import Schema
from deniable_server.cli import main
from deniable_server.runtime import http_server
from deniable_server.runtime.settings import OPTIONS, read_settings
from deniable_shared import wire
from deniable_shared.errors import DeniableError
from support.aggregator import Aggregator, bearer, fetch, free_port, post, samples, wait_until
from support.batches import TOML, batch, report
from support.processes import descendants_of, is_running, redis_of, workers_of

QUERY = "/v1/apps/notes/metrics/theme"


@pytest.fixture
def refusal(capsys, monkeypatch, tmp_path):
    """Runs a command that must fail, in this process, and gives its message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr(http_server, "_PORT_WAIT_SECONDS", 0)

    def run(*arguments):
        assert main(list(map(str, arguments))) == 1
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_finishes_requests_leaves_no_process_and_keeps_the_estimates(how):
    with Aggregator(TOML) as server:
        processes, body = descendants_of(server.process.pid), batch()
        idle, busy = (HTTPConnection("127.0.0.1", server.port) for _ in range(2))
        idle.request("GET", "/livez")
        idle.getresponse().read()
        headers = {"Content-Type": wire.CONTENT_TYPE, "Expect": "100-continue"}
        busy.request("POST", wire.PATH, headers={**headers, "Content-Length": len(body)})
        assert b"100 Continue" in busy.sock.recv(1000)
        server.process.send_signal(how)
        assert idle.sock.recv(1) == b""
        busy.send(body)
        assert busy.getresponse().status == 200
        assert server.process.wait(60) == 0
        assert not any(map(is_running, processes))
        assert server.log.count("\n") == 4, server.log
        if how == signal.SIGTERM:
            server.schemas.clear()  # what is registered is served without its file
            assert server.start().post(body).json["duplicate"]
            assert server.get(QUERY)["reports"] == 1


def test_a_first_start_finds_its_schema_makes_a_token_and_takes_new_schemas(tmp_path):
    server = Aggregator(dev=False, env={"DENIABLE_READ_TOKEN": "", "DENIABLE_BASE_PATH": "t/"})
    (server.folder / "metrics.toml").write_text(TOML)
    (newer := tmp_path / "newer.toml").write_text(TOML.replace('"3"]', '"3", "4"]'))
    shipped = batch(reports=[report(Schema.load(newer).definition("theme"), [4])])
    with server:
        token_file, url = server.data_dir / "read-token", f"{server.url}/t"
        server.read_token = token_file.read_text().strip()
        assert len(server.read_token) >= 32 and server.read_token not in server.log
        assert token_file.stat().st_mode & 0o077 == server.data_dir.stat().st_mode & 0o077 == 0
        assert post(url, batch()).json["accepted"] == 1
        assert post(url, shipped).status == 409
        assert fetch(url + QUERY).status == 401

        assert main(["register", str(newer), "--data-dir", str(server.data_dir)]) == 0
        wait_until(lambda: post(url, shipped).status == 200)

        server.stop()
        server.start()  # with the older file again
        assert len(server.get(f"/t{QUERY}")["estimates"]) == 5


def test_two_workers_share_their_metrics_and_end_with_serve():
    with Aggregator(TOML, dev=False, flags=["--workers", 2]) as server:
        bodies = [batch() for _ in range(40)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(server.post, [*bodies, *bodies[:10], *[b"\xc1"] * 20]))
        server.post(batch(reports=[["theme"]]))
        server.stop()  # what a worker has not yet written goes out as it stops
        server.start()
        for _ in range(4):
            text = fetch(f"{server.url}/metrics", headers=bearer(server.read_token)).body.decode()
            assert samples(text).items() >= {
                ("store_up", 1),
                ("accepted_batches_total", 40),
                ("app_accepted_batches_total app=notes", 40),
                ("accepted_reports_total", 40),
                ("duplicate_batches_total", 10),
                ("refused_batches_total code=bad_msgpack", 20),
                ("refused_reports_total code=bad_report", 1),
                ("ingest_seconds_count", 51),
            }
        # Ctrl-C in a terminal must reach `serve` alone, and its death must end all the rest.
        group = os.getpgid(server.process.pid)
        wait_until(lambda: len(workers_of(server)) == 2)
        processes = descendants_of(server.process.pid)
        wait_until(lambda: group not in map(os.getpgid, [*workers_of(server), redis_of(server)]))
        server.stop(signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, processes)))


def test_mistakes_get_a_message(refusal, served, tmp_path, schema_file, monkeypatch):
    def serve(*arguments):
        return refusal("serve", "--port", free_port(), *arguments)

    assert "absent.toml" in serve("absent.toml")
    assert "loopback" in serve("--dev", "--host", "0.0.0.0")
    assert "cannot keep data" in serve("--data-dir", schema_file)
    assert "Redis is unavailable" in serve("--redis", f"redis://127.0.0.1:{free_port()}")
    assert "is in use by another" in serve("--data-dir", served.data_dir)
    assert f"port {served.port} is in use" in serve("--port", served.port)
    assert "holds no store" in refusal("register", schema_file)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path))
        assert re.search("no Redis was found; install", serve())
    assert [path.name for path in tmp_path.iterdir()] == [schema_file.name]
    damaged = tmp_path / "damaged" / "appendonlydir"
    damaged.mkdir(parents=True)
    (damaged / "appendonly.aof.manifest").write_text("nonsense\n")
    assert re.search("(?s)Redis did not start.*manifest", serve("--data-dir", damaged.parent))


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        ({"port": "99999"}, {}, "--port must be a whole number from 1 to 65535"),
        ({}, {"DENIABLE_WORKERS": "many"}, "DENIABLE_WORKERS must be a whole number"),
        ({}, {"DENIABLE_DEV": "maybe"}, "DENIABLE_DEV must be 1 or 0"),
        ({"redis": "localhost:6379"}, {}, "--redis must be a URL"),
        ({"key_prefix": "{a}"}, {}, "--key-prefix must be"),
        ({"retention_days": "7"}, {}, "lower --late-days"),
        ({}, {"DENIABLE_READ_TOKEN": "a b"}, "DENIABLE_READ_TOKEN must be printable ASCII"),
        ({}, {"DENIABLE_READ_TOKEN": "a", "DENIABLE_BULK_TOKEN": "a"}, "must differ"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, flags, env, message):
    monkeypatch.setattr(os, "environ", env)
    with pytest.raises(DeniableError, match=message):
        read_settings(OPTIONS, flags)


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setattr(os, "environ", {"DENIABLE_PORT": "1", "DENIABLE_LATE_DAYS": "9"})
    settings = read_settings(OPTIONS, {"port": "2"})
    assert (settings.port, settings.late_days) == (2, 9)


def test_on_windows_serve_says_what_it_needs():
    script = "import sys; sys.modules['fcntl'] = None; from deniable_server.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "serve"], capture_output=True, text=True)
    assert "WSL" in result.stderr and "pip install" not in result.stderr
