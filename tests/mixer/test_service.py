"""The mixer and its aggregator as real services, with real clients."""

import os
import random
import signal
import threading
import time
from contextlib import suppress
from http.client import HTTPException

import msgpack
import pytest

from deniable import Client
from deniable_server import defaults
from deniable_server.fetching import due_at
from deniable_server.service.gateway.key_file import add_key
from deniable_server.shuffles import LabelSet, PoolFields, Waiting, grouped
from deniable_shared import entropy, mixing
from deniable_shared.windows import end_of
from support.aggregator import Aggregator, bearer, fetch, is_healthy, wait_until
from support.commands import deniable
from support.mixer import SCHEMA, TOML, WINDOW, Mixer, answers, keyed
from support.processes import redis_of, workers_of
from support.redis_servers import RedisCluster

DAY = 86_400


class Both:
    def __init__(self, mixer, aggregator, key):
        self.mixer, self.aggregator, self.key = mixer, aggregator, key
        public = key.key.config.public_key
        self.pools = {name: each.pool("notes", public) for name, each in SCHEMA.entries.items()}

    def fetch(self):
        place = ("--data-dir", self.aggregator.data_dir, "--mixer", self.mixer.url)
        return deniable("mixer", "fetch", *place)

    def read(self, metric, query=""):
        return self.aggregator.get(f"/v1/apps/notes/metrics/{metric}{query}")


@pytest.fixture
def both():
    """Nothing is fetched, or even registered, until `fetch`."""
    aggregator = Aggregator(TOML, flags=["--workers", 1])
    key = keyed(aggregator)
    with Mixer() as mixer, aggregator:
        yield Both(mixer, aggregator, key)


def test_real_clients_answer_through_the_mixer(both, tmp_path):
    def run(device):
        options = {"gateway_key": both.key.key.config.to_text(), "count_automation": True}
        labels = {"platform": "linux", "version": "1.0"}
        with Client(
            SCHEMA, both.mixer.url, state_dir=tmp_path / str(device), labels=labels, **options
        ) as client:
            client.record("theme", "dark")
            if device % 4 == 0:
                client.record("failed", True)
        return client

    assert run(0).pending(), "a pool that is not registered yet: the device keeps its batch"
    assert both.fetch().status == 0
    for device in range(1, 301):
        assert not run(device).pending()
    assert "none was fetched" not in str(
        notes := both.read("theme")["notes"]
    ) and "No shuffle" in str(notes)
    assert "900 answers in 3 shuffles" in both.fetch().out
    failed, theme, active = map(both.read, ("failed", "theme", "active"))
    assert failed["reports"] == theme["reports"] == active["devices"] == 300
    for row, truth in ((failed["estimates"][0], 0.25), (theme["estimates"][1], 1)):
        assert abs(row["estimate"] - truth) < 5 * row["stderr"]
    assert both.read("failed", "?label.version=1.0")["reports"] == 300
    assert "The last shuffle came" in fetch(f"{both.aggregator.url}/apps/notes").body.decode()
    assert "0 answers" in both.fetch().out


def test_a_bad_seal_is_counted_apart_and_a_repeat_once(both):
    assert both.fetch().status == 0
    pool = both.pools["failed"]
    body = answers({pool: 0}, {"platform": "plan9", "secret": "x"})
    assert [both.mixer.send(body).json["duplicate"] for _ in range(2)] == [False, True]
    replayed = msgpack.packb({**msgpack.unpackb(body), "id": entropy.token(16)})
    assert both.mixer.send(replayed).json["accepted"] == 1, "repeats are never found by seal"
    for seal in (os.urandom(50), bytes(50)):
        assert (
            both.mixer.send(
                mixing.encode_answers("notes", entropy.token(16), WINDOW, {}, [(pool.id, seal)])
            ).status
            == 200
        )
    assert both.mixer.send(answers({pool: 999})).status == 200
    assert "2 answers in 1 shuffle; 3 seals held no valid answer" in both.fetch().out
    assert both.read("failed", "?by=label.platform")["groups"][0]["key"] == {
        "label.platform": "(few)"
    }
    assert "bad_seal" in fetch(f"{both.aggregator.url}/ingest").body.decode()


