"""Under load and through each failure, what is counted is what was acknowledged, cell for cell."""

import os
import secrets
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from deniable_server.runtime.settings import Settings
from deniable_server.store import Store, StoreUnavailable
from store.kit import add, fold, history
from support.aggregator import COMMAND, Aggregator, clean_env, fetch, is_healthy, wait_until
from support.batches import THEME, TOML, TOOLS, counted, counted_at, expected
from support.lossy_proxy import LossyProxy
from support.processes import workers_of
from support.redis_servers import RedisCluster, RedisServer
from support.traffic import DEVICES, Traffic


class Rig:
    """Aggregators on one store: one for each number in `workers`."""

    def __init__(self, stack, redis, *flags, workers=(1,)):
        self.redis, self.prefix, self.acknowledged = redis, f"{secrets.token_hex(4)}:", []
        self.store_flags = ["--redis", redis.url, "--key-prefix", self.prefix]
        self.servers = [
            stack.enter_context(Aggregator(TOML, flags=[*self.store_flags, *flags, "--workers", n]))
            for n in workers
        ]

    def open_store(self):
        return closing(Store(Settings(redis=self.redis.url, key_prefix=self.prefix)))

    @contextmanager
    def traffic(self, *urls):
        with Traffic(*(urls or [server.url for server in self.servers])) as traffic:
            yield traffic
            traffic.advance()
        self.acknowledged += traffic.acknowledged
        assert counted_at(self.redis.url, key_prefix=self.prefix) == expected(*self.acknowledged)
        assert all("Traceback" not in server.log for server in self.servers)


@pytest.fixture(scope="module", params=["single", "cluster"])
def rig(request):
    with ExitStack() as stack:
        if request.param == "single":
            yield Rig(stack, stack.enter_context(RedisServer(proxied=True)), workers=(2, 1))
        else:
            yield Rig(stack, request.getfixturevalue("cluster"))


@pytest.mark.slow
def test_workers_killed_again_and_again(rig):
    server = rig.servers[0]
    with rig.traffic(server.url) as traffic:
        for _ in range(2):
            for worker in wait_until(lambda: workers_of(server)):
                os.kill(worker, signal.SIGKILL)
            traffic.advance()
    assert traffic.outcomes["no reply"]


@pytest.mark.slow
def test_a_primary_killed(rig):
    node = rig.redis.nodes[0]
    with rig.traffic() as traffic:
        node.kill()
        try:
            traffic.wait_for(503)
            assert fetch(f"{rig.servers[0].url}/healthz").status == 503
            assert fetch(f"{rig.servers[0].url}/livez").status == 200
            query = fetch(f"{rig.servers[0].url}/v1/apps/notes/metrics/theme")
            assert (query.status, query.json["error"]["code"]) == (503, "store_unavailable")
        finally:
            node.start()
        wait_until(lambda: all(is_healthy(server.url) for server in rig.servers))


def test_replies_from_redis_lost(rig):
    with rig.traffic() as traffic:
        try:
            for node in rig.redis.nodes:
                node.proxy.loss = 0.1
            for _ in range(3):
                traffic.wait_for("unsure")
        finally:
            for node in rig.redis.nodes:
                node.proxy.loss = 0
    assert traffic.outcomes[503]


def test_replies_to_devices_lost(rig):
    with closing(LossyProxy(rig.servers[0].port)) as proxy:
        proxy.loss = 0.3
        with rig.traffic(f"http://127.0.0.1:{proxy.port}") as traffic:
            traffic.wait_for("unsure")


def test_scripts_flushed(rig):
    with rig.traffic() as traffic:
        for _ in range(3):
            for node in rig.redis.nodes:
                node.client.script_flush()
            traffic.advance(15)


def test_redis_full(rig):
    node = rig.redis.nodes[0]
    with rig.traffic() as traffic:
        node.client.config_set("maxmemory", 1)
        try:
            traffic.wait_for(503)
            assert not is_healthy(rig.servers[0].url)
            assert rig.servers[0].get("/v1/apps/notes/metrics/theme")["reports"]
        finally:
            node.client.config_set("maxmemory", 0)


