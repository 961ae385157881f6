"""Folding moves counts, and neither a kill, a reader nor another folder may notice."""

import os
from collections import Counter
from datetime import UTC, datetime
from unittest import mock

import msgpack
import pytest

from deniable import Schema
from deniable_server.store import Counted
from deniable_server.store.commit import Outcome, Place
from deniable_server.tally import ReadAbandoned, stop_when
from store.kit import Step, add, every_step, fold, history, kill, sent_bytes
from support.aggregator import wait_until
from support.batches import DAY, THEME, TODAY, TOML, counted, expected, fields, report
from support.redis_servers import RedisServer
from support.schemas import HEADER, HEADER_2, metric_toml, numerals

THEME_ONLY = Schema.parse(TOML.partition("[metrics.tools]")[0])
LARGE = Schema.parse(
    f"{HEADER}[labels]\narm = {numerals(8)}\n"
    + metric_toml(type="category", values=numerals(1000), mechanism="rr")
)


@pytest.fixture
def cells_apart(monkeypatch):
    """As for a large metric, whose cells have a key of their own."""
    monkeypatch.setattr("deniable_server.store.folded._INLINE_BYTES", 0)


def themes(*arguments):
    """With ids that pick the same shards in every run, so that steps stay the same."""
    return [
        {**each, "reports": each["reports"][:1], "id": b"%8d%8d" % (index * 7919, len(arguments))}
        for index, each in enumerate(history(*arguments))
    ]


def kinds_of_keys(redis, prefix):
    return Counter(key.split(b"}:")[1].split(b":")[0] for key in redis.client.keys(f"{prefix}*"))


def fill_large(store, days):
    key, cells = LARGE.definition("m").id.hex(), list(range(1000))
    for window in (TODAY - day * DAY for day in days):
        for arm in range(8):
            counts = [(cell * cell + arm) % 97 + 1 for cell in cells]
            batch = Counted(os.urandom(16), sum(counts), {key: cells}, {key: counts})
            store.commits.commit(Place("notes", window, window + DAY, f"arm={arm}"), batch)


@pytest.mark.parametrize("where", ["one shard", "four shards", "cluster"])
def test_folded_windows_read_the_same_and_take_late_reports(open_store, request, where):
    if where == "cluster":
        store = open_store(redis=request.getfixturevalue("cluster").url)
    else:
        store = open_store(shards=1 if where == "one shard" else 4)
    sent, late = history(60, [0, 1, 2, 40]), history(10, [1, 2], seed=1)
    add(store, *sent)
    assert fold(store) == 6
    assert counted(store) == expected(*sent)
    assert add(store, sent[1], *late) == [Outcome.DUPLICATE] + [Outcome.COUNTED] * 10
    for windows in (4, 0):
        assert counted(store) == expected(*sent, *late)
        assert sum(each.reports for each in store.report_counts("notes", THEME, None, None)) == 70
        assert store.first_window("notes", THEME) == TODAY - 40 * DAY
        assert fold(store) == windows


def test_a_kill_at_any_step_loses_and_doubles_nothing(open_store, redis, prefix, cells_apart):
    first, second, late = themes(4, [1]), themes(8, [1, 2], 1), fields(window=TODAY - DAY)
    for step in every_step(at_least=15):
        store = open_store([THEME_ONLY], f"{step.number}:", shards=2)
        add(store, *first)
        fold(store)
        add(store, *second)
        with step.then(store, kill):
            fold(store)
        assert counted(store) == expected(*first, *second)
        add(store, late)
        assert counted(store) == expected(*first, *second, late)
        fold(store)
        assert counted(store) == expected(*first, *second, late)
        keys = kinds_of_keys(redis, f"{prefix}{step.number}:")
        assert (keys[b"counts"], keys[b"tallies"], keys[b"cells"]) == (0, 0, 2)


