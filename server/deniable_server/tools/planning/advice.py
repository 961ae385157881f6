"""What would help most when a fleet is too small for its questions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from deniable_server.tools.planning.forecast import Goal, MetricPlan, variance_at
from deniable_shared.schema.metric import MAX_EPSILON

_LONGER_DAYS = (7, 28, 90, 365)
_MOST_NAMED = 5
_LEAST_GAIN = 0.03  # of the error; a change that wins less is no remedy


class Remedy(NamedTuple):
    action: str
    worst_error: float


def remedies(plans: Sequence[MetricPlan], goal: Goal) -> list[Remedy]:
    """Each alone, from the most helpful."""
    kinds = (_read_longer, _ask_less, _more_devices, _more_epsilon)
    bar = max(each.used.error for each in plans) * (1 - _LEAST_GAIN)
    found = (remedy for kind in kinds for remedy in kind(plans, goal) if remedy.worst_error < bar)
    return sorted(found, key=lambda remedy: remedy.worst_error)


def _read_longer(plans: Sequence[MetricPlan], goal: Goal) -> Iterator[Remedy]:
    window = plans[0].definition.window
    longer = (goal._replace(days=days) for days in _LONGER_DAYS)
    for other in longer:
        if (windows := other.windows(window)) >= 2 * goal.windows(window):
            errors = (p.sample._replace(windows=windows).error(p.used.variance) for p in plans)
            yield Remedy(f"read {other.days} days at a time", max(errors))
            return


def _ask_less(plans: Sequence[MetricPlan], _: Goal) -> Iterator[Remedy]:
    """Only draws hand a removed metric's reports to the rest."""
    if len(plans) < 2 or not plans[0].definition.draw:
        return
    noisiest = sorted(plans, key=lambda each: -each.used.variance)
    rate = sum(each.sample.rate for each in plans)
    for count in sorted({1, len(plans) // 2}):
        kept = noisiest[count:]
        gain = rate / sum(each.sample.rate for each in kept)
        errors = (p.sample._replace(rate=p.sample.rate * gain).error(p.used.variance) for p in kept)
        names = ", ".join(each.definition.name for each in noisiest[: min(count, _MOST_NAMED)])
        more = f" and {count - _MOST_NAMED} more" if count > _MOST_NAMED else ""
        yield Remedy(f"ask fewer questions: remove {names}{more}", max(errors))


def _more_devices(plans: Sequence[MetricPlan], goal: Goal) -> Iterator[Remedy]:
    errors = (p.sample._replace(devices=2 * goal.devices).error(p.used.variance) for p in plans)
    yield Remedy("have twice the devices", max(errors))


def _more_epsilon(plans: Sequence[MetricPlan], _: Goal) -> Iterator[Remedy]:
    """Spent on stronger reports or on more of them, whichever does more."""
    stronger, oftener = [], []
    for plan in plans:
        sample, used = plan.sample, plan.used
        epsilon = min(2 * plan.definition.cost.epsilon, Fraction(MAX_EPSILON))
        variance = variance_at(plan.definition.sent_type, used.choice, epsilon, used.delta)
        stronger.append(sample.error(variance or used.variance))
        oftener.append(sample._replace(rate=min(2 * sample.rate, 1)).error(used.variance))
    yield Remedy(
        "spend twice the budget, which promises much less", min(max(stronger), max(oftener))
    )
