"""Quantiles, from the share below each edge."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from deniable_server.estimators.base import Floats
from deniable_server.estimators.intervals import Interval


class QuantileRange(NamedTuple):
    """Infinite in an open bucket, which has no width to interpolate in."""

    estimate: float
    # Whole buckets, so that the interval assumes no shape within them.
    low: float
    high: float


def quantile(edges: Sequence[float], below: Interval, level: float) -> QuantileRange:
    """The interval holds the values whose share below cannot be told from the level."""
    estimate, low, high = (
        _invert(edges, shares, level) for shares in (below.estimate, below.high, below.low)
    )
    low_edge = max((edge for edge in edges if edge <= low), default=-inf)
    high_edge = min((edge for edge in edges if edge >= high), default=inf)
    return QuantileRange(estimate, low_edge, high_edge)


def _invert(edges: Sequence[float], below: Floats, level: float) -> float:
    # Noise can make the curve dip. Sorting it never moves it further from the true, rising one.
    rising = np.sort(below)
    return float(np.interp(level, rising, edges, left=-inf, right=inf))
