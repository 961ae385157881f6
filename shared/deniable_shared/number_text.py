"""Numbers in sentences."""

from __future__ import annotations


def counted(count: float, noun: str) -> str:
    return f"{round(count, 2):,.15g} {noun}{'' if count == 1 else 's'}"


def significant(number: float, digits: int) -> str:
    """Rounded to so many digits, and written out with no exponent where it can be."""
    return f"{float(f'{number:.{digits}g}') + 0.0:,.15g}"
