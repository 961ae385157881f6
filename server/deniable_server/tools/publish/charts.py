"""A figure's rows and a metric's trend, laid out in percent so that they fit any screen."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from math import ceil, floor, isclose, log10
from typing import NamedTuple

from deniable_server.query.estimate_types import Estimate, known
from deniable_server.text.reply_text import MOST_ROWS, formatter
from deniable_server.text.tables import printable
from deniable_server.tools.publish.figures import Figure, mean_devices
from deniable_shared.definition import Definition
from deniable_shared.metric_types import TYPES, Crosstab

_MOST_LINES = 5
_MOST_MONTH_TICKS = 3
_BUCKET = re.compile(r"(?:^|(?<=\|))[\[(](-inf|[-+.e\d]+),(inf|[-+.e\d]+)\)(?=\||$)")


class Bar(NamedTuple):
    """The bar runs from `start` to `end`, and its interval from `low` to `high`."""

    name: str
    value: str
    detail: str
    in_noise: bool
    start: float
    end: float
    low: float
    high: float


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    title: str
    follows: bool  # the month before it has a point too


class Trend(NamedTuple):
    lines: Mapping[str, Sequence[Point]]
    x_ticks: Mapping[str, float]
    y_ticks: Mapping[str, float]


def bars(figure: Figure, definition: Definition, most: int = MOST_ROWS) -> list[Bar]:
    """The rows in their own order; of too many, the largest."""
    rows = known(figure["section"]["estimates"])
    is_ordered = figure["type"] in ("distribution", "funnel")
    largest = {row["name"] for row in _largest(rows, max(most, MOST_ROWS * is_ordered))}
    rows = [row for row in rows if row["name"] in largest]
    kind = TYPES[figure["type"]]
    ends = [0.0, *(row[end] for row in rows for end in ("low", "high"))]
    place = _scale(min(ends) if kind.estimates_means else 0, max(ends))
    write = formatter(figure["type"], max((row["stderr"] for row in rows), default=0))
    shown = []
    for row in rows:
        value, detail = write(row["estimate"]), f"{write(row['low'])} to {write(row['high'])}"
        start, end = sorted((place(0), place(row["estimate"])))
        spread = place(row["low"]), place(row["high"])
        in_noise = bool(row.get("in_noise"))
        shown.append(
            Bar(_name_text(row["name"], definition), value, detail, in_noise, start, end, *spread)
        )
    return shown


def trend(figures: Mapping[str, Figure], definition: Definition) -> Trend | None:
    """The latest month's largest values, through the months, which come in order."""
    series = {month: dict(_followed(figure)) for month, figure in figures.items()}
    clear = {
        row["name"]
        for figure in figures.values()
        for row in figure["section"]["estimates"]
        if not row.get("in_noise")
    }
    latest = next(reversed(series.values()), {})
    names = [name for name in latest if name in clear or len(latest) == 1][:_MOST_LINES]
    spans = [each[name] for each in series.values() for name in names if name in each]
    if len(spans) <= len(names):
        return None
    kind = next(iter(figures.values()))["type"]
    low, high = min(span[0] for span in spans), max(span[2] for span in spans)
    if not TYPES[kind].estimates_means:
        low, high = 0, min(high, 1) if kind != "presence" else high
    ticks = _round_numbers(low, high)
    height, write = _scale(ticks[0], ticks[-1]), _tick_writer(kind, ticks[1] - ticks[0])
    numbers = {month: int(month[:4]) * 12 + int(month[5:]) for month in figures}
    first, last = min(numbers.values()), max(numbers.values())
    across = _scale(first - 0.5, last + 0.5)

    def points(name: str) -> Iterator[Point]:
        drawn = {numbers[month]: month for month in figures if name in series[month]}
        for number, month in drawn.items():
            low, estimate, high = (100 - height(each) for each in series[month][name])
            title = f"{_name_text(name, definition)}, {month_text(month)}"
            yield Point(across(number), estimate, low, high, title, number - 1 in drawn)

    every = ceil((last - first + 1) / _MOST_MONTH_TICKS)
    return Trend(
        {_name_text(name, definition): list(points(name)) for name in names},
        {
            month_text(month, "%b %Y"): across(number)
            for month, number in numbers.items()
            if (last - number) % every == 0
        },
        {write(tick): 100 - height(tick) for tick in ticks},
    )


def month_text(month: str, form: str = "%B %Y") -> str:
    return date.fromisoformat(f"{month}-01").strftime(form)


def _name_text(name: str, definition: Definition) -> str:
    """Buckets in words, for readers who do not know "[250,500)", and a pair's sides by name."""

    def in_words(bucket: re.Match[str]) -> str:
        low, high = bucket.groups()
        if low == "-inf":
            return f"under {high}"
        return f"{low} or more" if high == "inf" else f"{low} to {high}"

    text, kind = _BUCKET.sub(in_words, name), definition.type
    if isinstance(kind, Crosstab):
        text = f"{kind.rows.name} " + text.replace("|", f", {kind.columns.name} ", 1)
    return printable(text)


def _followed(figure: Figure) -> Iterator[tuple[str, tuple[float, float, float]]]:
    """Each value's low end, estimate and high end, the largest value first."""
    section = figure["section"]
    if figure["type"] == "presence":
        yield f"devices a {figure['window']}", (mean_devices(figure),) * 3
        return
    rows = known(section["estimates"])
    if len(rows) == 2 and isclose(rows[0]["estimate"] + rows[1]["estimate"], 1):
        rows = rows[:1]  # the other is its mirror image
    for row in _largest(rows, len(rows)):
        yield row["name"], (row["low"], row["estimate"], row["high"])


def _largest(rows: Sequence[Estimate], count: int) -> list[Estimate]:
    return sorted(rows, key=lambda row: -row["estimate"])[:count]


def _scale(low: float, high: float) -> Callable[[float], float]:
    return lambda value: round(min(max((value - low) / (high - low or 1), 0), 1) * 100, 2)


def _round_numbers(low: float, high: float) -> list[float]:
    """A few evenly spaced ones that enclose the span."""
    rough = (high - low) / 4 if high > low else 1
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
    first = floor(low / step)
    return [step * each for each in range(first, max(ceil(high / step), first + 1) + 1)]


def _tick_writer(metric_type: str, step: float) -> Callable[[float], str]:
    if metric_type == "presence":
        return lambda count: f"{count:,.10g}"
    return formatter(metric_type, step * 10)
