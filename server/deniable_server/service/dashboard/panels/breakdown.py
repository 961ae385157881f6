"""The estimates for each value of one label."""

from collections.abc import Iterator, Mapping, Sequence

from deniable_server.query.errors import BadParameter
from deniable_server.query.estimate_types import known
from deniable_server.query.parameters import LABEL_PREFIX
from deniable_server.query.replies import Group, QueryReply
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.figures import rows
from deniable_server.service.dashboard.figures.base import series_colour
from deniable_server.service.dashboard.filter_form import is_retired_label
from deniable_server.service.dashboard.filtered_metric import FilteredMetric
from deniable_server.service.dashboard.noise import too_few_text
from deniable_server.service.dashboard.panels.panel import Chart, LegendEntry, Panel, PanelTable
from deniable_server.service.dashboard.shown import ShownEstimate, has_enough, no_number
from deniable_server.service.dashboard.url import Link
from deniable_server.service.dashboard.value_list import MOST_FOLLOWED
from deniable_server.service.dashboard.words import confidence_text, visible
from deniable_server.text.reply_text import MIN_REPORTS
from deniable_shared.errors import suggest
from deniable_shared.number_text import counted

MOST_GROUPS = 24


def chosen_label(metric: FilteredMetric) -> str | None:
    """As `by` spells it. None if the app has no labels."""
    offered = [LABEL_PREFIX + name for name in metric.schemas.labels]
    carried = [LABEL_PREFIX + name for name in metric.schemas.metric_of(metric.definition).by]
    by = metric.url.get("by") or next(iter(carried or offered), None)
    if by and by not in offered:
        raise BadParameter("by", f"cannot be '{by}'; {suggest(by, offered)}")
    return by


def label_panel(metric: FilteredMetric, by: str | None) -> Panel:
    """An empty panel, with a link to each label."""
    if by is None:
        message = "This app has no labels. Declare some under [labels] in its schema."
        return Panel("breakdown", "Breakdown", message=message)
    label = by.removeprefix(LABEL_PREFIX)
    choices = [
        Link(
            name,
            metric.url.set("by", LABEL_PREFIX + name),
            name == label,
            is_retired=is_retired_label(metric.schemas, name),
        )
        for name in metric.schemas.labels
    ]
    return Panel("breakdown", f"By {label}", choices)


def breakdown_panel(display: Display, reply: QueryReply, by: str | None) -> Panel:
    panel = label_panel(display.metric, by)
    if by and has_enough(reply):
        _fill(panel, display, reply, by)
    elif by:
        panel.message = too_few_text(reply)
    return panel


def _fill(panel: Panel, display: Display, reply: QueryReply, by: str) -> None:
    values = panel.values = display.value_list(known(reply["estimates"]), page_rows=MOST_FOLLOWED)
    if not values.rows:
        panel.message = display.nothing_listed_text(values)
        return
    label, names = by.removeprefix(LABEL_PREFIX), [row["name"] for row in values.rows]
    titles = [each.name for each in display.broken_down(reply, names)]
    groups = _ordered_groups(display.metric, reply, by)
    lines = {
        value: (has_enough(group) and display.broken_down(group, names))
        or [_undrawn(group)] * len(titles)
        for value, group in groups.items()
    }
    panel.table = PanelTable(
        [label, "Reports", *titles],
        [
            [value, f"{groups[value]['reports']:,}", *(each.text for each in line)]
            for value, line in lines.items()
        ],
    )
    panel.csv = display.metric.csv(by, parts=display.parts)
    drawn = [each for value in groups if has_enough(groups[value]) for each in lines[value]]
    if not drawn:
        panel.message = f"No value of {label} has {MIN_REPORTS} reports yet. The table has counts."
        return
    charted = _charted(display.broken_down(reply, names), lines, groups)
    drawn = [each for value in charted if has_enough(groups[value]) for each in lines[value]]
    panel.charts = list(_charts(display, titles, {value: lines[value] for value in charted}, drawn))
    panel.legend = [LegendEntry("whisker", confidence_text(display.metric.query))]
    if any(each.in_noise for each in drawn):
        panel.legend.append(LegendEntry("noise", "lost in the noise"))
    panel.notes = [
        *display.trend_notes(drawn),
        *_notes(reply, {value: groups[value] for value in charted}),
    ]


def _charts(
    display: Display,
    titles: Sequence[str],
    lines: Mapping[str, Sequence[ShownEstimate]],
    drawn: Sequence[ShownEstimate],
) -> Iterator[Chart]:
    """All on one scale, so that they can be read against each other."""
    extent = rows.extent_of(drawn, *([0] if display.follows_shares else []))
    draw = rows.bars if display.follows_shares else rows.dots
    for at, title in enumerate(titles):
        column = [line[at]._replace(name=value) for value, line in lines.items()]
        figure = draw(column, [series_colour(at % MOST_FOLLOWED)] * len(column), extent)
        yield Chart(
            figure, f"{title} ({display.followed_unit})" if display.followed_unit else title
        )


def _ordered_groups(metric: FilteredMetric, reply: QueryReply, by: str) -> dict[str, Group]:
    """In the label's own order."""
    values = metric.counts.label_values(by.removeprefix(LABEL_PREFIX))
    places = {value: place for place, value in enumerate(values)}
    groups = sorted(reply["groups"], key=lambda group: places.get(group["key"][by], len(places)))
    return {visible(group["key"][by]): group for group in groups}


def _charted(
    overall: Sequence[ShownEstimate],
    lines: Mapping[str, Sequence[ShownEstimate]],
    groups: Mapping[str, Group],
) -> list[str]:
    """Half are those that lie furthest from the whole, however small. The rest are the largest."""

    def distance(value: str) -> float:
        gaps = (
            max(own.low - whole.high, whole.low - own.high) / (own.high - own.low or 1)
            for own, whole in zip(lines[value], overall, strict=True)
            if own.estimate is not None
        )
        return max(gaps, default=0)

    apart = sorted((value for value in lines if distance(value) > 0), key=distance, reverse=True)
    largest = sorted(groups, key=lambda value: -groups[value]["reports"])
    chosen = list(dict.fromkeys([*apart[: MOST_GROUPS // 2], *largest]))[:MOST_GROUPS]
    return [value for value in lines if value in chosen]


def _undrawn(group: Group) -> ShownEstimate:
    return no_number("", "no number" if has_enough(group) else counted(group["reports"], "report"))


def _notes(reply: QueryReply, shown: Mapping[str, Group]) -> Iterator[str]:
    if not all(map(has_enough, shown.values())):
        yield f"A group with fewer than {MIN_REPORTS} reports gets no estimate."
    if len(shown) < (total := len(reply["groups"])):
        yield (
            f"The chart has {len(shown)} of {total:,} groups: the largest, and those that differ "
            "most. The table has all."
        )
    for value, group in shown.items():
        if has_enough(group):
            own = (note for note in group.get("notes", ()) if note not in reply["notes"])
            yield from (f"For {value}: {note}" for note in own)
