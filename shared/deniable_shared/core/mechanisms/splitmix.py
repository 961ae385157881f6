"""A public hash, the same in every SDK."""

from __future__ import annotations

from typing import Any

_MASK = (1 << 64) - 1


def mix(state: Any) -> Any:
    """The SplitMix64 step, on an integer or on an array of uint64."""
    state = (state + 0x9E3779B97F4A7C15) & _MASK
    state = ((state ^ state >> 30) * 0xBF58476D1CE4E5B9) & _MASK
    state = ((state ^ state >> 27) * 0x94D049BB133111EB) & _MASK
    return state ^ state >> 31
