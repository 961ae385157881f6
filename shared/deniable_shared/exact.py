"""Arithmetic that gives the same integers on every platform and errs on the private side."""

from __future__ import annotations

from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from math import inf, nextafter

from deniable_shared.core.mechanisms import EVEN_ODDS as EVEN_ODDS


def context() -> Context:
    """Sixty digits, whatever the host app did to the decimal module's defaults."""
    return Context(60, ROUND_HALF_EVEN, -999_999, 999_999, 1, 0, [], [])


def to_decimal(number: Fraction) -> Decimal:
    return context().divide(number.numerator, number.denominator)


def exp_below(exponent: Fraction) -> Fraction:
    """A rational a hair under e**exponent."""
    return Fraction(context().exp(to_decimal(exponent))) * (1 - Fraction(1, 10**50))


def log_above(ratio: Fraction) -> Fraction:
    """A rational a hair over ln(ratio)."""
    return Fraction(context().ln(to_decimal(ratio))) + Fraction(1, 10**55)


def float_above(number: Fraction) -> float:
    nearest = float(number)
    return nearest if nearest >= number else nextafter(nearest, inf)


def odds_for(epsilon: Fraction) -> int:
    """The largest odds whose ratio to EVEN_ODDS is at most e**epsilon."""
    return int(exp_below(epsilon) * EVEN_ODDS)
