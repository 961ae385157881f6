"""`--fail-if`: whether one difference of a comparison lies on the side that was feared."""

from enum import IntEnum
from typing import NamedTuple

from deniable_server.query.replies import Comparison
from deniable_server.text.reply_text import MIN_REPORTS, number_text, reports_text
from deniable_server.text.tables import printable
from deniable_shared.errors import DeniableError, suggest
from deniable_shared.labels import CAPPED
from deniable_shared.metric_types import TYPES

DIRECTIONS = ("higher", "lower")


class Status(IntEnum):
    """The exit status; 1 is an error and 2 a bad command line."""

    PASSED = 0
    FINDING = 3
    UNTESTED = 4


class GateResult(NamedTuple):
    status: Status
    text: str


class _Test(NamedTuple):
    """`bounds` has, for each direction, the most that b can lie that way."""

    move: str | None
    bounds: dict[str, float | None]
    is_share: bool


def check_gate(reply: Comparison, direction: str, name: str | None) -> GateResult:
    for title, side in (("a", reply["a"]), ("b", reply["b"])):
        # No later report can mend this, so waiting would never end.
        if not side["reports"] and any(each["reports"] for each in side["definitions"]):
            raise DeniableError(
                f"--fail-if cannot test '{reply['metric']}': all of {title}'s reports are of a "
                "definition that is left out. Compare two sides that share one, and name it with "
                "--definition if it is not the newest"
            )
        if side["reports"] < MIN_REPORTS:
            why = ", and its label has hit max_values" if CAPPED in side["unlabelled"] else ""
            return _untested(f"{title} has {reports_text(side['reports'])}{why}")
    tests = _tests(reply)
    name = reply.get("headline") if name is None else name
    if name is None:
        choices = printable(suggest("", tests))
        raise DeniableError(f"--fail-if needs a --name for '{reply['metric']}'; {choices}")
    if name not in tests:
        raise DeniableError(printable(f"--name cannot be '{name}'; {suggest(name, tests)}"))
    subject, test = printable(f"'{name}' of {reply['metric']}"), tests[name]
    level = f"at {reply['confidence'] * 100:g}% confidence"
    if test.move == direction:
        return GateResult(Status.FINDING, f"Finding: {subject} is {direction} in b, {level}.")
    if (most := test.bounds[direction]) is None:
        return _untested(f"nothing bounds how much {direction} {subject} can be")
    most = max(most, 0)
    amount = f"{number_text(most * 100)} points" if test.is_share else number_text(most)
    unit = printable(f" {reply['unit']}") if reply["unit"] and not test.is_share else ""
    return GateResult(
        Status.PASSED,
        f"No finding: {subject} is not shown to be {direction} in b, {level}. "
        f"That rules out more than {amount}{unit} {direction}.",
    )


def _untested(reason: str) -> GateResult:
    return GateResult(Status.UNTESTED, f"Nothing was tested: {reason}.")


def _tests(reply: Comparison) -> dict[str, _Test]:
    """One that is named beforehand is one test."""
    is_share, tests = not TYPES[reply["type"]].estimates_means, {}
    steps = {f"{each['from']}:{each['to']}": each for each in reply.get("conversions", ())}
    for name, row in (*((each["name"], each) for each in reply["estimates"]), *steps.items()):
        is_clear = row["p_value"] is not None and row["p_value"] < 1 - reply["confidence"]
        move = ("higher" if (row["estimate"] or 0) > 0 else "lower") if is_clear else None
        tests[name] = _Test(move, _bounds(row["low"], row["high"]), is_share)
    for each in reply.get("quantiles", ()):
        move = "higher" if each["low"] is not None and each["low"] >= 0 else "lower"
        bounds = _bounds(each["low"], each["high"])
        tests[each["name"]] = _Test(move if each["significant"] else None, bounds, False)
    return tests


def _bounds(low: float | None, high: float | None) -> dict[str, float | None]:
    return {"higher": high, "lower": None if low is None else -low}
