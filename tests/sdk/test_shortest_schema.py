"""Two faults that a schema with no optional key must not have, shown with real clients."""

import random
from collections import Counter

import numpy as np
import pytest

import deniable
from deniable_server.query.answers import run_comparison
from deniable_server.query.parameters import Query
from deniable_server.tools.memory_source import MemorySource
from sdk.kit import DAY, NOON, give_secret
from support.seeded import seeded_entropy

TOP = 'format = 3\napp = "notes"\n[labels]\narm = ["a", "b"]\n[metrics.m]\n'


def run(schema, server, folder, now, arm="a", value=None):
    options = {"state_dir": folder, "labels": {"arm": arm}, "exit_timeout": 60, "strict": True}
    with deniable.Client(schema, server.url, clock=lambda: now, **options) as client:
        if value is not None:
            client.record("m", value)


def test_who_sends_does_not_tell_who_failed(server, tmp_path):
    schema, sent = deniable.Schema.parse(TOP + 'type = "string"\nmax_length = 16'), {}
    for value in ("KeyError", None):
        for device in range(30):
            give_secret(
                folder := tmp_path / f"{value}{device}", random.Random(device).randbytes(16)
            )
            before = len(server.bodies)
            run(schema, server, folder, NOON, value=value)
            sent.setdefault(value, []).append(len(server.bodies) - before)
    assert sent["KeyError"] == sent[None] and 0 < sum(sent[None]) < 30


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_arms_that_differ_only_in_who_comes_back_are_not_called_different(server, tmp_path):
    """Both convert at 20%. In arm a, whoever does not buy never returns."""
    schema, source = deniable.Schema.parse(TOP + 'type = "boolean"'), random.Random(1)
    with seeded_entropy(1):
        for device in range(4000):
            arm, buys, folder = "ab"[device % 2], source.random() < 0.2, tmp_path / str(device)
            run(schema, server, folder, NOON, arm, buys)
            if buys or arm == "b":
                run(schema, server, folder, NOON + 31 * DAY, arm)
    first = min(server.windows())
    cells = {arm: [] for arm in "ab"}
    for batch in filter(lambda batch: batch["window"] == first, server.batches):
        cells[batch["labels"]["arm"]].append(batch["reports"][0][2])

    def differs(reports):
        counted = MemorySource(schema)
        for arm in "ab":
            counted.add(schema.definition("m"), first, {"arm": arm}, np.array(reports[arm], "<u4"))
        arms = [Query(labels={"arm": frozenset(arm)}) for arm in "ab"]
        return run_comparison(counted, "notes", "m", *arms)["estimates"][0]["significant"]

    # Fleets of 100 reports an arm, dealt from those that the real clients sent.
    fleets = ({arm: source.sample(cells[arm], 100) for arm in "ab"} for _ in range(1000))
    findings = Counter(map(differs, fleets))
    print(f"called different in {findings[True] / 10}% of fleets")
    assert not differs(cells) and findings[True] <= 70