def test_a_batch_is_taken_whole_or_not_at_all(both):
    assert both.fetch().status == 0
    good, fewer = both.pools["failed"], both.pools["theme"]._replace(dummies=1)
    refusals = {
        "unknown_pool": [answers({good: 0, fewer: 0}), answers({good: 0}, app="other")],
        "window_too_old": [answers({good: 0}, window=1_577_836_800)],
        "bad_window": [answers({good: 0}, window=WINDOW + 1)],
        "bad_field": [
            answers({}),
            mixing.encode_answers("notes", bytes(16), WINDOW, {}, [(good.id, b"x")]),
        ],
        "bad_msgpack": [b"\xc1"],
        "too_large": [bytes(40_000)],
    }
    for code, bodies in refusals.items():
        assert [both.mixer.send(each).json["error"]["code"] for each in bodies] == [code] * len(
            bodies
        )
    assert both.mixer.call("GET", "shuffles").json == []
    for bad in (
        good._replace(cells=1000, dummies=5000),
        good._replace(key=bytes(32)),
        good._replace(window="x"),
    ):
        assert both.mixer.add_pools([bad]).json["error"]["code"] == "bad_pool"


def test_answers_wait_for_a_key_that_was_removed(both):
    assert both.fetch().status == 0
    assert both.mixer.send(answers({both.pools["theme"]: 1})).status == 200
    path = both.aggregator.data_dir / defaults.GATEWAY_KEYS_FILE
    kept = path.read_bytes()
    path.unlink()
    assert "deniable keys new" in both.fetch().err
    add_key(path)
    assert "a key or a schema that this aggregator lacks" in both.fetch().err
    assert "the last call failed" in str(both.read("theme")["notes"])
    path.write_bytes(kept)
    assert "1 answer in 1 shuffle" in both.fetch().out


def test_tokens_limits_and_metrics(monkeypatch):
    aggregator = Aggregator(TOML)
    key = keyed(aggregator)
    with Mixer(dev=False, flags=["--address-limit", 3]) as mixer, aggregator:
        both, token, other = Both(mixer, aggregator, key), mixer.admit(), mixer.admit("other")
        pool = both.pools["theme"]
        assert "DENIABLE_MIXER_TOKEN" in both.fetch().err
        assert mixer.add_pools([pool], other).status == mixer.call("GET", "shuffles").status == 401
        monkeypatch.setenv("DENIABLE_MIXER_TOKEN", f"{other},{token}")
        assert both.fetch().status == 0
        assert (
            mixer.call("POST", f"shuffles/{pool.id.hex()}/{WINDOW}", b"", other, "other").status
            == 404
        )
        sent = [mixer.send(answers({pool: 0}), {"X-Forwarded-For": "8.8.8.8"}) for _ in range(4)]
        assert [each.status for each in sent] == [200, 200, 200, 429]
        assert "3 answers in 1 shuffle" in both.fetch().out
        assert mixer.send(answers({pool: 0})).status == 200
        assert "1 answer wait" in both.fetch().out
        assert fetch(f"{mixer.url}/metrics").status == 401

        def scrape():
            return fetch(f"{mixer.url}/metrics", headers=bearer(mixer.read_token)).body.decode()

        wait_until(lambda: "address_limited" in scrape())
        assert 'deniable_mixer_waiting_answers{app="notes"} 1.0' in scrape()
        stored = b"".join(each.read_bytes() for each in mixer.data_dir.rglob("*.aof"))
        assert b"8.8.8.8" not in stored and token.encode() not in stored and pool.id in stored


@pytest.mark.slow
def test_on_a_cluster_with_the_aggregator_fetching_by_itself():
    with RedisCluster() as cluster, Mixer(flags=["--redis", cluster.url]) as mixer:
        aggregator = Aggregator(TOML, flags=["--mixer", mixer.url, "--redis", cluster.url])
        both = Both(mixer, aggregator, keyed(aggregator))
        with aggregator:
            last_month = (
                int(time.mktime((*time.gmtime(WINDOW - 40 * DAY)[:2], 1, 0, 0, 0, 0, 0, 0)))
                - time.timezone
            )
            body = answers(dict.fromkeys(both.pools.values(), 0), window=last_month)
            wait_until(lambda: mixer.send(body).status == 200)
            wait_until(lambda: all(both.read(name)["reports"] == 1 for name in both.pools))


