"""How far the same devices stand behind the reports of different windows.

Reports carry no identity, so this assumes the worst: two windows share all of the smaller one's
devices, and those keep their values. Under draws a window has reports / rate devices, and a shared
one reports in both with chance rate * rate, which the reports' weights of 1 / rate cancel.
"""

from math import pi, sqrt
from typing import NamedTuple

import numpy as np

from deniable_server.estimators.base import Floats


class Overlap(NamedTuple):
    shared: float = 0.0  # an estimate's variance gains this times that of the true values
    devices: float = 0.0  # that come back, counted by how much they matter
    pull: float = 0.0  # how far one of those can move an estimate

    @classmethod
    def of(
        cls, devices: Floats, size_variance: float = 0.0, emphasis: Floats | None = None
    ) -> "Overlap":
        """From each window's devices, and the weight that it is given if they are not all alike.

        Draws make the devices noisy, by `size_variance` on average.
        """
        windows, order = len(devices), np.argsort(-devices)
        descending = devices[order]
        weights = np.ones(windows) if emphasis is None else emphasis[order]
        total = float(weights @ descending)
        # A device that is in the k largest windows has the weight of them all.
        stays, held = np.arange(1.0, windows + 1), np.cumsum(weights)
        leaving = descending - np.append(descending[1:], 0)
        pairs = held**2 - np.cumsum(weights**2)
        seen = float(leaving @ pairs)
        # The smaller of two noisy sizes runs low by up to their deviation over root pi.
        unseen = float(pairs[-1]) * sqrt(size_variance / pi)
        shared = min(seen + unseen, (windows - 1) * float(weights**2 @ descending))
        if not shared:
            return cls()
        stay, weight = (
            float(leaving @ (pairs * each) / seen if seen else each[-1]) for each in (stays, held)
        )
        return cls(shared / total**2, shared / (weight**2 * (1 - 1 / stay)), weight / total)


def pairs_as_the_smaller(devices: Floats) -> Floats:
    """For each window, how many others have more devices. A tie counts as half."""
    ascending = np.sort(devices)
    smaller, no_larger = (np.searchsorted(ascending, devices, side) for side in ("left", "right"))
    return np.asarray(len(devices) - (smaller + no_larger + 1) / 2)


def planned_stderr(variance: float, devices: float, windows: int, rate: float) -> float:
    """The most that a query will state, from one report's variance and each window's devices."""
    return sqrt(variance / (devices * windows * rate) + (windows - 1) / (4 * windows * devices))
