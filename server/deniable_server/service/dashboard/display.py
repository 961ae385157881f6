"""How a metric's estimates are named and drawn. Each type changes what does not suit it."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from deniable_server.query.estimate_types import Interval, known
from deniable_server.query.recorded import recorded_note
from deniable_server.query.replies import Comparison, Section
from deniable_server.service.dashboard import noise
from deniable_server.service.dashboard.figures import rows as row_figures
from deniable_server.service.dashboard.figures.base import Figure, series_colour
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.shown import (
    ShownDifference,
    ShownEstimate,
    Writer,
    number_writer,
    shown_interval,
)
from deniable_server.service.dashboard.value_list import PAGE_ROWS, RowT, ValueList, largest_first
from deniable_server.service.dashboard.words import visible
from deniable_shared.metric_types import MetricType


class Display:
    """The defaults suit the shares of a list of values.

    Derived estimates are those worked out from the others, such as quantiles or conversions.
    """

    title: ClassVar[str] = "Share of each value"
    noun: ClassVar[str] = "value"
    # What a sentence calls the estimate, if the type has only one.
    only_estimate: ClassVar[str] = ""
    is_share: ClassVar[bool] = True
    # Whether trends, breakdowns and derived estimates are shares, not numbers in the metric's unit.
    follows_shares: ClassVar[bool] = True
    derived_noun: ClassVar[str] = ""
    derived_note: ClassVar[str] = ""  # on their differences
    # The query API's `part`s: of the whole reply, and of what a trend follows.
    parts: ClassVar[tuple[str, ...]] = ()
    followed_parts: ClassVar[tuple[str, ...]] = ()
    has_headline: ClassVar[bool] = False
    has_bounds: ClassVar[bool] = True
    is_paged: ClassVar[bool] = True
    nothing_found: ClassVar[str] = "Nothing to estimate yet."

    def __init__(self, metric: FilteredMetric, kind: MetricType) -> None:
        """`kind` is what the reply estimates, which several definitions may have merged into."""
        self.metric, self.kind = metric, kind
        self.unit = metric.definition.unit or ""
        self.followed_unit = "" if self.follows_shares else self.unit

    def name(self, name: str) -> str:
        return visible(name)

    def arranged(self, rows: Sequence[RowT], order: Callable[[RowT], float]) -> Sequence[RowT]:
        """The rows that are worth listing, in the order to list them."""
        return sorted(rows, key=order)

    def value_list(
        self,
        rows: Sequence[RowT],
        order: Callable[[RowT], float] = largest_first,
        page_rows: int = PAGE_ROWS,
    ) -> ValueList[RowT]:
        url = self.metric.url
        if not self.is_paged or self.only_estimate:
            url, page_rows = url.without("find"), len(rows) or 1
        return ValueList(url, self.arranged(rows, order), self.name, page_rows)

    def nothing_listed_text(self, values: ValueList[Interval]) -> str:
        return f"No value contains “{values.find}”." if values.total else self.nothing_found

    def nothing_text(self, section: Section) -> str:
        """For a section with reports and no numbers."""
        return next(recorded_note(section), self.nothing_found)

    def writer(self, rows: Sequence[Interval]) -> Writer:
        """One precision for all the rows: that of the narrowest interval."""
        return number_writer(min(row["high"] - row["low"] for row in rows), self.is_share)

    def is_in_noise(self, row: Interval) -> bool:
        return bool(row.get("in_noise"))

    def shown(self, rows: Sequence[Interval]) -> list[ShownEstimate]:
        write = self.writer(rows) if rows else str
        return [
            shown_interval(
                self.name(row["name"]),
                row["estimate"],
                row["low"],
                row["high"],
                write,
                self.is_in_noise(row),
            )
            for row in rows
        ]

    def followed(self, section: Section, names: Sequence[str]) -> list[ShownEstimate]:
        """What a trend shows of one group, in the order of `names`, if it has numbers."""
        rows = {row["name"]: row for row in known(section["estimates"])}
        return self.shown([rows[name] for name in names]) if rows else []

    def broken_down(self, section: Section, names: Sequence[str]) -> list[ShownEstimate]:
        return self.followed(section, names)

    def followed_names(self, values: ValueList[Interval]) -> list[str]:
        return values.followed

    def lead(self, section: Section) -> str:
        """The answer in a sentence, if the figure does not give it at a glance."""
        return ""

    def headlines(self, section: Section, values: ValueList[Interval]) -> list[ShownEstimate]:
        return self.shown(values.rows) if self.only_estimate else []

    def derived(self, section: Section) -> list[ShownEstimate]:
        return []

    def derived_differences(self, reply: Comparison) -> list[ShownDifference]:
        return []

    def finding(self, reply: Comparison, a: str, b: str) -> list[str]:
        """A headline and its details, if a comparison shows more than which values differ."""
        return []

    def figure(self, section: Section, values: ValueList[Interval]) -> Figure:
        # A value has the same colour here as in the trend, if the trend can show them all.
        followed = values.followed
        has_own_colours = all(row["name"] in followed or row.get("in_noise") for row in values.rows)
        places = {name: at for at, name in enumerate(followed)} if has_own_colours else {}
        colours = [series_colour(places.get(row["name"], 0)) for row in values.rows]
        return self.rows_figure(self.shown(values.rows), colours)

    def rows_figure(self, shown: Sequence[ShownEstimate], colours: Sequence[str]) -> Figure:
        return row_figures.bars(shown, colours)

    def notes(self, section: Section) -> Iterator[str]:
        """What to know before reading the figure."""
        return noise.share_notes(section, known(section["estimates"]), self.noun)

    def card_remarks(self, section: Section) -> Iterator[str]:
        """The few words without which a card's figure would mislead."""
        return iter(())

    def trend_notes(self, shown: Sequence[ShownEstimate]) -> Iterator[str]:
        return iter(())
