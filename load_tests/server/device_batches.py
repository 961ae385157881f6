"""Five-report device batches, durable and counted once, in the clear and sealed.

Plain ones are set against an empty Flask route on the same HTTP server, at its best setting.
"""

import json
import random
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from figures import Figure
from redis import Redis
from workload import FIVE_METRICS, PLATFORMS, VALUES, day

from deniable import Schema
from deniable_server.defaults import GATEWAY_KEYS_FILE
from deniable_server.runtime.bodies import CONNECTIONS as BACKPRESSURE
from deniable_server.service.gateway.key_file import add_key
from deniable_shared import ohttp, wire
from deniable_shared.ohttp.sealing import seal_request
from support.aggregator import Aggregator, free_port, is_healthy, wait_until
from support.nginx import running
from support.processes import cpu_seconds, descendants_of, workers_of
from support.relay import inner
from support.released import SECOND, released_variables

HERE = Path(__file__).parent
CONNECTIONS = 64
THREAD_COUNTS = (1, 2, 4, 64)


def measure(arguments):
    # The rate limit is checked as ever, but set where a fast machine cannot reach it.
    flags = ["--rate-limit", 10**7]
    server = Aggregator(FIVE_METRICS, dev=False, flags=flags)
    seconds, folder = arguments.seconds, server.folder
    threads = max(THREAD_COUNTS, key=lambda count: empty_rate(count, folder))
    released = Aggregator(FIVE_METRICS, dev=False, flags=flags, env=released_variables(SECOND))
    with server, released, empty_route(threads) as (empty_url, empty_pid):
        templates = write_batches(folder / "batches")
        config = add_key(server.data_dir / GATEWAY_KEYS_FILE).key.config
        redis = Redis(unix_socket_path=str(server.data_dir / "redis.sock"))
        empty, plain, before, sealed, redis_time = [], [], [], [], 0
        for _ in range(arguments.rounds):
            empty.append(with_cpu(descendants_of(empty_pid), empty_url, seconds, folder, False))
            before.append(wrk(released.url + wire.PATH, seconds, folder, posts=True))
            redis_time -= redis_seconds(redis)
            plain.append(
                with_cpu(workers_of(server), server.url + wire.PATH, seconds, folder, True)
            )
            redis_time += redis_seconds(redis)
            enough = int(max(run["requests"] for run in plain) * 1.1)
            script = write_sealed(folder / "sealed", config, islice(cycle(templates), enough))
            sealed.append(run_wrk(server.url + ohttp.GATEWAY_PATH, seconds, folder, *script))
        answered = sum(run["requests"] for run in plain + sealed)
        counted = server.get("/v1/apps/notes/metrics/theme")["reports"]
        # Requests in flight when wrk stops are counted but not answered.
        assert answered <= counted <= answered + 2 * arguments.rounds * (CONNECTIONS + 1)
        ids = [key for key in redis.scan_iter() if b":ids:" in key or b":id-windows" in key]
        id_bytes = sum(redis.memory_usage(key, samples=0) for key in ids)
    plain_batches = sum(run["requests"] for run in plain)
    return [
        Figure("Empty Flask route, best number of threads", threads),
        *speed_of("Empty Flask route", empty),
        *speed_of("Device batches", plain),
        *speed_of("Sealed batches", sealed),
        Figure("Device batches / empty route", ratio(plain, empty)),
        Figure("Device batches / the last release's", ratio(plain, before), at_least=1),
        Figure("Worker CPU microseconds per batch", median(run["cpu"] for run in plain) * 1e6),
        Figure("Worker CPU per batch / empty route's", ratio(plain, empty, "cpu"), at_most=0.8),
        Figure("Sealed batches / device batches", ratio(sealed, plain), at_least=0.5),
        Figure("Redis CPU microseconds per batch", redis_time / plain_batches * 1e6),
        Figure("Redis bytes per batch id", id_bytes / counted, at_most=32),
    ]


def speed_of(name, runs):
    yield Figure(f"{name}, requests/s", median(run["rate"] for run in runs))
    yield Figure(f"{name}, p99 ms", median(run["p99_ms"] for run in runs))


def ratio(runs, others, key="rate"):
    return median(run[key] / other[key] for run, other in zip(runs, others, strict=True))


def with_cpu(workers, *arguments):
    """Redis and wrk share the cores, so a worker's own time tells more than the rate."""
    before = sum(map(cpu_seconds, workers))
    run = wrk(*arguments)
    return {**run, "cpu": (sum(map(cpu_seconds, workers)) - before) / run["requests"]}


def redis_seconds(redis):
    cpu = redis.info("cpu")
    return cpu["used_cpu_sys"] + cpu["used_cpu_user"]


def empty_rate(threads, folder):
    with empty_route(threads) as (url, _):
        return wrk(url, 2, folder, posts=False)["rate"]


@contextmanager
def empty_route(threads):
    port = free_port()
    options = f"--interface wsgi --http 1 --no-ws --log-level error --port {port}"
    options += f" --blocking-threads {threads} --backpressure {BACKPRESSURE}"
    # Granian copies the environment into every WSGI request, so the baseline gets none.
    command = [sys.executable, "-m", "granian", *options.split(), "empty_flask:app"]
    with running(command, cwd=HERE, env={}) as process:
        wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}"))
        yield f"http://127.0.0.1:{port}/healthz", process.pid


def write_batches(path):
    """Gives each batch as the bytes before its id and those after."""
    schema, placeholder, templates = Schema.parse(FIVE_METRICS), secrets.token_bytes(16), []
    for _ in range(5000):
        values = {
            "crashed": random.random() < 0.1,
            "theme": str(random.randrange(3)),
            "language": str(random.randrange(VALUES)),
            "minutes": random.uniform(0, 480),
            "disk": random.uniform(0, 500),
        }
        labels = {"platform": random.choice(PLATFORMS), "version": random.choice(["1.0", "1.1"])}
        reports = [(n, schema.definition(n).id, schema.randomize(n, v)) for n, v in values.items()]
        batch = wire.encode_batch("notes", placeholder, day(), labels, reports)
        templates.append(batch.split(placeholder))
    path.write_text("\n".join(f"{before.hex()} {after.hex()}" for before, after in templates))
    return templates


def write_sealed(path, config, templates):
    """Each has a new id and a seal of its own. Gives wrk's script and its arguments."""
    requests = [seal_request(config, inner(secrets.token_bytes(16).join(t)))[0] for t in templates]
    (size,) = set(map(len, requests))
    path.write_bytes(b"".join(requests))
    return "sealed.lua", path, str(size)


def wrk(url, seconds, folder, posts):
    script = ["batches.lua", folder / "batches", secrets.token_hex(4)] if posts else []
    return run_wrk(url, seconds, folder, *script)


def run_wrk(url, seconds, folder, sender=None, *arguments):
    if not shutil.which("wrk"):
        sys.exit("This load test needs wrk (apt install wrk, or brew install wrk).")
    parts = filter(None, ["summary.lua", sender])
    (script := folder / "wrk.lua").write_text("".join((HERE / part).read_text() for part in parts))
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s", "-s", script]
    command = ["wrk", *options, url, "--", *arguments]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    run = json.loads(output.splitlines()[-1])
    assert not run["failed"], output
    return {**run, "rate": run["requests"] / run["seconds"]}
