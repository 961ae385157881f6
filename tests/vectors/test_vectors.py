"""The Python SDK against the language-neutral vectors. The other SDKs run the same files."""

import io
import json
from pathlib import Path
from unittest import mock

import pytest

from deniable import UnusableValue
from deniable_shared import entropy, wire
from deniable_shared.core import draws
from deniable_shared.core.manifest import Manifest, Metric
from deniable_shared.definition import Definition
from deniable_shared.labels import Label
from deniable_shared.mechanisms import CHANNELS
from deniable_shared.metric_types import TYPES
from deniable_shared.summary import summary, summary_of
from sdk.kit import drawn
from vectors.generate import revived

pytestmark = pytest.mark.quick


def vectors(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


CELLS = {key: vectors("cells").get(key, []) + added for key, added in vectors("cells-2").items()}
DEFINITIONS = {stored["name"]: stored for stored in CELLS["definitions"]}
BATCHES, THIRD = vectors("batches"), vectors("cells-3")


def test_the_vectors_cover_every_type_and_mechanism():
    assert {each["type"] for each in CELLS["definitions"]} == set(TYPES)
    metrics = CELLS["definitions"] + THIRD["metrics"]
    assert {each["mechanism"] for each in metrics} == set(CHANNELS)


@pytest.mark.parametrize("stored", CELLS["definitions"], ids=lambda stored: stored["name"])
def test_cells(stored):
    definition = Definition.from_json(stored)
    cases = [case for case in CELLS["cases"] if case["definition"] == definition.name]
    assert cases

    def randomize(value):
        return definition.randomize(definition.type.clean(value))

    for case in cases:
        assert cells_of(randomize, case) == case["cells"], case


@pytest.mark.parametrize("entry", THIRD["metrics"], ids=lambda entry: entry["name"])
def test_cells_of_format_3(entry):
    metric = Metric(entry)

    def randomize(value):
        return metric.randomize(None if value is None else metric.encoding.clean(value))

    cases = [case for case in THIRD["cases"] if case["metric"] == metric.name]
    assert cases
    for case in cases:
        assert cells_of(randomize, case) == case["cells"], case
        assert not case["cells"] or summary_of(entry, case["cells"]) == case["summary"]


def cells_of(randomize, case):
    script = io.BytesIO(bytes.fromhex(case["random"]))

    def urandom(length):
        drawn = script.read(length)
        assert len(drawn) == length, "it drew too many bytes"
        return drawn

    with mock.patch.object(entropy, "urandom", urandom):
        try:
            cells = randomize(revived(case["value"]))
        except UnusableValue:
            cells = None
    assert not script.read(), "it drew too few bytes"
    return cells


@pytest.mark.parametrize("case", BATCHES["cases"])
def test_batches(case):
    reports = [(name, bytes.fromhex(each), cells) for name, each, cells in case["reports"]]
    batch_id, labels = bytes.fromhex(case["id"]), dict(case["labels"])
    encoded = wire.encode_batch(case["app"], batch_id, case["window"], labels, reports)
    assert encoded.hex() == case["bytes"]


def test_ages():
    for case in CELLS["ages"]:
        definition = Definition.from_json(DEFINITIONS[case["definition"]])
        assert definition.randomize(case["age"]) == case["cells"], case


def test_draws():
    stored = vectors("draws")
    for case in stored["cases"]:
        manifest = Manifest(stored["manifests"][case["manifest"]])
        assert drawn(manifest, bytes.fromhex(case["secret"]), case["moment"]) == dict(case["drawn"])
        assert list(draws.turn_in(manifest, case["secret"], case["turn"][0])) == case["turn"]


def test_patterns():
    for case in vectors("patterns")["cases"]:
        assert Label("v", pattern=case["pattern"]).allows(case["value"]) == case["allowed"], case


def test_summaries():
    for case in vectors("summaries")["cases"]:
        definition = Definition.from_json(DEFINITIONS[case["definition"]])
        assert summary(definition, case["cells"]) == case["summary"]
