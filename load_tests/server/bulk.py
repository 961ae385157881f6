"""Bulk batches at 1,024 values, through HTTP into Redis, against multi-freq-ldpy in memory."""

import subprocess
from pathlib import Path
from statistics import median

from figures import Figure, seconds
from peers import peer_python
from workload import LARGE_CATEGORY, large_category_cells, send_bulk

from support.aggregator import Aggregator

HERE = Path(__file__).resolve().parent
BATCH_REPORTS, BATCHES = 100_000, 50
LDPY = ["multi-freq-ldpy==0.2.5", "numpy==2.2.*"]


def measure(arguments):
    command = [peer_python("multi-freq-ldpy", *LDPY), HERE / "ldpy_baseline.py"]
    theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    cells, reports = large_category_cells(BATCH_REPORTS), BATCH_REPORTS * BATCHES
    with Aggregator(LARGE_CATEGORY, dev=False) as server:

        def send_and_estimate():
            for _ in range(BATCHES):
                send_bulk(server, cells)
            return server.get("/v1/apps/notes/metrics/m")

        ours = reports / median(seconds(send_and_estimate) for _ in range(arguments.rounds))
        assert server.get("/v1/apps/notes/metrics/m")["reports"] == reports * arguments.rounds
    return [
        Figure("multi-freq-ldpy, reports/s", theirs),
        Figure("Bulk, reports/s", ours),
        Figure("Bulk / multi-freq-ldpy", ours / theirs, at_least=30),
    ]
