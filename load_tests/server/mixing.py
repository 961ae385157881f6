"""The mixed route: its cryptography against bare X25519, and a shuffle of a million answers."""

import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from unittest import mock

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from figures import Figure, seconds

from deniable_server.mixer.shuffling import dummy_seals
from deniable_server.mixer.vault import Heap, Vault
from deniable_server.runtime.parallel import Cores
from deniable_server.runtime.settings import Settings
from deniable_shared import mixing, seals
from support import mixer
from support.aggregator import COMMAND, Aggregator, clean_env
from support.nginx import running
from support.processes import descendants_of, peak_bytes

ANSWERS, OPERATIONS = 1_000_000, 40_000


def measure(_):
    return [*cryptography(), *large_shuffle()]


def bare(count, makes_keys):
    """A seal needs a new key and an exchange. Opening one needs the exchange."""
    own, other = X25519PrivateKey.generate(), X25519PrivateKey.generate().public_key()
    for _ in range(count):
        (X25519PrivateKey.generate() if makes_keys else own).exchange(other)


def bare_rate(makes_keys):
    """On every core."""
    cores = os.cpu_count()
    with ProcessPoolExecutor(cores) as pool:
        work = partial(bare, makes_keys=makes_keys)
        return OPERATIONS * cores / seconds(lambda: list(pool.map(work, [OPERATIONS] * cores)))


def cryptography():
    key = X25519PrivateKey.generate()
    pool = mixing.Pool(
        "notes", key.public_key().public_bytes_raw(), bytes(8), "month", 300, 913, ()
    )
    parts, cells = [], Counter()
    opening = partial(seals.count_cells, key.private_bytes_raw(), pool.id, 0)
    with Cores() as cores:
        sealing_time = seconds(lambda: parts.extend(dummy_seals(pool, 0, cores)))
    with Cores() as cores:
        opening_time = seconds(lambda: [cells.update(each) for each in cores.map(opening, parts)])
    assert None not in cells
    for name, took, makes_keys in (
        ("Sealing", sealing_time, True),
        ("Opening", opening_time, False),
    ):
        rate = cells.total() / took
        yield Figure(f"{name}, seals/s", rate)
        yield Figure(
            f"{name} / bare X25519 on every core", rate / bare_rate(makes_keys), at_least=0.4
        )


def large_shuffle():
    aggregator = Aggregator(mixer.TOML)
    public_key = mixer.keyed(aggregator).key.config.public_key
    pool, other = (mixer.SCHEMA.entries[n].pool("notes", public_key) for n in ("theme", "failed"))
    with mixer.Mixer() as service, aggregator:
        service.add_pools([pool, other])
        fill(service, Heap(pool, mixer.WINDOW))
        command = [*COMMAND, "mixer", "fetch", "--data-dir", aggregator.data_dir]
        peaks, waits, began = {}, [], time.perf_counter()
        with running([*command, "--mixer", service.url], env=clean_env()) as fetch:
            while fetch.poll() is None:
                waits.append(seconds(lambda: send(service, other)))
                for pid in (
                    fetch.pid,
                    *descendants_of(fetch.pid),
                    *descendants_of(service.process.pid),
                ):
                    with suppress(OSError, IndexError):  # it has just ended
                        peaks[pid] = peak_bytes(pid)
                time.sleep(0.2)
        took = time.perf_counter() - began
        assert aggregator.get("/v1/apps/notes/metrics/theme")["reports"] == ANSWERS
    yield Figure("A million answers, shuffled and counted, s", took)
    yield Figure("Meanwhile: largest process, MB", max(peaks.values()) / 1e6, at_most=300)
    yield Figure("Meanwhile: slowest batch, ms", max(waits) * 1e3)


def send(service, pool):
    assert service.send(mixer.answers({pool: 0})).status == 200


def fill(service, heap):
    """A thousand real seals, each sent many times under new ids, and stored in pipelines."""
    sealed = list(seals.seal_each(heap.pool.key, heap.pool.id, heap.window, [0, 1] * 500))
    url = f"unix://{service.data_dir / 'redis.sock'}"
    with closing(Vault(Settings(redis=url, key_prefix="deniable-mixer:"))) as vault:
        calls = []
        with mock.patch.object(vault.redis, "confirmed", lambda call, _: calls.append(call) or b""):
            for _ in range(ANSWERS // len(sealed)):
                calls.clear()
                for seal in sealed:
                    vault.take(os.urandom(16), {}, {heap: seal})
                vault.redis.pipeline(calls)
