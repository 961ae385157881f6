"""The server half of `levels`: a mean among the runs that recorded a number."""

import numpy as np

from deniable_server.estimators.base import Floats, Moments, WeightedCounts
from deniable_server.estimators.means import GridEstimator
from deniable_server.estimators.shares import share_moments
from deniable_shared.core.mechanisms import NOTHING
from deniable_shared.mechanisms.levels import Levels


class LevelsEstimator(GridEstimator):
    """Its own scores count a run that recorded nothing as 0."""

    def __init__(self, mechanism: Levels, from_the_top: bool = False) -> None:
        self._mechanism, self.steps = mechanism, mechanism.steps
        self._hit, self._miss = map(float, mechanism.response.support())
        places = np.linspace(0, 1, self.steps + 1)[:: -1 if from_the_top else 1]
        places = np.pad(places, (0, mechanism.cell_count - len(places)))
        self.scores, self.square_scores = self._debiased(places), self._debiased(places**2)

    def _debiased(self, values: Floats) -> Floats:
        return np.asarray((values - self._miss * values.sum()) / (self._hit - self._miss))

    def point_probabilities(self, point: int) -> Floats:
        chances = np.full(len(self.scores), self._miss)
        chances[point] = self._hit
        return chances

    def cell_probabilities(self, encoded: int) -> Floats:
        if encoded == NOTHING:
            return self.point_probabilities(self.steps + 1)
        return super().cell_probabilities(encoded)

    def measure_rest(self, counts: WeightedCounts, reports: float) -> Moments:
        """The distance from the top of the range. With `measure`, it adds to the recorded share."""
        return LevelsEstimator(self._mechanism, from_the_top=True).measure(counts, reports)

    def measure_recorded(self, counts: WeightedCounts, reports: float) -> Moments:
        trials = np.array([float(reports)])
        return share_moments(trials - counts[-1], trials, 1 - self._miss, 1 - self._hit)

    def worst_total_variance(self) -> float:
        """If every run records it."""
        offsets = np.linspace(-0.5, 0.5, self.steps + 1)
        return float(self._ends[: len(offsets)] @ offsets**2) / (self._hit - self._miss) ** 2
