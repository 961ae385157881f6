"""What the store asks of a Redis that it did not start."""

import json
import signal
from contextlib import closing

import pytest
import trustme

from deniable import Schema
from deniable_server.runtime.settings import Settings
from deniable_server.store import Store
from deniable_server.store.layout import FORMAT
from deniable_shared.errors import DeniableError
from support.aggregator import free_port, wait_until
from support.batches import DAY, SCHEMA, TODAY, TOML, batch
from support.redis_servers import RedisServer


def open_store_at(url):
    with closing(Store(Settings(redis=url))):
        pass


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-random"])
def test_a_redis_that_may_evict_any_key_is_refused_even_without_config(policy):
    with RedisServer(maxmemory_policy=policy, rename_command='CONFIG ""') as redis:
        with pytest.raises(DeniableError, match=f"{policy}.*volatile-lru.*parameter group"):
            open_store_at(redis.url)
        assert redis.client.dbsize() == 0


@pytest.mark.parametrize("policy", ["volatile-lru", "volatile-ttl"])
def test_evicting_every_key_that_expires_loses_nothing(open_app, policy):
    with RedisServer(maxmemory_policy=policy) as redis:
        app = open_app(redis=redis.url)
        bodies = [batch(window=TODAY - n % 2 * DAY, labels={"version": str(n)}) for n in range(9)]
        assert all(app.post(body).json["accepted"] for body in bodies)
        list(app.store.fold())
        secret, counted = app.store.tokens.add("notes", "ci"), app.counted()
        app.store.sessions.void("signed out", 2**40)
        app.store.counters.flush()
        redis.client.config_set("maxmemory", 1)
        assert app.post(batch()).status_code == 503
        assert redis.client.info("stats")["evicted_keys"]
        redis.client.config_set("maxmemory", 0)
        assert all(app.post(body).json["duplicate"] for body in bodies)
        assert open_app(redis=redis.url).counted() == counted
        assert app.store.tokens.find(secret) and app.store.sessions.is_void("signed out")


@pytest.mark.parametrize(
    ("options", "warning"),
    [({"appendonly": "no"}, "not durable"), ({"appendfsync": "everysec"}, "everysec")],
)
def test_a_redis_that_is_not_durable_gets_a_warning(open_app, caplog, options, warning):
    with RedisServer(**options) as redis:
        open_app(redis=redis.url)
    assert warning in caplog.text


def test_managed_redis_with_tls_a_password_no_config_and_a_key_prefix(
    open_app, prefix, tmp_path, caplog
):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    pem = tmp_path / "redis.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = {"tls_port": port, "tls_cert_file": pem, "tls_key_file": pem, "tls_auth_clients": "no"}
    user = f"app on >p@ss ~{prefix}* +@all -@admin -@dangerous +info"
    with RedisServer(requirepass="other", user=user, **tls) as redis:
        url = f"rediss://app:p%40ss@127.0.0.1:{port}/2?ssl_ca_certs={tmp_path / 'ca.pem'}"
        app = open_app(redis=url)
        assert "CONFIG is forbidden" in caplog.text
        body = batch(labels={"version": "1"})
        redis.client.execute_command("ACL", "SETUSER", "app", "-hincrby")
        assert app.post(batch()).status_code == 503
        redis.client.execute_command("ACL", "SETUSER", "app", "+hincrby")
        assert app.post(body).json["accepted"] == 1
        app.store.sweep()
        assert app.get("/v1/apps/notes/metrics/theme").json["reports"] == 1
        for wrong in (url.replace("p%40ss", "s3cret"), url.partition("?")[0]):
            with pytest.raises(DeniableError, match=r"password|certificate") as refusal:
                open_store_at(wrong)
            assert "s3cret" not in str(refusal.value)


def test_a_cluster_is_detected_and_every_primary_gets_shards(open_app, cluster, prefix):
    app = open_app(redis=cluster.url)
    assert len(app.store.layout.shards) == 64
    assert all(node.client.keys(f"{prefix}*:state") for node in cluster.nodes)


