"""Turn whatever an app records into plain Python values, without importing numpy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from math import inf
from typing import Any

from deniable_shared.errors import UnusableValue

# Far outside any allowed range, yet sums and squares of it stay finite.
HUGE = 1e150


def unwrap(value: Any) -> Any:
    """An enum's value or a numpy scalar's item; anything else as it is."""
    if type(value) is int:
        return value
    if isinstance(value, Enum):
        value = value.value
    return value.item() if getattr(value, "shape", None) == () else value


def to_number(value: Any) -> float:
    number = value if type(value) is float else _to_float(unwrap(value))
    if -HUGE <= number <= HUGE:
        return number
    if number != number:
        raise UnusableValue("NaN is not a number")
    return HUGE if number > 0 else -HUGE


def _to_float(value: Any) -> float:
    if hasattr(value, "__float__"):
        try:
            return float(value)
        except OverflowError:
            return inf if value > 0 else -inf
        except (TypeError, ValueError):
            pass  # raised below, so that no chained exception quotes the value
    raise UnusableValue("the value is not a number")


def is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


def to_numbers(value: Any) -> list[float]:
    """A sequence of numbers; a lone number is a sequence of one."""
    value = unwrap(value)
    return [to_number(item) for item in value] if is_sequence(value) else [to_number(value)]


def to_text(value: Any) -> str:
    """Text as it is; booleans and whole numbers as TOML spells them."""
    value = unwrap(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if hasattr(value, "__float__"):
        number = to_number(value)
        if number.is_integer() and abs(number) < 2**63:
            return str(int(value))
    raise UnusableValue("the value is neither text nor a whole number")


def lp_norm(numbers: Sequence[float], power: float) -> float:
    largest = max(map(abs, numbers), default=0.0)
    if power == inf or largest == 0:
        return largest
    # Dividing by the largest first keeps the powers from overflowing.
    total = 0.0
    for number in numbers:
        total += (abs(number) / largest) ** power
    return min(float(largest * total ** (1 / power)), HUGE)
