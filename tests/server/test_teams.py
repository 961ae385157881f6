"""Tokens for one app, and sessions that end for good."""

import re
from unittest import mock

import pytest

from deniable import Schema
from deniable_server.cli import main
from deniable_server.store import StoreUnavailable
from support.aggregator import bearer
from support.batches import SCHEMA, THEME, TOML, batch, report

OTHER = Schema.parse(TOML.replace("notes", "skunkworks").replace("theme", "warp_drive"))


@pytest.fixture
def app(open_app):
    app = open_app([SCHEMA, OTHER])
    app.post(batch())
    app.post(batch(app="skunkworks", reports=[report(OTHER.definition("warp_drive"), [0])]))
    app.post(batch(app="skunkworks", reports=[["warp_core", bytes(8), [0]]]))
    app.post(batch(app="skunkworks_next"))
    return app


@pytest.fixture
def token_command(app, capsys):
    def run(*arguments, status=0):
        store = ["--redis", app.settings.redis, "--key-prefix", app.settings.key_prefix]
        assert main(["token", *arguments, *store]) == status
        printed = capsys.readouterr()
        return (printed.err if status else printed.out).strip()

    return run


def paths_of(app, name, metric):
    """Every route that takes GET, with its variables filled in."""
    rules = [rule.rule for rule in app.app.url_map.iter_rules() if "GET" in rule.methods]
    return [re.sub("<.*?>", metric, rule.replace("<app>", name)) for rule in rules]


def sign_in(app, token, host="localhost"):
    """A Cookie header."""
    reply = app.app.test_client().post("/sign-in", data={"token": token}, headers={"Host": host})
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0], "Host": host}


def ask(app, path, headers, method="GET"):
    client = app.app.test_client(use_cookies=False)
    return client.open(path, method=method, headers=headers, buffered=True)


@pytest.mark.parametrize("how", ["bearer", "cookie"])
def test_an_apps_token_sees_nothing_of_another_app_on_any_route(app, token_command, how):
    secret = token_command("add", "--app", "notes", "grafana")
    headers = bearer(secret) if how == "bearer" else sign_in(app, secret)
    assert ask(app, "/v1/apps/notes/metrics/theme", headers).json["reports"] == 1
    for path in [*paths_of(app, "notes", "theme"), *paths_of(app, "skunkwork", "theme"), "/x"]:
        assert not re.search("skunkworks|warp_", ask(app, path, headers).text), path
    hidden, missing = paths_of(app, "skunkworks", "warp_drive"), paths_of(app, "zzz", "warp_drive")
    for path, twin in zip(hidden, missing, strict=True):
        if path != twin:
            reply, usual = ask(app, path, headers), ask(app, twin, headers)
            assert reply.status_code == usual.status_code != 200, path
            assert reply.text.replace("skunkworks", "zzz") == usual.text
    for path in ("/metrics", "/v1/apps", "/"):
        assert "skunkworks" in app.get(path).text
    assert app.post(batch(reports=[report(THEME, b"")]), headers=headers).status_code == 401


def test_a_token_is_stored_hashed_listed_and_revoked_with_its_sessions(app, token_command, redis):
    secret = token_command("add", "--app", "notes", "ci")
    kept = token_command("add", "--app", "skunkworks", "ci")
    session = sign_in(app, secret)
    written = b"".join(path.read_bytes() for path in redis.folder.rglob("*.aof"))
    assert b"skunkworks" in written and secret.encode() not in written
    listing = token_command("list")
    assert re.search(r"notes +ci +20.*\nskunkworks +ci", listing) and secret not in listing
    assert secret not in session["Cookie"]
    assert "choose one with --app" in token_command("revoke", "ci", status=1)
    assert ask(app, "/v1/apps", session).status_code == 200
    token_command("revoke", "--app", "notes", "ci")
    for headers in (bearer(secret), session):
        assert ask(app, "/v1/apps", headers).status_code == 401
    assert ask(app, "/v1/apps", bearer(kept)).json == {"apps": [{"name": "skunkworks"}]}


def test_mistakes_with_tokens_get_a_message(token_command):
    assert "No tokens" in token_command("list")
    assert "--app APP NAME" in token_command("add", "grafana", status=1)
    assert "note" in token_command("add", "--app", "note", "grafana", status=1)
    token_command("add", "--app", "notes", "grafana")
    assert "grafana" in token_command("add", "--app", "notes", "grafana", status=1)
    assert "did you mean 'grafana'" in token_command("revoke", "grafanna", status=1)


def test_a_short_token_draws_a_warning(open_app, caplog):
    open_app(read_token="r" * 32, bulk_token="hunter2")
    assert re.findall(r"\w+(?= is short)", caplog.text) == ["DENIABLE_BULK_TOKEN"]
    assert "hunter2" not in caplog.text


def test_signing_out_voids_that_cookie_alone_on_every_aggregator(app, open_app):
    leaving, staying, second = sign_in(app, "read"), sign_in(app, "read"), open_app()
    assert ask(second, "/v1/apps", leaving).status_code == 200
    assert "Max-Age=0" in ask(app, "/sign-out", leaving, "POST").headers["Set-Cookie"]
    for each in (app, second, open_app()):
        assert "/sign-in" in ask(each, "/apps/notes", leaving).location
        for path in ("/v1/apps", "/metrics"):
            assert ask(each, path, leaving).status_code == 401
            assert ask(each, path, staying).status_code == 200


def test_a_cookie_that_cannot_be_checked_or_voided_is_no_success(app):
    session, down = sign_in(app, "read"), mock.Mock(side_effect=StoreUnavailable("down"))
    with mock.patch.multiple(app.store.sessions, is_void=down, void=down):
        for path in ("/metrics", "/apps/notes"):
            assert ask(app, path, session).status_code == 503
        signed_out = ask(app, "/sign-out", session, "POST")
    assert "unconfirmed" in signed_out.location and "Max-Age=0" in signed_out.headers["Set-Cookie"]


def test_servers_on_two_ports_keep_their_own_sessions(open_app, prefix):
    first, second = open_app(), open_app(key_prefix=f"2{prefix}", read_token="another")
    cookies = [sign_in(first, "read", "localhost:1"), sign_in(second, "another", "localhost:2")]
    jar = dict(each["Cookie"].split("=", 1) for each in cookies)
    both = "; ".join(map("=".join, jar.items()))
    at_first, at_second = ({**each, "Cookie": both} for each in cookies)
    assert ask(second, "/v1/apps", at_second).status_code == 200
    cleared = ask(second, "/sign-out", at_second, "POST").headers["Set-Cookie"]
    assert cleared.startswith(f"{list(jar)[1]}=;")
    assert ask(second, "/v1/apps", at_second).status_code == 401
    assert ask(first, "/v1/apps", at_first).status_code == 200
