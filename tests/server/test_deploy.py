"""The files in deploy/, and the app factory under another WSGI server."""

import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml

from deniable_server.runtime.settings import OPTIONS
from deniable_server.service.ingest import limits
from deniable_shared import wire
from support.aggregator import (
    Aggregator,
    bearer,
    clean_env,
    fetch,
    free_port,
    is_healthy,
    post,
    wait_until,
)
from support.batches import THEME, TOML, batch, bulk, report
from support.data import ROOT
from support.nginx import DEPLOY, Nginx, edited, program, running
from support.redis_servers import RedisServer
from support.tap import tap

BULK = [report(THEME, bulk(1, 2))]
QUERY = "/v1/apps/notes/metrics/theme"


def assert_guarded(url, tls=None):
    assert post(url, batch(), tls=tls).json["accepted"] == 1
    assert post(url, batch(reports=BULK), tls=tls).status == 401
    assert post(url, batch(reports=BULK), bearer(Aggregator.bulk_token), tls).json["accepted"] == 2
    assert fetch(url + QUERY, tls=tls).status == fetch(f"{url}/metrics", tls=tls).status == 401
    assert fetch(url + QUERY, headers=bearer(Aggregator.read_token), tls=tls).json["reports"] == 3
    endless = (bytes(4096) for _ in range(limits.DEVICE_BYTES // 4096 + 1))
    assert post(url, endless, tls=tls).json["error"]["code"] == "too_large"
    assert post(url, iter([batch()]), tls=tls).json["accepted"] == 1


def test_the_nginx_front(tmp_path):
    forwarded = {"X-Forwarded-For": "192.0.2.77"}
    with Aggregator(TOML, dev=False) as server, Nginx(tmp_path).as_front(server.port) as front:
        url, tls = front.url, front.tls
        assert_guarded(url, tls)
        assert post(url, batch(), forwarded, tls).status == 200
        declared = {"Content-Length": str(limits.BULK_BYTES + 1)}
        assert post(url, b"", declared, tls).json["error"]["code"] == "too_large"
        server.stop()
        down = post(url, batch(), forwarded, tls)
        assert (down.status, down.json["error"]["code"]) == (503, "unavailable")
        assert down.headers["Retry-After"] and down.headers["Access-Control-Allow-Origin"] == "*"
        assert "Access-Control-Allow-Origin" not in fetch(url + QUERY, tls=tls).headers
        written = [*tmp_path.glob("*.log"), *server.data_dir.rglob("*.aof")]
        assert len(written) >= 2
        assert not any(re.search(rb"127\.0\.0\.1|192\.0\.2", p.read_bytes()) for p in written)


@pytest.mark.parametrize("path", [wire.PATH, f"/t{wire.PATH}", "/.well-known/ohttp-gateway"])
def test_the_front_passes_only_listed_headers_to_the_devices_routes(tmp_path, path):
    telling = ["Sec-CH-UA", "Sec-CH-UA-Platform", "Accept-Language", "Cookie", "Referer", "Origin"]
    headers = dict.fromkeys([*telling, "User-Agent", "Authorization", "Host", "X-New"], "device")
    with tap(lambda _: (200, {}, b"")) as behind, Nginx(tmp_path).as_front(behind.port) as front:
        headers["Content-Type"] = "a/b"
        assert fetch(f"{front.url}{path}?device", "POST", b"x", headers, front.tls).status == 200
        fetch(front.url + QUERY, tls=front.tls)
    assert (behind.seen[0].path, behind.seen[0].body) == (path, b"x")
    assert behind.seen[0].headers == {
        "host": "telemetry.example.com",
        "x-forwarded-proto": "https",
        "content-type": "a/b",
        "content-length": "1",
        **({} if "gateway" in path else {"x-forwarded-for": "127.0.0.1"}),
    }
    assert behind.seen[1].headers["x-forwarded-proto"] == "https"  # which --dev refuses


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a second loopback address")
def test_no_client_address_reaches_redis_or_the_log(served):
    for body in (batch(), b"bad", batch(app="from-77")):
        connection = HTTPConnection("127.0.0.1", served.port, source_address=("127.0.0.77", 0))
        headers = {"Content-Type": wire.CONTENT_TYPE, "X-Forwarded-For": "127.0.0.77"}
        connection.request("POST", wire.PATH, body, headers)
        connection.getresponse().read()
        connection.send(b"not HTTP\r\n\r\n")
        connection.close()
    fetch(f"{served.url}/metrics", headers=bearer(served.read_token))  # which writes the counters
    written = b"".join(p.read_bytes() for p in served.folder.rglob("*") if p.is_file())
    assert b"from-77" in written and b"Deniable is serving" in written
    assert b"127.0.0.77" not in written


def test_the_app_factory_under_gunicorn(redis, prefix, schema_file):
    port = free_port()
    env = clean_env(
        DENIABLE_REDIS=redis.url,
        DENIABLE_KEY_PREFIX=prefix,
        DENIABLE_SCHEMA=str(schema_file),
        DENIABLE_BASE_PATH="/telemetry",
        DENIABLE_READ_TOKEN=Aggregator.read_token,
        DENIABLE_BULK_TOKEN=Aggregator.bulk_token,
        DENIABLE_ACCEPT_LOST_REPORTS="1",
        DENIABLE_DEV="1",  # has no effect here
    )
    options = ["--preload", "--workers=2", "--threads=8", f"--bind=127.0.0.1:{port}"]
    command = [sys.executable, "-m", "gunicorn", *options, "deniable_server.app:create_app()"]
    with running(command, env=env, cwd=schema_file.parent):
        wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}/telemetry"))
        assert_guarded(f"http://127.0.0.1:{port}/telemetry")


def test_the_image_is_not_root_and_copies_what_exists():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert int(re.findall(r"^USER (\d+)", dockerfile.rpartition("\nFROM ")[2], re.M)[-1]) > 0
    copied = " ".join(re.findall(r"^COPY (?!--from)(.+) \S+$", dockerfile, re.M)).split()
    allowed = re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    assert sorted(copied) == sorted(allowed)
    assert copied and all((ROOT / path).exists() for path in copied)


@pytest.mark.parametrize(
    ("arguments", "env", "starts"),
    [
        (["serve"], {}, False),
        (["serve"], {"DENIABLE_REDIS": "redis://redis"}, True),
        (["serve"], {"DENIABLE_DATA_DIR": "/data"}, True),
        (["serve", "--redis=redis://redis"], {}, True),
        (["keys", "new"], {"DENIABLE_REDIS": "redis://redis"}, False),
        (["keys", "new"], {"DENIABLE_DATA_DIR": "/data"}, True),
        (["check", "metrics.toml"], {}, True),
    ],
)
def test_the_image_demands_a_redis_or_a_data_folder(tmp_path, arguments, env, starts):
    (tmp_path / "deniable").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "deniable").chmod(0o755)
    command = [program("sh"), DEPLOY / "entrypoint.sh", *arguments]
    result = subprocess.run(command, env={"PATH": tmp_path, **env}, capture_output=True, text=True)
    assert result.stdout.split() == (arguments if starts else [])
    assert (result.returncode != 0) == ("DENIABLE_DATA_DIR" in result.stderr) == (not starts)


def test_the_compose_file_has_real_settings_and_a_durable_redis(open_app):
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    known = {
        f"DENIABLE_{name.upper()}"
        for name in (*OPTIONS, "schema", "read_token", "bulk_token", "mixer_token")
    }
    assert set(services["aggregator"]["environment"]) <= known
    assert "ports" not in services["redis"] and services["redis"]["volumes"]
    given = re.findall(r"--(\S+) (\S+)", services["redis"]["command"])
    options = {name.replace("-", "_"): value for name, value in given}
    with RedisServer(**{"appendonly": "no", "appendfsync": "no", **options}) as redis:
        assert open_app(redis=redis.url, accept_lost_reports=False).post(batch()).json["accepted"]


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "deniable.service"
    unit.write_text(edited(unit.name, {"/opt/deniable/bin": str(Path(sys.executable).parent)}))
    command = [program("systemd-analyze"), "verify", unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert unit.name not in result.stderr and result.returncode == 0, result.stderr
