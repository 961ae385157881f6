"""Ten years of kills, clock jumps, edits and parallel clients, straight through `step`."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from deniable import Schema, SchemaError, upload
from deniable.ledger import new_state
from deniable_shared.core.collect import Gathered
from deniable_shared.core.device import Event, Run, step
from deniable_shared.core.manifest import Manifest
from deniable_shared.core.reports import Unsaved
from sdk.accountant import Accountant, span
from sdk.kit import DAY, FLAG, HOUR, MONDAY, PRESENCE, schema_text
from support.data import ROOT
from support.seeded import seeded_entropy

KINDS = ["save", "timer", "flush", "end", "end", "leave"] * 12 + ["disable", "enable", "enable"]
MOVES = [60, 60, HOUR, HOUR, DAY, 3 * DAY, 9 * DAY, 40 * DAY] * 4 + [-DAY, -400 * DAY, 400 * DAY]


def random_schema(random):
    budget = random.choice(
        [{"epsilon": 8, "draws": 4}, {"epsilon": 4, "draws": 1}, {"epsilon": 30}]
    )
    budget |= {"period": random.choice(["month", "year"])}
    budget |= random.choice([{}, {}, {"lifetime_epsilon": 40}])
    metrics = {
        name: {
            **FLAG,
            "epsilon": random.choice([0.5, 2]),
            "collect": random.choice(["first", "last", "any"]),
            "scope": random.choice(["run", "window"]),
            "if_unrecorded": random.choice([False, None]),
        }
        for name in random.sample("abc", 2)
    }
    window = random.choice(["week", "month"])
    try:
        return Schema.parse(schema_text(budget, window, 2, active=PRESENCE, **metrics))
    except SchemaError:
        return random_schema(random)


def live(seed):
    """Checks each report as it is paid for, and gives the bytes of each that a server saw."""
    random, state, now = Random(seed), new_state(), MONDAY
    schemas = [random_schema(random) for _ in range(3)]
    manifests = [Manifest(schema.manifest()) for schema in schemas]
    accountant, paid, arrived, clients = Accountant(), set(), {}, {}
    while now < MONDAY + 3653 * DAY:
        now += random.choice(MOVES)
        slot = random.randrange(3)
        if slot not in clients or random.random() < 0.1:  # the one before is killed
            clients[slot] = random.randrange(3), Run(f"{slot} {now}", "url")
        version, run = clients[slot]
        manifest, window = manifests[version], span(manifests[version].window, now)[0]
        values = [
            Unsaved(name, metric.id, window, "url", run.id, None, Gathered(True, now, {}))
            for name, metric in manifest.metrics.items()
            if random.random() < 0.7
        ]
        draft, kind = json.loads(json.dumps(state)), random.choice(KINDS)
        run, actions = step(manifest, draft, run, Event(kind, now, {}, values))
        if random.random() < 0.1:  # killed before the commit
            del clients[slot]
            continue
        state, clients[slot] = draft, (version, run)
        queued = [(each[0], b["start"]) for b in state["outbox"] for each in b["reports"]]
        for report in state["open"]:
            is_hidden = state["definitions"][report["id"]].get("unrecorded") is not None
            if is_hidden or report["gathered"] or report["cells"]:
                queued.append((report["metric"], report["start"]))
        for metric, start in sorted(set(queued) - paid):
            accountant.check(schemas[version], metric, start)
            paid.add((metric, start))
        if kind == "end":
            del clients[slot]
        if actions.send and isinstance(
            batch := upload.decide(state, "url", now, actions.send, {}), dict
        ):
            for metric, _, cells, _ in batch["reports"]:
                assert arrived.setdefault((metric, batch["start"]), (batch["id"], cells)) == (
                    batch["id"],
                    cells,
                )
            if random.random() < 0.7:  # or else the receipt is lost
                upload.settle(
                    state, batch, upload.Reply(200, {"id": batch["id"]}), now, stalled=False
                )
    return arrived


@pytest.mark.parametrize("seed", range(8))
def test_never_an_overspend_and_never_two_reports_for_a_charge(seed):
    with seeded_entropy(seed):
        names = Counter(metric == "active" for metric, _ in live(seed))
    assert names[True] > 30 and names[False] > 3


def test_a_reporting_run_loads_little_of_ours(server, state, tmp_path):
    metrics = {"m": {**FLAG, "scope": "run"}, "n": {"type": "number", "range": [0, 9]}}
    (path := tmp_path / "metrics.toml").write_text(
        schema_text(format=2, active=PRESENCE, **metrics)
    )
    for day in range(2):
        code = f"""
import deniable, sys
with deniable.Client({str(path)!r}, {server.url!r}, state_dir={str(state)!r}, exit_timeout=60,
                     labels={{"version": "1.0"}}, clock=lambda: {MONDAY + day * DAY}) as client:
    client.record("m", True), client.record("n", 1)
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("deniable")), sep="\\n")
"""
        files = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()

    def lines(paths):
        return sum(len(Path(path).read_text().splitlines()) for path in paths)

    assert len(server.reports()) == 6
    assert lines(files) <= 4000
    assert lines((ROOT / "shared/deniable_shared/core").rglob("*.py")) <= 1500
