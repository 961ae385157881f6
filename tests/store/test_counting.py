"""Where a batch counts: ids, windows, labels and app versions."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import msgpack
import pytest

from deniable import Schema
from deniable_server.store import Counted
from deniable_server.store.commit import Outcome, Place, commit_command
from deniable_shared.windows import start_of
from support.aggregator import wait_until
from support.batches import (
    DAY,
    SCHEMA,
    THEME,
    TODAY,
    TOML,
    batch,
    bulk,
    expected,
    fields,
    report,
)
from support.redis_servers import RedisServer
from support.schemas import HEADER, metric_toml, numerals

HOUR = 3600
PLACE = Place("notes", TODAY, TODAY + DAY, "")


def refusal(reply):
    return reply.status_code, reply.json["error"]["code"]


def commit(app, ids):
    group = [(PLACE, Counted(each, 1, {THEME.id.hex(): [0]}, {})) for each in ids]
    return app.store.layout.redis.call(*commit_command(app.store.layout, 0, group))


def label_counts(app, name):
    groups = app.get(f"/v1/apps/notes/metrics/theme?by=label.{name}").json["groups"]
    return {group["key"][f"label.{name}"]: group["reports"] for group in groups}


def test_a_batch_counts_once_and_its_retry_says_so(app):
    sent = fields(labels={"platform": "a&b={c}", "version": "1.0"})
    reply = {"id": sent["id"].hex(), "accepted": 1, "duplicate": False, "refused": []}
    assert app.post(msgpack.packb(sent)).json == reply
    assert app.post(msgpack.packb(sent)).json == {**reply, "accepted": 0, "duplicate": True}
    assert app.counted() == expected(sent)


def test_copies_that_arrive_together_count_once(open_app):
    apps, body = [open_app(), open_app()], batch()
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda index: apps[index % 2].post(body).json, range(64)))
    assert sum(reply["accepted"] for reply in replies) == apps[0].counted().total() == 1


def test_copies_within_one_group_count_once(app):
    first, second = os.urandom(16), os.urandom(16)
    outcomes = commit(app, [first, second, first])
    assert outcomes == [Outcome.COUNTED, Outcome.COUNTED, Outcome.DUPLICATE]
    assert app.counted().total() == 2


def test_an_id_is_not_found_astride_two_others(app):
    first, second = os.urandom(16), os.urandom(16)
    assert commit(app, [first, second, first[8:] + second[:8]]) == [Outcome.COUNTED] * 3


@pytest.mark.parametrize("make_id", [lambda _: os.urandom(16), lambda n: n.to_bytes(16)])
@pytest.mark.slow
def test_ids_stay_known_as_their_table_grows_and_take_at_most_32_bytes(app, redis, prefix, make_id):
    ids = []
    for size in (1000, 9000, 20_000):
        new = [make_id(len(ids) + index) for index in range(size)]
        assert set(commit(app, new)) == {Outcome.COUNTED}
        ids += new
        (key,) = redis.client.keys(f"{prefix}*:ids:*")
        assert redis.client.memory_usage(key, samples=0) <= 32 * len(ids)
    assert set(commit(app, ids)) == {Outcome.DUPLICATE}
    assert max(map(len, redis.client.hvals(key))) < 100 * 16


def test_a_write_that_would_fail_leaves_nothing_half_counted(app, redis):
    body, shard = batch(), app.store.layout.shards[0]
    for key in (shard.tallies("notes", THEME.id.hex()), shard.id_windows):
        redis.client.set(key, "of the wrong type")
        assert refusal(app.post(body)) == (503, "store_unavailable")
        redis.client.delete(key)
    assert app.post(body).json["accepted"] == app.counted().total() == 1


def test_bulk_counts_every_report_and_large_counts_stay_exact(app):
    body = batch(reports=[report(THEME, bulk(0, 3, 3)), report(THEME, bulk(3)), report(THEME, [1])])
    assert app.post(body, bulk=True).json["accepted"] == 5
    assert app.post(body, bulk=True).json["duplicate"]
    huge = Counted(os.urandom(16), 10**15, {THEME.id.hex(): [2]}, {THEME.id.hex(): [10**15]})
    app.store.commits.commit(PLACE, huge)
    assert {key[-1]: n for key, n in app.counted().items()} == {0: 1, 1: 1, 2: 10**15, 3: 3}


def test_reports_are_accepted_thirty_days_late_and_no_later(app):
    today = start_of("day", time.time())
    assert app.post(batch(window=today - 30 * DAY)).json["accepted"] == 1
    assert refusal(app.post(batch(window=today - 31 * DAY))) == (422, "window_too_old")


def test_a_fast_clock_loses_nothing_and_future_windows_are_refused(open_app):
    hourly = Schema.parse(TOML.replace('window = "day"', 'window = "hour"'))
    app, now = open_app([hourly]), start_of("hour", time.time())

    def ahead(hours):
        return batch(window=now + hours * HOUR, reports=[report(hourly.definition("theme"), [0])])

    assert app.post(ahead(14)).json["accepted"] == 1
    early = ahead(48)
    assert refusal(app.post(early)) == (409, "future_window")
    assert refusal(app.post(ahead(24 * 365))) == (422, "future_window")
    assert app.counted().total() == 1
    with mock.patch("time.time", return_value=now + 48 * HOUR):
        assert app.post(early).json["accepted"] == 1


def test_a_window_whose_ids_are_gone_never_opens_again(open_app, redis, prefix):
    lenient = open_app(late_days=60)
    old, recent = (batch(window=TODAY - n * DAY, labels={"version": "1"}) for n in (40, 20))
    assert [lenient.post(body).json["accepted"] for body in (old, recent)] == [1, 1]
    with mock.patch.object(lenient.store, "oldest_accepted", return_value=0):
        open_app(late_days=30).store.sweep()
        assert refusal(lenient.post(old)) == (422, "window_too_old")
    assert len(redis.client.keys(f"{prefix}*:ids:*")) == 1
    assert len(redis.client.keys(f"{prefix}*:labels:*")) == 1
    restarted = open_app(late_days=60)
    assert restarted.store.oldest_accepted("day") == TODAY - 39 * DAY
    assert refusal(restarted.post(old)) == (422, "window_too_old")
    assert restarted.post(recent).json["duplicate"]
    assert restarted.counted().total() == 2


def test_an_aggregator_with_a_wrong_clock_deletes_nothing(open_app):
    app, body = open_app(retention_days=30), batch()
    app.post(body)
    with mock.patch("time.time", return_value=time.time() + 1000 * DAY):
        app.store.sweep()
    assert app.post(body).json["duplicate"]
    assert app.counted().total() == 1


def test_counts_past_their_retention_are_deleted(open_app, redis, prefix):
    app, kept = open_app(shards=4), [fields(window=TODAY - 9 * DAY) for _ in range(8)]
    for each in kept + [fields(window=TODAY - 11 * DAY) for _ in range(8)]:
        app.post(msgpack.packb(each))
    open_app(late_days=10, retention_days=10).get("/livez")  # any request starts the upkeep
    wait_until(lambda: not redis.client.keys(f"{prefix}*:counts:*:{TODAY - 11 * DAY}:*"))
    assert app.counted() == expected(*kept)


def test_label_values_past_the_cap_count_as_other_on_every_aggregator(open_app):
    apps = [open_app(shards=4), open_app()]
    for index in range(10):
        apps[index % 2].post(batch(labels={"version": str(index % 5)}))
    apps[0].post(batch(labels={"version": "(other)"}))
    apps[0].post(batch(labels={"version": "(none)"}))
    assert label_counts(apps[0], "version") == {
        "0": 2,
        "1": 2,
        "2": 2,
        "(capped)": 4,
        "(other)": 1,
        "(none)": 1,
    }
    apps[0].post(batch(labels={"version": "4"}, window=TODAY - DAY))
    assert label_counts(apps[0], "version")["4"] == 1


def test_no_request_creates_unbounded_keys(open_app, redis, prefix):
    app = open_app(max_label_sets=4)

    def flood(start):
        for n in range(start, start + 60):
            platform = SCHEMA.labels["platform"].values[n % 3]
            app.post(batch(labels={"version": str(n // 3), "platform": platform}))
            app.post(batch(labels={f"label{n}": "x"}))
            app.post(batch(app=f"app{n}"))
            app.post(batch(window=TODAY + n + 1))
            app.post(batch(reports=[[f"metric{n}", THEME.id, [0]]]))
        return len(redis.client.keys(f"{prefix}*:counts:*")), len(app.counted())

    # Four combinations, and then the three listed platforms without a version.
    assert flood(0) == flood(60) == (7, 7)
    app.store.counters.flush()
    assert len(redis.client.keys(f"{prefix}*")) < 30
    assert app.counted().total() == 120


@pytest.mark.parametrize(
    ("old", "new", "labels", "code"),
    [
        ('app = "notes"', 'app = "mail"', {}, "unknown_app"),
        ("epsilon = 1.0", "epsilon = 2.0", {}, "unknown_definition"),
        ("[labels]", "[labels]\narm = ['a']", {"arm": "a"}, "unknown_label"),
        ("'linux'", "'linux', 'bsd'", {"platform": "bsd"}, "unknown_label"),
        ("[0-9.]+", "[0-9.b]+", {"version": "2b"}, "unknown_label"),
    ],
)
def test_shipping_before_registering_loses_nothing(open_app, old, new, labels, code):
    app, shipped = open_app(), Schema.parse(TOML.replace(old, new))
    reports = [report(shipped.definition("theme"), [1])]
    sent = fields(app=shipped.app, labels=labels, reports=reports)
    assert refusal(app.post(msgpack.packb(sent))) == (409, code)
    assert not app.counted()
    open_app([shipped])
    wait_until(lambda: app.post(msgpack.packb(sent)).status_code == 200)
    assert app.counted(shipped.app) == expected(sent)
    assert app.post(batch(labels={"platform": "linux"})).json["accepted"] == 1


def test_old_and_new_versions_are_merged_or_kept_apart(open_app):
    def version(values, epsilon):
        keys = {"type": "category", "values": numerals(values), "mechanism": "rr"}
        return Schema.parse(HEADER + metric_toml(epsilon=epsilon, **keys))

    versions = [version(3, 1), version(4, 1), version(4, 2)]
    app = open_app(versions)
    for count, schema in enumerate(versions, 1):
        app.post(batch(reports=[report(schema.definition("m"), bulk(*[0] * count))]), bulk=True)
    reply = open_app(versions[:1]).get("/v1/apps/notes/metrics/m").json
    assert (reply["reports"], reply["epsilon"]) == (5, 2)
    listed = {each["reports"]: each["included"] for each in reply["definitions"]}
    assert listed == {1: False, 2: True, 3: True}


def test_apps_on_one_server_share_neither_counts_nor_ids(open_app):
    app = open_app([SCHEMA, Schema.parse(TOML.replace('"notes"', '"mail"'))])
    sent = fields()
    for name in ("notes", "mail"):
        assert app.post(msgpack.packb({**sent, "app": name})).json["accepted"] == 1
    assert app.counted("notes") == app.counted("mail") == expected(sent)
    assert app.store.apps() == ["mail", "notes"]


def test_no_request_scans_redis(open_app):
    with RedisServer() as redis:
        app = open_app(redis=redis.url)
        app.post(batch(labels={"version": "1"}))
        for path in ("/healthz", "/metrics", "/v1/apps", "/v1/apps/notes/metrics/theme?by=window"):
            assert app.get(path).status_code == 200
        used = redis.client.info("commandstats")
    assert "cmdstat_hgetall" in used
    assert not [command for command in used if "scan" in command or "keys" in command]
