"""The server halves of the mechanisms: pure functions of counts."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from deniable_server.estimators import means
from deniable_server.estimators.base import Estimator
from deniable_server.estimators.levels import LevelsEstimator
from deniable_server.estimators.projective import ProjectiveEstimator
from deniable_server.estimators.shares import ExactEstimator, SubsetEstimator
from deniable_server.estimators.strings import StringEstimator
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import MetricType


def _vector(kind: Any, mechanism: Any) -> Estimator:
    coordinate = estimator_for(kind, mechanism.coordinate)
    assert isinstance(coordinate, means.MeanEstimator)
    return means.VectorEstimator(mechanism, coordinate)


def _string(kind: Any, sketch: Any) -> Estimator:
    oracle = SubsetEstimator if sketch.oracle.name == "rr" else ProjectiveEstimator
    return StringEstimator(kind, sketch, oracle(sketch.oracle, sketch.slots))


# By the mechanism's name. Each takes the metric's type and the mechanism.
_ESTIMATORS: dict[str, Callable[[Any, Any], Estimator]] = {
    "rr": lambda kind, mechanism: SubsetEstimator(mechanism, len(kind.names)),
    "subset": lambda kind, mechanism: SubsetEstimator(mechanism, len(kind.names)),
    "projective": lambda kind, mechanism: ProjectiveEstimator(mechanism, len(kind.names)),
    "exact": lambda kind, mechanism: ExactEstimator(mechanism, len(kind.names)),
    "sketch": _string,
    "laplace": lambda _, mechanism: means.LaplaceEstimator(mechanism),
    "mdm": lambda _, mechanism: means.LaplaceEstimator(mechanism),
    "exponential": lambda _, mechanism: means.BandEstimator(mechanism),
    "hybrid": lambda _, mechanism: means.HybridEstimator(mechanism),
    "levels": lambda _, mechanism: LevelsEstimator(mechanism),
    "gaussian": lambda _, mechanism: means.GaussianEstimator(mechanism),
    "sampled_vector": _vector,
    "laplace_vector": _vector,
    "gaussian_vector": _vector,
}


@lru_cache(maxsize=16)
def estimator_for(kind: MetricType, mechanism: Mechanism) -> Estimator:
    return _ESTIMATORS[mechanism.name](kind, mechanism)
