"""String discovery. Large fleets draw their counts from the channel that the audit tests check."""

import csv
import json
from collections import Counter
from string import ascii_lowercase

import numpy as np
import pytest

from deniable import UnusableValue
from deniable_server.estimators import discovery, estimator_for
from deniable_server.estimators.intervals import Sample
from deniable_server.query.answers import run_query
from deniable_server.query.parameters import Query
from deniable_server.query.pool import Pool
from deniable_server.tools.memory_source import MemorySource
from deniable_shared.core.mechanisms.splitmix import mix
from deniable_shared.metric_types import String
from support import fleets
from support.channels import Population
from support.commands import deniable
from support.data import public_data
from support.fleets import add, once, readout
from support.schemas import HEADER, metric_toml, one_metric
from support.seeded import seeded_entropy


def draw_counts(schema, holders, random):
    population = Population(None, dict.fromkeys(holders, 0), random, schema)
    return lambda devices: population.counts(np.array(devices))


def ask(schema, counts, **query):
    source = MemorySource(schema)
    source.add_counts(schema.definition("m"), 0, {}, counts)
    return {
        each["name"]: each for each in run_query(source, "notes", "m", Query(**query))["estimates"]
    }


def zipf_words(count, random):
    letters = list(ascii_lowercase)
    words = ["".join(random.choice(letters, random.integers(3, 7))) for _ in range(count)]
    words = list(dict.fromkeys(words))
    weights = np.arange(1, len(words) + 1) ** -1.1
    return words, weights / weights.sum()


LETTERS = {"type": "string", "max_length": 6, "alphabet": ascii_lowercase}


@pytest.mark.parametrize(
    ("value", "cleaned"),
    [
        ("e\u0301", "é"),
        ("日本語", "日本"),
        ("a😀😀", "a😀"),
        ("", ""),
        (404, "404"),
        ("a\0", "a\0"),
    ],
)
def test_text_is_normalized_and_cut_between_characters(value, cleaned):
    kind = String(7)
    assert kind.clean(value) == cleaned == kind.decode(kind.encode(cleaned))


@pytest.mark.parametrize("value", ["abz", "azb", None, "a\ud800", 1.5, b"ab"])
def test_unusable_text(value):
    with pytest.raises(UnusableValue):
        String(8, "ab").clean(value)


def test_the_hash_is_splitmix64_for_integers_and_arrays():
    assert mix(0) == 0xE220A8397B1DCDAF
    states = [0, 2**63, 2**64 - 1]
    assert mix(np.array(states, np.uint64)).tolist() == list(map(mix, states))


@pytest.mark.slow
def test_births_of_2010():
    births = Counter()
    with public_data("yob2010.txt").open(newline="") as file:
        for name, _, count in csv.reader(file):
            births[name] += int(count)
    schema = one_metric(type="string", max_length=16, epsilon=4)
    counts = draw_counts(schema, births, np.random.default_rng(1))(list(births.values()))
    listed = ask(schema, counts)
    assert sum(name in listed for name, _ in births.most_common(20)) >= 18
    assert set(listed) <= set(births)
    for name, each in listed.items():
        assert abs(each["estimate"] - births[name] / births.total()) < 4.5 * each["stderr"]


def test_any_script_through_the_real_randomizer(tmp_path):
    held = {
        "東京": 4000,
        "Ελλάδα": 3000,
        "😀": 2500,
        "None": 2000,
        "caf\u00e9": 1500,
        "cafe\u0301": 1000,
    }
    data, schema = tmp_path / "words.csv", tmp_path / "metrics.toml"
    data.write_text("word,n\n" + "".join(f"{k},{n}\n" for k, n in held.items()), encoding="utf-8")
    schema.write_text(HEADER + metric_toml("word", type="string", max_length=12, epsilon=5))
    with seeded_entropy(1):
        printed = deniable("simulate", schema, "--csv", data, "--weight", "n", "--json").out
    estimates = json.loads(printed)["metrics"]["word"]["estimates"]
    truths = {each["name"]: round(each["truth"] * 14_000) for each in estimates}
    assert truths == {"東京": 4000, "Ελλάδα": 3000, "😀": 2500, "café": 2500, "None": 2000}
    assert all(abs(each["estimate"] - each["truth"]) < 4 * each["stderr"] for each in estimates)


