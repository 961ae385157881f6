"""The study's measurements: errors per record and of the mean, and what an observer recovers."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from deniable_server.estimators import estimator_for
from deniable_server.estimators.base import Floats
from deniable_server.estimators.means import MeanEstimator
from deniable_server.tools.mdm_study.constant_c import ConstantC
from deniable_shared.core.plain import lp_norm
from deniable_shared.errors import DeniableError
from deniable_shared.metric_types import Number

POWERS = (1.0, 2.0, inf)
EPSILONS = (0.1, 0.5, 1.0, 2.0, 4.0)
SHIPPED = ("laplace", "mdm", "auto")
PUBLISHED = "constant-C"
_GUESSES = 500  # the observer guesses among this many of the commonest norms


class Result(NamedTuple):
    """Absolute errors are in the norm's units. `recovered` is a share of the records."""

    power: float
    epsilon: float
    mechanism: str
    record_mae: float
    record_mre: float
    mean_mae: float
    mean_mre: float
    recovered: float
    error_bound: float | None = None


class Norms:
    """The records' L_p norms, as a metric whose range is that of the data."""

    def __init__(self, records: Sequence[Sequence[float]], power: float) -> None:
        self.power = power
        self.values = np.array([float(f"{lp_norm(record, power):.12g}") for record in records])
        if len(records) < 2 or self.values.min() == self.values.max():
            raise DeniableError(f"the study needs rows whose L{power:g} norms differ")
        self.kind = Number([self.values.min(), self.values.max()])
        self.width = self.kind.high - self.kind.low
        self.positions = (self.values - self.kind.low) / self.width
        distinct, counts = np.unique(self.values, return_counts=True)
        commonest = np.argsort(-counts)[:_GUESSES]
        self._guesses, self._priors = distinct[commonest], counts[commonest] / len(records)
        self.blind_recovery = float(self._priors[0])

    def results(self, confidence: float) -> Iterator[Result]:
        for epsilon in EPSILONS:
            yield from (self._shipped(name, epsilon) for name in SHIPPED)
            yield self._published(epsilon, confidence)

    def _shipped(self, name: str, epsilon: float) -> Result:
        mechanism = self.kind.calibrate(name, Fraction(str(epsilon)))
        estimator, encode = estimator_for(self.kind, mechanism), self.kind.encode
        assert isinstance(estimator, MeanEstimator)
        cells = np.array([mechanism.randomize(encode(value))[0] for value in self.values.tolist()])
        errors = (estimator.scores[cells] - self.positions) * self.width
        # The records' errors are independent with mean zero, so that of their mean is normal.
        mean_error = sqrt(2 / pi * np.mean(errors**2) / len(errors))
        # The observer knows how common each norm is, and guesses the likeliest for each cell.
        channel = np.array([estimator.cell_probabilities(encode(each)) for each in self._guesses])
        guessed = self._guesses[(self._priors[:, None] * channel).argmax(axis=0)][cells]
        return self._result(name, epsilon, errors, mean_error, guessed)

    def _published(self, epsilon: float, confidence: float) -> Result:
        form = ConstantC.calibrate(self.positions, epsilon, confidence)
        released = form.release(self.positions)
        errors = (released - self.positions) * self.width
        guessed = self.kind.low + form.invert(released) * self.width
        result = self._result(PUBLISHED, epsilon, errors, abs(float(errors.mean())), guessed)
        return result._replace(error_bound=form.error_bound * self.width)

    def _result(
        self, name: str, epsilon: float, errors: Floats, mean_error: float, guessed: Floats
    ) -> Result:
        positive = self.values > 0  # a relative error needs a norm above zero
        return Result(
            self.power,
            epsilon,
            name,
            record_mae=float(np.abs(errors).mean()),
            record_mre=float(np.abs(errors[positive] / self.values[positive]).mean()),
            mean_mae=mean_error,
            mean_mre=mean_error / float(self.values.mean()),
            recovered=float(np.mean(np.abs(guessed - self.values) < 1e-9 * self.width)),
        )
