"""Mechanisms: each turns an encoded value into a few cells, with exact integer probabilities.

Most of them give every possible report one of two weights, `odds` or EVEN_ODDS, and the value only
decides which reports get the larger. The weights add to the same total for every value. So a
report's probability changes between two values by a factor of at most odds / EVEN_ODDS, and the
compiler picks `odds` so that this is at most e**epsilon. The others have proofs of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from deniable_shared.errors import SchemaError

# Odds are integers over this. At epsilon 20 they stay below 2**53, so JSON carries them whole.
EVEN_ODDS = 1 << 24
# A number reaches its mechanism as a position: 0 at the low end of its range, this at the high.
FULL_SCALE = 1 << 32
# The input of `levels` and `sketch` when nothing was recorded.
NOTHING = -1


def sampler(name: str, parameters: Mapping[str, Any]) -> Callable[[Any], list[int]]:
    """From an encoded value to a report: its cells, in increasing order."""
    mechanism = _load(name)

    def sample(encoded: Any) -> list[int]:
        cells = mechanism(encoded, **parameters)
        return cells if isinstance(cells, list) else [cells]

    return sample


def _load(name: str) -> Any:
    """Imports only the module in use, in a way that tools which freeze an app can follow."""
    if name in ("rr", "levels", "exponential", "hybrid"):
        from deniable_shared.core.mechanisms import response

        return getattr(response, name)
    if name in ("subset", "projective", "sketch"):
        from deniable_shared.core.mechanisms import many_values

        return getattr(many_values, name)
    from deniable_shared.core.mechanisms import numbers

    if name not in numbers.MECHANISMS:
        raise SchemaError(f"the mechanism '{name}' needs a newer Deniable")
    return numbers.MECHANISMS[name]
