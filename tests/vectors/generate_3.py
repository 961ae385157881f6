"""Write the vectors of schema format 3: `cd tests && python -m vectors.generate_3`.

Like the others, this file is a contract. Run this to add cases; an old one must not change.
"""

import random
from pathlib import Path
from unittest import mock

from deniable import Schema, UnusableValue
from deniable_shared import entropy
from deniable_shared.core.manifest import Manifest
from deniable_shared.summary import summary_of
from support.schemas import EXAMPLE_KEYS, metric_toml, numerals
from vectors.generate import as_text

TOP = 'format = 3\napp = "notes"\n'
METRICS = {
    "boolean": ({"type": "boolean"}, [True, False]),
    "category": ({"type": "category"}, ["dark", "unlisted"]),
    "many": ({"type": "category", "values": numerals(30)}, ["0", "29"]),
    "thousands": ({"type": "category", "values": numerals(1000)}, ["7"]),
    "number": ({"type": "number"}, [0, 3.3, 10, 99]),
    "precise": ({"type": "number", "epsilon": 8}, [0, 3.3, 10]),
    "laplace": ({"type": "number", "mechanism": "laplace", "if_unrecorded": 1}, [3.3]),
    "distribution": ({"type": "distribution"}, [0, 50]),
    "vector": ({"type": "vector", "if_unrecorded": [0, 0, 1]}, [[0.2, 0.4, 2]]),
    "set": ({"type": "set"}, [["add"], ["add", "list", "sync"]]),
    "string": ({"type": "string"}, ["cafe", ""]),
    "funnel": ({"type": "funnel"}, ["paid"]),
    "crosstab": ({"type": "crosstab"}, [["pro", 300]]),
}
MIXED = ("boolean", "many", "number", "vector", "set", "crosstab")


def entry_of(name, top, prefix=""):
    keys = {**EXAMPLE_KEYS[METRICS[name][0]["type"]], "epsilon": None, **METRICS[name][0]}
    budget = "budget = { epsilon = 8, period = 'year', draws = 1 }\n" * (name == "precise")
    return Schema.parse(top + budget + metric_toml(prefix + name, **keys)).manifest()


def cases_of(manifest, values):
    """A value of null stands for a run that recorded nothing."""
    (metric,) = Manifest(manifest).metrics.values()
    source = random.Random(metric.name)
    for value in [*values, None] * 4:
        drawn = []

        def urandom(length, drawn=drawn):
            drawn.append(source.randbytes(length))
            return drawn[-1]

        with mock.patch.object(entropy, "urandom", urandom):
            try:
                cells = metric.randomize(None if value is None else metric.encoding.clean(value))
            except UnusableValue:
                cells = None
        words = cells and summary_of(metric.entry, cells)
        bytes_drawn = b"".join(drawn).hex()
        yield {"metric": metric.name, "value": value, "random": bytes_drawn, "cells": cells} | {
            "summary": words
        }


def cell_vectors():
    manifests = [(entry_of(name, TOP), name) for name in METRICS]
    manifests += [(entry_of(name, TOP + 'mixer = "M"\n', "mixed_"), name) for name in MIXED]
    return {
        "metrics": [manifest["metrics"][0] for manifest, _ in manifests],
        "cases": [case for each, name in manifests for case in cases_of(each, METRICS[name][1])],
    }


if __name__ == "__main__":
    Path(__file__).with_name("cells-3.json").write_text(as_text(cell_vectors()))
