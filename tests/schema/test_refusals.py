"""A bad schema is refused with its file, the key and a remedy."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deniable import Schema, SchemaError
from support.schemas import HEADER, metric_toml

pytestmark = pytest.mark.quick

GOOD = """\
format = 1
app = "notes"
window = "day"
[budget]
epsilon = 14.0
period = "week"
[labels]
platform = ["linux", "macos"]
version = { pattern = '\\d+', max_values = 5 }
[metrics.theme]
type = "category"
values = ["light", "dark"]
collect = "first"
epsilon = 1.0
[metrics.minutes]
type = "number"
range = [0, 480]
collect = "sum"
mechanism = "laplace"
epsilon = 1.00
"""


def refusal(text):
    with pytest.raises(SchemaError) as caught:
        Schema.parse(text, "metrics.toml")
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "key", "remedy"),
    [
        *[
            ("epsilon = 1.00", f"epsilon = {bad}", "metrics.minutes.epsilon", "0.001 to 20")
            for bad in ("0", "-1", "nan", "inf", "20.5", '"1"', "true", "1" + "0" * 400)
        ],
        ("epsilon = 14.0", "epsilon = nan", "budget.epsilon", "finite number"),
        ("[0, 480]", "[5, 5]", "metrics.minutes.range", "low below high"),
        ("[0, 480]", "[9, 1]", "metrics.minutes.range", "low below high"),
        ("[0, 480]", "[0, inf]", "metrics.minutes.range", "finite"),
        ("[0, 480]", "[0, 1, 2]", "metrics.minutes.range", "two finite numbers"),
        ('["light", "dark"]', '["dark", "dark"]', "metrics.theme.values", "each value once"),
        ('["light", "dark"]', '["dark"]', "metrics.theme.values", "at least 2"),
        ('["light", "dark"]', "[]", "metrics.theme.values", "at least 2"),
        ("epsilon = 14.0", "epsilon = 13.9", "budget.epsilon", "raise it to 14"),
        ("epsilon = 1.00", "epsilom = 1", "metrics.minutes.epsilom", "did you mean 'epsilon'"),
        ("range =", "rnage =", "metrics.minutes.rnage", "did you mean 'range'"),
        ('type = "number"', 'tpye = "number"', "metrics.minutes.tpye", "did you mean 'type'"),
        ("[budget]", "[budgett]", "budgett", "did you mean 'budget'"),
        ("period =", "Period =", "budget.Period", "did you mean 'period'"),
        ("max_values", "max_value", "labels.version.max_value", "did you mean 'max_values'"),
        ('"laplace"', '"laplase"', "metrics.minutes.mechanism", "did you mean 'laplace'"),
        ('"laplace"', '"rr"', "metrics.minutes.mechanism", "choose from: auto, laplace"),
        ('"laplace"', '"gaussian"', "metrics.minutes.delta", "is missing"),
        ('"laplace"', '"gaussian"\ndelta = 1e-9', "budget.delta", "raise it to 7e-09"),
        ('"laplace"', '"laplace"\ndelta = 1e-9', "metrics.minutes.delta", "remove it"),
        ('"laplace"', '"mdm"\nnorm = 0.5', "metrics.minutes.norm", "at least 1"),
        ('"laplace"', '"mdm"\nif_unrecorded = -1', "metrics.minutes.if_unrecorded", "bounds"),
        ('"laplace"', '"mdm"\nexpires = "soon"', "metrics.minutes.expires", "a date"),
        ('collect = "first"\n', "", "metrics.theme.collect", '"first", "last"'),
        ('"first"', '"sum"', "metrics.theme.collect", "choose from: first"),
        ('"first"', '"first"\nother = "blue"', "metrics.theme.other", "add it there"),
        ('"first"', '"first"\nrange = [0, 1]', "metrics.theme.range", "remove it"),
        ('"first"', '"first"\nif_unrecorded = "drak"', "metrics.theme.if_unrecorded", "lists"),
        ("format = 1", "format = 4", "format", "upgrade"),
        ('"notes"', '"my notes"', "app", "letters, digits"),
        ("'\\d+'", "'(\\d+'", "labels.version.pattern", "regular expression"),
        ('"macos"', '"(none)"', "labels.platform", "remove it"),
        ('"week"', '"week"\naccounting = "renyi"', "budget.delta", "above 0"),
        ('"week"', '"week"\nlifetime_epsilon = 0.5', "budget.lifetime_epsilon", "raise it to 1"),
    ],
)
def test_names_file_key_and_remedy(old, new, key, remedy):
    assert GOOD.count(old) == 1
    message = refusal(GOOD.replace(old, new))
    assert message.startswith(f"metrics.toml: {key}: ")
    assert remedy in message


def test_period_shorter_than_window():
    text = GOOD.replace('period = "week"', 'period = "day"')
    assert "budget.period" in refusal(text.replace('window = "day"', 'window = "week"'))


def test_budget_is_exact_in_decimal():
    text = HEADER.replace("1000", "0.3") + "".join(
        metric_toml(name, type="boolean", epsilon=0.1) for name in "abc"
    )
    assert len(Schema.parse(text).metrics) == 3


def test_a_short_budget_may_sample_windows_but_must_pay_for_one():
    sampled = GOOD.replace("epsilon = 14.0", 'epsilon = 2\nwhen_short = "sample"')
    assert Schema.parse(sampled).budget.when_short == "sample"
    assert "raise it to 2" in refusal(sampled.replace("epsilon = 2\n", "epsilon = 1.5\n"))


def test_a_renyi_budget_is_told_a_figure_that_works():
    def text(epsilon, extra=""):
        budget = f'[budget]\nepsilon = {epsilon}\nperiod = "year"\ndelta = 1e-6\n{extra}'
        metric = metric_toml(type="number", range=[0, 1], mechanism="gaussian", delta=1e-6)
        return f'format = 1\napp = "a"\n{budget}accounting = "renyi"\n{metric}'

    advised = float(re.search(r"raise it to ([\d.]+),", refusal(text(20)))[1])
    assert advised < 366 / 5 and Schema.parse(text(advised))
    assert "budget.lifetime_epsilon" in refusal(text(advised, "lifetime_epsilon = 5\n"))


def test_a_channel_too_large_to_count_points_to_auto():
    keys = {"size": 256, "range": [0, 1], "mechanism": "laplace", "epsilon": 0.1}
    assert 'use "auto"' in refusal(HEADER + metric_toml(type="vector", **keys))


def test_broken_toml_names_the_line():
    assert "line 2" in refusal(GOOD.replace('"notes"', "notes"))
    assert "format =\\xa01" in refusal(GOOD.replace("format = 1", "format =\xa01"))
    assert "for an older file, not text in quotes" in refusal(
        GOOD.replace("format = 1", 'format = "1"')
    )


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([line for line in GOOD.splitlines() if "=" in line]),
    st.sampled_from(
        ["0", "-1", "1e308", "nan", "true", '""', '"x"', "[]", "[[]]", "[1, 2]", "{}", "2020-01-01"]
    ),
)
def test_any_value_anywhere_loads_or_is_refused_by_name(line, value):
    key = line.split(" =")[0]
    try:
        Schema.parse(GOOD.replace(line + "\n", f"{key} = {value}\n"), "metrics.toml")
    except SchemaError as error:
        assert key in str(error)