def test_small_label_sets_wait_and_then_lose_labels_from_the_last():
    pool = SCHEMA.entries["failed"].pool("notes", b"")._replace(dummies=200)
    sizes = {
        ("linux", "1.0"): (300, 5),
        ("linux", "1.1"): (150, 150),
        ("linux", "1.2"): (60, 60),
        ("macos", "1.0"): (30, 30),
    }
    sets = [LabelSet((("platform", p), ("version", v)), *each) for (p, v), each in sizes.items()]

    def groups(takes_all):
        found = grouped(pool, sets, takes_all).items()
        return {
            tuple(dict(labels).values()): sum(each.waiting for each in own) for labels, own in found
        }

    assert groups(False) == {("linux", "1.0"): 5}
    assert groups(True) == {("linux", "1.0"): 5, ("linux", "(few)"): 210, ("(few)", "(few)"): 30}


def test_when_the_aggregator_asks():
    fields, end = PoolFields.of(SCHEMA.entries["theme"].pool("notes", b"")), end_of("month", WINDOW)

    def due(answers, last):
        return due_at(Waiting("", fields, WINDOW, answers, answers, 1, last, False))

    assert due(100 * fields.dummies, WINDOW) == WINDOW + 3600
    assert due(1000, 0) == due(1000, WINDOW) == end + 3600
    assert due(5, end + 4000) == end + 119 * DAY
    assert due(5, end + 119 * DAY) == end + 120 * DAY + 3600
    assert due(5, end + 200 * DAY) == end + 200 * DAY + 3600


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_through_a_hundred_kills_each_answer_counts_once_and_no_shuffle_has_two_forms():
    chance, stop, acknowledged, forms = random.Random(1), threading.Event(), [], {}
    with Mixer() as mixer:
        aggregator = Aggregator(TOML, flags=["--mixer", mixer.url])
        both = Both(mixer, aggregator, keyed(aggregator))

        def device():
            while not stop.is_set():
                body, is_taken = answers(dict.fromkeys(both.pools.values(), 0)), False
                while not is_taken:
                    with suppress(OSError, HTTPException):
                        is_taken = mixer.send(body).status == 200
                    time.sleep(0.02)
                acknowledged.append(body)

        def onlooker():
            """Has shuffles made, which the aggregator then takes, and notes the bytes of each."""
            while not stop.wait(0.1):
                with suppress(OSError, HTTPException, AssertionError):
                    shuffle_id, groups = mixer.shuffle(both.pools["theme"]) or ("", [])
                    if all(
                        len(seals) == group["seals"] and len(seals[-1]) == 50
                        for group, seals in groups
                    ):
                        forms.setdefault(shuffle_id, set()).add(repr(groups))

        with aggregator:
            threads = [
                threading.Thread(target=each, daemon=True) for each in (device, device, onlooker)
            ]
            for thread in threads:
                thread.start()
            for kill in range(100):
                time.sleep(chance.uniform(0.1, 0.6))
                server = chance.choice([mixer, aggregator])
                if kill % 10 == 0:
                    server.stop(signal.SIGKILL)
                    server.start()
                else:
                    find = chance.choice([lambda s: workers_of(s)[0], redis_of])
                    os.kill(wait_until(lambda: found(find, server)), signal.SIGKILL)  # noqa: B023
                    time.sleep(0.1)
                    wait_until(lambda: is_healthy(server.url))  # noqa: B023
            stop.set()
            for thread in threads:
                thread.join(60)
            wait_until(lambda: both.fetch().status == 0 and not mixer.call("GET", "shuffles").json)
            assert [both.read(name)["reports"] for name in both.pools] == [len(acknowledged)] * 3
    assert len(forms) > 10 and all(len(each) == 1 for each in forms.values())


def found(find, server):
    with suppress(IndexError, StopIteration, ValueError, OSError):
        return find(server)
