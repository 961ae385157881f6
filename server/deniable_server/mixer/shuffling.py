"""Make a shuffle: pick the answers, add dummies to each label set, and hide their order."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, repeat

import numpy as np

from deniable_server.mixer.vault import Heap, Vault
from deniable_server.runtime.parallel import Cores
from deniable_server.shuffles import PART_BYTES, Group, Shuffle, dummy_counts, grouped
from deniable_shared.mixing import SEAL_BYTES, Pool
from deniable_shared.seals import seal_joined

# Of one label set in one shuffle, which bounds the memory. The rest wait for the next.
MOST_ANSWERS = 1_500_000
_SEALS_PER_JOB = 2048


def make_shuffle(vault: Vault, heap: Heap, takes_all: bool, progress: Callable[[], object]) -> None:
    made, shuffle = vault.history(heap)[0], Shuffle(secrets.token_hex(16), [])
    last_seals = {}
    with Cores() as cores:
        for labels, members in grouped(heap.pool, vault.label_sets(heap), takes_all).items():
            seals = bytearray()
            for each in members:
                each = each._replace(waiting=min(each.waiting, MOST_ANSWERS))
                for some in vault.waiting_seals(heap, each):
                    seals += some
                last_seals[each] = bytes(seals[-SEAL_BYTES:])
            answers = len(seals) // SEAL_BYTES
            for some in dummy_seals(heap.pool, heap.window, cores):
                seals += some
                progress()
            # A seal starts with a fresh random key. So this order is random, and since it follows
            # from the seals alone, it cannot tell when they came or who made them.
            np.frombuffer(seals, f"S{SEAL_BYTES}").sort()
            starts = range(0, len(seals), PART_BYTES)
            for start in starts:
                vault.add_part(heap, shuffle.id, bytes(seals[start : start + PART_BYTES]))
                progress()
            shuffle.groups.append(
                Group(dict(labels), answers, len(seals) // SEAL_BYTES, len(starts))
            )
    if shuffle.groups:
        vault.store(heap, made, shuffle, last_seals)


def dummy_seals(pool: Pool, window: int, cores: Cores) -> Iterator[bytes]:
    """Each is sealed as a device seals its answer, under a fresh ephemeral key."""
    counts = dummy_counts(pool.cells, pool.dummies)
    cells = chain.from_iterable(map(repeat, range(pool.cells), counts))
    jobs = iter(lambda: list(islice(cells, _SEALS_PER_JOB)), [])
    return cores.map(partial(seal_joined, pool.key, pool.id, window), jobs)
