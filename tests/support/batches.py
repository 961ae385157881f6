"""A schema for the aggregator's tests, batches for it, and what a store has counted."""

import os
import struct
import subprocess
import time
from collections import Counter
from contextlib import closing

import msgpack

from deniable import Schema
from deniable_server.runtime.settings import Settings
from deniable_server.store import Store
from deniable_shared.windows import start_of
from support.aggregator import COMMAND, clean_env
from support.schemas import HEADER, metric_toml, numerals

DAY = 86_400
TOML = "".join(
    [
        HEADER,
        "[labels]\nplatform = ['linux', 'mac os', 'a&b={c}']\n",
        "version = { pattern = '[0-9.]+', max_values = 3 }\n",
        metric_toml("theme", type="category", values=numerals(4), mechanism="rr"),
        metric_toml("tools", type="category", values=numerals(12), mechanism="subset"),
    ]
)
SCHEMA = Schema.parse(TOML)
THEME, TOOLS = SCHEMA.definition("theme"), SCHEMA.definition("tools")
TODAY = start_of("day", time.time())


def report(definition, cells):
    return [definition.name, definition.id, cells]


def bulk(*cells):
    return struct.pack(f"<{len(cells)}I", *cells)


def fields(**changes):
    """A valid batch with a new id, as a dict."""
    head = {"v": 1, "app": "notes", "id": os.urandom(16), "window": TODAY, "labels": {}}
    return {**head, "reports": [report(THEME, [2])], **changes}


def batch(**changes):
    return msgpack.packb(fields(**changes))


def counted(store, app="notes"):
    """Every count in a store, by definition id, window, labels and cell."""
    schemas = store.schemas(app)
    definitions = {m.definition.id: m.definition for s in schemas for m in s.entries.values()}
    counts = Counter()
    for key, definition in definitions.items():
        for tally in store.tallies(app, definition, None, None):
            place = (key, tally.window, frozenset(tally.labels.items()))
            for cell, count in zip(tally.cells.tolist(), tally.counts.tolist(), strict=True):
                counts[(*place, cell)] += count
    return counts


def counted_at(url, **settings):
    with closing(Store(Settings(redis=url, **settings))) as store:
        return counted(store)


def expected(*batches):
    """What `counted` gives once these device batches, as dicts, have each counted once."""
    return Counter(
        (key, each["window"], frozenset(each["labels"].items()), cell)
        for each in batches
        for _, key, cells in each["reports"]
        for cell in cells
    )


def run_command(*arguments, cwd=None, **env):
    """Run `deniable` in a process of its own. No mistake may end in a traceback."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=clean_env(**env),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result
