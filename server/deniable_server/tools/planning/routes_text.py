"""A schema's errors alone and through a mixer, side by side, for a terminal."""

from collections.abc import Iterator, Mapping

from deniable_server.text.tables import text_table
from deniable_server.tools.planning.allocation import live_private
from deniable_server.tools.planning.forecast import Goal, error_of
from deniable_server.tools.planning.telling import (
    MOST_MONTHS,
    Question,
    can_be_asked,
    devices_needed,
    months_needed,
)
from deniable_server.tools.planning.text import error_text, points_text
from deniable_shared.errors import DeniableError
from deniable_shared.number_text import counted
from deniable_shared.schema import Schema

ALONE, MIXED = "alone", "with a mixer"


def routes_text(own: Schema, routes: Mapping[str, Schema], goal: Goal) -> str:
    """`routes` has `own`, and the same metrics by the other route if they can take it."""
    errors = {
        route: {each.name: error_of(schema, each, goal) for each in live_private(schema)}
        for route, schema in routes.items()
    }
    rows = [
        [each.name, *(error_text(each, found.get(each.name)) for found in errors.values())]
        for each in live_private(own)
    ]
    header = ["metric", *(f"{name}{' *' * (each is own)}" for name, each in routes.items())]
    title = f"Half the 95% interval, from {goal.devices:,} devices (* is this schema's route):"
    return "\n".join([title, text_table(header, rows), *_verdict(own, errors, goal)])


def _verdict(own: Schema, errors: Mapping[str, Mapping[str, float]], goal: Goal) -> Iterator[str]:
    if len(errors) < 2 or not (both := errors[ALONE].keys() & errors[MIXED].keys()):
        return
    alone, mixed = (max(errors[route][name] for name in both) for route in (ALONE, MIXED))
    target = points_text(goal.error)
    if alone <= goal.error:
        yield f"This fleet meets a target of {target} alone, so it needs no mixer."
    elif mixed < alone / 1.5:
        yield (
            f"This fleet needs a mixer: for a target of {target}, its worst error is "
            f"{points_text(alone)} alone, and {points_text(mixed)} with one."
        )
        if not own.mixer:
            yield 'To use one, set mixer = "NAME", and remove [budget] and the metrics\' epsilons.'
    if len(both) < len(errors[ALONE]):
        yield "A dash is a metric that a mixer cannot carry."


def telling_text(routes: Mapping[str, Schema], question: Question, devices: int) -> str:
    names = dict.fromkeys(
        name
        for schema in routes.values()
        for name, each in schema.metrics.items()
        if can_be_asked(each)
    )
    if not names:
        raise DeniableError(
            "--tell is about shares, and this schema lists no values; add a boolean"
        )
    rows = [
        [name, *(_answer(s, name, question, devices) for s in routes.values())] for name in names
    ]
    high, low = f"{question.high * 100:g}%", f"{question.low * 100:g}%"
    what = f"{low} from {high} between two equal versions" if question.low else f"{high} from none"
    return (
        f"Can {devices:,} devices tell {what}, four times in five?\n"
        f"{text_table(['metric', *routes], rows)}\n"
        "This is for one look at the end, with a value recorded in every run."
    )


def _answer(schema: Schema, name: str, question: Question, devices: int) -> str:
    if name not in schema.metrics:
        return "-"
    metric = schema.metrics[name]
    months = months_needed(schema, metric, question, devices)
    if months == 1:
        return "yes, in 1 month"
    found = f"in {counted(months, 'month')}" if months else f"not in {MOST_MONTHS} months"
    return f"{found}; one month takes {devices_needed(schema, metric, question):,} devices"
