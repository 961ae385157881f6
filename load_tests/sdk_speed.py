"""What the SDK costs its host, as ratios within one run. Exits with 1 if a target is missed."""

import argparse
import multiprocessing
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median

from prometheus_client import CollectorRegistry, Histogram

import deniable

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from sdk.kit import Collector

START_TARGETS = {"an idle run": 0.15, "a run that collects and sends": 0.8}
RECORD_TARGET, EXIT_TARGET = 10.0, 2.0
CALLS = 20_000
# The clients' clock stands at the start of a window, so they send nothing in the background.
NOW = 1_800_057_600

NUMBER = 'type = "number"\nrange = [0, 100]\n'
METRICS = {
    "first": ('type = "category"\nvalues = ["light", "dark"]\ncollect = "first"', "dark"),
    "last": ('type = "category"\nvalues = ["light", "dark"]\ncollect = "last"', "dark"),
    "any": ('type = "boolean"\ncollect = "any"\nif_unrecorded = false', True),
    "sum": (NUMBER + 'collect = "sum"\nif_unrecorded = 0', 0.3),
    "mean": (NUMBER + 'collect = "mean"', 0.3),
    "max": (NUMBER + 'collect = "max"', 3),
    "random": ('type = "distribution"\nedges = [0.1, 1, 10]\ncollect = "random"', 0.3),
    "vector": ('type = "vector"\nsize = 4\nrange = [0, 9]\ncollect = "sum"', [1.0, 2.0, 3.0, 4.0]),
    "set": ('type = "set"\nvalues = ["a", "b", "c"]\nmax_items = 2', "b"),
}
SCHEMA = 'format = 2\napp = "speed"\n[budget]\nepsilon = 9\nperiod = "day"\n' + "".join(
    f"[metrics.{name}]\nepsilon = 1\n{keys}\n" for name, (keys, _) in METRICS.items()
)
SURVEY = (
    'format = 3\napp = "speed"\nwindow = "day"\n[budget]\nepsilon = 9\nperiod = "day"\n'
    + "".join(
        f"[metrics.{name}]\nepsilon = 1\n{METRICS[name][0]}\n" for name in ("first", "any", "sum")
    )
)


def seconds_in_new_process(code: str, folder: Path) -> float:
    # An installed package has its bytecode compiled, so every contender gets a warm cache.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    timed = f"from time import perf_counter as t; s = t(); {code}; print(t() - s)"
    return float(subprocess.check_output([sys.executable, "-c", timed], env=environment))


def measure_start(folder: Path, rounds: int) -> dict[str, bool]:
    """Whole runs of a device that has run before. Each that collects is in a new window."""

    def whole_run(schema: str, state: str, day: int = 0) -> str:
        return (
            f"import deniable; c = deniable.Client({str(folder / schema)!r}, {server.url!r}, "
            f"state_dir={str(folder / state)!r}, clock=lambda: {NOW + day * 86_400}); "
            "c.record('first', 'dark'); c.record('sum', 0.3); c.close()"
        )

    def programs(day: int) -> dict[str, str]:
        idle = whole_run("drawn.toml", "drawn")
        return {
            "import numpy": "import numpy",
            "import deniable": "import deniable",
            "a run under DO_NOT_TRACK": f"import os; os.environ['DO_NOT_TRACK'] = '1'; {idle}",
            "an idle run": idle,
            "a run that collects and sends": whole_run("survey.toml", "daily", day),
        }

    with Collector() as server:
        make_undrawn_ledger(folder, server.url)
        times = [
            {name: seconds_in_new_process(code, folder) for name, code in programs(day).items()}
            for day in range(rounds + 1)
        ][1:]
        assert len(server.windows()) >= rounds + 1
    medians = {name: median(run[name] for run in times) for name in times[0]}
    ratios = {name: seconds / medians["import numpy"] for name, seconds in medians.items()}
    for name, seconds in medians.items():
        print(f"{name:34}{seconds * 1e3:8.1f} ms{ratios[name]:7.2f}x")
    return {
        f"{name} at most {target}x numpy's import": ratios[name] <= target
        for name, target in START_TARGETS.items()
    }


