"""One metric for each mechanism, and counts drawn straight from their channels."""

from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from deniable_server.estimators import estimator_for
from deniable_shared.core.mechanisms.many_values import fingerprint
from deniable_shared.exact import EVEN_ODDS
from support.schemas import numerals, one_metric

NUMBER = {"type": "number", "range": [0, 1]}
GAUSSIAN = {"mechanism": "gaussian", "delta": 1e-6}
BOX = {"type": "vector", "size": 3, "range": [0, 1]}
BALL = {"type": "vector", "size": 3, "norm": 2, "bound": 1}


def category(size, **keys):
    return {"type": "category", "values": numerals(size), **keys}


_NUMBERS = {0.05: 0.5, 0.4: 0.3, 1.0: 0.2}
_CATEGORIES = {"0": 0.5, "1": 0.3, "5": 0.2}
_VECTORS = {(0.1, 0.5, 0.7): 0.6, (0.9, 0.0, 0.3): 0.4}

# Name: (schema keys, a population as {value: share})
CASES = {
    "boolean": ({"type": "boolean"}, {True: 0.3, False: 0.7}),
    "rr": (category(16, mechanism="rr"), _CATEGORIES),
    "subset": (category(16, mechanism="subset"), _CATEGORIES),
    "projective": (category(16, mechanism="projective"), _CATEGORIES),
    "set": (
        {"type": "set", "values": numerals(20), "max_items": 3},
        {("0",): 0.4, ("0", "1", "5"): 0.2, (): 0.4},
    ),
    "hybrid": (NUMBER, _NUMBERS),
    "laplace": (NUMBER | {"mechanism": "laplace"}, _NUMBERS),
    "mdm": (NUMBER | {"mechanism": "mdm"}, _NUMBERS),
    "exponential": (NUMBER | {"mechanism": "exponential"}, _NUMBERS),
    "gaussian": (NUMBER | GAUSSIAN, _NUMBERS),
    "sampled_vector": (BOX, _VECTORS),
    "laplace_vector": (BOX | {"mechanism": "laplace"}, _VECTORS),
    "laplace_ball": (BALL | {"mechanism": "laplace"}, _VECTORS),
    "gaussian_ball": (BALL | GAUSSIAN, _VECTORS),
}


