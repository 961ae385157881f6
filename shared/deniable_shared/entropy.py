"""The only source of randomness on a device.

Every draw reads the operating system afresh. With no seed and no buffer, there is nothing for a
fork, a snapshot or `random.seed` to repeat.
"""

from __future__ import annotations

from math import perm
from os import urandom


def token(length: int) -> bytes:
    return urandom(length)


def below(bound: int) -> int:
    """An exactly uniform integer in [0, bound)."""
    # A spare byte makes a rejection rarer than 1 in 256.
    length = (bound.bit_length() + 15) >> 3
    span = 1 << (length << 3)
    limit = span - span % bound
    while True:
        draw = int.from_bytes(urandom(length), "big")
        if draw < limit:
            return draw % bound


def sample(population: int, count: int) -> set[int]:
    """A uniform subset of range(population), by Floyd's algorithm on the digits of one draw."""
    chosen: set[int] = set()
    digits = below(perm(population, count)) if count else 0
    for size in range(population - count + 1, population + 1):
        digits, pick = divmod(digits, size)
        chosen.add(size - 1 if pick in chosen else pick)
    return chosen
