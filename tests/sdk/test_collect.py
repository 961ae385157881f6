"""Which value a window reports, and where true values may be kept."""

import enum
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import chisquare

from deniable_shared.core.collect import Gathered, merge
from deniable_shared.core.reports import SPREAD
from sdk.kit import DAY, FLAG, HIDDEN_SUM, LETTER, MONDAY, NOON, NUMBER, SUM, manifest_of, on_disk
from support.aggregator import wait_until
from support.seeded import seeded_entropy

VECTOR = {"type": "vector", "size": 2, "range": [0, 10]}
SET = {"type": "set", "values": list("abcd"), "max_items": 3}
SECRET = 7.123456789


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize(
    ("keys", "values", "expected"),
    [
        ({**NUMBER, "collect": "first"}, [2, 9, 1], 2),
        ({**NUMBER, "collect": "first", "if_unrecorded": 0}, [2, 9, 1], 2),
        ({**NUMBER, "collect": "last"}, [2, 9, 1, 3], 3),
        ({**NUMBER, "collect": "sum"}, [20, -9, 1], 12),
        ({**NUMBER, "collect": "mean"}, [2, 9, 1, 8, 0], 4),
        ({**NUMBER, "collect": "max"}, [-2, -1, -7], -1),
        ({**NUMBER, "collect": "sum", "norm": 2}, [[3, 4], [0, 1]], 6),
        ({**FLAG, "collect": "any"}, [False, True, False], True),
        ({**FLAG, "collect": "any", "if_unrecorded": True}, [False, False], False),
        ({"type": "distribution", "edges": [1, 5], "collect": "sum"}, [3, 3], 6),
        ({**VECTOR, "collect": "sum"}, [[1, 2], [3, 4], [5, 0]], [9, 6]),
        ({**VECTOR, "collect": "mean"}, [[1, 2], [3, 4], [5, 0]], [3, 2]),
        ({**VECTOR, "collect": "max"}, [[1, 2], [3, 4], [5, 0]], [5, 4]),
        ({"type": "string", "max_length": 8, "collect": "last"}, ["vim", "emacs"], "emacs"),
        (SET, ["d", ["a", "d"], [], "b"], ["a", "b", "d"]),
        ({**SET, "if_unrecorded": []}, [], []),
    ],
)
def test_each_mode(start, server, clock, randomized, keys, values, expected, processes):
    clients = [start(m=keys) for _ in range(processes)]
    for index, value in enumerate(values):
        clock.now += 1
        clients[index % processes].record("m", value)
    for client in reversed(clients):
        client.close()
    clock.now += DAY
    assert start(m=keys).flush(60)
    assert randomized == [("m", expected)]
    assert server.reports() == {(MONDAY, "m"): 1}


def test_random_is_uniform_over_the_values_of_all_processes():
    metric = manifest_of(m={**LETTER, "values": list("abcde"), "collect": "random"}).metrics["m"]

    def pick():
        many = Gathered("a", 0, {})
        for value in "bcd":
            many = merge(metric, many, Gathered(value, 0, {}))
        return merge(metric, Gathered("e", 0, {}), many).result(metric)

    with seeded_entropy(2):
        picks = Counter(pick() for _ in range(5000))
    assert chisquare([picks[value] for value in "abcde"]).pvalue > 1e-4


def test_first_is_due_at_once_and_the_others_after_the_window(start, server, clock):
    client = start(now=LETTER, later={**LETTER, "collect": "random"})
    client.record("now", "b")
    client.record("later", "d")
    clock.now = MONDAY + DAY - 0.001
    assert client.flush(60)
    assert (server.cells("now"), server.cells("later")) == ([[1]], [])
    clock.now = MONDAY + DAY
    assert client.flush(60)
    assert server.cells("later") == [[3]]


class Level(enum.Enum):
    HIGH = "c"
    THREE = 3


