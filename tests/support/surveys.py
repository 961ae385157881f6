"""Format 3 fleets, drawn straight from their channels, and read through the real query code."""

from functools import cache

import numpy as np

from deniable import Schema
from deniable_server.estimators import estimator_for
from deniable_server.query.answers import run_comparison, run_query
from deniable_server.query.parameters import COMPARE_PARAMETERS, QUERY_PARAMETERS, Parameters
from deniable_server.tally import mixed_counts
from deniable_server.tools.memory_source import MemorySource
from support.schemas import metric_toml
from support.seeded import seeded_entropy
from support.sources import moment

JANUARY = moment("2025-01-01")
MONTHS = [moment(f"2025-{month:02}-01") for month in range(1, 13)]
LABELS = "[labels]\narm = ['a', 'b']\nversion = { pattern = '\\d+\\.\\d+' }\n"


def survey(top="", others=0, **keys):
    """A schema whose metric `m` has just these keys, beside some others."""
    text = f'format = 3\napp = "notes"\n{top}\n{LABELS}'
    text += metric_toml("m", **{"collect": None, "epsilon": None, **keys})
    text += "".join(f'[metrics.other{at}]\ntype = "boolean"\n' for at in range(others))
    return Schema.parse(text)


def mixed(others=19, **keys):
    return survey('mixer = "Them"', others, **keys)


@cache
def _chances(definition, value):
    cleaned = definition.if_unrecorded if value is None else definition.type.clean(value)
    estimator = estimator_for(definition.sent_type, definition.mechanism)
    return estimator.cell_probabilities(definition.encode(cleaned))


@cache
def _reports(definition, value):
    """For a report of several cells, which no multinomial gives."""
    cleaned = definition.if_unrecorded if value is None else definition.type.clean(value)
    with seeded_entropy(1):
        rows, weights = np.unique(
            [definition.randomize(cleaned) for _ in range(200_000)], axis=0, return_counts=True
        )
    cells = np.zeros((len(rows), definition.mechanism.cell_count), int)
    np.put_along_axis(cells, rows, 1, axis=1)
    return cells, weights / weights.sum()


def randomized(rng, definition, devices):
    """`devices` has how many hold each value. None is a run that recorded nothing."""
    if definition.mechanism.report_length > 1:
        pairs = ((_reports(definition, value), count) for value, count in devices.items())
        return sum(rng.multinomial(count, weights) @ cells for (cells, weights), count in pairs)
    chances = ((_chances(definition, value), count) for value, count in devices.items())
    return sum(rng.multinomial(count, each / each.sum()) for each, count in chances)


def sampled(rng, shares, devices, recording=1.0):
    chances = [*(share * recording for share in shares.values()), 1 - recording]
    held = zip((*shares, None), rng.multinomial(devices, chances), strict=True)
    return {value: count for value, count in held if count}


class Fleet(MemorySource):
    def __init__(self, schema, rng):
        super().__init__(schema)
        self.metric, self.rng = schema.entries["m"], rng

    def report(self, devices, window=JANUARY, **labels):
        """With a mixer, this is one shuffle of one label set."""
        definition = self.metric.definition
        counts = randomized(self.rng, definition, devices)
        if self.metric.price:
            trials = self.metric.price.dummies
            dummies, cover = self.rng.binomial(trials, 0.5, (2, len(counts)))
            counts = mixed_counts(counts + dummies, dummies.sum(), trials, cover)
        self.add_counts(definition, window, labels, counts)
        return self

    def ask(self, *pairs, **named):
        query = Parameters([*pairs, *named.items()], QUERY_PARAMETERS).query()
        return run_query(self, "notes", "m", query)

    def compare(self, a, b, *pairs, **named):
        given = Parameters([("a", a), ("b", b), *pairs, *named.items()], COMPARE_PARAMETERS)
        return run_comparison(self, "notes", "m", given.side("a"), given.side("b"))


def holds(row, truth):
    """None for a row with no numbers."""
    return None if row["estimate"] is None else row["low"] <= truth <= row["high"]


def half_width(row):
    return (row["high"] - row["low"]) / 2
