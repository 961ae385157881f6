"""A distribution's buckets, with its quantiles marked."""

from collections.abc import Sequence

import numpy as np

from deniable_server.service.dashboard.figures import base
from deniable_server.service.dashboard.figures.base import INK, NOISE, Figure, Part
from deniable_server.service.dashboard.shown import ShownEstimate
from deniable_server.service.dashboard.words import exact

_MOST_TICKS = 10
MOST_WHISKERS = 40


def histogram(
    buckets: Sequence[ShownEstimate],
    edges: Sequence[float],
    quantiles: dict[str, ShownEstimate],
    unit: str,
) -> Figure:
    """Buckets are drawn equally wide, so heights are shares and edge i stands at i + 1."""
    trace = {
        "type": "bar",
        "x": [place + 0.5 for place in range(len(buckets))],
        "y": [each.estimate for each in buckets],
        "width": 0.94,
        "marker": {
            "color": [NOISE if each.in_noise else base.series_colour(0) for each in buckets],
            "opacity": 0.85,
            "cornerradius": 3,
        },
        **base.hover(buckets),
    }
    edge_places = range(1, len(edges) + 1)
    marks = {
        name: float(np.interp(each.estimate, edges, edge_places))
        for name, each in quantiles.items()
        if each.estimate is not None
    }
    ticks = edge_places[:: -(-len(edges) // _MOST_TICKS)]
    axis = base.place_axis(ticks, [exact(edges[at - 1]) for at in ticks], (0, len(buckets)))
    return base.figure(
        _with_intervals(trace, buckets),
        300,
        xaxis={**axis, "title": {"text": base.plain(unit), "font": {"size": 12}}},
        yaxis=base.value_axis(is_share=True),
        shapes=[base.marked_line(place) for place in marks.values()],
        # Each leans away from the other, since on a phone they can be a few pixels apart.
        annotations=[
            base.caption(place, name, "right" if name == "p50" else "left")
            for name, place in marks.items()
        ],
        margin={"l": 4, "r": 4, "t": 22, "b": 4},
    )


def _with_intervals(bars: Part, buckets: Sequence[ShownEstimate]) -> list[Part]:
    """Very many whiskers would hide their bars, so they become one band."""
    if len(buckets) <= MOST_WHISKERS:
        return [{**bars, "error_y": base.whiskers(buckets, INK)}]
    ys = [*(each.high for each in buckets), *(each.low for each in reversed(buckets))]
    return [bars, base.band([*bars["x"], *reversed(bars["x"])], ys, base.series_colour(0))]
