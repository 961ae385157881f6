"""An operator's view of real shuffles: nothing in them may tell an answer from a dummy."""

import os
from collections import Counter

import msgpack
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from scipy import stats

from deniable_shared import seals
from support.mixer import SCHEMA, WINDOW, Mixer, answers, opened

# For each of the few tests below.
FALSE_ALARM = 1e-7
SHUFFLES, ANSWERS = 12, 60
KEY = X25519PrivateKey.generate()
SECRET = KEY.private_bytes_raw()
POOL = SCHEMA.entries["theme"].pool("notes", KEY.public_key().public_bytes_raw())._replace(cells=8)


def faults(sent, shuffles, rereads):
    """`sent` has each shuffle's real seals in the order of arrival."""
    found, every = set(), Counter(seal for each in shuffles for seal in each)
    real = {seal for each in sent for seal in each}
    if shuffles != rereads:
        found.add("two forms")
    if any(every[seal] != 1 for seal in real):
        found.add("not in exactly one shuffle")
    if set(map(len, every)) != {50}:
        found.add("length")
    if len({seal[:32] for seal in every}) < len(every):
        found.add("reused key")
    places = [
        [own.index(seal) / len(own) for seal in each if seal in own]
        for each, own in zip(sent, shuffles, strict=True)
    ]
    arrival = np.concatenate([np.arange(len(each)) for each in places])
    places = np.concatenate(places)
    if (
        min(stats.kstest(places, "uniform").pvalue, stats.spearmanr(arrival, places).pvalue)
        < FALSE_ALARM
    ):
        found.add("order")
    dummies = [[seal for seal in each if seal not in real] for each in shuffles]
    counts = np.array(
        [[opened(SECRET, POOL, each)[cell] for cell in range(POOL.cells)] for each in dummies]
    )
    squares = ((counts - POOL.dummies / 2) ** 2).sum() / (POOL.dummies / 4)
    tails = stats.chi2.cdf(squares, counts.size), stats.chi2.sf(squares, counts.size)
    if min(*tails, stats.binomtest(counts.sum(), counts.size * POOL.dummies).pvalue) < FALSE_ALARM:
        found.add("binomial")
    bits = [
        np.unpackbits(np.frombuffer(b"".join(each), np.uint8)).reshape(-1, 400)
        for each in (real, every.keys() - real)
    ]
    gaps = np.abs(bits[0].mean(axis=0) - bits[1].mean(axis=0)) / np.sqrt(
        sum(0.25 / len(each) for each in bits)
    )
    if gaps.max() > stats.norm.isf(FALSE_ALARM / 800):
        found.add("bytes")
    return found


@pytest.fixture(scope="module")
def seen():
    sent, shuffles, rereads = [], [], []
    with Mixer() as mixer:
        assert mixer.add_pools([POOL]).status == 200
        for _ in range(SHUFFLES):
            bodies = [answers({POOL: at % 2}) for at in range(ANSWERS)]
            assert all(mixer.send(each).status == 200 for each in bodies)
            sent.append([msgpack.unpackb(each)["answers"][0][1] for each in bodies])
            for readings in (shuffles, rereads):
                shuffle_id, [(group, sealed)] = mixer.shuffle(POOL)
                readings.append(sealed)
            assert group["answers"] == ANSWERS
            mixer.acknowledge(POOL, shuffle_id)
        assert mixer.shuffle(POOL) is None and mixer.call("GET", "shuffles").json == []
    return sent, shuffles, rereads


def test_real_shuffles_pass(seen):
    assert faults(*seen) == set()


def planted(seen, change):
    sent, shuffles, _ = seen
    changed = [
        change(real, [each for each in own if each not in real])
        for real, own in zip(sent, shuffles, strict=True)
    ]
    return faults(sent, changed, changed)


@pytest.mark.slow
def test_planted_faults_are_caught(seen):
    sent, shuffles, _ = seen
    assert "order" in planted(seen, lambda real, dummies: real + dummies)
    assert "binomial" in planted(seen, lambda real, dummies: sorted(real + dummies[::2]))
    assert "reused key" in planted(
        seen, lambda real, d: sorted(real + [d[0][:32] + each[32:] for each in d])
    )
    assert "not in exactly one shuffle" in planted(
        seen, lambda real, dummies: sorted({*real, sent[0][0], *dummies})
    )
    assert "bytes" in planted(
        seen, lambda real, dummies: sorted(real + [each[:-1] + b"\0" for each in dummies])
    )
    again = list(seals.seal_each(POOL.key, POOL.id, WINDOW, [byte % 8 for byte in os.urandom(300)]))
    assert "two forms" in faults(sent, shuffles, [sorted(sent[0] + again), *shuffles[1:]])
