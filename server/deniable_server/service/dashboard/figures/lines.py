"""Estimates over time, each with its interval as a band."""

from collections.abc import Sequence
from itertools import groupby

from deniable_server.service.dashboard.figures import base
from deniable_server.service.dashboard.figures.base import GRID, SURFACE, Figure, Part
from deniable_server.service.dashboard.shown import ShownEstimate
from deniable_server.service.dashboard.timeline import Timeline, TrendPoint

_MOST_MARKED = 62


def lines(
    timeline: Timeline,
    followed: Sequence[ShownEstimate],
    is_share: bool,
    is_small: bool = False,
    from_zero: bool = False,
) -> Figure:
    """A line for each of `followed`, dashed if it is lost in the noise."""
    points, colours = timeline.points, line_colours(followed)
    series = [_Series(points, at, colours[at], each.in_noise) for at, each in enumerate(followed)]
    shapes, captions = _marks(timeline)
    most_ticks = 3 if is_small else 5
    ticks = range(len(points))[:: -(-len(points) // most_ticks)]
    labels = [points[at].tick.replace(", ", "<br>") for at in ticks]
    if timeline.span == "month":  # side by side, they would overprint on a phone
        labels = [label.replace(" ", "<br>") for label in labels]
    return base.figure(
        [*(each.band() for each in series), *(part for each in series for part in each.marks())],
        130 if is_small else 300,
        xaxis={**base.place_axis(ticks, labels, (-0.5, len(points) - 0.5)), "tickangle": 0},
        yaxis={
            **base.value_axis(is_share),
            "nticks": 4 if is_small else 6,
            **({"rangemode": "tozero"} if from_zero else {}),
        },
        shapes=shapes,
        annotations=[] if is_small else captions,
        margin={"l": 4, "r": 4, "t": 22 if captions and not is_small else 6, "b": 4},
    )


def line_colours(followed: Sequence[ShownEstimate]) -> list[str]:
    """Only a lone line can be grey. Several could not be told apart."""
    if len(followed) == 1 and followed[0].in_noise:
        return [base.NOISE]
    return [base.series_colour(at) for at in range(len(followed))]


def _marks(timeline: Timeline) -> tuple[list[Part], list[Part]]:
    count = len(timeline.points)
    shapes = [base.marked_line(place - 0.5) for place in timeline.changes]
    captions = [
        base.caption(place - 0.5, "definition changed", "left" if place < count / 4 else "right")
        for place in timeline.changes[-1:]
    ]
    running = [place for place, point in enumerate(timeline.points) if point.is_running]
    if running:
        shade = {"type": "rect", "layer": "below", "fillcolor": GRID, "line": {"width": 0}}
        shapes.append({**shade, "x0": running[0] - 0.5, "x1": count - 0.5, **base.FULL_HEIGHT})
    return shapes, captions


class _Series:
    """A line breaks wherever a step has no estimate, and is dotted to one that is not whole."""

    def __init__(
        self, points: Sequence[TrendPoint], index: int, colour: str, in_noise: bool
    ) -> None:
        self._points, self._colour, self._in_noise = points, colour, in_noise
        self._shown = {
            place: point.shown[index]
            for place, point in enumerate(points)
            if point.shown and point.shown[index].estimate is not None
        }
        self._whole = {
            place
            for place in self._shown
            if not (points[place].is_running or points[place].is_partial)
        }
        spans = groupby(range(len(points)), self._whole.__contains__)
        runs = [list(places) for is_drawn, places in spans if is_drawn]
        self._runs = [run for run in runs if len(run) > 1]
        self._joined = [place for run in self._runs for place in run]

    def band(self) -> Part:
        xs: list[int | None] = []
        ys: list[float | None] = []
        for run in self._runs:
            xs += [*run, *reversed(run), None]
            ys += [self._shown[place].high for place in run]
            ys += [*(self._shown[place].low for place in reversed(run)), None]
        return base.band(xs, ys, self._colour) | ({"opacity": 0.07} if self._in_noise else {})

    def marks(self) -> list[Part]:
        alone = sorted(self._shown.keys() - self._joined)
        whiskers = base.whiskers([self._shown[place] for place in alone], self._colour)
        steps = [place for run in self._runs for place in (*run, None)]
        leads = [
            place
            for end in self._shown
            if end - 1 in self._shown and not self._whole.issuperset((end - 1, end))
            for place in (end - 1, end, None)
        ]
        return [
            self._line(steps, "dash" if self._in_noise else "solid"),
            self._line(leads, "dot"),
            self._markers(self._joined, 6 if len(self._points) <= _MOST_MARKED else 3),
            {**self._markers(alone, 7), "error_y": whiskers},
        ]

    def _line(self, places: Sequence[int | None], dash: str) -> Part:
        return {
            "x": places,
            "y": [None if place is None else self._shown[place].estimate for place in places],
            "mode": "lines",
            "line": {"color": self._colour, "width": 1 if self._in_noise else 2, "dash": dash},
            "hoverinfo": "skip",
        }

    def _markers(self, places: Sequence[int], size: int) -> Part:
        points = [self._points[place] for place in places]
        shown = [self._shown[place] for place in places]
        headings = [each.heading for each in points]
        return {
            "x": places,
            "y": [each.estimate for each in shown],
            "mode": "markers",
            "marker": {
                "size": size,
                "color": [self._colour if each.is_complete else SURFACE for each in points],
                "line": {"color": self._colour, "width": size / 4},
            },
            **base.hover(shown, headings),
        }
