"""Real processes: many at once, killed, forked and exiting."""

import asyncio
import gc
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

import deniable
from deniable import limits
from deniable_shared.windows import start_of
from sdk.kit import (
    DAY,
    FLAG,
    HIDDEN_SUM,
    LETTER,
    MONDAY,
    NUMBER,
    SUM,
    dripping,
    never_answering,
    schema_text,
)
from support.aggregator import wait_until

METRICS = {"a": FLAG, "b": SUM, "c": HIDDEN_SUM}
PATIENT = "from deniable import limits; limits.LEDGER_WAIT = limits.RECORD_LEDGER_WAIT = 60"


def assert_never_randomized_twice(server):
    bodies = {}
    for body in server.bodies:
        assert bodies.setdefault(msgpack.unpackb(body)["id"], body) == body
    assert set(server.reports().values()) == {1}


@pytest.mark.slow
def test_eight_processes_share_one_report_per_metric(scripts, start, server, clock, randomized):
    code = """
        client = new()
        for _ in range(100):
            for metric in "abc":
                client.record(metric, 1)
    """
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: scripts.run(code, **METRICS), range(8)))
    clock.now += DAY
    assert start(**METRICS).flush(60)
    assert server.reports() == {(MONDAY, metric): 1 for metric in METRICS}
    assert randomized == [("b", 800), ("c", 800)]
    assert_never_randomized_twice(server)


@pytest.mark.slow
def test_a_kill_before_any_write_loses_and_repeats_nothing(scripts, server):
    """Kills a run at its first write, then another at its second, until one gets through."""
    output = scripts.run(
        f"""
        import itertools, signal, sqlite3, tempfile, deniable.host.device, deniable.host.transport
        connect = sqlite3.connect

        def run(folder, day):
            now[0] = {MONDAY} + day * {DAY}
            with new(state_dir=folder, labels={{"version": f"{{point}}.0"}}) as client:
                if day == 0:
                    client.record("a", 1)
                return client.budget().lifetime_spent

        def doomed(*arguments, **options):
            def count(statement):
                if statement.split()[0] not in ("SELECT", "PRAGMA", "CREATE", "BEGIN"):
                    if next(statements) == point:
                        os.kill(os.getpid(), signal.SIGKILL)
            db = connect(*arguments, **options)
            db.set_trace_callback(count)
            return db

        for point in itertools.count():
            with tempfile.TemporaryDirectory() as folder:
                if not (child := os.fork()):
                    statements, sqlite3.connect = itertools.count(), doomed
                    run(folder, 0), run(folder, 1)
                    os._exit(0)
                status = os.waitpid(child, 0)[1]
                run(folder, 0)
                assert run(folder, 1) == 3
            if status == 0:
                break
            assert os.WTERMSIG(status) == signal.SIGKILL
        print(point + 1)
        """,
        PATIENT,
        a=FLAG,
        c=HIDDEN_SUM,
    )
    assert int(output) > 30
    sent = [(b["labels"]["version"], r[0]) for b in server.batches for r in b["reports"]]
    assert sorted(sent) == sorted((f"{run}.0", m) for run in range(int(output)) for m in "ac")
    assert len(set(server.bodies)) == len(server.batches) < len(server.bodies)


