"""Values outlast a busy ledger at exit and a pool that kills its workers, and count once."""

import os
import sqlite3
from contextlib import closing, contextmanager

import pytest

from deniable import ledger, limits, process
from deniable.host.spool import Spool
from sdk.kit import DAY, HIDDEN_SUM, LETTER, MONDAY, NUMBER, SUM, on_disk, schema_text

SECRET = 7.123456789
METRICS = {"seen": SUM, "hidden": HIDDEN_SUM}


@pytest.fixture
def busy(state, monkeypatch):
    @contextmanager
    def busy():
        db = sqlite3.connect(state / "notes.sqlite3")
        with monkeypatch.context() as patch, closing(db):
            patch.setattr(limits, "LEDGER_WAIT", 0)
            patch.setattr(limits, "RECORD_LEDGER_WAIT", 0)
            db.execute("BEGIN EXCLUSIVE")
            yield

    return busy


@pytest.fixture
def totals(start, clock, randomized):
    def totals(**keys):
        clock.now += DAY
        start(**keys or METRICS)
        return dict(randomized)

    return totals


@pytest.fixture
def in_a_pool(monkeypatch):
    monkeypatch.setattr(process, "is_multiprocessing_child", lambda: True)
    monkeypatch.setattr(process, "_hook_multiprocessing_exit", lambda: None)


@pytest.mark.slow
def test_fifty_processes_that_exit_together_keep_all(scripts, totals):
    scripts.run(
        """
        import atexit, deniable.host.device
        (ready, arrive), (gate, opener) = os.pipe(), os.pipe()
        def work():
            os.close(opener)
            client = new(exit_timeout=0)
            client.record("seen", 1), client.record("hidden", 1)
            os.write(arrive, b"."), os.read(gate, 1)
            atexit._run_exitfuncs()
            os._exit(0)
        children = [os.fork() or work() for _ in range(50)]
        [os.read(ready, 1) for _ in children], os.close(opener)
        assert not any(os.waitpid(child, 0)[1] for child in children)
        """,
        **METRICS,
    )
    assert totals() == {"seen": 50, "hidden": 50}


def test_exit_waits_for_a_save_that_is_under_way(scripts, totals):
    scripts.run(
        """
        import threading
        from deniable_shared.core import reports
        client, saving, store = new(exit_timeout=0), threading.Event(), reports.add_values
        reports.add_values = lambda *given: (saving.set(), time.sleep(0.1), store(*given))
        client.record("hidden", 1)
        saving.wait()
        """,
        "from deniable import limits; limits.LINGER = limits.SAVE_INTERVAL = 0.01\n"
        "limits.RECORD_LEDGER_WAIT = 0",
        **METRICS,
    )
    assert totals() == {"hidden": 1}


@pytest.mark.parametrize(
    "method", ["fork", "spawn", pytest.param("forkserver", marks=pytest.mark.slow)]
)
def test_a_pool_that_terminates_its_workers_keeps_all(
    scripts, server, state, tmp_path, totals, method
):
    (tmp_path / "metrics.toml").write_text(schema_text(**METRICS))
    (tmp_path / "tasks.py").write_text(
        "import deniable\n"
        f"client = deniable.Client({str(tmp_path / 'metrics.toml')!r}, {server.url!r}, "
        f"state_dir={str(state)!r}, strict=True, clock=lambda: {MONDAY})\n"
        "def task(value): client.record('seen', value), client.record('hidden', value)\n"
    )
    scripts.run(
        f"""
        sys.path.append({str(tmp_path)!r})
        import multiprocessing, tasks
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            pool.map(tasks.task, [1] * 100, chunksize=1)
        """,
        **METRICS,
    )
    assert totals() == {"seen": 100, "hidden": 100}
    assert list((state / "notes.unsaved").iterdir()) == []


def test_workers_add_to_their_parents_run_and_do_not_end_it(scripts, server):
    count = {"type": "distribution", "edges": [21, 22], "collect": "sum", "epsilon": 20}
    scripts.run(
        """
        import multiprocessing
        client = new()
        def task(value): client.record("m", value)
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=5) as pool:
            pool.map(task, [1] * 20, chunksize=1)
        client.record("m", 1)
        """,
        format=2,
        m={**count, "scope": "run"},
    )
    assert server.cells("m") == [[1]]


def test_files_are_taken_while_their_writer_goes_on(scripts, totals):
    scripts.run(
        """
        import multiprocessing
        client = new()
        def work():
            for _ in range(3000):
                client.record("hidden", 1)
            os._exit(0)
        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        while child.is_alive():
            client.budget()
        """,
        **METRICS,
    )
    assert totals() == {"hidden": 3000}


@pytest.mark.quick
def test_a_first_value_is_spooled_only_as_its_cells(start, server, state, busy, randomized):
    keys = {"letter": LETTER, "number": NUMBER}
    client = start(**keys)
    with busy(), client:
        client.record("letter", "c")
        client.record("number", SECRET)
    assert str(SECRET).encode() not in on_disk(state)
    assert start(**keys).flush(60)
    assert (server.cells("letter"), len(server.cells("number")), len(randomized)) == ([[2]], 1, 2)


@pytest.mark.quick
def test_a_file_that_outlives_its_saving_counts_once(start, in_a_pool, totals, monkeypatch):
    client = start(**METRICS)
    with monkeypatch.context() as patch:
        patch.setattr(Spool, "remove", lambda *_: None)
        for _ in range(3):
            client.record("hidden", 1)
            assert client.flush(60)
    assert totals() == {"hidden": 3}


@pytest.mark.quick
def test_a_file_whose_saving_failed_counts_later(start, in_a_pool, totals, monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    client = start(strict=False, **METRICS)
    client.record("hidden", 1)
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "_write", fail)
        assert not client.flush(60)
    client.record("hidden", 2)
    assert totals() == {"hidden": 3}


@pytest.mark.quick
@pytest.mark.parametrize("content", [b"", b"[1,0,[", b"[2,0,[]]", b"7", b"\xff"])
def test_a_file_that_its_writer_did_not_finish_is_removed(start, state, content):
    (folder := state / "notes.unsaved").mkdir(parents=True)
    (folder / f"deniable_{MONDAY + DAY}_00").write_bytes(content)
    (folder / "not ours").touch()
    assert start(**METRICS).flush(60)
    assert os.listdir(folder) == ["not ours"]


@pytest.mark.quick
def test_an_opt_out_erases_them_and_voids_later_ones(start, state, in_a_pool, totals):
    worker, parent = start(**METRICS), start(**METRICS)
    worker.record("hidden", SECRET)
    parent.disable()
    assert str(SECRET).encode() not in on_disk(state)
    parent.enable()
    worker._device.recorder.record("seen", 1)
    assert totals() == {}


@pytest.mark.quick
def test_do_not_track_erases_them_only_after_their_window(start, state, clock, busy, monkeypatch):
    client = start(**METRICS)
    with busy(), client:
        client.record("seen", SECRET)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    for is_kept in (True, False):
        start(**METRICS)
        assert (str(SECRET).encode() in on_disk(state)) is is_kept
        clock.now += DAY


@pytest.mark.quick
@pytest.mark.parametrize(("answer", "consent"), [(True, "opt-in"), (False, "opt-out")])
def test_a_run_that_never_gets_the_ledger_obeys_its_answer(start, state, busy, answer, consent):
    with start(**METRICS) as earlier:
        earlier.enable() if answer else earlier.disable()
    with busy(), start(consent=consent, **METRICS) as client:
        client.record("seen", SECRET)
    assert (str(SECRET).encode() in on_disk(state)) is answer
