"""Whether the two sides of a crosstab go together."""

import numpy as np

from deniable_server.estimators.base import Floats
from deniable_server.estimators.intervals import STANDARD_PADDING, Sample


def independence_scores(pairs: Sample, shape: tuple[int, int]) -> Floats:
    """For each pair, the z-score of share * total - row * column, by the delta method."""
    shares = pairs.moments.mean.reshape(shape)
    variances = pairs.spread(STANDARD_PADDING).variance.reshape(shape)
    rows, columns, total = shares.sum(axis=1), shares.sum(axis=0), shares.sum()
    scores = np.zeros(shares.shape)
    for (row, column), share in np.ndenumerate(shares):
        slopes = np.full(shares.shape, share)
        slopes[row] -= columns[column]
        slopes[:, column] -= rows[row]
        slopes[row, column] += total
        # Shares of one whole are negatively correlated, which can add this much.
        variance = (slopes**2 * variances).sum() * shares.size / (shares.size - 1)
        scores[row, column] = (share * total - rows[row] * columns[column]) / np.sqrt(variance)
    return scores.ravel()