@pytest.mark.parametrize("folder_steps", [8, 11, 17, 19, 1000])
def test_a_read_is_right_wherever_a_fold_overtakes_it(open_store, cells_apart, folder_steps):
    first, second = themes(2, [1]), themes(4, [1], 1)
    for step in every_step(at_least=10):
        name = f"{step.number}:"
        reader, folder = (open_store([THEME_ONLY], name, shards=2) for _ in range(2))
        add(folder, *first)
        fold(folder)
        add(folder, *second)

        def fold_some(folder=folder):
            with Step(folder_steps).then(folder, kill):
                fold(folder)

        with step.then(reader, fold_some):
            assert counted(reader) == expected(*first, *second)
        assert counted(reader) == expected(*first, *second)


def test_two_folders_and_a_batch_may_meet_at_any_step(open_store, redis, prefix, cells_apart):
    sent, late = themes(6, [1, 2]), fields(window=TODAY - DAY)
    for step in every_step(at_least=15):
        slow, fast = (open_store([THEME_ONLY], f"{step.number}:", shards=2) for _ in range(2))
        add(slow, *sent)
        with step.then(slow, lambda fast=fast: (fold(fast), add(fast, late))):
            fold(slow)
        add(fast, late)
        assert counted(slow) == expected(*sent, late)
        fold(slow)
        assert counted(fast) == expected(*sent, late)
        assert kinds_of_keys(redis, f"{prefix}{step.number}:")[b"cells"] == 2


def test_a_batch_at_any_step_of_a_read_shows_in_the_next(open_store):
    sent = themes(4, [0])
    for step in every_step(at_least=10):
        reader, writer = (open_store([THEME_ONLY], f"{step.number}:", shards=2) for _ in range(2))
        add(writer, *sent)
        more = [{**sent[0], "id": os.urandom(16)}, fields(labels={"platform": "linux"})]
        with step.then(reader, lambda writer=writer, more=more: add(writer, *more)):
            counted(reader)
        add(writer, *more)
        assert counted(reader) == expected(*sent, *more)


def test_history_longer_than_one_listing_comes_whole_and_in_order(store, monkeypatch):
    monkeypatch.setattr("deniable_server.store.parts._PARTS_PER_LISTING", 1)
    monkeypatch.setattr("deniable_server.store.tallies._FOLDED_PER_LISTING", 7)
    crowded = [fields(window=TODAY - 9 * DAY, labels={"version": str(n)}) for n in range(140)]
    sent, late = history(150, range(75)) + crowded, history(20, range(3, 60, 3), seed=1)
    add(store, *sent)
    assert counted(store) == expected(*sent)
    fold(store)
    add(store, *late)
    assert counted(store) == expected(*sent, *late)
    windows = [each.window for each in store.tallies("notes", THEME, TODAY - 50 * DAY, TODAY - DAY)]
    assert windows == sorted(windows)
    assert set(windows) == set(range(TODAY - 50 * DAY, TODAY, DAY))


def test_a_read_fetches_only_what_it_needs(open_store):
    with RedisServer(appendonly="no", hash_max_listpack_entries=128) as redis:
        store, definition = open_store([LARGE], redis=redis.url), LARGE.definition("m")
        fill_large(store, range(1, 5))

        def cost(method, labels=None):
            return sent_bytes(redis, lambda: list(method("notes", definition, None, None, labels)))

        def memory():
            keys = redis.client.keys(f"*{definition.id.hex()}*")
            return sum(redis.client.memory_usage(key, samples=0) for key in keys)

        one_arm, before = {"arm": frozenset("3")}, memory()
        counts_only, filtered = cost(store.report_counts), cost(store.tallies, one_arm)
        rest, again = cost(store.tallies), cost(store.tallies)
        assert 6 * filtered < rest and 100 * max(counts_only, again) < rest
        fold(store)
        assert 20 * memory() < before
        assert 4 * cost(store.tallies, one_arm) < cost(store.tallies) < rest / 15
        assert 10 * cost(store.report_counts) < cost(store.tallies)