class Population:
    """Devices that hold each of some values with a given chance. `truth` is on the unit scale."""

    def __init__(self, keys, shares, seed=1, schema=None):
        self.keys, self.schema = keys, schema or one_metric(**keys)
        self.definition = self.schema.definition("m")
        self.kind, self.mechanism = kind, _ = self.definition.type, self.definition.mechanism
        self.estimator = estimator_for(kind, self.mechanism)
        self.shares = np.array(list(shares.values()))
        self.random = np.random.default_rng(seed)
        self.values = [kind.clean(each) for each in shares]
        low, high = kind.scale or (0, 1)
        places = {name: place for place, name in enumerate(kind.names or self.values)}
        self.truth = np.zeros(len(places))
        for value, share in zip(self.values, self.shares, strict=True):
            for name, score in kind.scores(value):
                self.truth[places[name]] += share * (score - low) / (high - low)

    def devices(self, count, runs=None):
        return self.random.multinomial(count, self.shares, runs)

    @cached_property
    def _encoded(self):
        return [self.kind.encode(each) for each in self.values]

    @cached_property
    def _rows(self):
        return np.array([self.estimator.cell_probabilities(each) for each in self._encoded])

    def counts(self, reports):
        """Counts for so many reports of each value, in one run or in a row for each run."""
        if self.mechanism.name in ("rr", "projective"):
            return _one_favoured_cell(self._favour, reports, self.random)
        if self.mechanism.name == "subset":
            return self._subsets(reports)
        if self.mechanism.name == "sketch":
            return self._sketch(reports)
        if self.mechanism.report_length == 1:
            return self.random.multinomial(reports, self._rows).sum(axis=-2)
        coordinates = self._rows.reshape(len(self.shares), self.kind.size, -1)
        drawn = self.random.multinomial(reports[..., None], coordinates).sum(axis=-3)
        return drawn.reshape(*reports.shape[:-1], -1)

    @cached_property
    def _favour(self):
        return _Favour.of(self._rows)

    def _subsets(self, reports):
        """Cells are drawn one by one, which gives each share its exact distribution."""
        holders = (reports @ self._holds).astype(np.int64)
        others = reports.sum(axis=-1, keepdims=True) - holders
        binomial = self.random.binomial
        return binomial(holders, self.estimator.hit) + binomial(others, self.estimator.miss)

    @cached_property
    def _holds(self):
        return (self._rows == self.estimator.hit).astype(float)

    def joint_counts(self, reports):
        """One run, with a small category's subsets drawn whole, as sums of shares need them."""
        if self.mechanism.name != "subset":
            return self.counts(reports)
        subsets, chances = self._every_subset
        return self.random.multinomial(reports, chances).sum(axis=0) @ subsets

    @cached_property
    def _every_subset(self):
        size, length = self.mechanism.size, self.mechanism.report_length
        subsets = np.eye(size, dtype=np.int64)[list(combinations(range(size), length))].sum(axis=1)
        weights = np.where(subsets.T[self._encoded], self.mechanism.odds / EVEN_ODDS, 1)
        return subsets, weights / weights.sum(axis=1, keepdims=True)

    def _sketch(self, reports):
        """Deal the devices to rows and slots, then send each slot's devices through the oracle."""
        sketch, (slots, favour) = self.mechanism, self._slots
        whole = sketch.whole_share / 256
        chances = [(1 - whole) / sketch.prefix_rows] * sketch.prefix_rows
        chances += [whole / sketch.whole_rows] * sketch.whole_rows
        rows = []
        for row, dealt in zip(slots, self.random.multinomial(reports, chances).T, strict=True):
            held = np.bincount(row, dealt, sketch.slots).astype(int)
            some = favour._replace(cells=favour.cells[held > 0])
            rows.append(_one_favoured_cell(some, held[held > 0], self.random))
        return np.concatenate(rows)

    @cached_property
    def _slots(self):
        sketch = self.mechanism
        states = {
            length: np.array([fingerprint(each[:length]) for each in self._encoded], np.uint64)
            for length in sketch.lengths
        }
        rows = range(sketch.prefix_rows + sketch.whole_rows)
        slots = [sketch.slot(states[sketch.prefix_length(row)], row).astype(int) for row in rows]
        return slots, _oracle_favour(self.definition.cost.epsilon)


class _Favour(NamedTuple):
    """A report is uniform, or else uniform on the cells that its value favours."""

    cells: np.ndarray  # a row for each value
    honesty: float
    cell_count: int

    @classmethod
    def of(cls, rows):
        cells = np.array([np.flatnonzero(row > row.mean()) for row in rows])
        return cls(cells, 1 - rows[0].min() * len(rows[0]), len(rows[0]))


@cache
def _oracle_favour(epsilon):
    metric = one_metric(type="string", max_length=1, epsilon=float(epsilon)).definition("m")
    oracle = estimator_for(metric.type, metric.mechanism).oracle
    return _Favour.of([oracle.cell_probabilities(slot) for slot in range(oracle.values)])


def _one_favoured_cell(favour, reports, random):
    honest = random.binomial(reports, favour.honesty)
    counts = random.multinomial((reports - honest).sum(axis=-1), _even(favour.cell_count))
    spread = random.multinomial(honest, _even(favour.cells.shape[1]))
    np.add.at(counts.T, favour.cells.ravel(), spread.reshape(*reports.shape[:-1], -1).T)
    return counts


def _even(count):
    return np.full(count, 1 / count)


def case(name, seed=1, **changes):
    keys, shares = CASES[name]
    return Population(keys | changes, shares, seed)
