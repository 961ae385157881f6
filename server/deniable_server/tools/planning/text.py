"""A plan, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from deniable_server.text.tables import printable, text_table
from deniable_server.tools.planning.advice import remedies
from deniable_server.tools.planning.allocation import Allocation, live_private
from deniable_server.tools.planning.forecast import POINT, Forecast, Goal, MetricPlan, Sample
from deniable_shared.definition import Definition
from deniable_shared.lifetime import silent_day
from deniable_shared.number_text import counted, significant
from deniable_shared.schema import Schema

_HEADER = ("", "mechanism", "error", "detectable", "devices needed", "epsilon needed", "counters")
_LEGEND = """\
*               the mechanism that the schema uses
error           half the 95% interval of one estimate, for the least favourable population
detectable      the smallest share that is told from zero (or listed) about four times in five
devices needed  for the target error, at this epsilon
epsilon needed  for the target error, from as many reports; a dash means that none is enough
counters        the most that are stored for each window and combination of labels"""


def allocation_text(
    found: Sequence[Allocation],
    chosen: Allocation,
    yearly: Fraction,
    schema: Schema,
    before: Mapping[str, float],
) -> str:
    ways = [
        [
            "*" if each is chosen else "",
            str(each.draws),
            f"{float(each.epsilon):g}",
            points_text(each.worst_error),
        ]
        for each in found
    ]
    epsilon = f"{float(chosen.epsilon):g}"
    metrics = [
        [
            name,
            epsilon,
            str(weight),
            *(
                error_text(schema.definition(name), each.get(name))
                for each in (before, chosen.errors)
            ),
        ]
        for name, weight in chosen.weights.items()
    ]
    worse = [
        f"\n{name} gets worse: from {row[-2]} to {row[-1]}."
        for name, row in zip(chosen.weights, metrics, strict=True)
        if name in before and chosen.errors[name] > before[name] * 1.005
    ]
    is_least = chosen.worst_error == min(each.worst_error for each in found)
    why = (
        "" if is_least else "\nOf errors that are nearly the same, the weakest reports are chosen."
    )
    return (
        f"For epsilon {float(yearly):g} a year, recommended: "
        f"draws = {chosen.draws}, each at epsilon {epsilon}, with these weights.\n\n"
        f"{text_table(('metric', 'epsilon', 'weight', 'error now', 'error'), metrics)}"
        f"{''.join(worse)}\n\n"
        f"{text_table(('', 'draws', 'epsilon', 'worst error'), ways)}{why}"
    )


def plan_text(schema: Schema, goal: Goal) -> str:
    plans = {each.name: MetricPlan.of(schema, each, goal) for each in live_private(schema)}
    verb = "running" if schema.budget.draws else "reporting"
    span = f", read over {counted(goal.days, 'day')}" if goal.days else ""
    parts = [f"{schema.app}: {goal.devices:,} devices {verb} in each {schema.window}{span}"]
    for name, metric in schema.entries.items():
        definition = metric.definition
        if name in plans:
            parts.append(_metric_text(plans[name], goal))
        elif not definition.is_presence:
            lapses = ", and its draws lapse; remove it" if definition.draw else ""
            parts.append(f"{name}: {definition.type.name}, expired{lapses}")
        else:
            parts.append(_exact_text(definition, Sample.of(schema, definition, goal)))
    parts += [_LEGEND] if plans else []
    return "\n\n".join([*parts, *_shortfall(list(plans.values()), goal), *_warnings(schema, goal)])


def _metric_text(plan: MetricPlan, goal: Goal) -> str:
    definition, sample = plan.definition, plan.sample
    kind = definition.type
    rows = [
        [
            "*" if each is plan.used else "",
            _name(each),
            error_text(definition, each.error),
            "-" if each.detectable is None else f"{_three_digits(each.detectable * 100)}%",
            f"{each.devices_needed:,}",
            "-" if each.epsilon_needed is None else f"{float(each.epsilon_needed):.2f}",
            f"{each.mechanism.cell_count:,}",
        ]
        for each in plan.forecasts
    ]
    unit = f" {printable(definition.unit)}" if definition.unit and kind.scale else ""
    rate = f", from 1 in {_three_digits(1 / sample.rate)} device-{definition.window}s"
    return (
        f"{definition.name}: {kind.name}, epsilon {float(definition.cost.epsilon):g}, "
        f"target error {error_text(definition, goal.error)}{unit}\n{text_table(_HEADER, rows)}\n"
        f"{counted(round(sample.reports), 'report')}{rate if sample.rate < 1 else ''}. "
        f"{counted(plan.fake_reports(), 'fake report')} would move an estimate by a point"
        f"{' (1% of its range)' if kind.scale else ''}."
    )


def _exact_text(definition: Definition, sample: Sample) -> str:
    fakes = counted(max(round(POINT * sample.reports), 1), "fake report")
    return (
        f"{definition.name}: {definition.type.name}, exact counts with no epsilon and no error\n"
        f"{counted(round(sample.reports), 'report')}. {fakes} would add 1% to the count."
    )


def _shortfall(plans: Sequence[MetricPlan], goal: Goal) -> Iterator[str]:
    missed = [each for each in plans if each.used.error > goal.error]
    if not missed:
        return
    worst = max(missed, key=lambda each: each.used.error)
    rows = [[each.action, points_text(each.worst_error)] for each in remedies(plans, goal)]
    yield (
        f"This fleet is too small for a target of {points_text(goal.error)}: {len(missed)} of "
        f"{counted(len(plans), 'metric')} would miss it.\nThe worst is {worst.definition.name}, at "
        f"{points_text(worst.used.error)}; it needs {worst.used.devices_needed:,} devices. "
        f"What would help most:\n{text_table(('change', 'worst error'), rows)}"
    )
    if worst.definition.draw and worst.definition.window != "month":
        yield (
            f"A draw lapses in a {worst.definition.window} without a run. If many more devices run "
            'in a month, set window = "month"\nand plan with those.'
        )


def _warnings(schema: Schema, goal: Goal) -> Iterator[str]:
    if day := silent_day(schema):
        yield (
            f"Warning: a daily user reaches lifetime_epsilon and goes silent on day {day:,}. From "
            "then on, errors are\nlarger than these, and estimates describe only newer devices."
        )
    deltas = {
        f"metrics.{name}": each.definition.cost.delta for name, each in schema.entries.items()
    }
    for owner, delta in {"budget": schema.budget.delta, **deltas}.items():
        if delta * goal.devices >= 1:
            yield (
                f"Warning: {owner}.delta = {float(delta):g} is at least 1/N, which would allow "
                f"some device's value to be exposed outright. "
                f"Use {0.01 / goal.devices:.0e} or less."
            )


def _name(forecast: Forecast) -> str:
    if forecast.choice == "auto":
        return f"auto ({forecast.mechanism.title})"
    return forecast.choice + (f" (delta {float(forecast.delta):.0e})" if forecast.delta else "")


def error_text(definition: Definition, error: float | None) -> str:
    """In the metric's own unit."""
    if error is None:
        return "-"
    scale = definition.type.scale
    return f"±{_three_digits(error * (scale[1] - scale[0]))}" if scale else points_text(error)


def points_text(error: float) -> str:
    return f"±{_three_digits(error * 100)}%"


def _three_digits(number: float) -> str:
    return significant(number, 3)
