"""A year of one metric, as the first release holds and reads it, and after `deniable compact`."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from figures import Figure, seconds

from support.aggregator import COMMAND, Aggregator, clean_env, wait_until
from support.redis_servers import RedisServer
from support.released import released_variables
from support.schemas import HEADER, metric_toml, numerals

DAYS, LABEL_SETS, REPORTS = 365, 20, 1280
TOML = "".join(
    [
        HEADER,
        f"[labels]\nversion = {numerals(LABEL_SETS)}\n",
        metric_toml(type="category", values=numerals(500)),
    ]
)
NOT_DURABLE = {"DENIABLE_ACCEPT_LOST_REPORTS": "1"}
YEAR = "/v1/apps/notes/metrics/m"


def measure(_):
    return [figure for shards in (1, 64) for figure in compare(shards)]


def compare(shards):
    with RedisServer(appendonly="no") as redis:
        writer = Path(__file__).with_name("history_writer.py")
        command = [sys.executable, writer, redis.url, TOML, *map(str, (shards, DAYS, REPORTS))]
        subprocess.run(command, env=clean_env(**released_variables()), check=True)
        old_reply, before = observe(redis, released_variables(), runs=1 if shards > 1 else 3)
        compact = [*COMMAND, "compact", "--redis", redis.url]
        compacting = seconds(lambda: subprocess.run(compact, env=clean_env(), check=True))
        new_reply, after = observe(redis, {}, runs=9)
    assert new_reply["reports"] == old_reply["reports"] == DAYS * LABEL_SETS * REPORTS
    for old, new in zip(old_reply["estimates"], new_reply["estimates"], strict=True):
        assert abs(old["estimate"] - new["estimate"]) < 1e-9
    name = f"{shards} shard(s)"
    figures = [Figure(f"{name}: compact, s", compacting)]
    for what, old in before.items():
        figures += [
            Figure(f"{name}: {what}, released", old),
            Figure(f"{name}: {what}", after[what]),
            Figure(f"{name}: {what}, % of released", 100 * after[what] / old, at_most=10),
        ]
    return figures


def get(url):
    """With no time limit: the first release can take minutes."""
    with build_opener(ProxyHandler({})).open(url) as reply:
        return json.load(reply)


def observe(redis, variables, runs):
    def stat(section, name):
        return redis.client.info(section)[name]

    def read(path):
        sent, replies = stat("stats", "total_net_output_bytes"), []
        took = seconds(lambda: replies.append(get(server.url + path)))
        return replies[0], took, stat("stats", "total_net_output_bytes") - sent

    wait_until(lambda: not stat("memory", "lazyfree_pending_objects"))
    memory = stat("memory", "used_memory")
    with Aggregator(flags=["--redis", redis.url], env=variables | NOT_DURABLE) as server:
        replies, times, sizes = zip(*[read(YEAR) for _ in range(runs)], strict=True)
        by_month = median(read(f"{YEAR}?by=month")[1] for _ in range(runs))
        filtered = read(f"{YEAR}?label.version=7")[2]
    return replies[0], {
        "Redis MB": memory / 1e6,
        "year's query, ms": median(times) * 1e3,
        "year by month, ms": by_month * 1e3,
        "MB read": sizes[0] / 1e6,
        "MB read for one label set": filtered / 1e6,
    }
