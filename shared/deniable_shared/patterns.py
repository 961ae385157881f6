"""Whether a label's value matches its pattern, in bounded time.

A backtracking engine can take exponential time on a pattern such as (\\d+\\.?)+, and anyone can
send a label. So `re` is asked only about single characters, and all the positions that a match
could have reached are followed at once, as the bits of one integer.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from operator import or_

# From the positions at which a part of the pattern may start, those at which it may end.
_Step = Callable[[int], int]

_PIECE = re.compile(
    r"\(\?(?:P<\w+>|<?[=!]|[>(]|P=|#[^)]*\)|[a-zL-]*[:)])|\[\^?\]?(?:\\.|[^\]])*\]"
    r"|\\(?:x..|u.{4}|U.{8}|N\{.*?\}|0[0-7]{0,2}|[0-7]{3}|.)|(?:[*+?]|\{(?=[\d,])\d*,?\d*\})[?+]?|.",
    re.DOTALL,
)
_COUNT = re.compile(r"[*+?]|\{(\d*)(,?)(\d*)\}")
# What these match depends on the path taken, or on how `re` reads spaces. Only format 1 has them.
_NEEDS_RE = re.compile(r"\\[1-9]|\(\?(?:[>(]|P=|[a-z]*x[a-z-]*[:)])|(?:[*+?]|\{.*\})\+")
_MOST_WAYS = 10**6


@lru_cache(maxsize=4096)
def matches(pattern: str, text: str) -> bool:
    """Whether the whole of a short text matches."""
    pieces = pieces_of(pattern)
    if not any(map(_NEEDS_RE.fullmatch, pieces)):
        return bool(_Reader(pieces, text).alternatives("")(1) >> len(text))
    return not is_too_slow(pattern) and bool(re.fullmatch(pattern, text, re.ASCII))


def pieces_of(pattern: str) -> list[str]:
    """Its characters, classes, counts and brackets."""
    return [piece for piece in _PIECE.findall(pattern) if not piece.startswith("(?#")]


def is_too_slow(pattern: str) -> bool:
    """Whether it can be neither followed by position nor trusted to `re`. It matches nothing."""
    pieces = pieces_of(pattern)
    if not any(map(_NEEDS_RE.fullmatch, pieces)):
        return False
    groups, ways, last = [], 1, 1  # bounds on the ways through this group, and its last part
    for piece in pieces:
        if piece[0] == "(" and piece[-1] != ")":
            groups.append((piece, ways))
            ways = 1
        elif piece == ")" and groups:
            opening, before = groups.pop()
            if ways > _MOST_WAYS:
                return True
            last = 1 if opening == "(?>" else ways
            ways = before * last
        elif _COUNT.match(piece):
            ways *= 2 if piece[0] == "?" else 65 * min(last, 2) ** 64
        else:
            ways, last = ways * (2 if piece == "|" else 1), 1
    return ways > _MOST_WAYS


class _Reader:
    """Turns the pieces of a pattern into steps over one text."""

    def __init__(self, pieces: list[str], text: str) -> None:
        self._rest, self._text = pieces[::-1], text
        self._positions = range(len(text) + 1)

    def alternatives(self, flags: str) -> _Step:
        """Reads up to the end of the group or of the pattern. `flags` is a group such as (?i:."""
        branches: list[list[_Step]] = [[]]
        while self._rest and (piece := self._rest.pop()) != ")":
            if piece == "|":
                branches.append([])
            elif piece[0] == "(" and piece[-1] == ")":
                flags += piece[:-1] + ":"
            else:
                part = self._group(piece, flags) if piece[0] == "(" else self._single(piece, flags)
                branches[-1].append(self._repeated(part))
        return lambda starts: reduce(
            or_, (reduce(lambda reached, step: step(reached), steps, starts) for steps in branches)
        )

    def _group(self, opening: str, flags: str) -> _Step:
        inner = self.alternatives(flags + opening if opening[-1] == ":" else flags)

        @cache  # a group is tried at most once at each position, so the time is polynomial
        def ends(at: int) -> int:
            if opening[-1] not in "=!":
                return inner(1 << at)
            holds = inner((2 << at) - 1) >> at & 1 if "<" in opening else inner(1 << at)
            return 1 << at if bool(holds) == (opening[-1] == "=") else 0

        return lambda starts: reduce(
            or_, (ends(at) for at in self._positions if starts >> at & 1), 0
        )

    def _single(self, piece: str, flags: str) -> _Step:
        """One character, or an anchor."""
        alone = re.compile(flags + piece + ")" * flags.count("("), re.ASCII)
        found = list(alone.finditer(self._text))
        fits, width = sum(1 << each.start() for each in found), len(found[0][0]) if found else 0
        return lambda starts: (starts & fits) << width

    def _repeated(self, body: _Step) -> _Step:
        count = _COUNT.match(self._rest[-1]) if self._rest else None
        if not count:
            return body
        self._rest.pop()
        # Past one round for each character, a round must match nothing, and so changes nothing.
        most = len(self._text) + 1
        low = int(count[1] or count[0] == "+")
        high = 1 if count[0] == "?" else low if count[2] == "" else int(count[3] or low + most)

        def step(reached: int) -> int:
            for _ in range(min(low, most)):
                reached = body(reached)
            fresh, rounds = reached, high - low
            while fresh and rounds:
                fresh = body(fresh) & ~reached
                reached, rounds = reached | fresh, rounds - 1
            return reached

        return step
