"""A simulation's progress and results, for a terminal."""

import sys
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NoReturn

from tqdm import tqdm

from deniable_server.query.estimate_types import Conversion, MaybeEstimate
from deniable_server.text import reply_text
from deniable_server.text.reply_text import MOST_ROWS
from deniable_server.text.tables import printable, text_table
from deniable_server.tools.simulation.results import Result

_RUNS_HEADER = ("mean estimate", "error", "predicted", "coverage", "predicted")
_EXACT_HEADER = ("estimate", "devices")
_RATIO_HEADER = ("truth", "estimate", "95% interval")
# A log has no cursor to move back, so it gets a line's worth now and then.
_LOG_INTERVAL_SECONDS = 5


def progress_bar(action: str, total: int | None = None, unit: str = "devices") -> "tqdm[NoReturn]":
    on_terminal = sys.stderr.isatty()
    return tqdm(
        desc=action,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        leave=not on_terminal,
        mininterval=0.1 if on_terminal else _LOG_INTERVAL_SECONDS,
        disable=total is None and not on_terminal,
    )


def results_text(results: Mapping[str, Result]) -> str:
    return "\n\n".join(map(_metric_text, results.values()))


def _metric_text(result: Result) -> str:
    reply, heading = result.reply, reply_text.heading(result.reply)
    if not result.estimates:
        return "\n".join([heading, reply_text.nothing_text(reply), *map(printable, reply["notes"])])
    if result.runs:
        heading += f", {max(each['count'] for each in result.runs.values()):,} runs"
    parts = (_estimates, _quantiles, _conversions, _given)
    lines = [heading, *(line for part in parts for line in part(result))]
    return "\n".join([*lines, *map(printable, reply.get("notes", ()))])


def _estimates(result: Result) -> Iterator[str]:
    reply, truth, estimates = result.reply, result.truth, result.estimates
    # Chosen by truth, since the largest of many estimates are the ones that noise has raised.
    shown = estimates
    if len(estimates) > MOST_ROWS:
        shown = sorted(estimates, key=lambda each: -abs(truth.mean(each["name"]) or 0))[:MOST_ROWS]
    is_exact = reply["type"] == "presence"
    header = _RUNS_HEADER if result.runs else reply_text.interval_header(reply)
    rows = []
    for each in shown:
        name, show = each["name"], reply_text.formatter(reply["type"], each["stderr"])
        if is_exact:
            cells = [show(each["estimate"]), f"{each['count'] / reply['windows']:,.0f}"]
        elif runs := result.runs.get(name):
            cells = [*map(show, (runs["mean"], runs["error"], runs["predicted_error"]))]
            cells += map(_percent, (runs["coverage"], runs["predicted_coverage"]))
        else:
            cells = reply_text.interval_cells(reply["type"], each)
        rows.append([name, "-" if (mean := truth.mean(name)) is None else show(mean), *cells])
    yield text_table(
        [reply_text.name_header(reply), "truth", *(_EXACT_HEADER if is_exact else header)], rows
    )
    if shown is not estimates:
        held = [each["coverage"] for each in result.runs.values()]
        yield (
            f"The {len(shown)} largest of {len(estimates):,} by truth; --json has all. Of all the "
            f"intervals, {fmean(held or map(result.holds_truth, estimates)):.1%} hold their truth."
        )


def _quantiles(result: Result) -> Iterator[str]:
    rows = []
    for each in result.reply.get("quantiles", ()):
        truth = result.truth.quantile(each["q"])
        shown = "-" if truth is None else f"{truth:,.6g}"
        rows.append([each["name"], shown, reply_text.quantile_text(each)])
    if rows:
        yield text_table(["quantile", "truth", "estimate (interval)"], rows)


def _conversions(result: Result) -> Iterator[str]:
    rows = [
        [
            each["from"],
            each["to"],
            *_ratio_cells(result.truth.ratio(each["to"], each["from"]), each),
        ]
        for each in result.reply.get("conversions", ())
    ]
    if rows:
        yield from ("", text_table(["from", "to", *_RATIO_HEADER], rows))


def _given(result: Result) -> Iterator[str]:
    rows = [
        [row, each["name"], *_ratio_cells(result.truth.given(row, each["name"]), each)]
        for row, reply in result.given.items()
        for each in reply["estimates"]
    ]
    if rows:
        yield from ("", text_table(["given", "value", *_RATIO_HEADER], rows[: 2 * MOST_ROWS]))
    if len(rows) > 2 * MOST_ROWS:
        yield f"The first {2 * MOST_ROWS} of {len(rows):,}; --json has all."


def _ratio_cells(truth: float | None, ratio: Conversion | MaybeEstimate) -> list[str]:
    span = f"{_percent(ratio['low'])} to {_percent(ratio['high'])}"
    if ratio["estimate"] is None:
        span = reply_text.NOISY_BASE
    return [_percent(truth), _percent(ratio["estimate"]), span]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:z.1%}"