def make_undrawn_ledger(folder: Path, url: str) -> None:
    """Makes a ledger that draws nothing on the benchmark's day, as all but 1 in 91 do."""
    while True:
        shutil.rmtree(folder / "drawn", ignore_errors=True)
        options = {"state_dir": folder / "drawn", "exit_timeout": 0, "clock": lambda: NOW}
        with deniable.Client(folder / "drawn.toml", url, strict=True, **options) as client:
            for name, (_, value) in METRICS.items():
                client.record(name, value)
            if not client.pending():
                return


def measure_record(folder: Path, url: str, rounds: int) -> bool:
    histogram = Histogram("speed", "baseline", registry=CollectorRegistry())
    with deniable.Client(
        folder / "metrics.toml",
        url,
        state_dir=folder / "record",
        strict=True,
        exit_timeout=0,
        clock=lambda: NOW + time.time() % 1e-3,  # costs a little more than the default
    ) as client:
        firsts = [
            timeit.Timer("f(m, v)", globals={"f": client.record, "m": name, "v": value}).timeit(1)
            for name, (_, value) in METRICS.items()
            if "if_unrecorded" not in METRICS[name][0]
        ]
        calls = {"Histogram.observe": "observe(0.3)"}
        calls |= {f"record, {name}": f"record({name!r}, {v!r})" for name, (_, v) in METRICS.items()}
        scope = {"observe": histogram.observe, "record": client.record}
        times = [
            {name: timeit.timeit(call, number=CALLS, globals=scope) for name, call in calls.items()}
            for _ in range(rounds)
        ]
    medians = {name: median(run[name] for run in times) / CALLS for name in calls}
    for name, seconds in medians.items():
        print(f"{name:34}{seconds * 1e6:8.2f} us{seconds / medians['Histogram.observe']:7.2f}x")
    print(f"{'record, first in its window':34}{median(firsts) * 1e3:8.1f} ms")
    return max(medians.values()) <= RECORD_TARGET * medians["Histogram.observe"]


def measure_worker(folder: Path, url: str) -> None:
    options = {"state_dir": folder / "worker", "exit_timeout": 0, "clock": lambda: NOW}
    with deniable.Client(folder / "metrics.toml", url, strict=True, **options) as client:
        times = timeit.repeat(lambda: client.record("sum", 0.3), number=500, repeat=9)
    print(
        f"{'record, in a multiprocessing child':34}{median(times) / 500 * 1e6:8.0f} us", flush=True
    )


def measure_exit(folder: Path, url: str) -> bool:
    """From a script's last line until its process is gone."""
    script = (
        f"import deniable, time; c = deniable.Client({str(folder / 'metrics.toml')!r}, {url!r}, "
        f"state_dir={str(folder / 'exit')!r}, strict=True); c.record('first', 'dark'); "
        "print(time.time())"
    )
    waits = []
    for name in ("exit, if the server never answers", "the next exit"):
        last_line = float(subprocess.check_output([sys.executable, "-c", script]))
        waits.append(time.time() - last_line)
        print(f"{name:34}{waits[-1]:8.2f} s")
    return waits[0] <= EXIT_TARGET and waits[1] <= waits[0] / 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    for name in ("DO_NOT_TRACK", "CI"):  # either would time a client that does nothing
        os.environ.pop(name, None)
    os.environ["no_proxy"] = "*"
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, medians of {rounds}")
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as silent:
        folder, url = Path(name), f"http://127.0.0.1:{silent.getsockname()[1]}"
        (folder / "metrics.toml").write_text(SCHEMA)
        (folder / "drawn.toml").write_text(SCHEMA.replace('"day"', '"year"\ndraws = 4'))
        (folder / "survey.toml").write_text(SURVEY)
        verdicts = {
            **measure_start(folder, rounds),
            f"record at most {RECORD_TARGET:g}x observe": measure_record(folder, url, rounds),
            f"exit within {EXIT_TARGET:g} s, and the next in a fifth": measure_exit(folder, url),
        }
        worker = multiprocessing.Process(target=measure_worker, args=(folder, url))
        worker.start()
        worker.join()
    for target, met in verdicts.items():
        print(f"{target}: {'met' if met else 'MISSED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