@pytest.mark.parametrize(
    ("keys", "value", "plain"),
    [
        (NUMBER, np.float32(2.5), 2.5),
        (NUMBER, np.int8(3), 3.0),
        (NUMBER, Decimal("1.5"), 1.5),
        (NUMBER, Fraction(1, 2), 0.5),
        (NUMBER, Level.THREE, 3.0),
        (FLAG, np.bool_(True), True),
        (LETTER, Level.HIGH, "c"),
        (LETTER, np.str_("b"), "b"),
        (VECTOR, np.arange(2), [0.0, 1.0]),
    ],
)
def test_other_types_act_as_their_plain_values(start, clock, randomized, keys, value, plain):
    client = start(m={**keys, "collect": "last"})
    client.record("m", value)
    clock.now += DAY
    assert client.flush(60)
    assert repr(randomized) == repr([("m", plain)])


def test_a_metric_is_collected_through_its_expiry_date_and_no_longer(start, server, clock):
    expires = {"expires": "2030-01-07"}
    client = start(a={**FLAG, **expires}, b={**HIDDEN_SUM, **expires})
    for clock.now in (MONDAY + DAY - 1, MONDAY + DAY, MONDAY + 2 * DAY):
        client.record("a", 1)
        client.record("b", 1)
        assert client.flush(60)
    assert server.reports() == {(MONDAY, "a"): 1, (MONDAY, "b"): 1}
    assert client.budget().lifetime_spent == 2


def test_the_true_value_of_first_never_reaches_the_disk(start, state):
    with start(m=NUMBER) as client:
        client.record("m", SECRET)
    assert str(SECRET).encode() not in on_disk(state)


@pytest.mark.parametrize("keys", [SUM, HIDDEN_SUM])
@pytest.mark.parametrize("later", [DAY, 400 * DAY, -3650 * DAY])
def test_the_first_run_after_a_window_erases_its_values(start, state, clock, keys, later):
    metrics = {f"m{index}": keys for index in range(40)}
    with start(**metrics) as client:
        for name in metrics:
            client.record(name, SECRET)
    assert on_disk(state).count(str(SECRET).encode()) >= 36  # a few straddle two pages
    clock.now += later
    start(**metrics)
    assert str(SECRET).encode() not in on_disk(state)


def test_values_are_saved_and_sent_in_the_background(start, server, state, clock, busy_background):
    client = start(m=HIDDEN_SUM)
    client.record("m", SECRET)

    def is_saved():
        return str(SECRET).encode() in (state / "notes.sqlite3").read_bytes()

    wait_until(is_saved)
    clock.now = MONDAY + DAY + SPREAD
    wait_until(server.reports)
    assert not is_saved()


def test_a_running_app_waits_for_other_processes_before_it_seals(start, clock, randomized):
    one, other = start(m=SUM, n=FLAG), start(m=SUM, n=FLAG)
    for client in (one, other, other):
        client.record("m", 1)
    clock.now = MONDAY + DAY + 1
    one.record("n", True)
    assert other.flush(60)
    assert randomized == [("n", True), ("m", 3)]


@pytest.mark.parametrize(("edit", "total"), [({"epsilon": 5}, 3), ({"unit": "s"}, 1)])
def test_an_update_sends_the_report_that_was_paid_for(
    start, server, clock, randomized, edit, total
):
    with start(m=SUM) as old:
        old.record("m", 1)
    new = start(m={**SUM, **edit})
    new.record("m", 2)
    clock.now += DAY
    assert new.flush(60)
    assert randomized == [("m", total)]
    unedited = start(m=SUM)
    unedited.record("m", 1)
    clock.now += DAY
    assert unedited.flush(60)
    assert len({batch["reports"][0][1] for batch in server.batches}) == 1


def test_reports_keep_the_labels_of_their_moment(start, server, clock):
    metrics = {mode: {**NUMBER, "collect": mode} for mode in ("first", "max", "last")}
    client = start(labels={"platform": "linux", "version": "1.0"}, hidden=HIDDEN_SUM, **metrics)
    for value, labels in enumerate([{"version": 1.1}, {"platform": None, "version": "dev"}]):
        for name in (*metrics, "hidden"):
            client.record(name, value)
        client.set_labels(**labels)
    clock.now = NOON + DAY
    client.set_labels(version="2.0")
    assert client.flush(60)
    assert {batch["reports"][0][0]: batch["labels"] for batch in server.batches} == {
        "first": {"platform": "linux", "version": "1.0"},
        "max": {"platform": "linux", "version": "1.0"},
        "last": {"platform": "linux", "version": "1.1"},
        "hidden": {"platform": "linux", "version": "1.0"},
    }
