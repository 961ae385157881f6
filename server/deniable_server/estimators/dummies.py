"""The variance that a mixer's dummies leave behind, once their mean is taken off each cell."""

from collections.abc import Callable

import numpy as np

from deniable_server.estimators.base import Floats, Moments


def with_dummies(
    measure: Callable[[Floats], Moments], counts: Floats, reports: float, cell_variance: float
) -> Moments:
    """A dummy falls on any cell alike, so its score varies as that of evenly spread reports."""
    moments, even = measure(counts), measure(np.full(len(counts), reports / len(counts)))
    part = even.reports / reports
    spread = np.maximum(even.square - even.mean**2, 0)
    # A vector's coordinate is a mean over a part of the cells, whose total is not known.
    spread += (part < 0.999) * (even.mean - moments.mean) ** 2
    extra = cell_variance * len(counts) * part * spread / np.maximum(moments.reports, 1)
    null_variance = moments.null_variance + extra * (moments.null_variance > 0)
    return moments._replace(
        square=np.maximum(moments.square, moments.mean**2) + extra,
        truth_square_square=np.maximum(moments.truth_square_square, moments.truth_square**2)
        + extra,
        null_variance=null_variance,
        evidence=moments.evidence * np.sqrt(moments.null_variance / (null_variance + 1e-200)),
    )
