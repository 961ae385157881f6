"""A schema's privacy statement, as blocks that a terminal, Markdown or a page can show."""

from collections.abc import Sequence
from fractions import Fraction
from math import exp, inf
from typing import NamedTuple

from deniable_server.text.metric_wording import (
    bounds_text,
    epsilon_text,
    estimate_text,
    guess_text,
    mixed_guarantee,
)
from deniable_server.text.schema_warnings import warnings
from deniable_shared import accounting
from deniable_shared.calendar_costs import most_in_months
from deniable_shared.number_text import counted
from deniable_shared.schema import Metric, Schema
from deniable_shared.windows import most_windows

# Advanced and Renyi composition need some delta; this one stands in when the budget has none.
ILLUSTRATIVE_DELTA = Fraction(1, 10**9)
_LARGEST_SPELLED_OUT = 10
_LOST_LEDGER = (
    "A device that loses its ledger starts a new budget: Safari can evict a site's storage after "
    "as little as a week without a visit, and a container starts fresh."
)


class Section(NamedTuple):
    """Shown in this order. A table's first row is its header."""

    title: str
    paragraphs: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    bullets: Sequence[str] = ()


def statement(schema: Schema, *, relay: bool = False) -> list[Section]:
    """`relay` says that the app sends through an Oblivious HTTP relay, which no schema shows."""
    sections = [
        _mixed_guarantee(schema) if schema.mixer else _guarantee(schema),
        _metrics(schema),
        _truthfulness(schema),
        Section(
            "What the estimates describe",
            bullets=[_meaning(name, metric) for name, metric in schema.entries.items()],
        ),
        _in_the_clear(schema, relay),
        *([] if schema.budget.draws or schema.mixer else [_cost(schema)]),
        _not_covered(),
    ]
    if found := list(warnings(schema)):
        sections.append(Section("Warnings", bullets=found))
    return sections


def _mixed_guarantee(schema: Schema) -> Section:
    opening = (
        f"{schema.app} randomizes each answer on the device, once per metric and {schema.window}, "
        "and seals it so that only the app's operator can open it. A mixer hides it among other "
        "devices' answers and dummy answers before the operator gets it."
    )
    ending = (
        "The device enforces this budget. Moving between draws and a mixer starts a new promise, "
        f"and the two add. {_LOST_LEDGER}"
    )
    return Section("The guarantee", [opening, *mixed_guarantee(schema), ending])


def _guarantee(schema: Schema) -> Section:
    budget, window = schema.budget, schema.window
    epsilon, period = float(budget.epsilon), budget.period
    factor = f"e^{epsilon:g}"
    if epsilon < _LARGEST_SPELLED_OUT:
        factor += f" (about {exp(epsilon):,.1f})"
    delta = f", plus delta {float(budget.delta):g}" if budget.delta else ""
    unit = f"one calendar {period} (UTC)"
    if window == "week" != period:
        unit = f"the weeks that start in {unit}, though the last can end in the next"
    if budget.draws and window == "month":
        unit = "any twelve months" if period == "year" else unit
    paragraphs = [
        f"{schema.app} randomizes each recorded value on the device, at most once per metric and "
        f"{window}. A report can still be the true value, and often is; what the server cannot "
        "know is whether any one report is.",
        f"The unit of protection is one device for {unit}. Whatever values it records in that "
        f"time, the chance of any set of reports changes by a factor of at most {factor}{delta}. "
        f"The device enforces this by {budget.accounting} accounting.",
        f"The values of any twelve months cost at most epsilon "
        f"{epsilon_text(most_in_months(schema, 12))}.",
    ]
    if budget.draws:
        paragraphs.append(
            f"A device sends at most {counted(budget.draws, 'private report')} in any {period}, "
            f"however many metrics there are. It picks the {window}s, and one metric in each, at "
            "random and regardless of anything recorded. This promise starts when a device first "
            f"runs a version with draws: what an earlier one sent in that {period} comes on top, "
            "and so does what it sends through a mixer."
        )
    lifetime = "There is no lifetime cap, so the cost keeps adding up from period to period."
    if budget.lifetime_epsilon is not None:
        lifetime = (
            f"At a total epsilon of {float(budget.lifetime_epsilon):g} the device stops sending "
            "private reports, for as long as it keeps its ledger."
        )
    paragraphs.append(f"{lifetime} {_LOST_LEDGER}")
    return Section("The guarantee", paragraphs)