def test_the_shard_count_never_changes(open_app):
    open_app(shards=4)
    assert len(open_app().store.layout.shards) == 4
    with pytest.raises(DeniableError, match="has 4 shard"):
        open_app(shards=8)


def test_a_newer_format_is_refused_at_start_and_while_running(open_app, redis):
    app = open_app()
    for key in (app.store.layout.shared.meta, app.store.layout.shards[0].state):
        redis.client.hset(key, "format", FORMAT + 1)
    assert app.post(batch()).status_code == app.get("/healthz").status_code == 503
    with pytest.raises(DeniableError, match=f"format {FORMAT + 1}.*upgrade"):
        open_app()


def test_a_schema_from_a_newer_aggregator_spoils_no_other(open_app, redis):
    keys, stored = open_app().store.layout.shared, SCHEMA.to_json()
    stored["metrics"][0]["mechanism"] = "not invented yet"
    redis.client.hset(keys.schemas, "newer", json.dumps(stored))
    redis.client.zadd(keys.schema_order, {"newer": 1})
    assert open_app().post(batch()).json["accepted"] == 1


def test_a_redis_that_forgot_everything_is_set_up_again(open_app, caplog):
    with RedisServer(appendonly="no") as redis:
        app = open_app([SCHEMA, Schema.parse(TOML.replace("1000", "999"))], redis=redis.url)
        app.post(batch())
        redis.kill()
        redis.start()
        wait_until(lambda: app.post(batch()).status_code == 200)
        assert [schema.budget.epsilon for schema in app.store.schemas("notes")] == [1000, 999]
    assert "lost the store's data" in caplog.text


def test_a_commit_that_times_out_and_runs_later_counts_once(open_app):
    with RedisServer() as redis:
        app, body = open_app(redis=f"{redis.url}?socket_timeout=1"), batch()
        wait_until(lambda: app.get("/healthz").status_code == 200)
        redis.process.send_signal(signal.SIGSTOP)
        reply = app.post(body)
        redis.process.send_signal(signal.SIGCONT)
        assert reply.status_code == 503 and str(redis.port) not in reply.text
        wait_until(lambda: app.post(body).status_code == 200)
        assert open_app(redis=redis.url).counted().total() == 1


def test_a_full_redis_can_still_be_opened_and_read(open_app):
    with RedisServer() as redis:
        open_app(redis=redis.url).post(batch())
        redis.client.config_set("maxmemory", 1)
        app = open_app(redis=redis.url)
        assert app.post(batch()).status_code == 503
        assert "deniable_store_up 0.0" in app.get("/metrics").text
        assert app.counted().total() == 1


def test_with_its_replica_frozen_or_gone_a_store_is_unhealthy_and_acknowledges_nothing(
    open_app, monkeypatch
):
    monkeypatch.setattr("deniable_server.store.group_commit.REPLICA_WAIT_MS", 100)
    with (
        RedisServer(repl_diskless_sync_delay=0) as primary,
        RedisServer(replicaof=f"127.0.0.1 {primary.port}") as replica,
    ):
        with pytest.raises(DeniableError, match="is a replica"):
            open_store_at(replica.url)
        app, body = open_app(redis=primary.url, replicas=1), batch()
        wait_until(lambda: app.post(batch()).status_code == 200)
        replica.process.send_signal(signal.SIGSTOP)
        assert app.get("/healthz").status_code == 503
        replica.process.send_signal(signal.SIGCONT)
        wait_until(lambda: app.get("/healthz").status_code == 200)
        replica.kill()
        assert [app.post(body).status_code for _ in range(2)] == [503, 503]
        assert app.get("/healthz").status_code == 503
        replica.start()
        wait_until(lambda: app.post(body).status_code == 200)
        replica.client.replicaof("NO", "ONE")
        assert open_app(redis=replica.url).post(body).json["duplicate"]
