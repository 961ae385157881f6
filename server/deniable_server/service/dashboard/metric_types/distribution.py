"""A distribution: a histogram, followed through time and labels by its quantiles."""

from collections.abc import Callable, Iterator, Sequence

from deniable_server.query.estimate_types import (
    Interval,
    Quantile,
    QuantileDifference,
    known_differences,
)
from deniable_server.query.replies import Comparison, Section
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.figures.base import Figure
from deniable_server.service.dashboard.figures.histogram import histogram
from deniable_server.service.dashboard.shown import (
    ShownDifference,
    ShownEstimate,
    no_number,
    number_writer,
    shown_gap,
)
from deniable_server.service.dashboard.value_list import RowT, ValueList
from deniable_server.service.dashboard.words import exact
from deniable_shared.metric_types import Distribution

_FOLLOWED = ("p50", "p95")
_BROKEN_DOWN = ("p50", "p90", "p95")
_HEADLINES = ("p25", "p50", "p75", "p90", "p95")
_TIME_UNITS = {"ns", "us", "µs", "ms", "s", "sec", "seconds", "milliseconds", "microseconds"}


class DistributionDisplay(Display):
    kind: Distribution
    title = "Distribution"
    noun = "bucket"
    follows_shares = False
    derived_noun = "percentile"
    parts = ("estimates", "quantiles")
    followed_parts = ("quantiles",)
    derived_note = (
        "These intervals span whole buckets, so a percentile can be grey although the buckets "
        "below show that the values moved."
    )
    has_headline = True
    is_paged = False

    def name(self, name: str) -> str:
        return bucket_text(name)

    def arranged(self, rows: Sequence[RowT], order: Callable[[RowT], float]) -> Sequence[RowT]:
        return rows

    def followed(self, section: Section, names: Sequence[str]) -> list[ShownEstimate]:
        return list(self._quantiles(section, _FOLLOWED).values())

    def broken_down(self, section: Section, names: Sequence[str]) -> list[ShownEstimate]:
        return list(self._quantiles(section, _BROKEN_DOWN).values())

    def headlines(self, section: Section, values: ValueList[Interval]) -> list[ShownEstimate]:
        return list(self._quantiles(section, _HEADLINES).values())

    def derived(self, section: Section) -> list[ShownEstimate]:
        return list(map(self._quantile, section.get("quantiles", [])))

    def derived_differences(self, reply: Comparison) -> list[ShownDifference]:
        names = [row["name"] for row in reply.get("quantiles", ())]
        a, b = (self._quantiles(side, names) for side in (reply["a"], reply["b"]))
        return [
            ShownDifference(self._gap(row, a[name].name), a[name].value, b[name].value, None)
            for name, row in zip(names, reply.get("quantiles", ()), strict=True)
        ]

    def finding(self, reply: Comparison, a: str, b: str) -> list[str]:
        if (shift := reply.get("shift")) not in ("lower", "higher"):
            return []
        headline = f"Values are {shift} for {b} than for {a}"
        if self.unit.lower() in _TIME_UNITS:
            pace = "shorter (faster)" if shift == "lower" else "longer (slower)"
            headline = f"Times are {pace} for {b} than for {a}"
        unit = f" {self.unit}".rstrip()
        most = max(
            (row for row in known_differences(reply["below"]) if row["significant"]), key=_size
        )
        write = self.writer([most])
        near, far = (write(end)[:-1] for end in sorted(map(abs, (most["low"], most["high"]))))
        return [
            headline,
            *(
                f"The {each.gap.name} is put at {each.b}{unit} for {b}, against {each.a}{unit}."
                for each in self.derived_differences(reply)
            ),
            f"The share under {exact(float(most['name'][1:]))}{unit} is {write(_size(most))[:-1]} "
            f"percentage points {'higher' if most['estimate'] > 0 else 'lower'} "
            f"(likely {near} to {far}).",
        ]

    def figure(self, section: Section, values: ValueList[Interval]) -> Figure:
        marks = self._quantiles(section, _FOLLOWED)
        return histogram(self.shown(values.rows), self.kind.edges, marks, self.unit)

    def notes(self, section: Section) -> Iterator[str]:
        yield from super().notes(section)
        yield (
            "A percentile is placed as if values were spread evenly within its bucket. Its "
            "interval assumes nothing, so it spans whole buckets; only finer edges would narrow it."
        )

    def trend_notes(self, shown: Sequence[ShownEstimate]) -> Iterator[str]:
        yield "A percentile's interval spans whole buckets."
        first, last = self.kind.edges[0], self.kind.edges[-1]
        if any(each.low <= first or each.high >= last for each in shown):
            yield (
                "Nothing can be placed beyond the outer edges. An interval that touches one may go "
                "further, and a percentile past one is only in the table."
            )

    def _quantiles(self, section: Section, names: Sequence[str]) -> dict[str, ShownEstimate]:
        rows = section.get("quantiles", [])
        return {row["name"]: self._quantile(row) for row in rows if row["name"] in names}

    def _quantile(self, row: Quantile) -> ShownEstimate:
        first, last = self.kind.edges[0], self.kind.edges[-1]
        name = "median" if row["q"] == 0.5 else f"{row['q'] * 100:g}th percentile"
        low, high = row["low"], row["high"]
        ends = (first if low is None else low, last if high is None else high)
        is_vague = low is None and high is None
        if (estimate := row["estimate"]) is not None:
            value = number_writer((ends[1] - ends[0]) / 10 or abs(estimate) or 1)(estimate)
        elif is_vague:
            value = "unknown"
        else:
            value = f"under {exact(first)}" if low is None else f"over {exact(last)}"
        return ShownEstimate(name, estimate, *ends, value, _span_text(low, high), is_vague)

    def _gap(self, row: QuantileDifference, name: str) -> ShownEstimate:
        estimate, low, high = row["estimate"], row["low"], row["high"]
        interval = _span_text(low, high)
        if estimate is None:
            unplaced = no_number(name, "past the edges", in_noise=not row["significant"])
            return unplaced._replace(interval=interval)
        ends = (estimate if low is None else low, estimate if high is None else high)
        value = number_writer((ends[1] - ends[0]) / 10 or abs(estimate) or 1)(estimate)
        return shown_gap(ShownEstimate(name, estimate, *ends, value, interval), row["significant"])


def bucket_text(name: str) -> str:
    low, high = name[1:-1].split(",")
    if low == "-inf":
        return f"< {exact(float(high))}"
    start = exact(float(low))
    return f"≥ {start}" if high == "inf" else f"{start} to {exact(float(high))}"


def _size(row: Interval) -> float:
    return abs(row["estimate"])


def _span_text(low: float | None, high: float | None) -> str:
    if low is None:
        return "anywhere" if high is None else f"under {exact(high)}"
    return f"{exact(low)} or more" if high is None else f"{exact(low)} to {exact(high)}"
