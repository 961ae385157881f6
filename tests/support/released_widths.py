"""Intervals' widths in balanced cases, beside the first release's on the same counts."""

import json
import os
import subprocess
import sys

import numpy as np

from deniable import Schema
from deniable_server.query.answers import run_comparison, run_query
from deniable_server.query.parameters import Query
from deniable_server.tools.memory_source import MemorySource
from support.channels import CASES, case
from support.fleets import DAY, boolean, times, values
from support.released import released_variables
from support.schemas import HEADER, metric_toml

_ASK_THE_RELEASE = """
import json, sys
import numpy as np
from deniable import Schema
from deniable_server.memory_source import MemorySource
from deniable_server.query import Query, run_comparison, run_query

for line in sys.stdin:
    text, tallies = json.loads(line)
    schema = Schema.parse(text)
    source = MemorySource(schema)
    for window, labels, counts, reports in tallies:
        source.add_counts(schema.definition("m"), window, labels, np.array(counts), reports)
    arms = [Query(labels={"arm": frozenset(arm)}) for arm in "ab"]
    replies = run_query(source, "notes", "m", Query()), run_comparison(source, "notes", "m", *arms)
    print(json.dumps(replies))
"""


def _balanced_cases():
    """Each is a name, a population, the devices in each arm, and each day's part of them."""
    populations = {name: case(name) for name in CASES} | {
        "boolean at epsilon 8": boolean(0.3, 8),
        "mean at epsilon 8": case("hybrid", epsilon=8),
        "50 values at epsilon 4": values(50, 4),
        "1,000 values at epsilon 8": values(1000, 8),
        "distribution": times(),
    }
    for name, population in populations.items():
        yield f"{name}, 100 devices", population, 100, [1]
        yield f"{name}, 10,000 devices", population, 10_000, [1]
        yield f"{name}, a steady week", population, 2000, [1] * 7
        yield f"{name}, a week with a quiet weekend", population, 2000, [1] * 5 + [0.6] * 2


def _tallies(population, devices, days):
    for arm in "ab":
        everyone = population.devices(devices)
        for day, part in enumerate(days):
            held = population.random.binomial(everyone, part)
            yield day * DAY, {"arm": arm}, population.counts(held).tolist(), int(held.sum())


def _width(reply):
    return np.mean([row["high"] - row["low"] for row in reply["estimates"]])


def width_ratios():
    """For each case, today's width over the release's: of estimates, and of differences."""
    arms = [Query(labels={"arm": frozenset(arm)}) for arm in "ab"]
    ours, tasks = {}, []
    for name, population, devices, days in _balanced_cases():
        text = HEADER + 'delta = 0.1\n[labels]\narm = ["a", "b"]\n' + metric_toml(**population.keys)
        schema, tallies = Schema.parse(text), list(_tallies(population, devices, days))
        source = MemorySource(schema)
        for window, labels, counts, _ in tallies:
            source.add_counts(schema.definition("m"), window, labels, np.array(counts))
        ours[name] = (
            run_query(source, "notes", "m", Query()),
            run_comparison(source, "notes", "m", *arms),
        )
        tasks.append(json.dumps([text, tallies]))
    printed = subprocess.check_output(
        [sys.executable, "-c", _ASK_THE_RELEASE],
        input="\n".join(tasks),
        text=True,
        env=os.environ | released_variables(),
    )
    return {
        name: [
            _width(new) / _width(old) for new, old in zip(replies, json.loads(line), strict=True)
        ]
        for (name, replies), line in zip(ours.items(), printed.splitlines(), strict=True)
    }
