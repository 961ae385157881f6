"""The server half of projective geometry response."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable_server.estimators.base import Floats, WeightedCounts
from deniable_server.estimators.shares import ShareEstimator, SumNoise, project_to_simplex
from deniable_server.estimators.sums import Sums
from deniable_server.tally import Counts
from deniable_shared.mechanisms.projective import Projective

_PAIRS_AT_ONCE = 1 << 18
_TERMS_AT_ONCE = 1 << 16


class ProjectiveEstimator(ShareEstimator):
    mechanism: Projective

    def __init__(self, mechanism: Projective, values: int) -> None:
        super().__init__(mechanism, values)
        self._starts = np.array(mechanism.starts[:-1])
        self._value_coordinates = self._coordinates(np.arange(values))

    def _coordinates(self, points: Counts) -> Counts:
        """One column per point, least significant coordinate first."""
        prime, dimension = self.mechanism.prime, self.mechanism.dimension
        top = np.searchsorted(self._starts, points, side="right") - 1
        codes = points - self._starts[top] + prime**top
        coordinates: Counts = codes // prime ** np.arange(dimension)[:, None] % prime
        return coordinates

    def supported(self, counts: WeightedCounts) -> Floats:
        return self._plane_sums(counts, self._value_coordinates)

    def _plane_sums(self, counts: WeightedCounts, values: Counts) -> Floats:
        """Sum the counts over each value's hyperplane, in time near linear in the values.

        [x = 0 mod q] is the mean over j of exp(-2 pi i j x / q). So the cells whose top
        coordinate is in one place give a value v their Fourier transform at the multiples of v.
        """
        prime = self.mechanism.prime
        blocks = np.split(counts, self._starts[1:])
        spectra = [
            np.fft.fftn(block.reshape((prime,) * top or 1)).ravel()
            for top, block in enumerate(blocks)
        ]
        roots = np.exp(-2j * np.pi * np.arange(prime) / prime)
        total = np.full(values.shape[1], float(counts.sum()))
        # The multiples j and q - j are conjugates, so half of them suffice.
        multiples = np.arange(1, prime // 2 + 1)[:, None]
        at_once = max(1, _TERMS_AT_ONCE // len(total))
        for start in range(0, len(multiples), at_once):
            times_table = multiples[start : start + at_once] * np.arange(prime) % prime
            lower = np.zeros((len(times_table), len(total)), np.int64)
            for top, spectrum in enumerate(spectra):
                scaled = times_table[:, values[top]]
                terms = (spectrum[lower] * roots[scaled]).real
                total += (1 if prime == 2 else 2) * terms.sum(axis=0)
                lower += scaled * prime**top
        sums: Floats = total / prime
        return np.rint(sums) if counts.dtype.kind == "i" else sums

    def _incidence(self, cells: Counts, values: Counts) -> NDArray[np.float32]:
        """For each cell, 1 for each of the values, given as coordinates, that it supports."""
        # In single floats, which hold these products exactly and are much the fastest.
        prime = self.mechanism.prime
        products = self._coordinates(cells).T.astype(np.float32) @ values.astype(np.float32)
        return np.asarray(np.rint(products / prime) * prime == products, np.float32)

    def cell_probabilities(self, encoded: int) -> Floats:
        cells, value = np.arange(self.mechanism.cell_count), self._coordinates(np.array([encoded]))
        on_plane = self._incidence(cells, value)[:, 0]
        on = int(on_plane.sum())
        return np.where(on_plane, self.hit / on, (1 - self.hit) / (len(on_plane) - on))

    def sum_noise(self, sums: Sums, shares: Floats | None = None) -> SumNoise:
        few = np.minimum(sums.sizes, self.values - sums.sizes)
        if len(few) * self.values > _PAIRS_AT_ONCE and np.median(few) <= 2:
            # Too many to work out each. Two values' scores are all but independent.
            without = few * self.noise_variance(0)
            holding = without - self.noise_variance(0) + self.noise_variance(1)
            is_small = few == sums.sizes
            return SumNoise(
                np.where(is_small, without, holding), np.where(is_small, holding, without)
            )
        # Collinear values are supported together, so the noise depends on which a device holds.
        is_inside, noise = _noise_by_value(self, sums)
        held = np.ones(self.values) if shares is None else project_to_simplex(shares) + 1e-9
        outside, inside = (
            held @ (noise * side) / np.maximum(held @ side, 1e-30)
            for side in (~is_inside, is_inside)
        )
        return SumNoise(outside, inside)

    def squares_on_planes(self, is_inside: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Each sum's squared scores, added over all cells, and over each value's hyperplane."""
        space = self.mechanism
        cells = np.arange(space.cell_count)
        part = is_inside.mean(axis=0)

        def squares(held: NDArray[Any], total: NDArray[Any]) -> Floats:
            return np.asarray(((held - total * part) / (self.hit - self.miss) + part) ** 2)

        if (len(part) + 1) * space.prime * space.dimension < self.values:
            # Incidence is symmetric, so the transform that decodes counts also gives these.
            points = self._coordinates(cells)
            total, *held = (
                self._plane_sums(np.pad(each, (0, len(cells) - self.values)).astype(int), points)
                for each in (np.ones(self.values), *is_inside.T)
            )
            table = squares(np.transpose(held), total[:, None])
            return table.sum(axis=0), np.transpose([self.supported(each) for each in table.T])

        everywhere, on_planes = np.zeros(len(part)), np.zeros((self.values, len(part)))
        members = is_inside.astype(np.float32)
        for some in np.array_split(cells, 1 + len(cells) * self.values // _PAIRS_AT_ONCE):
            supports = self._incidence(some, self._value_coordinates)
            table = squares(supports @ members, supports.sum(axis=1)[:, None])
            everywhere += table.sum(axis=0)
            on_planes += supports.T @ table.astype(np.float32)
        return everywhere, on_planes


@lru_cache(maxsize=8)
def _noise_by_value(estimator: ProjectiveEstimator, sums: Sums) -> tuple[NDArray[np.bool_], Floats]:
    """For each value and sum: whether it is in it, and the variance of such a device's score."""
    is_inside = np.zeros((estimator.values, len(sums.sizes)), bool)
    for column, values in zip(is_inside.T, sums.members(), strict=True):
        column[values] = True
    everywhere, on_planes = estimator.squares_on_planes(is_inside)
    chances = estimator.cell_probabilities(0)
    return is_inside, chances.min() * everywhere + np.ptp(chances) * on_planes - is_inside
