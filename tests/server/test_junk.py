"""What keeps a flood of fake reports, or a fault in the setup, from going unnoticed."""

import time
from unittest import mock

import pytest

from deniable import Schema
from deniable_server.service.gateway.key_file import add_key
from deniable_shared.errors import DeniableError
from deniable_shared.windows import start_of
from support.batches import DAY, TODAY, batch, report
from support.commands import deniable
from support.schemas import metric_toml

SURVEY = Schema.parse(
    'format = 3\napp = "notes"\n'
    + "".join(metric_toml(name, type="boolean", epsilon=None) for name in "ab")
)


def answers(names, now=None):
    reports = [report(SURVEY.definition(name), [0]) for name in names]
    return batch(window=start_of("month", now or time.time()), reports=reports)


def test_an_office_waits_for_the_next_day_and_nobody_else_does(open_app, redis):
    app, office, waiting = open_app(address_limit=3), {"X-Forwarded-For": "8.8.8.8"}, batch()
    assert [app.post(batch(), headers=office).status_code for _ in range(3)] == [200] * 3
    refusal = app.post(waiting, headers=office)
    assert (refusal.status_code, refusal.json["error"]["code"]) == (429, "address_limited")
    assert 0 < int(refusal.headers["Retry-After"]) <= DAY
    assert app.post(batch(), headers={"X-Forwarded-For": "8.8.8.8, 9.9.9.9"}).status_code == 200
    with mock.patch("time.time", lambda: TODAY + DAY + 1):
        assert app.post(waiting, headers=office).json["accepted"] == 1
    app.store.counters.flush()
    assert not any(b"8.8.8.8" in redis.client.dump(key) + key for key in redis.client.scan_iter())


@pytest.mark.parametrize("headers", [{}, {"Via": "proxy"}, {"X-Forwarded-For": "10.0.0.1"}])
def test_a_proxys_own_address_is_never_limited(open_app, headers):
    app = open_app(address_limit=1)
    assert {app.post(batch(), headers=headers).status_code for _ in range(3)} == {200}


def test_a_batch_holds_no_more_drawn_reports_than_a_device_sends(open_app):
    app = open_app([SURVEY])
    assert app.post(answers("a")).json["accepted"] == 1
    assert app.post(answers("ab")).json["error"]["code"] == "too_many_draws"


def test_a_month_is_counted_for_120_days_after_it_ends(open_app):
    app, month = open_app([SURVEY]), start_of("month", time.time() - 119 * DAY)
    assert app.post(answers("a", month)).json["accepted"] == 1
    assert app.post(answers("a", month - 40 * DAY)).json["error"]["code"] == "window_too_old"


def test_the_operator_leaves_a_window_out_and_takes_it_back(app, redis, prefix):
    for window in (TODAY, TODAY - DAY, TODAY - DAY):
        app.post(batch(window=window))
    day = time.strftime("%Y-%m-%d", time.gmtime(TODAY - DAY))
    command = ("exclude", "notes", day, "--redis", redis.url, "--key-prefix", prefix)
    assert "is left out" in deniable(*command).out
    reply = app.get("/v1/apps/notes/metrics/theme").json
    assert reply["reports"] == 1 and any(day in note for note in reply["notes"])
    assert deniable(*command, "--undo").status == 0
    assert app.get("/v1/apps/notes/metrics/theme").json["reports"] == 3
    assert "not a date" in deniable("exclude", "notes", "monday").err


def test_a_redis_that_can_lose_what_it_confirmed_is_refused(open_app):
    with pytest.raises(DeniableError, match=r"appendfsync always.*--accept-lost-reports"):
        open_app(accept_lost_reports=False)


def test_a_key_file_that_goes_missing_is_logged_and_fails_the_health_check(
    open_app, tmp_path, caplog
):
    add_key(path := tmp_path / "keys.json")
    app = open_app(gateway_keys=path)
    assert app.get("/.well-known/ohttp-gateway").status_code == 200
    path.unlink()
    assert app.get("/healthz").json["error"]["code"] == "keys_unavailable"
    assert str(path) in caplog.text


def test_the_ingest_page_names_a_bad_field_under_the_app_that_sent_it(app):
    assert app.post(batch(window="today")).status_code == 400
    app.store.counters.flush()
    (fault,) = app.store.counters.activity().unknown
    assert (fault.app, fault.name) == ("notes", "window")
    assert "Fields at fault" in app.get("/ingest").text
