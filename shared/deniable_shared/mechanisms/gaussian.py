"""The discrete Gaussian mechanism (Canonne, Kamath and Steinke 2020)."""

from __future__ import annotations

from fractions import Fraction

from deniable_shared.core.mechanisms.numbers import gaussian_cells
from deniable_shared.mechanisms.base import FULL_SCALE, Scalar
from deniable_shared.mechanisms.gaussian_curve import least_epsilon, least_sigma

CELLS_PER_SIGMA = 8
SIGMAS_KEPT = 7


class Gaussian(Scalar):
    """Adds discrete Gaussian noise to the position, and sends the nearest multiple of `width`.

    sigma: the noise's scale, in positions. width: the positions in a cell.
    margin: the cells beyond each end of the range.
    distance: a bound on how far apart two inputs are, in positions (L2, for a vector).
    """

    name = "gaussian"

    def __init__(self, sigma: int, width: int, margin: int, distance: int) -> None:
        self.parameters = {"sigma": sigma, "width": width, "margin": margin, "distance": distance}
        self.sigma, self.width, self.margin, self.distance = sigma, width, margin, distance
        self.cell_count = gaussian_cells(width, margin)
        self.rho = Fraction(distance**2, 2 * sigma**2)

    @classmethod
    def calibrate(cls, epsilon: Fraction, delta: Fraction, distance: int = FULL_SCALE) -> Gaussian:
        sigma = least_sigma(distance, epsilon, delta) + 1
        return cls(sigma, sigma // CELLS_PER_SIGMA, SIGMAS_KEPT * CELLS_PER_SIGMA, distance)

    def privacy_loss(self, delta: Fraction) -> Fraction:
        return least_epsilon(self.distance, self.sigma - 1, delta)

    def noise(self) -> float:
        return self.sigma / FULL_SCALE
