"""A funnel: a bar for each step, with the conversion written between it and the next."""

from collections.abc import Sequence
from itertools import pairwise

from deniable_server.service.dashboard.figures import base, rows
from deniable_server.service.dashboard.figures.base import Figure
from deniable_server.service.dashboard.shown import ShownEstimate

_ROOM_TO_WRITE = 1.5


def funnel(steps: Sequence[ShownEstimate], conversions: Sequence[ShownEstimate]) -> Figure:
    figure = rows.bars(steps, [base.series_colour(0)] * len(steps), rows.extent_of(steps, 0, 1))
    bars, layout = figure["data"][0], figure["layout"]
    bars["width"] = 0.5
    layout["height"] = round(layout["height"] * _ROOM_TO_WRITE)
    layout["yaxis2"]["ticktext"] = [
        f'{each.value}<br><span style="font-size:10px">{each.interval}</span>' for each in steps
    ]
    spot = {"x": 0, "xanchor": "left", "xshift": 4, "showarrow": False}
    layout["annotations"] = [
        {**spot, "y": (above + below) / 2, "text": _went_on(each)}
        for (above, below), each in zip(pairwise(bars["y"]), conversions, strict=True)
    ]
    return figure


def _went_on(conversion: ShownEstimate) -> str:
    if conversion.in_noise:
        return "how many went on is in the noise"
    return f"{conversion.value} went on ({conversion.interval})"
