"""Pool ids, seals and the device's batch, against vectors that another HPKE library made."""

import json
from hashlib import sha256
from pathlib import Path

import msgpack
import pytest

from deniable_shared import mixing, seals
from deniable_shared.core import budget
from deniable_shared.mixing import Pool

pytestmark = pytest.mark.quick

VECTORS = json.loads((Path(__file__).parents[1] / "vectors" / "mixer.json").read_text())
SECRET, KEY = bytes.fromhex(VECTORS["secret_key"]), bytes.fromhex(VECTORS["public_key"])
ENTRIES = [case["entry"] for case in VECTORS["answers"]]


def pool_of(entry):
    return [entry[key] for key in ("window", "cells", "dummies", "by")]


def sealed_batch(labels, entries):
    reports = [["m", entry["id"], [1], pool_of(entry)] for entry in entries]
    return mixing.sealed_batch(
        "notes", KEY, {"id": "00" * 16, "start": 0, "labels": labels, "reports": reports}
    )


POOL = Pool.of("notes", KEY, ENTRIES[0]["id"], pool_of(ENTRIES[0]))


def opened(sealed, pool_id=POOL.id, window=0, secret=SECRET):
    return next(seals.open_each(secret, pool_id, window, [sealed]))


@pytest.mark.parametrize("case", VECTORS["answers"], ids=lambda case: case["pool"][:8])
def test_the_vectors_hold(case):
    pool = Pool.of(VECTORS["app"], KEY, case["entry"]["id"], pool_of(case["entry"]))
    assert pool.id.hex() == case["pool"]
    assert opened(bytes.fromhex(case["seal"]), pool.id, case["window"]) == case["cell"]


def test_a_pool_id_is_the_hash_of_the_specified_bytes():
    spelt = b"\x97\xa5notes\xc4\x20" + KEY + b"\xc4\x08" + POOL.definition
    assert POOL.id == sha256(spelt + b"\xa5month\x02\xcd\x03\x91\x90").digest()


def test_the_batch_has_the_vector_s_bytes():
    batch = VECTORS["batch"]
    cases = [VECTORS["answers"][at] for at in batch["answers"]]
    answers = [(bytes.fromhex(case["pool"]), bytes.fromhex(case["seal"])) for case in cases]
    batch_id, labels = bytes.fromhex(batch["id"]), dict(batch["labels"])
    body = mixing.encode_answers("notes", batch_id, batch["window"], labels, answers)
    assert body.hex() == batch["bytes"]


def test_a_seal_opens_only_for_its_pool_window_and_key():
    sealed = mixing.seal(KEY, POOL.id, 0, 1)
    assert len(sealed) == mixing.SEAL_BYTES
    assert opened(sealed) == 1
    assert opened(sealed, pool_id=POOL._replace(dummies=912).id) is None
    assert opened(sealed, window=3600) is None
    assert opened(sealed, secret=bytes(range(32))) is None


@pytest.mark.parametrize("junk", [bytes(50), b"\xff" * 50, b"\x01" + bytes(49)])
def test_junk_and_keys_of_low_order_do_not_open(junk):
    assert opened(junk) is None


def test_a_batch_carries_only_the_labels_that_its_pools_name():
    labels = {"os": "linux", "version": "2.1", "plan": "free"}

    def carried(*entries):
        body = sealed_batch(labels, entries)
        return msgpack.unpackb(body)["labels"]

    assert carried(ENTRIES[0]) == {}
    assert carried(ENTRIES[0], ENTRIES[1]) == {"os": "linux", "version": "2.1"}


def test_a_month_of_twenty_answers_is_under_3_kb():
    body = sealed_batch(
        {"version": "2.1"}, [{**ENTRIES[1], "id": f"{at:016x}"} for at in range(20)]
    )
    assert len(msgpack.unpackb(body)["answers"]) == 20
    assert len(body) < 2000


@pytest.mark.parametrize("case", VECTORS["charges"])
def test_any_twelve_months_stay_within_the_limit(case):
    paid = {str(month): charge for month, charge in case["charged"]}
    refusal = budget.pay_mixer(paid, *case["window"], case["charge"], case["limit"])
    assert (refusal is None) == case["paid"]
    assert all(str(month) in paid for month in case["months"]) == case["paid"]
