"""The aggregator's load tests: `.venv/bin/python load_tests/server`.

Each target is a ratio within one run. The exit status is 1 if any is missed.
"""

import argparse
import os
import platform
import sys
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[2] / name) for name in ("tests", "load_tests")]

import bulk
import device_batches
import growth
import history
import long_query
import mixing
import on_cluster
import worker_memory

from deniable_server.text.tables import text_table

PARTS = {
    "devices": device_batches,
    "cluster": on_cluster,
    "bulk": bulk,
    "growth": growth,
    "query": long_query,
    "history": history,
    "memory": worker_memory,
    "mixer": mixing,
}


def main():
    parser = argparse.ArgumentParser(prog="load_tests/server", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=4, help="the length of each wrk run")
    parser.add_argument("--rounds", type=int, default=5, help="runs behind each median")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, load average {os.getloadavg()[0]:.1f}")
    figures = []
    for name in arguments.parts or PARTS:
        print(f"Measuring {name}...", flush=True)
        figures += PARTS[name].measure(arguments)
    print(text_table(("Figure", "Measured", "Target", ""), [each.row for each in figures]))
    return int(any(each.is_missed for each in figures))


if __name__ == "__main__":
    sys.exit(main())
