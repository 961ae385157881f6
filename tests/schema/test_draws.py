"""Draws are uniform over windows, follow the weights, and ignore edits of the metrics."""

import random
from collections import Counter
from datetime import UTC, datetime
from itertools import combinations

import pytest
from scipy.stats import chisquare

from deniable import Schema
from deniable_shared.core.manifest import Manifest
from deniable_shared.windows import end_of, fewest_windows, start_of, starts_between, window_starts
from sdk.kit import drawn
from support.schemas import drawn_header, metric_toml

pytestmark = pytest.mark.quick

NOW = datetime(2027, 6, 15, 12, tzinfo=UTC).timestamp()


def schema(weights, **budget):
    metrics = (metric_toml(name, type="boolean", weight=it) for name, it in weights.items())
    return Manifest(Schema.parse(drawn_header(**budget) + "".join(metrics)).manifest())


def secrets(count):
    source = random.Random(7)
    return [source.randbytes(16) for _ in range(count)]


def test_every_choice_of_windows_is_equally_likely():
    lottery = schema({"a": 1}, draws=3, period="week")
    seen = Counter(tuple(drawn(lottery, secret, NOW)) for secret in secrets(7000))
    assert set(seen) == set(combinations(window_starts("day", "week", NOW), 3))
    assert chisquare(list(seen.values())).pvalue > 0.001


def test_metrics_follow_their_weights_in_each_window_independently():
    weights = {"a": 1, "b": 3, "c": 6}
    lottery = schema(weights, draws=2)
    seen = Counter(tuple(drawn(lottery, secret, NOW).values()) for secret in secrets(10_000))
    expected = [100 * weights[first] * weights[second] for first, second in seen]
    assert chisquare(list(seen.values()), expected).pvalue > 0.001


@pytest.mark.parametrize(
    ("window", "period"), [("week", "month"), ("day", "month"), ("week", "year")]
)
def test_each_window_of_a_long_period_has_the_same_chance(window, period):
    lottery, moment = schema({"a": 1}, draws=2, window=window, period=period), NOW - 270 * 86_400
    while len(window_starts(window, period, moment)) == fewest_windows(window, period):
        moment = end_of(period, moment) + 10 * 86_400
    seen = Counter(start for secret in secrets(3000) for start in drawn(lottery, secret, moment))
    assert seen.keys() == set(window_starts(window, period, moment))
    assert chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("window", "period", "length"),
    [("month", "year", 12), ("day", "year", 365), ("week", "year", 52), ("day", "month", 28)],
)
def test_no_stretch_as_long_as_the_period_holds_more_than_the_draws(window, period, length):
    lottery, first = schema({"a": 1}, window=window, period=period), start_of("year", NOW)
    places = {start: at for at, start in enumerate(starts_between(window, first, first + 10**9))}
    for secret in secrets(20):
        moments = range(first + 10 * 86_400, first + 2600 * 86_400, 20 * 86_400)
        picks = sorted(
            {places[each] for moment in moments for each in drawn(lottery, secret, moment)}
        )
        assert (
            min(later - earlier for earlier, later in zip(picks, picks[4:], strict=False)) >= length
        )


def test_edits_move_no_window():
    before, edited, more = schema({"a": 1}), schema({"b": 2, "c": 5}), schema({"a": 1}, draws=6)
    for secret in secrets(50):
        assert drawn(before, secret, NOW).keys() == drawn(edited, secret, NOW).keys()
        assert drawn(before, secret, NOW).keys() < drawn(more, secret, NOW).keys()


def test_a_week_belongs_to_the_year_of_its_monday():
    weekly, (secret,) = schema({"a": 1}, window="week"), secrets(1)
    new_year = datetime(2028, 1, 1, tzinfo=UTC).timestamp()  # a Saturday
    assert drawn(weekly, secret, new_year) == drawn(weekly, secret, NOW)
