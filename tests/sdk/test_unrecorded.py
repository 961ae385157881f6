"""With `if_unrecorded`, nothing but the cells may depend on what was recorded."""

import sqlite3

import pytest

from deniable.files import StateFiles
from deniable.ledger import Ledger
from deniable_shared.core import reports
from sdk.kit import DAY, FLAG, HIDDEN_SUM, MONDAY, NOON, Collector

METRICS = {
    "zebra": HIDDEN_SUM,
    "crashed": {**FLAG, "collect": "first", "if_unrecorded": False},
    "seen": FLAG,
    "middle": {**HIDDEN_SUM, "collect": "random"},
}
HIDDEN = ["zebra", "middle", "crashed"]


def shape(batch):
    return batch["window"], batch["labels"], [(*r[:2], len(r[2])) for r in batch["reports"]]


def observe(start, clock, state, values, budget):
    """All that can be seen of four days in which each hidden metric is given `values`."""
    clock.now, seen = NOON, []
    with Collector() as server:
        client = start(url=server.url, state_dir=state, strict=False, budget=budget, **METRICS)
        for day in range(4):
            client.set_labels(version=f"{day}.0")
            for value in values:
                for metric in HIDDEN:
                    client.record(metric, value)
            client.set_labels(version=f"{day}.1")
            client.record("seen", True)
            assert client.flush(60)
            seen += [client.budget(), server.connections]
            clock.now += DAY
            seen.append(client.budget())
            seen.append(
                [
                    (b["start"], b["due"])
                    for b in Ledger(StateFiles(state, "notes")).glance()["outbox"]
                ]
            )
        assert client.flush(60)
        return seen, [shape(batch) for batch in server.batches]


@pytest.mark.parametrize("budget", [{}, {"lifetime_epsilon": 10}])
def test_events_change_no_charge_batch_order_or_schedule(
    start, clock, tmp_path, monkeypatch, budget
):
    monkeypatch.setattr(reports, "SPREAD", 1)
    histories = [[], [1], [1] * 1000, [None, float("nan")]]
    quiet, *others = [
        observe(start, clock, tmp_path / str(index), values, budget)
        for index, values in enumerate(histories)
    ]
    assert others == [quiet] * 3
    names = [[report[0] for report in reports] for _, _, reports in quiet[1]]
    full_day = [["seen"], ["crashed", "middle", "zebra"]]
    assert names == (full_day * 2 + [["crashed", "middle"]] if budget else full_day * 4)


def test_first_with_if_unrecorded_waits_for_the_window_to_close(start, server, clock):
    with start(exit_timeout=60, **METRICS) as client:
        client.record("crashed", True)
    assert server.connections == 0
    clock.now += DAY
    assert start(**METRICS).flush(60)
    assert server.reports().keys() == {(MONDAY, metric) for metric in HIDDEN}


def test_a_record_alone_touches_no_file_and_opens_no_window(start, server, clock, state):
    client = start(m=HIDDEN_SUM)
    before = (state / "notes.sqlite3").read_bytes()
    for _ in range(2):
        client.record("m", 5)
        clock.now += DAY
    assert (state / "notes.sqlite3").read_bytes() == before
    assert client.flush(60)
    assert server.windows() == [MONDAY]


def test_a_value_that_cannot_be_saved_holds_nothing_back(start, server, clock, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    client = start(m=HIDDEN_SUM, strict=False)
    monkeypatch.setattr(reports, "add_values", fail)
    client.record("m", 5)
    clock.now += DAY
    client.flush(60)
    assert server.windows() == [MONDAY]
    assert client.budget().lifetime_spent == 2
