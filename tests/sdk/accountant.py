"""Random lives of a device, and an accountant that shares no code with the ledger."""

from collections import defaultdict
from datetime import datetime
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from deniable import Schema, SchemaError
from deniable_shared.windows import UTC
from sdk.kit import DAY, FLAG, HOUR, MONDAY, NUMBER, PRESENCE, WEEK, schema_text

GAUSSIAN = {**NUMBER, "mechanism": "gaussian", "delta": 1e-8}
_MOVES = [*[0, DAY, DAY] * 5, HOUR, WEEK, -DAY, -WEEK, 31 * DAY, -31 * DAY, 366 * DAY, -366 * DAY]
_ORDERS = 1 + np.geomspace(0.01, 1e4, 4000)


def random_schema(random):
    while True:
        budget = {
            "epsilon": random.choice([2, 4, 4, 8, 30]),
            "period": random.choice(["day", "day", "week", "month", "month", "year"]),
            "accounting": random.choice(["basic", "renyi"]),
            "delta": random.choice([1e-6, 1e-6, 1e-3]),
            **random.choice([{}, *({"lifetime_epsilon": cap} for cap in (4, 8, 12, 30))]),
            **random.choice([{}, {}, *({"draws": n} for n in (1, 4, 15))]),
        }
        metrics = {
            name: {**random.choice([FLAG, GAUSSIAN]), "epsilon": random.choice([0.1, 0.5, 1, 2])}
            for name in random.sample("abc", random.choice([1, 1, 2]))
        }
        metrics |= random.choice([{}, {}, {"active": {**PRESENCE, "window": "month"}}])
        window = random.choice(["hour", "day", "day", "day", "week", "month"])
        try:
            return Schema.parse(schema_text(budget, window, 2, **metrics))
        except SchemaError:
            continue


def random_life(random, schemas, length):
    """Each report that the app would like to send: the schema's index, a metric and its window."""
    now, versions, wishes = MONDAY, random.sample(range(len(schemas)), 3), []
    index = versions[0]
    while len(wishes) < length:
        now += random.choice(_MOVES)
        index = random.choice(versions) if random.random() < 0.3 else index
        for name, metric in schemas[index].metrics.items():
            wishes.append((index, name, span(metric.definition.window, now)[0]))
    return wishes


@cache
def span(unit, moment):
    if unit in ("hour", "day", "week"):
        length = {"hour": HOUR, "day": DAY, "week": WEEK}[unit]
        start = moment - (moment - MONDAY) % length
        return start, start + length
    date = datetime.fromtimestamp(moment, UTC)
    first, months = (date.month - 1, 1) if unit == "month" else (0, 12)
    return tuple(
        int(datetime(date.year + month // 12, month % 12 + 1, 1, tzinfo=UTC).timestamp())
        for month in (first, first + months)
    )


class Sent(NamedTuple):
    metric: str
    start: int
    end: int
    cost: tuple
    budget: tuple


class Accountant:
    """Is told of each report that left, and asserts every promise of the schema it left under."""

    def __init__(self):
        self._sent = []
        self._periods = defaultdict(list)

    def check(self, schema, metric, window):
        definition, budget = schema.definition(metric), schema.budget
        new = Sent(metric, *span(definition.window, window), definition.cost, budget)
        beside = [old for old in self._sent if old.start < new.end and new.start < old.end]
        assert metric not in [old.metric for old in beside]
        self._sent.append(new)
        if not new.cost.epsilon:
            return
        start, end = span(budget.period, window)
        period = [each for each in self._sent if each.cost.epsilon and start <= each.start < end]
        if budget.draws:
            period = [each for each in period if each.budget.draws]
            assert len(period) <= budget.draws
            assert not any(old.cost.epsilon and old.budget.draws for old in beside)
            self._check_stretches(new, definition.window)
        assert _fits([each.cost for each in period], budget)
        self._periods[start, end, bool(budget.draws)].append(new)
        if budget.lifetime_epsilon is not None:
            assert self.lifetime() <= budget.lifetime_epsilon

    def _check_stretches(self, new, window):
        """New Year renews nothing, and neither does the start of any other period."""
        days = {"day": 1, "week": 7, "month": 28, "year": 364 if window == "week" else 365}
        length = days[new.budget.period] * DAY
        draws = [each for each in self._sent if each.cost.epsilon and each.budget.draws]
        for first in (each.start for each in draws if 0 <= new.start - each.start < length):
            costs = [each.cost for each in draws if first <= each.start < first + length]
            assert len(costs) <= new.budget.draws and _fits(costs, new.budget)

    def lifetime(self):
        """The least epsilon that can be proved, when periods add."""
        return sum(map(_least_provable, self._periods.values()))


def _fits(costs, budget):
    epsilon, delta = sum(cost.epsilon for cost in costs), sum(cost.delta for cost in costs)
    if budget.accounting == "basic":
        return epsilon <= budget.epsilon and delta <= budget.delta
    if epsilon <= budget.epsilon and not delta:
        return True
    # From a Renyi divergence to an epsilon, at the best order.
    curve = sum(map(_renyi_curve, costs))
    rest = np.log1p(-1 / _ORDERS) - np.log(float(budget.delta) * _ORDERS) / (_ORDERS - 1)
    return (curve + rest).min() <= budget.epsilon * (1 + 1e-4)


@cache
def _renyi_curve(cost):
    if cost.rho:
        return _ORDERS * float(cost.rho)
    truth, lie = (-np.logaddexp(0, sign * float(cost.epsilon)) for sign in (-1, 1))
    terms = _ORDERS * truth + (1 - _ORDERS) * lie, _ORDERS * lie + (1 - _ORDERS) * truth
    return np.logaddexp(*terms) / (_ORDERS - 1)


def _least_provable(period):
    """A Renyi filter vouches for all of its period so far. Any other report counts by itself."""
    least, total, is_pure = Fraction(0), Fraction(0), True
    for _, _, _, cost, budget in period:
        total, is_pure = total + cost.epsilon, is_pure and not cost.delta
        if budget.accounting == "basic":
            least += cost.epsilon
        else:
            alone = budget.epsilon if cost.delta else cost.epsilon
            least = min(least + alone, min(total, budget.epsilon) if is_pure else budget.epsilon)
    return least
