"""Write mixer.json. It seals with pyhpke, which takes an ephemeral key and is not our library.

Run `python tests/vectors/mixer_generate.py`. Released vectors never change.
"""

import json
import random
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from pyhpke import AEADId, CipherSuite, KDFId, KEMId, KEMKey, KEMKeyPair

from deniable_shared import mixing
from deniable_shared.ohttp.keys import KeyConfig

SUITE = CipherSuite.new(KEMId.DHKEM_X25519_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.AES128_GCM)
# Each pool's window, cells, dummies and `by`, then a window's start and a cell.
CASES = [
    ("month", 2, 913, (), 1_767_225_600, 0),
    ("month", 11, 274, ("version", "os"), 1_767_225_600, 10),
    ("month", 14, 0, ("os", "version"), 1_767_225_600, 13),
    ("day", 1024, 4000, ("os",), 4_354_819_200, 1023),
    ("hour", 3, 70_000, (), -3600, 2),
]
JANUARY, WEEK_ACROSS = (1_767_225_600, 1_769_904_000), (1_769_385_600, 1_769_990_400)
# A window, its months, what each month was charged, a charge, and whether a limit of 100 pays it.
CHARGES = [
    (JANUARY, [672], {}, 100, True),
    (JANUARY, [672], {}, 101, False),
    (JANUARY, [672], {660: 100}, 100, True),
    (JANUARY, [672], {661: 91}, 10, False),
    (JANUARY, [672], {683: 91}, 10, False),
    (JANUARY, [672], {684: 100}, 100, True),
    (JANUARY, [672], {662: 90, 674: 90}, 10, True),
    (JANUARY, [672], {662: 46, 673: 45}, 10, False),
    (WEEK_ACROSS, [672, 673], {}, 50, True),
    (WEEK_ACROSS, [672, 673], {}, 51, False),
    (WEEK_ACROSS, [672, 673], {661: 90, 684: 90}, 10, True),
    (WEEK_ACROSS, [672, 673], {684: 91}, 10, False),
]


def key_pair(secret):
    private = X25519PrivateKey.from_private_bytes(secret)
    return KEMKeyPair(*map(KEMKey.from_pyca_cryptography_key, (private, private.public_key())))


def vectors():
    draw = random.Random(1).randbytes
    secret = draw(32)
    public_key = key_pair(secret).public_key
    key = public_key.to_public_bytes()
    answers = []
    for length, cells, dummies, by, window, cell in CASES:
        pool, ephemeral = mixing.Pool("notes", key, draw(8), length, cells, dummies, by), draw(32)
        info = mixing.seal_info(pool.id, window)
        enc, context = SUITE.create_sender_context(public_key, info, eks=key_pair(ephemeral))
        entry = {"id": pool.definition.hex(), "window": length, "cells": cells, "dummies": dummies}
        answers.append(
            {
                "entry": {**entry, "by": list(by)},
                "pool": pool.id.hex(),
                "window": window,
                "cell": cell,
                "info": info.hex(),
                "ephemeral_secret": ephemeral.hex(),
                "seal": (enc + context.seal(cell.to_bytes(2, "big"))).hex(),
            }
        )
    batch_id, labels = draw(16), {"version": "2.1", "os": "linux"}
    sealed = [(bytes.fromhex(each["pool"]), bytes.fromhex(each["seal"])) for each in answers[:3]]
    body = mixing.encode_answers("notes", batch_id, CASES[0][4], labels, sealed)
    return {
        "app": "notes",
        "secret_key": secret.hex(),
        "public_key": key.hex(),
        "gateway_key": KeyConfig(1, key).to_text(),
        "answers": answers,
        "batch": {
            "id": batch_id.hex(),
            "window": CASES[0][4],
            "labels": list(labels.items()),
            "answers": [0, 1, 2],
            "bytes": body.hex(),
        },
        "charges": [
            {
                "window": window,
                "months": months,
                "charged": list(charged.items()),
                "charge": charge,
                "limit": 100,
                "paid": paid,
            }
            for window, months, charged, charge, paid in CHARGES
        ],
    }


if __name__ == "__main__":
    Path(__file__).with_name("mixer.json").write_text(json.dumps(vectors(), indent=1) + "\n")
