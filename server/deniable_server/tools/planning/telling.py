"""`plan --tell`: how long until a fleet tells one share from another, four times in five."""

import re
from math import ceil, sqrt
from typing import Any, NamedTuple

from deniable_server.estimators import estimator_for
from deniable_server.estimators.normal import z_above
from deniable_server.tools.planning.forecast import Z_95, Goal, Sample, dummy_variance
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Metric, Schema
from deniable_shared.windows import most_windows

MOST_MONTHS = 36
_Z_POWER = z_above(0.2)
_SHARES = re.compile(r"(\d*\.?\d+)%?:(\d*\.?\d+)%")


class Question(NamedTuple):
    """Two versions with half of the devices each; or, if `low` is zero, all devices and none."""

    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "Question":
        found = _SHARES.fullmatch(text.replace(" ", ""))
        low, high = sorted(float(each) / 100 for each in found.groups()) if found else (0, 0)
        if not low < high <= 1:
            raise DeniableError(
                f"--tell takes two different shares, such as 3%:4% or 0:0.5%, not '{text}'"
            )
        return cls(low, high)


def can_be_asked(metric: Metric) -> bool:
    return metric.definition.mechanism.name in ("rr", "subset", "projective")


def months_needed(schema: Schema, metric: Metric, question: Question, devices: int) -> int | None:
    months = range(1, MOST_MONTHS + 1)
    return next((each for each in months if _tells(schema, metric, question, devices, each)), None)


def devices_needed(schema: Schema, metric: Metric, question: Question) -> int:
    """For one month."""
    devices = 100
    while not _tells(schema, metric, question, devices, 1):
        devices = ceil(devices * 1.05)
    return int(float(f"{devices:.2g}"))


def _tells(schema: Schema, metric: Metric, question: Question, devices: int, months: int) -> bool:
    definition = metric.definition
    estimator: Any = estimator_for(definition.sent_type, definition.mechanism)
    rate = Sample.of(schema, definition, Goal(devices, None, 1)).rate
    windows = months * most_windows(definition.window, "year") / 12
    each = devices / 2 if question.low else devices
    reports = each * rate * windows
    dummies = dummy_variance(schema, metric, devices, 1 if question.low else None)

    def variance(share: float) -> float:
        # A device may keep its value from window to window, so time does not average that out.
        sampling = share * (1 - share) / min(reports, each)
        return float(
            estimator.noise_variance(share) / reports + sampling + dummies / windows / each**2
        )

    gap, low, high = question.high - question.low, variance(question.low), variance(question.high)
    if question.low:
        return gap >= (Z_95 + _Z_POWER) * sqrt(low + high)
    return gap >= Z_95 * sqrt(low) + _Z_POWER * sqrt(high)