@pytest.mark.parametrize("devices", [0, 50, 10**5, 10**10])
def test_nothing_is_invented_at_any_size(devices):
    random = np.random.default_rng(devices)
    words, shares = zipf_words(2000, random)
    schema = one_metric(**LETTERS, epsilon=4)
    held = random.multinomial(
        devices or 10**5, shares if devices else np.ones(len(words)) / len(words)
    )
    listed = ask(schema, draw_counts(schema, words, random)(held))
    assert set(listed) <= set(words)
    assert set(listed) >= set(words[: {10**5: 8, 10**10: 50}.get(devices, 0)])


def test_false_listings_keep_to_their_rate_despite_collisions():
    """At 10%, where 600 queries can show it; heavy-tailed rows stand for common strings."""
    random = np.random.default_rng(4)
    scores = random.standard_t(2, (12, 1500))
    runs, size = 600, discovery.CANDIDATES
    alarms = sum(
        np.isfinite(discovery.confirm(scores, random.integers(1500, size=(12, size)), 0.1)).any()
        for _ in range(runs)
    )
    assert abs(alarms - 0.1 * runs) < 3 * (0.1 * 0.9 * runs) ** 0.5


def test_intervals_of_named_strings_cover():
    random = np.random.default_rng(5)
    words, shares = zipf_words(1000, random)
    schema = one_metric(**LETTERS, epsilon=2)
    metric = schema.definition("m")
    estimator, draw = (
        estimator_for(metric.type, metric.mechanism),
        draw_counts(schema, words, random),
    )
    asked, truth = [*words[:99], "nobody"], np.append(shares[:99], 0)
    rates = []
    for _ in range(6):
        moments = estimator.measure(
            draw(random.multinomial(10**6, shares)), 10**6, asked, words[:20]
        )
        result = Sample(moments).interval(1.959964)
        rates.append((result.low <= truth) & (truth <= result.high))
    assert 0.93 <= np.mean(rates) <= 0.97


@pytest.mark.parametrize("epsilon", [0.1, 1.5, 4, 20])
def test_storage_is_bounded_for_the_longest_strings(epsilon):
    sketch = one_metric(type="string", max_length=128, epsilon=epsilon).definition("m").mechanism
    assert sketch.cell_count <= 2**20 and sketch.report_length == 1


def test_strings_that_barely_make_the_list_do_not_read_high():
    population = fleets.words(200, 8)
    truths = dict(zip(population.values, population.truth, strict=True))
    rare = {text for text, share in truths.items() if 0.0055 < share < 0.009}
    found, asked, notes = [], [], set()
    for _ in range(60):
        pool = once(population, 2000)
        section = readout(population.kind, pool).estimates(pool)
        rows = [row for row in section["estimates"] if row["name"] in rare]
        found += [row["estimate"] / truths[row["name"]] for row in rows]
        notes.update(note.split(" ", 1)[1] for note in section.get("notes", ()))
        if names := tuple(row["name"] for row in rows):
            rows = readout(population.kind, pool, candidates=names).estimates(pool)["estimates"]
            asked += [row["estimate"] / truths[row["name"]] for row in rows]
    # Asked for by name, a string gets the plain estimate, which shows the luck.
    assert len(found) > 40 and np.mean(asked) > 1.35 and 0.8 < np.mean(found) < 1.2
    assert len(notes) == 1 and "barely made the list" in notes.pop()


def test_a_string_that_only_one_arm_lists_by_luck_is_no_finding():
    population, findings = fleets.words(200, 8), 0
    for _ in range(40):
        pools = once(population, 2000), once(population, 2000)
        rows = readout(population.kind, *pools).differences(*pools)["estimates"]
        findings += any(row["significant"] for row in rows)
    assert findings <= 7  # at 5%, more has a chance under 1 in 1,000


def test_a_string_of_a_small_arm_alone_is_found_and_significant():
    keys = LETTERS | {"max_length": 3, "epsilon": 4}
    population = Population(keys, {"old": 1, "new": 0})
    a = add(Pool(), population, np.array([10**6, 0]))
    b = add(Pool(), population, np.array([2000, 1000]))
    rows = readout(population.kind, a, b).differences(a, b)["estimates"]
    assert [(row["name"], row["significant"]) for row in rows] == [("old", True), ("new", True)]
    assert rows[1]["low"] < 1 / 3 < rows[1]["high"]
