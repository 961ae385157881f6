"""A comparison's result, in plain words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from deniable_server.query.estimate_types import Difference, known, known_differences
from deniable_server.query.replies import (
    Comparison,
)
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.shown import has_enough
from deniable_server.service.dashboard.words import roughly
from deniable_server.text.reply_text import MIN_REPORTS
from deniable_shared.number_text import counted

_MOST_NAMED = 3


class Conclusion(NamedTuple):
    headline: str
    details: Sequence[str]
    is_clear: bool = False


def conclusion_of(display: Display, reply: Comparison, a: str, b: str) -> Conclusion:
    """`a` and `b` are the names of the sides."""
    if not (has_enough(reply["a"]) and has_enough(reply["b"])):
        counts = [counted(side["reports"], "report") for side in (reply["a"], reply["b"])]
        detail = f"Each side needs {MIN_REPORTS}: {a} has {counts[0]}, and {b} has {counts[1]}."
        return Conclusion("Too few reports to compare", [detail])
    rows = known_differences(reply["estimates"])
    if not rows:
        return Conclusion(
            "Nothing to compare yet",
            [display.nothing_text(reply["a"] if known(reply["b"]["estimates"]) else reply["b"])],
        )
    if finding := display.finding(reply, a, b):
        return Conclusion(finding[0], finding[1:], is_clear=True)
    if display.only_estimate:
        return _of_one(display, rows[0], a, b)
    return _of_several(display, rows, a, b)


def _of_one(display: Display, row: Difference, a: str, b: str) -> Conclusion:
    what = display.only_estimate
    if row["significant"]:
        chance = f"With no real difference, a gap this large would arise {_how_often(row)}."
        headline = f"{what} is {_direction(row['estimate'])} for {b} than for {a}"
        return Conclusion(headline, [f"It is {_gap(display, row)}. {chance}"], is_clear=True)
    write = _amount_writer(display, row)
    low, high = (f"{write(abs(end))} {_direction(end)}" for end in (row["low"], row["high"]))
    details = [
        f"{what} for {b} could be anywhere from {low} to {high}. That does not show that the two "
        "are equal. Four times as many devices would about halve this range."
    ]
    return Conclusion(f"No clear difference between {a} and {b}", details)


def _of_several(display: Display, rows: Sequence[Difference], a: str, b: str) -> Conclusion:
    noun = display.noun
    clear = [row for row in rows if row["significant"]]
    if not clear:
        widest = max(rows, key=lambda row: max(-row["low"], row["high"]))
        reach = _amount_writer(display, widest)(max(-widest["low"], widest["high"]))
        detail = (
            f"No {noun} differs by more than noise explains. That does not show that the two are "
            f"equal: a gap of up to {reach} could be hidden. Four times as many devices would "
            "about halve the noise."
        )
        return Conclusion(f"No clear difference between {a} and {b}", [detail])
    clear.sort(key=lambda row: -abs(row["estimate"]))
    details = [
        f"For {b}, “{display.name(row['name'])}” is {_gap(display, row)}."
        for row in clear[:_MOST_NAMED]
    ]
    share = f"{len(clear):,} of {counted(len(rows), noun)}"
    verb = "differs" if len(clear) == 1 else "differ"
    return Conclusion(f"{share} {verb} between {a} and {b}", details, is_clear=True)


def _gap(display: Display, row: Difference) -> str:
    write = display.writer([row])
    near, far = (
        write(end).removesuffix("%") for end in sorted(map(abs, (row["low"], row["high"])))
    )
    amount = _amount_writer(display, row)(abs(row["estimate"]))
    return f"{amount} {_direction(row['estimate'])} (likely {near} to {far})"


def _amount_writer(display: Display, row: Difference) -> Callable[[float], str]:
    write = display.writer([row])
    unit = "percentage points" if display.is_share else display.unit
    return lambda amount: f"{write(amount).removesuffix('%')} {unit}".rstrip()


def _direction(difference: float) -> str:
    return "lower" if difference < 0 else "higher"


def _how_often(row: Difference) -> str:
    if row["p_value"] < 0.001:
        return "less than once in 1,000 comparisons"
    return f"about once in {roughly(1 / row['p_value'])} comparisons"