@pytest.mark.slow
def test_eight_processes_killed_at_random_never_overspend(scripts, start, server, clock):
    budget = {"epsilon": 21, "period": "week", "lifetime_epsilon": 50}
    scripts.run(
        f"""
        import random, signal, deniable.host.device, deniable.host.transport

        def live():
            now[0] += random.randrange(28) * {DAY}
            client = new()
            while True:
                for metric in "abc":
                    client.record(metric, 1)
                client.flush(60)
                now[0] = {MONDAY} + (now[0] - {MONDAY} + {DAY}) % (28 * {DAY})

        def spawn():
            if not (child := os.fork()):
                signal.alarm(120)
                live()
            return child

        children = [spawn() for _ in range(8)]
        for turn in range(48):
            time.sleep(random.uniform(0, 0.05))
            os.kill(child := children.pop(0), signal.SIGKILL)
            assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
            children += [spawn()] if turn < 40 else []
        """,
        PATIENT,
        budget=budget,
        **METRICS,
    )
    client = start(budget=budget, **METRICS)
    for day in range(28):
        clock.now = MONDAY + day * DAY
        for metric in METRICS:
            client.record(metric, 1)
    clock.now += DAY
    assert client.flush(60)
    assert_never_randomized_twice(server)
    weeks = [start_of("week", window) for window, _ in server.reports()]
    assert len(weeks) == client.budget().lifetime_spent == 50
    assert max(map(weeks.count, weeks)) <= 21


def test_seeds_and_forks_do_not_repeat_the_noise(scripts, server, tmp_path):
    metrics = {f"m{index}": {**NUMBER, "mechanism": "laplace"} for index in range(12)}
    scripts.run(
        f"""
        import random, numpy
        for run in range(3):
            random.seed(0), numpy.random.seed(0)
            if not (child := os.fork()):
                with new(state_dir=f"{tmp_path}/{{run}}") as client:
                    for index in range(12):
                        client.record(f"m{{index}}", 5)
                os._exit(0)
            os.waitpid(child, 0)
        """,
        "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'",
        **metrics,
    )
    # No cell has a chance above 1/30, so twelve agree less than once in 10**17.
    runs = set(zip(*(map(tuple, server.cells(metric)) for metric in metrics), strict=True))
    assert len(runs) == 3


@pytest.mark.parametrize(
    "held",
    [
        "client._device.recorder.memory.lock",
        "client._device._ledger.transaction(60)",
        "client._device._sender.in_flight",
    ],
)
def test_forking_while_a_lock_is_held(scripts, start, server, clock, randomized, held):
    scripts.run(
        f"""
        import threading
        client = new()
        for metric in "abc":
            client.record(metric, 1)
        client.record("b", 1)
        holding = threading.Event()

        def hold():
            with {held}:
                holding.set()
                time.sleep(0.1)

        threading.Thread(target=hold).start()
        holding.wait()
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        else:
            for metric in "abcd":
                client.record(metric, 1)
        """,
        PATIENT,
        d=FLAG,
        **METRICS,
    )
    clock.now += DAY
    assert start(d=FLAG, **METRICS).flush(60)
    assert randomized == [("b", 3), ("c", 2)]
    assert server.reports() == {(MONDAY, metric): 1 for metric in "abcd"}
    assert len(server.bodies) == len(server.batches)


@pytest.mark.parametrize("inherited", [True, False])
def test_multiprocessing_children_save_their_values(scripts, start, clock, randomized, inherited):
    scripts.run(
        f"""
        import multiprocessing
        client = new() if {inherited} else None
        def work():
            global client
            client = client or new()
            client.record("c", 2)
        children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
        [child.start() for child in children], [child.join() for child in children]
        """,
        **METRICS,
    )
    clock.now += DAY
    start(**METRICS)
    assert randomized == [("c", 6)]


def test_threads_and_asyncio_lose_nothing(start, server, clock, randomized, busy_background):
    client = start(**METRICS)

    def work():
        for _ in range(2000):
            for metric in METRICS:
                client.record(metric, 1)
        assert client.flush(60)

    async def on_the_loop():
        work()

    async def main():
        await asyncio.gather(on_the_loop(), *(asyncio.to_thread(work) for _ in range(4)))

    asyncio.run(main())
    clock.now += DAY
    assert client.flush(60)
    assert randomized == [("a", True), ("b", 10_000), ("c", 10_000)]
    assert len(server.bodies) == 3


