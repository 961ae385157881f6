"""Read a schema's [budget] table, and check that it pays for the metrics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from fractions import Fraction
from math import ceil
from operator import attrgetter

from deniable_shared import accounting
from deniable_shared.accounting import Budget, Cost
from deniable_shared.schema.metric import MAX_DELTA, MIN_EPSILON, Metric, report_costs
from deniable_shared.toml_table import TomlTable
from deniable_shared.windows import LONGEST_PERIOD_DAYS, fewest_windows, most_windows


def read_budget(table: TomlTable, window: str) -> Budget:
    table.allow_only(Budget._fields)
    table.require_format(2, "draws")
    if "when_short" in table and table.format >= 3:
        table.refuse("when_short", "is retired; remove it, and set `draws`")
    budget = Budget(
        epsilon=table.number("epsilon", MIN_EPSILON),
        period=table.choice("period", LONGEST_PERIOD_DAYS),
        lifetime_epsilon=(
            table.number("lifetime_epsilon", MIN_EPSILON) if "lifetime_epsilon" in table else None
        ),
        delta=table.number("delta", 0, MAX_DELTA) if "delta" in table else Fraction(0),
        accounting=table.choice("accounting", ("basic", "renyi"), "basic"),
        when_short=table.choice("when_short", ("sample",)) if "when_short" in table else None,
    )
    if not fewest_windows(window, budget.period):
        table.refuse("period", f'is shorter than the window; set it to "{window}" or longer')
    if budget.accounting == "renyi" and not budget.delta:
        table.refuse("delta", 'accounting = "renyi" needs a delta above 0; set it, say, to 1e-9')
    return budget._replace(draws=_read_draws(table, budget, window)) if "draws" in table else budget


def _read_draws(table: TomlTable, budget: Budget, window: str) -> int:
    if budget.when_short:
        table.refuse("when_short", "cannot go with `draws`, which picks the windows; remove it")
    most = fewest_windows(window, budget.period)
    if table.get("draws", f"a whole number from 1 to {most:,}", int) > most:
        table.refuse(
            "draws",
            f"a {budget.period} can have as few as {most:,} {window}(s), and each takes one draw; "
            f"lower it to {most:,}, or choose a shorter window or a longer period",
        )
    return table.integer("draws", 1, most)


def check_affordable(
    table: TomlTable, budget: Budget, window: str, metrics: Mapping[str, Metric]
) -> None:
    costs = report_costs(metrics, 1)
    dearest = max((accounting.lifetime_share(budget, {cost: 1}) for cost in costs), default=0)
    if budget.lifetime_epsilon is not None and budget.lifetime_epsilon < dearest:
        table.refuse(
            "lifetime_epsilon", f"cannot pay for one report; raise it to {float(dearest)} or more"
        )
    if budget.draws:
        _check_draws(table, budget, budget.draws, costs)
        return
    windows = 1 if budget.when_short else most_windows(window, budget.period)
    if shortfall := _shortfall(budget, report_costs(metrics, windows)):
        key, needed = shortfall
        one_window = float(getattr(accounting.basic(costs), key))
        fewer = ", or set `draws` to send only a few reports"
        if table.format == 1:
            fewer += " (it needs format = 2)"
        table.refuse(
            key,
            f"{float(getattr(budget, key)):g} a {budget.period} is too small: the metrics cost "
            f"{one_window:g} in each of {windows} window(s); raise it to {float(needed)}, "
            f"lower the metrics' {key}s{fewer}",
        )


def _check_draws(table: TomlTable, budget: Budget, draws: int, costs: Collection[Cost]) -> None:
    """A draw that the ledger refused would lower the rate, so every outcome must be paid for."""
    outcomes = [Counter({cost: draws}) for cost in costs]
    if gaussian := max((cost for cost in costs if cost.rho), key=attrgetter("rho"), default=None):
        # Under `renyi`, a single one of these ends the plain adding of epsilons.
        outcomes += [Counter({cost: draws - 1}) + Counter([gaussian]) for cost in costs]
    if shortfalls := list(filter(None, (_shortfall(budget, each) for each in outcomes))):
        key, needed = max(shortfalls)
        table.refuse(
            key,
            f"{float(getattr(budget, key)):g} a {budget.period} cannot pay for {draws} draw(s) of "
            f"the dearest metric; raise it to {float(needed)}, "
            f"or lower `draws` or that metric's {key}",
        )


def _shortfall(budget: Budget, reports: Mapping[Cost, int]) -> tuple[str, Fraction] | None:
    """The budget's key that is too small for these reports, and a value that would do."""
    if accounting.affords(budget, reports):
        return None
    needed = accounting.basic(reports)
    if budget.accounting == "renyi":
        return "epsilon", _renyi_budget_for(budget, reports)
    return ("delta", needed.delta) if needed.delta > budget.delta else ("epsilon", needed.epsilon)


def _renyi_budget_for(budget: Budget, reports: Mapping[Cost, int]) -> Fraction:
    """A larger budget changes the filter's order, and with it what the reports cost."""
    while not accounting.affords(budget, reports):
        budget = budget._replace(epsilon=Fraction(ceil(accounting.spent(budget, reports) * 10), 10))
    return budget.epsilon
