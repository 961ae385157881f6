"""Audit one metric."""

from itertools import permutations
from math import inf
from typing import Any, NamedTuple

import msgpack
import numpy as np

from deniable_server.estimators import estimator_for
from deniable_server.tools.audit.distinguisher import best_attack
from deniable_server.tools.audit.fit import fit_fault, shape_fault
from deniable_shared import wire
from deniable_shared.core import manifest
from deniable_shared.manifest_upgrade import upgraded_metric
from deniable_shared.metric_types import Presence
from deniable_shared.schema import Schema

# For a whole schema. Each metric gets an equal part, half for its fit and half for its epsilon.
FALSE_ALARM_RATE = 1e-6
_MOST_CELLS = 2_000_000
_EXACT_SAMPLES = 100


class AuditResult(NamedTuple):
    samples: int
    faults: list[str]
    epsilon_bound: float = 0.0
    visible_excess: float = inf


def default_samples(schema: Schema, metric: str) -> int:
    return min(100_000, _MOST_CELLS // schema.definition(metric).mechanism.report_length)


def audit_metric(schema: Schema, metric: str, samples: int | None = None) -> AuditResult:
    """`samples` reports are drawn for each of a few values, by the code that a device runs."""
    samples = samples or default_samples(schema, metric)
    definition = schema.definition(metric)
    kind, mechanism = definition.type, definition.mechanism
    if isinstance(kind, Presence):
        return _audit_exact(schema, metric)
    error_rate = FALSE_ALARM_RATE / len(schema.metrics) / 2
    values = [*kind.probes(), *[None] * definition.always_answers]  # None is "nothing recorded"
    device = manifest.Metric(upgraded_metric(schema.entries[metric].to_json(schema.format)))
    drawn = []
    for value in values:
        cleaned = None if value is None else kind.clean(value)
        reports = _on_the_wire(schema, metric, [device.randomize(cleaned) for _ in range(samples)])
        if fault := shape_fault(reports, mechanism):
            return AuditResult(samples, [fault])
        encoded = definition.encode(definition.if_unrecorded if value is None else cleaned)
        chances = estimator_for(definition.sent_type, mechanism).cell_probabilities(encoded)
        drawn.append((np.array(reports), np.maximum(chances, 1e-300)))

    misfits = (fit_fault(cells, chances, error_rate / len(values)) for cells, chances in drawn)
    faults = [fault for fault in misfits if fault][:1]
    pairs = list(permutations(drawn, 2))
    delta, epsilon = float(definition.cost.delta), float(definition.cost.epsilon)
    attacks = [
        best_attack(first, second, np.log(favoured / other), delta, error_rate / len(pairs))
        for (first, favoured), (second, other) in pairs
    ]
    strongest = max(attacks, key=lambda attack: attack.epsilon_bound())
    bound = strongest.epsilon_bound()
    if bound > epsilon:
        faults.append(f"epsilon is at least {bound:.3f}, and the schema declares {epsilon:g}")
    return AuditResult(samples, faults, bound, strongest.visible_excess(epsilon))


def _audit_exact(schema: Schema, metric: str) -> AuditResult:
    """It promises no privacy, only that a report holds its value's one cell and nothing more."""
    definition = schema.definition(metric)
    for value in definition.type.probes():
        reports = _on_the_wire(
            schema, metric, [definition.randomize(value) for _ in range(_EXACT_SAMPLES)]
        )
        if any(cells != [definition.type.encode(value)] for cells in reports):
            return AuditResult(_EXACT_SAMPLES, ["a report is not exactly its value's cell"])
    return AuditResult(_EXACT_SAMPLES, [])


def _on_the_wire(schema: Schema, metric: str, made: list[list[int]]) -> list[Any]:
    """Reports as the server would decode them."""
    definition_id, batch_id = schema.definition(metric).id, bytes(wire.BATCH_ID_BYTES)
    reports = [(metric, definition_id, cells) for cells in made]
    batch = msgpack.unpackb(wire.encode_batch(schema.app, batch_id, 0, {}, reports))
    return [cells for _, _, cells in batch["reports"]]