def test_a_signal_handler_may_record_at_any_moment(scripts, server):
    names = [f"m{index}" for index in range(30)]
    scripts.run(
        f"""
        import signal
        client, names = new(), {names}
        def record_one(*_):
            for name in names[-1:]:
                client.record(names.pop(), True)
        def interrupt(*_):
            record_one()
            signal.setitimer(signal.ITIMER_REAL, 0.001 * bool(names))
        signal.signal(signal.SIGALRM, interrupt)
        interrupt()
        while names:
            client.budget()
        """,
        "from deniable import limits; limits.RECORD_LEDGER_WAIT = 0.01",
        **dict.fromkeys(names, FLAG),
    )
    assert server.reports() == {(MONDAY, name): 1 for name in names}


@pytest.mark.parametrize(
    "code", ["client = new(); client.record('m', 'c')", "new().record('m', 'c')"]
)
def test_a_short_script_sends_at_exit(scripts, server, code):
    assert scripts.run(code, m=LETTER) == ""
    assert server.cells("m") == [[2]]


def test_an_exit_handler_that_runs_after_the_sdks_is_still_saved(scripts, start, clock, randomized):
    prelude = "import atexit; atexit.register(lambda: client.record('c', 4))"
    scripts.run("client = new()", f"{prelude}\n{PATIENT}", **METRICS)
    clock.now += DAY
    start(**METRICS)
    assert randomized == [("c", 4)]


@pytest.mark.parametrize("fault", [never_answering, dripping])
def test_a_stalled_server_cannot_hold_up_exit(scripts, start, server, state, fault):
    """The server stalls until the test ends, and each client's wait is over at one moment."""
    server.fault = fault
    output = scripts.run(
        f"""
        from deniable.host.device import Device
        start_sending, deadlines = Device._start_sending, []
        def spy(device, urgency, deadline):
            deadlines.append(deadline)
            return start_sending(device, urgency, deadline)
        Device._start_sending = spy
        clients = [new(state_dir=f"{state}/{{n}}", exit_timeout=0.2) for n in range(3)]
        for client in clients:
            client.record("m", True)
        """,
        "import atexit; atexit.register(lambda: print(len(deadlines), len(set(deadlines))))\n"
        f"{PATIENT}; limits.REQUEST_TIMEOUT = 600",
        m=FLAG,
    )
    assert output == "3 1\n"
    server.fault = None
    for index in range(3):
        assert start(m=FLAG, state_dir=state / str(index)).flush(60)
    assert server.reports() == {(MONDAY, "m"): 3}


def test_a_dropped_client_sends_and_ends_its_thread(server, state, clock):
    before = set(threading.enumerate())
    schema = deniable.Schema.parse(schema_text(m=FLAG))
    client = deniable.Client(schema, server.url, state_dir=state, clock=clock, exit_timeout=60)
    (thread,) = (each for each in set(threading.enumerate()) - before if each.name == "deniable")
    client.record("m", True)
    del client
    gc.collect()
    wait_until(lambda: not thread.is_alive())
    assert server.windows() == [MONDAY]


def test_close_leaves_no_thread_at_work_in_the_folder(start, monkeypatch, busy_background):
    monkeypatch.setattr(limits, "STOP_WAIT", 60)
    before = set(threading.enumerate())
    start(exit_timeout=60, **METRICS).close()
    assert set(threading.enumerate()) <= before


def test_a_closed_client_records_and_charges_nothing(start, clock):
    client = start(**METRICS)
    client.close()
    clock.now += DAY
    client.record("a", True)
    assert client.budget().spent == 0


def test_import_loads_nothing_heavy_and_starts_nothing(scripts):
    output = scripts.run(
        """
        modules = list(sys.modules)
        import json, threading
        print(json.dumps([modules, threading.active_count()]))
        """,
        m=FLAG,
    )
    modules, threads = json.loads(output)
    heavy = {"numpy", "flask", "redis", "ssl", "sqlite3", "logging", "urllib.request", "socket"}
    assert (heavy & set(modules), threads) == (set(), 1)
