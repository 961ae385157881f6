"""A definition in plain words, for the privacy statement and the dashboard."""

import json
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from math import exp, inf

from deniable_shared.accounting import Cost
from deniable_shared.chance_text import percent
from deniable_shared.definition import Definition
from deniable_shared.metric_types import Presence
from deniable_shared.number_text import counted
from deniable_shared.schema import Schema
from deniable_shared.windows import most_windows

_COLLECTED = {
    "first": "the first value recorded",
    "last": "the last value recorded",
    "random": "one recorded value, picked at random,",
    "sum": "the sum of the values recorded",
    "mean": "the mean of the values recorded",
    "max": "the largest value recorded",
    "any": "true if any value was true",
}


def estimate_text(definition: Definition) -> str:
    """What a metric's estimates are shares or means of."""
    kind, window, collect = definition.type, definition.window, definition.collect
    population = f"device-{window}s in which a value was recorded"
    if definition.if_unrecorded is not None or isinstance(kind, Presence):
        population = f"device-{window}s in which the app ran"
    if definition.if_unrecorded is not None:
        default = json.dumps(definition.if_unrecorded, ensure_ascii=False).removesuffix(".0")
        population += f", with {default} if nothing was recorded"
    if definition.hides_occurrence and kind.form == "text":
        population = f"device-{window}s in which the app ran"
    span = "in one typical run" if definition.scope == "run" else "in it"
    text = (
        f"{kind.estimated} the {population}. Each device counts once in each {window}, "
        f"with {_COLLECTED[collect] if collect else kind.collected} {span}."
    )
    if definition.scope == "run":
        text += " A new device answers in its first run, and one that quits counts until it does."
    if draw := definition.draw:
        times = counted(float(draw.draws * draw.share), "time")
        text += f" On average a device draws it {times} a {draw.period}."
    return text


def bounds_text(definition: Definition) -> str:
    return definition.type.bounds_text(definition.unit)


def guess_text(cost: Cost) -> str:
    odds = exp(cost.epsilon)
    best = (odds + float(cost.delta)) / (odds + 1)
    return f"a guess between two equally likely values can be right {percent(best)} of the time"


def epsilon_text(number: Fraction | float, digits: int = 5) -> str:
    """Rounded up, so that no promise is overstated."""
    if number == inf:
        return "-"
    exact = Fraction(number)
    rounded = Context(digits, ROUND_CEILING).divide(exact.numerator, exact.denominator)
    return f"{rounded.normalize():,f}"


def mixed_guarantee(schema: Schema) -> list[str]:
    """Its two halves, which always go together."""
    budget, costs = (
        schema.budget,
        [each.definition.cost.epsilon for each in schema.metrics.values()],
    )
    # Twelve calendar months touch one more window than a year holds, unless they are its months.
    windows = most_windows(schema.window, "year") + (schema.window == "week")
    return [
        f"If the mixer, run by {schema.mixer}, follows the protocol and does not collude with the "
        "app's operator, it learns no answer, and what the operator learns of your answers in any "
        f"twelve calendar months is private at epsilon {float(budget.epsilon):g} and delta "
        f"{float(budget.delta):g}, even if every other device is fake.",
        "If the mixer cheats or colludes, each answer keeps only its own epsilon "
        f"{epsilon_text(max(costs, default=0))}. A year's add up to "
        f"{epsilon_text(sum(costs) * windows)}, and an answer that never changes is learnt.",
    ]