def _metrics(schema: Schema) -> Section:
    rows = [["metric", "type", "mechanism", "exact epsilon", "delta", "bounds", "occurrence"]]
    for name, metric in schema.entries.items():
        definition = metric.definition
        is_exact = definition.is_presence
        rows.append(
            [
                name,
                definition.type.name,
                definition.mechanism.title,
                "no noise" if is_exact else epsilon_text(definition.exact_epsilon, 10),
                "-" if is_exact else f"{float(definition.cost.delta):g}",
                bounds_text(definition),
                "hidden" if definition.always_answers else "revealed",
            ]
        )
    note = (
        "Each epsilon is for one report, computed from the probabilities that are sampled. Where "
        "occurrence is revealed, the server learns that the device recorded a value, and roughly "
        "when. Where it is hidden, a report is sent whether or not anything was recorded."
    )
    return Section("Metrics", [note], rows)


def _truthfulness(schema: Schema) -> Section:
    bullets = []
    for name, metric in schema.entries.items():
        definition = metric.definition
        guess = "" if definition.is_presence else f" With it, {guess_text(definition.cost)}."
        bullets.append(f"{name}: a report {definition.mechanism.truth_text()}.{guess}")
    note = (
        "Reports of a value that does not change add up. They need not be linked to a device: a "
        "value that only one device holds shows in the totals once it has been reported often."
    )
    return Section("How often a report is true", [note], bullets=bullets)


def _meaning(name: str, metric: Metric) -> str:
    description = f" ({metric.description.rstrip('.')})" if metric.description else ""
    expiry = f" It is collected until {metric.expires}." if metric.expires else ""
    return f"{name}{description}: {estimate_text(metric.definition)}{expiry}"


def _in_the_clear(schema: Schema, relay: bool) -> Section:
    bullets = [
        "The app's name, the window that a batch is for, the names and definition ids of its "
        "metrics, and a random id that is new for each batch. There is no device id.",
        "The time of each request, which shows when the app runs, and the network address. "
        "The aggregator stores neither.",
    ]
    if schema.mixer:
        bullets[1] = (
            "The time of each request, which shows when the app runs, and the network address. "
            "The mixer sees these and stores neither. The operator sees no request, only how "
            "many answers came under each set of labels."
        )
    elif relay:
        bullets[1] = (
            "The time of each request. Batches go sealed through an Oblivious HTTP relay. It "
            "sees the network address but nothing that is sent, and the aggregator sees the rest "
            "of this list but no address. If the two collude, they see both."
        )
    for name, label in schema.labels.items():
        values = f"text matching {label.pattern}" if label.pattern else ", ".join(label.values)
        carriers = ", ".join(own for own, each in schema.entries.items() if name in each.by)
        whose = f" It goes with {carriers or 'no metric'}." if schema.mixer else ""
        bullets.append(f"The label {name}: {values}.{whose}")
    definitions = [metric.definition for metric in schema.entries.values()]
    bullets += [
        f"{each.name}, with no noise and outside the budget, in each {each.window} in which the "
        f"app runs: {bounds_text(each)}."
        for each in definitions
        if each.is_presence
    ]
    if by_run := [each.name for each in definitions if each.scope == "run"]:
        bullets.append(
            f"For {', '.join(by_run)}, the report leaves as a run ends, so its time shows when "
            'that was, and a late one that the run died. If that is secret, use scope = "window".'
        )
    return Section("Sent in the clear", bullets=bullets)


def _not_covered() -> Section:
    text = (
        "The guarantee does not cover what is sent in the clear, whether a value was recorded "
        "where occurrence is revealed, or a person who owns several devices or whose ledger is "
        "deleted. It trusts the device's clock and the schema that ships in the app. Fake devices "
        "can skew the estimates, and the intervals do not allow for that."
    )
    return Section("What is not covered", [text])


def _cost(schema: Schema) -> Section:
    budget = schema.budget
    rows = [["span", "reports", "basic", "its delta", "advanced", "Renyi", "their delta", "cap"]]
    for span in dict.fromkeys((budget.period, "year")):
        periods = most_windows(budget.period, span) if span != budget.period else 1
        reports = schema.costs(most_windows(schema.window, span))
        basic = accounting.basic(reports)
        delta = max(periods * (budget.delta or ILLUSTRATIVE_DELTA), basic.delta)
        cap = min(periods * budget.epsilon, budget.lifetime_epsilon or inf)
        rows.append(
            [
                f"one {span}",
                f"{reports.total():,}",
                epsilon_text(basic.epsilon),
                f"{float(basic.delta):.3g}",
                epsilon_text(accounting.advanced_epsilon(reports, delta)),
                epsilon_text(accounting.renyi_epsilon(reports, delta)),
                f"{float(delta):.3g}",
                epsilon_text(cap),
            ]
        )
    note = (
        "The total epsilon of a device that sends every metric in every window, by three methods. "
        "Each is a valid bound at its delta, so the smallest applies; a dash means that the "
        "method gives none. The cap is what the device's own budget allows."
    )
    return Section("Cost over time", [note], rows)
