"""Several definitions, windows and small samples, through the whole query."""

import json

import numpy as np
import pytest

from deniable_server.estimators.overlap import Overlap
from deniable_server.query.answers import run_query
from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import Query
from deniable_server.tools.memory_source import MemorySource
from support.channels import CASES, NUMBER, Population, category
from support.schemas import one_metric
from support.seeded import seeded_entropy

DAY = 86_400


def source_of(*parts):
    """Each part is a schema, a value, a number of reports and a window; oldest schema first."""
    source = MemorySource(*(schema for schema, *_ in parts))
    with seeded_entropy(2):
        for schema, value, reports, window in parts:
            cells = np.array([schema.randomize("m", value) for _ in range(reports)])
            source.add(schema.definition("m"), window, {}, cells)
    return source


def ask(source, **query):
    return run_query(source, "notes", "m", Query(**query))


def test_channels_merge_by_report_count_and_other_meanings_stay_apart():
    narrow = one_metric(type="number", range=[0, 0.5], epsilon=8)
    old, new = one_metric(**NUMBER, mechanism="mdm", epsilon=4), one_metric(**NUMBER, epsilon=8)
    source = source_of((narrow, 0.5, 500, 0), (old, 0.1, 3000, DAY), (new, 0.9, 1000, DAY))
    ids = [schema.definition("m").id.hex() for schema in (new, old, narrow)]

    reply = ask(source)
    assert [
        (each["id"], each["reports"], each["included"]) for each in reply["definitions"]
    ] == list(zip(ids, (1000, 3000, 500), (True, True, False), strict=True))
    apart = [ask(source, definitions=(each,))["estimates"][0]["estimate"] for each in ids]
    assert apart == pytest.approx([0.9, 0.1, 0.5], abs=0.03)
    assert reply["estimates"][0]["estimate"] == pytest.approx(apart[0] / 4 + apart[1] * 3 / 4)
    with pytest.raises(BadParameter, match="differ in meaning"):
        ask(source, definitions=tuple(ids))


def test_repeated_windows_do_not_shrink_the_sampling_error():
    schema = one_metric(type="boolean", epsilon=12)
    days = [(schema, value, 200, day * DAY) for day in range(14) for value in (True, False)]
    stderr = ask(source_of(*days))["estimates"][0]["stderr"]
    assert stderr == pytest.approx((0.25 / 400) ** 0.5, rel=0.01)


def test_uneven_windows_share_the_smaller_ones_devices():
    reports_by_device = np.array([3] * 10 + [2] * 20 + [1] * 70)
    pairs = (reports_by_device * (reports_by_device - 1)).sum()
    assert Overlap.of(np.array([30.0, 100, 10])).shared == pytest.approx(pairs / 140**2)


def test_complete_follows_the_oldest_accepted_window():
    source = source_of(*((one_metric(type="boolean"), True, 1, day * DAY) for day in range(6)))
    source.oldest_accepted = lambda _: 4 * DAY  # the first Monday
    assert [g["complete"] for g in ask(source, by=("window",))["groups"]] == [True] * 4 + [
        False
    ] * 2
    assert [group["complete"] for group in ask(source, by=("week",))["groups"]] == [True, False]
    assert [ask(source, last=last)["complete"] for last in (4 * DAY - 1, 4 * DAY)] == [True, False]


SMALL = {name: (keys, next(iter(values))) for name, (keys, values) in CASES.items()} | {
    "distribution": ({"type": "distribution", "edges": [1, 2, 3]}, 2.5),
    "string": ({"type": "string", "max_length": 2, "alphabet": "ab"}, "a"),
}


@pytest.mark.parametrize("epsilon", [0.01, 20])
@pytest.mark.parametrize("name", SMALL)
def test_no_nan_and_no_zero_width_from_a_report_or_two(name, epsilon):
    keys, value = SMALL[name]
    schema = one_metric(**keys, epsilon=epsilon)
    source = source_of((schema, value, 1, 0), (schema, value, 2, DAY))
    reply = ask(source, by=("window",), candidates=("a", "b") if name == "string" else ())
    json.dumps(reply, allow_nan=False)
    for section in (reply, *reply["groups"]):
        assert section["estimates"]
        for each in section["estimates"]:
            assert each["stderr"] > 0 and each["high"] - each["low"] > 0.1


@pytest.mark.parametrize("keys", [category(1024), category(1024, mechanism="rr", epsilon=6)])
def test_absent_values_are_flagged_allowing_for_their_number(keys):
    population, runs, false_finds = Population(keys, {"0": 0.9, "1": 0.1}), 400, 0
    schema = one_metric(**keys)
    for _ in range(runs):
        source = MemorySource(schema)
        counts = population.counts(population.devices(30_000))
        source.add_counts(schema.definition("m"), 0, {}, counts)
        flags = [each["in_noise"] for each in ask(source)["estimates"]]
        assert flags[:2] == [False, False]
        false_finds += not all(flags[2:])
    assert false_finds <= 0.05 * runs + 3 * (0.05 * 0.95 * runs) ** 0.5