def test_folding_and_reading_under_load(rig):
    with rig.open_store() as store, rig.traffic() as traffic:
        for _ in range(4):
            traffic.advance(10)
            least = len(rig.acknowledged) + len(traffic.acknowledged)
            with ThreadPoolExecutor(1) as pool:
                folding = pool.submit(fold, store)
                while not folding.done():
                    reports = rig.servers[0].get("/v1/apps/notes/metrics/theme")["reports"]
                    most = len(rig.acknowledged) + len(traffic.acknowledged) + DEVICES
                    assert least <= reports <= most
            assert folding.result()


def test_an_export_under_load_holds_the_ids_of_exactly_its_counts(rig, tmp_path, open_app, command):
    with rig.traffic():
        assert command("export", tmp_path / "live", *rig.store_flags)[0] == 0
    copy = open_app()
    assert command("import", tmp_path / "live")[0] == 0
    assert 0 < copy.counted().total() < expected(*rig.acknowledged).total()
    add(copy.store, *rig.acknowledged)
    assert copy.counted() == expected(*rig.acknowledged)


@pytest.mark.slow
def test_slots_migrated(cluster):
    with ExitStack() as stack:
        rig = Rig(stack, cluster, "--shards", 2)
        with rig.traffic() as traffic:
            cluster.migrate(rig.prefix + "{0}", lambda: traffic.wait_for(503))
            traffic.advance()
            cluster.migrate(rig.prefix + "{store}", lambda: None)


@pytest.mark.slow
def test_a_fold_and_a_read_while_their_slots_migrate(cluster, open_store, prefix):
    store, sent = open_store(redis=cluster.url, shards=1), []

    def add_fold_and_read():
        for each in history(1, [1], seed=len(sent)):
            with suppress(StoreUnavailable):
                add(store, each)
                sent.append(each)
        with suppress(StoreUnavailable):
            fold(store)
        assert counted(store) == expected(*sent)

    add_fold_and_read()
    for tag in ("{0}", f"{{notes:{THEME.id.hex()}}}"):
        sent += (more := history(4, [0, 1], seed=len(sent)))
        wait_until(lambda: succeeds(store.commits.probe))
        add(store, *more)
        cluster.migrate(prefix + tag, add_fold_and_read)
    wait_until(lambda: succeeds(lambda: fold(store)))
    assert counted(store) == expected(*sent)


@pytest.mark.slow
def test_compact_killed_again_and_again_on_a_cluster(cluster, open_store, prefix):
    store, sent = open_store(redis=cluster.url, shards=8), history(600, range(1, 200))
    add(store, *sent)
    listings = [each.tallies("notes", THEME.id.hex()) for each in store.layout.shards]
    listings += [each.tallies("notes", TOOLS.id.hex()) for each in store.layout.shards]

    def unfolded():
        return store.layout.redis.pipeline([("ZRANGE", key, 0, -1) for key in listings])

    command = [*COMMAND, "compact", "--redis", cluster.url, "--key-prefix", prefix]
    for _ in range(4):
        before = unfolded()
        with subprocess.Popen(command, env=clean_env()) as compact:
            while unfolded() == before and compact.poll() is None:
                pass
            compact.kill()
        assert counted(store) == expected(*sent)
    assert any(unfolded())
    with subprocess.Popen(command, env=clean_env()) as compact:
        while compact.poll() is None:
            assert counted(store) == expected(*sent)
    assert not any(unfolded()) and counted(store) == expected(*sent)


def succeeds(action):
    with suppress(StoreUnavailable):
        action()
        return True


@pytest.mark.slow
def test_a_failover_with_replicas_awaited(monkeypatch):
    monkeypatch.setattr("deniable_server.store.group_commit.REPLICA_WAIT_MS", 100)
    with ExitStack() as stack:
        cluster = stack.enter_context(RedisCluster())
        primary = cluster.owner_of("{0}")
        replica = cluster.add_replica(primary)
        rig = Rig(stack, cluster, "--shards", 1, "--replicas", 1)
        with rig.traffic() as traffic:
            # What the primary takes from here on reaches no replica, and is lost with it.
            replica.client.config_set("masterauth", "wrong")
            replica.client.config_set("masteruser", "nobody")
            replica.client.client_kill_filter(_type="master")
            with rig.open_store() as store:
                is_folded = succeeds(lambda: fold(store))
            traffic.wait_for(503)
            primary.kill()
            replica.cluster("FAILOVER", "TAKEOVER")
            primary.start()
        assert not is_folded, "the replica would have brought back what was folded"