def test_a_reader_that_ignores_labels_gets_each_windows_sum(open_store):
    store, definition = open_store([LARGE]), LARGE.definition("m")

    def read(labels, by_labels):
        tallies = list(store.tallies("notes", definition, None, None, labels, by_labels))
        sums = Counter()
        for window, _, reports, cells, counts, *_ in tallies:
            sums.update({(window, cell): n for cell, n in zip(cells, counts, strict=True)})
            sums[window] += reports
        return len(tallies), sums

    two_arms, all_arms = {"arm": frozenset("12")}, {"arm": frozenset(numerals(9))}
    for _ in range(2):
        fill_large(store, [1, 2])
        assert read(None, False)[1] == read(None, True)[1]
        fold(store)
        assert read(None, False) == read(all_arms, False) == (2, read(None, True)[1])
        assert read(two_arms, False) == read(two_arms, True)


def test_a_read_stops_when_its_reader_has_left(open_store, redis):
    store, definition = open_store([LARGE]), LARGE.definition("m")
    fill_large(store, range(12))
    answers = iter([False, False, False])

    def read():
        return list(store.tallies("notes", definition, None, None))

    def leave():
        with stop_when(lambda: next(answers, True)), pytest.raises(ReadAbandoned):
            read()

    assert 2 * sent_bytes(redis, leave) < sent_bytes(redis, read)


def test_months_fold_close_and_expire_by_their_own_length(open_store):
    schema = Schema.parse(
        HEADER_2
        + metric_toml("daily", type="presence")
        + metric_toml("monthly", type="presence", window="month")
    )
    store = open_store([schema], late_days=1, retention_days=31)
    january, february = (int(datetime(2024, m, 1, tzinfo=UTC).timestamp()) for m in (1, 2))

    def present(name, window):
        return fields(window=window, reports=[report(schema.definition(name), [0])])

    def on(days):
        with mock.patch("time.time", return_value=february + days * DAY):
            store.sweep()
            return fold(store)

    day, months = present("daily", february), [present("monthly", w) for w in (january, february)]
    add(store, day)
    add(store, *months, span="month")
    assert on(28.9) == 2  # the day, and January
    assert add(store, day) + add(store, *months, span="month") == [2, 2, Outcome.DUPLICATE]
    assert on(29) == 1
    assert on(30.9) == 0 and counted(store) == expected(day, *months)
    assert on(31) == 0 and counted(store) == expected(day, months[1])
    assert on(59.9) == 0 and counted(store) == expected(months[1])
    assert on(60) == 0 and not counted(store)


def test_a_full_redis_can_be_folded(open_store):
    with RedisServer(appendonly="no") as redis:
        store, sent = open_store(redis=redis.url), history(10, [1, 2])
        add(store, *sent)
        redis.client.config_set("maxmemory", 1)
        store.sweep()
        assert fold(store) == 4
        assert counted(store) == expected(*sent)


def test_upkeep_folds(store, open_app, redis, prefix):
    sent = history(10, [1, 40])
    add(store, *sent)
    app = open_app()
    app.get("/livez")  # any request starts it
    wait_until(lambda: not kinds_of_keys(redis, prefix)[b"counts"])
    assert app.counted() == expected(*sent)


def test_compact_closes_windows_only_when_told_how_late_is_too_late(store, command, open_app):
    sent = history(10, [1, 40])
    add(store, *sent)
    assert command("compact") == (0, "Folded 4 window(s) of counts.\n")
    assert add(store, sent[1]) == [Outcome.DUPLICATE]
    assert command("compact", "--late-days", 30) == (0, "Nothing was left to fold.\n")
    app = open_app(late_days=60)
    assert [app.post(msgpack.packb(each)).status_code for each in sent[:2]] == [200, 422]
    assert app.counted() == expected(*sent)
    assert "holds no store" in command("compact", "--key-prefix", "misspelt:")[1]
