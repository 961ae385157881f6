"""What a template needs to show a panel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from deniable_server.query.estimate_types import Interval
from deniable_server.service.dashboard.figures.base import Figure
from deniable_server.service.dashboard.shown import ShownEstimate
from deniable_server.service.dashboard.url import Link, PageUrl
from deniable_server.service.dashboard.value_list import ValueList


class Chart(NamedTuple):
    figure: Figure
    title: str = ""


class LegendEntry(NamedTuple):
    """`mark` is the style of its symbol."""

    mark: str
    text: str


class PanelTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class HeatCell(NamedTuple):
    """`heat` is from 0 to 1. A cell with none is a total, or has no number to stand behind."""

    text: str
    detail: str = ""
    heat: float | None = None
    is_faint: bool = False


class HeatRow(NamedTuple):
    title: str
    cells: Sequence[HeatCell]
    url: PageUrl | None = None


class HeatMap(NamedTuple):
    header: Sequence[str]
    rows: Sequence[HeatRow]


@dataclass
class Panel:
    """`message` stands in for a chart that cannot be drawn. `unit` is that of the headlines.

    `lead` answers the panel's question in a sentence.
    """

    id: str
    title: str
    choices: Sequence[Link] = ()
    message: str = ""
    headlines: Sequence[ShownEstimate] = ()
    unit: str = ""
    lead: str = ""
    charts: list[Chart] = field(default_factory=list)
    legend: list[LegendEntry] = field(default_factory=list)
    heat_map: HeatMap | None = None
    notes: list[str] = field(default_factory=list)
    values: ValueList[Interval] | None = None
    table: PanelTable | None = None
    csv: PageUrl | None = None
