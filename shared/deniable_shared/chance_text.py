"""Chances, in words."""

from __future__ import annotations

from fractions import Fraction

_DENOMINATORS = (2, 3, 4, 5, 10, 20, 50, 100, 1000)


def percent(part: Fraction | float) -> str:
    """Never "0%" or "100%" for what is only nearly so."""
    if 0.9995 <= part <= 1:
        return "over 99.9%"
    if part < 0.001:
        return "under 0.1%"
    return f"{float(part):.1%}" if part < 0.01 or 0.99 < part < 1 else f"{float(part):,.0%}"


def how_often(chance: Fraction) -> str:
    """The plainest ratio that is within a tenth of both the chance and its complement."""
    for tries in _DENOMINATORS:
        times = int(chance * tries + Fraction(1, 2))
        if abs(Fraction(times, tries) - chance) <= min(chance, 1 - chance) / 10:
            return f"about {times} time{'' if times == 1 else 's'} in {tries}"
    return "almost always" if chance > Fraction(1, 2) else "almost never"
