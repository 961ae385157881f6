"""Label patterns mean what `re` says they do, in bounded time."""

import random
import re

import pytest

from deniable import Schema, SchemaError
from deniable_shared import patterns
from deniable_shared.labels import Label
from support.schemas import HEADER, HEADER_2, metric_toml
from vectors.generate_2 import PATTERNS, SLOW

pytestmark = pytest.mark.quick

ATOMS = [
    "a",
    "b",
    "A",
    ".",
    r"\d",
    r"\w",
    "[ab]",
    "[^a]",
    "^",
    "$",
    r"\b",
    r"\Z",
    "(?<=a)",
    "(?<!ab)",
]
GROUPS = ["({})", "(?:{}|)", "(?i:{})", "(?={})", "(?!{})"]
COUNTS = ["", "", "*", "+", "?", "*?", "{2}", "{1,2}", "{,2}", "{2,}"]


def random_pattern(source, depth):
    def piece():
        if depth and source.random() < 0.5:
            body = source.choice(GROUPS).format(random_pattern(source, depth - 1))
        else:
            body = source.choice(ATOMS)
        return f"(?:{body}){source.choice(COUNTS)}"

    branches = (
        "".join(piece() for _ in range(source.randint(1, 2))) for _ in range(source.randint(1, 2))
    )
    return "|".join(branches)


def test_following_positions_agrees_with_re():
    source, matched = random.Random(3), 0
    for _ in range(300):
        pattern = source.choice(["", "(?i)"]) + random_pattern(source, 2)
        for _ in range(10):
            text = "".join(source.choices("abA1 ", k=source.randint(1, 4)))
            expected = bool(re.fullmatch(pattern, text, re.ASCII))
            assert patterns.matches(pattern, text) == expected, (pattern, text)
            matched += expected
    assert 300 < matched < 2700


def with_pattern(header, pattern):
    return f"{header}[labels]\nv = {{ pattern = '{pattern}' }}\n{metric_toml(type='boolean')}"


@pytest.mark.parametrize("header", [HEADER, HEADER_2], ids=["1", "2"])
@pytest.mark.parametrize("pattern", SLOW)
def test_a_value_that_would_backtrack_for_years_is_other(header, pattern):
    label = Schema.parse(with_pattern(header, pattern)).labels["v"]
    assert label.resolve(SLOW[pattern]) == "(other)"


def test_format_1_keeps_what_only_backtracking_can_match():
    assert Label("v", pattern=r"(\d+)\.\1").allows("12.12")
    assert not Label("v", pattern=r"(\d+)\.\1").allows("12.13")
    assert Label("v", pattern=r"(?>\w+[.-]?)+").allows("2.4.0-rc1")
    assert not Label("v", pattern=r"\d++\d").allows("123")
    assert patterns.is_too_slow(r"(\w+[.-]?)+\1")
    assert not Label("v", pattern=r"(\w+[.-]?)+\1").allows("a" * 63 + "!")


@pytest.mark.parametrize(
    "pattern",
    [
        *("(?i)v1", r"\d{,3}", r"\Av1", r"v1\Z", r"(a)\1", "(?P<n>a)", "(?=a)a", "(?<!a)b"),
        *(r"\d+\.\d++", "a?+b", "[^]]"),
        *("a++", "a{2}+", "(?>a)", r"\bv", "[]a]", "[^]a]", "a{b", "a]", r"\x41", "(?#note)a"),
    ],
)
def test_format_2_refuses_what_languages_read_differently(pattern):
    assert Schema.parse(with_pattern(HEADER, pattern))
    with pytest.raises(SchemaError, match=r"labels\.v\.pattern: .* JavaScript; spell it out"):
        Schema.parse(with_pattern(HEADER_2, pattern))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_format_2_takes_the_subset(pattern):
    assert Schema.parse(with_pattern(HEADER_2, pattern)).labels["v"].pattern == pattern
