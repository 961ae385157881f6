"""Which values to add up: a funnel's later steps, a crosstab's row, the buckets under an edge."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np

from deniable_server.estimators.base import Floats
from deniable_server.tally import Counts


class Sums:
    """Each sum is a slice of one list of values, so many long ones take little room or time."""

    def __init__(self, values: Counts, starts: Counts, stops: Counts) -> None:
        self._values = values
        self._starts, self._stops = np.broadcast_arrays(starts, stops)
        self.sizes = self._stops - self._starts

    @classmethod
    def of_groups(cls, groups: Counts) -> Self:
        """One sum for each row."""
        bounds = np.arange(len(groups) + 1) * groups.shape[1]
        return cls(groups.ravel(), bounds[:-1], bounds[1:])

    @classmethod
    def before(cls, groups: Counts) -> Self:
        """For each row but the first, the sum of all the rows before it."""
        stops = np.arange(1, len(groups)) * groups.shape[1]
        return cls(groups.ravel(), np.zeros_like(stops), stops)

    @classmethod
    def onward(cls, values: Counts) -> Self:
        """For each value, the sum of it and all those after it."""
        return cls(values, np.arange(len(values)), np.array(len(values)))

    @cached_property
    def rest(self) -> "Sums":
        """For each sum, that of the other values in the list, which must hold each just once."""
        return Sums(np.tile(self._values, 2), self._stops, self._starts + len(self._values))

    def members(self) -> Iterable[Counts]:
        slices = zip(self._starts, self._stops, strict=True)
        return (self._values[start:stop] for start, stop in slices)

    def of(self, shares: Floats) -> Floats:
        running = np.append(0, np.cumsum(shares[self._values]))
        return np.asarray(running[self._stops] - running[self._starts])

    def through(self, places: Counts, size: int) -> "Sums":
        """The same sums in a definition's own values, given their places among `size` merged."""
        held = np.bincount(places, minlength=size)
        lengths = held[self._values]
        bounds = np.append(0, np.cumsum(lengths))
        firsts = (np.cumsum(held) - held)[self._values]
        ranks = np.arange(bounds[-1]) + np.repeat(firsts - bounds[:-1], lengths)
        own = np.argsort(places, kind="stable")[ranks]
        return Sums(own, bounds[self._starts], bounds[self._stops])
