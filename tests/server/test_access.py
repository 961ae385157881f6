"""Tokens, sessions, --dev, cross-origin requests and the form of errors."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from unittest import mock

import pytest
from flask import Response

from deniable_server.service import guard
from deniable_server.service.access import SESSION_COOKIE, SESSION_SECONDS
from support.aggregator import bearer, wait_until
from support.batches import THEME, batch, bulk, report

pytestmark = pytest.mark.quick

BULK = [report(THEME, bulk(1, 2))]
PAGE = {"Origin": "http://localhost:3000"}


def session_cookie(app, path="/sign-in", **request):
    form = {"token": app.settings.read_token}
    return app.app.test_client().post(path, data=form, **request).headers["Set-Cookie"]


def test_every_route_but_the_health_checks_needs_the_read_token(app):
    app.app.add_url_rule("/added-later", "added_later", lambda: "secret")
    rules = [r for r in app.app.url_map.iter_rules() if not r.endpoint.startswith("dashboard.")]
    paths = {rule.rule.replace("<app>", "notes").replace("<name>", "theme") for rule in rules}
    assert {"/added-later", "/metrics", "/v1/apps/notes/metrics/theme"} < paths
    for headers in ({}, bearer(""), bearer("bulk"), bearer("rea"), bearer("\xe9")):
        statuses = {path: app.client.get(path, headers=headers).status_code for path in paths}
        assert statuses == {**dict.fromkeys(paths, 401), "/healthz": 200, "/livez": 200}
    assert app.get("/added-later").text == "secret"


def test_with_no_tokens_set_nothing_matches_them(open_app):
    app = open_app(read_token=None, bulk_token=None)
    for headers in ({}, bearer(""), bearer("None")):
        assert app.client.get("/v1/apps", headers=headers).status_code == 401
        refused = app.post(batch(reports=BULK), headers=headers)
        assert (refused.status_code, refused.json["error"]["code"]) == (403, "bulk_disabled")


def test_bulk_needs_its_own_token(app):
    for headers in ({}, bearer("read")):
        assert app.post(batch(reports=BULK), headers=headers).status_code == 401
    assert not app.counted()
    assert app.post(batch(reports=BULK), bulk=True).json["accepted"] == 2


def test_the_session_cookie_is_safe(open_app):
    app = open_app(read_token="the-secret")
    plain = session_cookie(app)
    assert "HttpOnly" in plain and "SameSite=Lax" in plain
    assert "the-secret" not in plain and "Secure" not in plain
    assert "Secure" in session_cookie(app, headers={"X-Forwarded-Proto": "https"})
    under_path = session_cookie(app, base_url="https://localhost/telemetry")
    assert "Secure" in under_path and "Path=/telemetry" in under_path


def test_a_session_reads_until_it_expires_or_the_token_changes(open_app):
    app, rotated = open_app(), open_app(read_token="new")
    app.app.add_url_rule("/change", "change", lambda: "changed", methods=["POST"])
    value = session_cookie(app).partition(";")[0].partition("=")[2]
    for each in (app, rotated):
        each.client.set_cookie(SESSION_COOKIE, value)
    assert app.client.get("/v1/apps").status_code == 200
    assert app.client.post("/change").status_code == 401
    assert app.post(batch(reports=BULK)).status_code == 401
    assert rotated.client.get("/v1/apps").status_code == 401
    with mock.patch("time.time", return_value=time.time() + SESSION_SECONDS + 5):
        assert app.client.get("/v1/apps").status_code == 401
    app.client.set_cookie(SESSION_COOKIE, "x" + value)
    assert app.client.get("/v1/apps").status_code == 401


def test_the_dashboard_signs_in_under_a_base_path_and_its_cookie_authorizes_queries(open_app):
    client = open_app(base_path="/telemetry").client
    assert client.get("/telemetry/").location.startswith("/telemetry/sign-in")
    assert client.post("/telemetry/sign-in", data={"token": "wrong"}).status_code == 403
    oversize = client.post("/telemetry/sign-in", data={"token": "x" * 100_000})
    assert oversize.status_code == 413
    assert client.get("/telemetry/v1/apps").status_code == 401
    assert client.post("/telemetry/sign-in", data={"token": "read"}).location == "/telemetry/"
    assert client.get("/telemetry/v1/apps").status_code == 200
    assert client.get("/telemetry", follow_redirects=True).status_code == 200


@pytest.mark.parametrize("host", ["localhost:8470", "127.0.0.1", "[::1]:8470"])
def test_dev_asks_for_no_token(open_app, host):
    app = open_app(dev=True)
    assert app.client.get("/v1/apps", headers={"Host": host}).status_code == 200
    assert app.post(batch(reports=BULK), headers={"Host": host}).json["accepted"] == 2


@pytest.mark.parametrize(
    "environ",
    [
        {"HTTP_HOST": "telemetry.example"},
        {"HTTP_HOST": "localhost.example:8470"},
        {"HTTP_X_FORWARDED_FOR": "127.0.0.1"},
        {"HTTP_FORWARDED": "for=127.0.0.1"},
        {"REMOTE_ADDR": "192.0.2.1"},
    ],
)
def test_dev_refuses_other_hosts_and_forwarded_requests_everywhere(open_app, environ):
    client = open_app(dev=True).client
    for path in ("/", "/v1/apps", "/healthz", "/v1/reports"):
        reply = client.get(path, environ_overrides=environ)
        assert (reply.status_code, reply.json["error"]["code"]) == (403, "dev_only")


@pytest.mark.parametrize("dev", [False, True])
def test_only_ingest_answers_other_origins(open_app, dev):
    app = open_app(dev=dev)
    preflight = app.client.options("/v1/reports", headers=PAGE)
    assert preflight.status_code == 204
    assert preflight.headers["Access-Control-Allow-Headers"] == "Content-Type"
    stored, refused = app.post(batch(), headers=PAGE), app.post(b"", headers=PAGE)
    assert (stored.status_code, refused.status_code) == (200, 400)
    assert refused.headers["Access-Control-Expose-Headers"] == "Retry-After"
    for reply in (preflight, stored, refused):
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
        assert "Access-Control-Allow-Credentials" not in reply.headers
    assert app.post(batch(reports=BULK), headers=PAGE).status_code in (401, 403)
    for path in ("/", "/v1/apps", "/healthz"):
        for send in (app.client.get, app.client.options):
            assert "Access-Control-Allow-Origin" not in send(path, headers=PAGE).headers


def test_errors_have_one_form_and_hide_their_inner_cause(app):
    app.app.add_url_rule("/broken", "broken", lambda: {}["inner cause"])
    with mock.patch.object(app.store.commits, "submit", side_effect=KeyError("inner cause")):
        failed_ingest = app.post(batch())
    replies = [
        (app.get("/v1/nothing/here"), 404),
        (app.get("/v1/reports"), 405),
        (app.client.delete("/v1/apps"), 405),
        (app.get("/broken"), 500),
        (failed_ingest, 500),
    ]
    for reply, status in replies:
        assert (reply.status_code, set(reply.json["error"])) == (status, {"code", "message"})
        assert "inner cause" not in reply.text
        assert status != 405 or reply.headers["Allow"]


def test_slow_queries_hold_few_threads_and_ingest_goes_on(app):
    release, running = threading.Event(), []
    admitted = guard.RUNNING + guard.WAITING

    def slow():
        running.append(1)
        return str(release.wait(60))

    app.app.add_url_rule("/slow", "slow", slow)
    with ThreadPoolExecutor(admitted + 3) as pool:
        replies = as_completed([pool.submit(app.get, "/slow") for _ in range(admitted + 3)])
        try:
            turned_away = [next(replies).result() for _ in range(3)]
            assert app.post(batch()).status_code == app.get("/metrics").status_code == 200
            wait_until(lambda: len(running) >= guard.RUNNING)
            assert len(running) == guard.RUNNING
        finally:
            release.set()
        assert {reply.result().status_code for reply in replies} == {200}
    assert {reply.json["error"]["code"] for reply in turned_away} == {"too_many_queries"}
    assert turned_away[0].headers["Retry-After"]


def test_a_reply_in_pieces_keeps_its_turn_until_it_ends(app, monkeypatch):
    monkeypatch.setattr(guard, "_WAIT_SECONDS", 0)
    app.app.add_url_rule("/pieces", "pieces", lambda: Response(iter(["a", "b"])))
    read, dropped = app.get("/pieces"), app.get("/pieces")
    assert app.get("/v1/apps/notes/metrics/theme").status_code == 503
    assert app.get("/v1/apps").status_code == 200
    assert read.text == "ab"
    dropped.close()
    assert [reply.status_code for reply in (app.get("/pieces"), app.get("/pieces"))] == [200, 200]
