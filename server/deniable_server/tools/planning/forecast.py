"""Each metric's error under each mechanism that it could use."""

from fractions import Fraction
from math import ceil, hypot, prod, sqrt
from typing import NamedTuple

import numpy as np

from deniable_server.estimators import estimator_for
from deniable_server.estimators.normal import z_above
from deniable_server.estimators.overlap import planned_stderr
from deniable_server.query.metric_types import READOUTS
from deniable_server.shuffles import LEAST_LABELLED
from deniable_server.tools.simulation.schedule import window_count
from deniable_shared.definition import Definition
from deniable_shared.errors import CalibrationError
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import MetricType
from deniable_shared.schema import Metric, Schema
from deniable_shared.schema.metric import MAX_EPSILON
from deniable_shared.windows import most_windows

Z_95 = z_above(0.025)
POINT = 0.01
_LIVE_VALUES = 3  # of a label with a pattern, such as versions
_EPSILON_STEPS = 100  # the epsilon needed is given in hundredths


class Goal(NamedTuple):
    """Errors are half a 95% interval, as a share or as a fraction of a number's range."""

    devices: int  # that run in each window
    days: int | None  # that one estimate covers; None is one window
    error: float

    def windows(self, window: str) -> int:
        return window_count(window, self.days) if self.days else 1


class Sample(NamedTuple):
    """What one estimate rests on."""

    devices: int
    windows: int
    rate: float = 1.0
    dummies: float = 0.0  # their variance in one window's sum of scores

    @classmethod
    def of(cls, schema: Schema, definition: Definition, goal: Goal) -> "Sample":
        """In the longest period, where the rate is lowest."""
        rate = 1.0
        if not definition.is_presence:
            share = definition.draw.share if definition.draw else 1
            windows = most_windows(schema.window, schema.budget.period)
            rate = float(share * schema.paid_windows() / windows)
        dummies = dummy_variance(schema, schema.entries[definition.name], goal.devices)
        return cls(goal.devices, goal.windows(definition.window), rate, dummies)

    @property
    def reports(self) -> float:
        return self.devices * self.windows * self.rate

    def error(self, variance: float) -> float:
        mixed = sqrt(self.dummies / self.windows) / self.devices
        return Z_95 * hypot(planned_stderr(variance, self.devices, self.windows, self.rate), mixed)


def dummy_variance(schema: Schema, metric: Metric, devices: int, sets: int | None = None) -> float:
    """For one shuffle a window, of as many label sets as can have dummies of their own."""
    if not (metric.price and metric.price.dummies):
        return 0.0
    definition, dummies = metric.definition, metric.price.dummies
    if sets is None:
        listed = prod(len(schema.labels[name].values) or _LIVE_VALUES for name in metric.by)
        sets = max(min(listed, devices // max(dummies, LEAST_LABELLED)), 1)
    cells = definition.mechanism.cell_count
    even = estimator_for(definition.sent_type, definition.mechanism).measure(np.ones(cells), cells)
    return float(
        sets * dummies / 4 * (cells**2 / even.reports * (even.square - even.mean**2)).max()
    )


class Forecast(NamedTuple):
    choice: str
    mechanism: Mechanism
    delta: Fraction
    variance: float  # of one report
    error: float
    detectable: float | None
    devices_needed: int
    epsilon_needed: Fraction | None


class MetricPlan(NamedTuple):
    """A private metric's forecasts, one for each mechanism that it could name at its epsilon."""

    definition: Definition
    sample: Sample
    forecasts: list[Forecast]

    @classmethod
    def of(cls, schema: Schema, definition: Definition, goal: Goal) -> "MetricPlan":
        sample = Sample.of(schema, definition, goal)
        found = (
            _forecast(definition, each, sample, goal) for each in definition.sent_type.mechanisms
        )
        return cls(definition, sample, list(filter(None, found)))

    @property
    def used(self) -> Forecast:
        own = self.definition.mechanism
        return next(each for each in self.forecasts if each.mechanism.parameters == own.parameters)

    def fake_reports(self) -> int:
        """The fewest that move some estimate by a point, each scoring as high as a report can."""
        largest = estimator_for(
            self.definition.sent_type, self.definition.mechanism
        ).largest_score()
        return ceil(POINT * self.sample.reports / (largest - POINT))


def variance_at(kind: MetricType, choice: str, epsilon: Fraction, delta: Fraction) -> float | None:
    """Of one report, for the least favourable population; None if there is no such mechanism."""
    try:
        return READOUTS[kind.name].worst_variance(kind, kind.calibrate(choice, epsilon, delta))
    except CalibrationError:
        return None


def _forecast(definition: Definition, choice: str, sample: Sample, goal: Goal) -> Forecast | None:
    kind, cost, delta = definition.sent_type, definition.cost, Fraction(0)
    if choice == "gaussian":
        delta = cost.delta or Fraction(1, 100 * sample.devices)
    try:
        mechanism = kind.calibrate(choice, cost.epsilon, delta)
    except CalibrationError:
        return None
    variance = READOUTS[kind.name].worst_variance(kind, mechanism)
    error = sample.error(variance)
    return Forecast(
        choice,
        mechanism,
        delta,
        variance,
        error,
        estimator_for(kind, mechanism).detectable_share(max(round(sample.reports), 1)),
        ceil(sample.devices * (error / goal.error) ** 2),
        _epsilon_needed(kind, choice, delta, sample, goal),
    )


def _epsilon_needed(
    kind: MetricType, choice: str, delta: Fraction, sample: Sample, goal: Goal
) -> Fraction | None:
    def suffices(steps: int) -> bool:
        variance = variance_at(kind, choice, Fraction(steps, _EPSILON_STEPS), delta)
        return variance is not None and sample.error(variance) <= goal.error

    # Doubling first, since some mechanisms are at their best well below the largest epsilon.
    most = MAX_EPSILON * _EPSILON_STEPS
    low, high = 0, _EPSILON_STEPS
    while not suffices(high):
        if high == most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return Fraction(high, _EPSILON_STEPS)


def error_of(schema: Schema, definition: Definition, goal: Goal) -> float:
    kind = definition.sent_type
    variance = READOUTS[kind.name].worst_variance(kind, definition.mechanism)
    return Sample.of(schema, definition, goal).error(variance)
