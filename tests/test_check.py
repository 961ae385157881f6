"""`deniable check`: the privacy statement."""

import re
from math import e, sqrt

import numpy as np
import pytest

from deniable import Schema
from deniable_server.estimators import estimator_for
from support.channels import category
from support.commands import deniable
from support.schemas import HEADER_2, definition, drawn_header, metric_toml

pytestmark = pytest.mark.quick

SCHEMA = (
    'format = 1\napp = "notes"\nbudget = { epsilon = 2.1, period = "week" }\n'
    "labels = { platform = ['linux', 'a|b'] }\n"
    + metric_toml("theme", **category(3), epsilon=0.1, description="<b>Look</b>")
    + metric_toml(
        "minutes", type="number", range=[0, 480], collect="sum", if_unrecorded=0, epsilon=0.1
    )
    + metric_toml("crashed", type="boolean", collect="any", epsilon=0.1)
)


@pytest.fixture
def run(tmp_path):
    def run(command, text, *flags):
        (tmp_path / "metrics.toml").write_text(text)
        status, out, err = deniable(command, tmp_path / "metrics.toml", *flags)
        assert status == 0, err
        return out

    return run


def test_the_statement(run):
    text = " ".join(run("check", SCHEMA).split())
    for expected in (
        "unit of protection is one device for one calendar week",
        "e^2.1 (about 8.2)",
        "clipped to 0 to 480 hidden",
        "one of 3 values revealed",
        "The label platform: linux, a|b.",
        "theme (<b>Look</b>): each value's share of the device-days in which a value was recorded",
        "device-days in which the app ran, with 0 if nothing was recorded",
        "theme, crashed: a device that records nothing, or an unusable value, sends no report",
        "`deniable upgrade` mends that",
        "minutes, crashed: kept on the device",
        "never returns never sends its last day",
    ):
        assert expected in text
    assert 0.0999 < float(re.search(r"theme category rr ([\d.]+)", text)[1]) < 0.1


def words(text):
    return " ".join(text.split())


def flag_schema(budget, window="day", epsilon=1, **keys):
    top = f'format = 2\napp = "notes"\nwindow = "{window}"\nbudget = {{ {budget} }}\n'
    return top + metric_toml(**{"type": "boolean", "epsilon": epsilon, **keys})


@pytest.mark.parametrize(
    ("budget", "window", "epsilon", "year"),
    [
        # 366 days can touch 54 weeks.
        ('epsilon = 5, period = "month"', "week", 1, 54),
        ('epsilon = 3, period = "day"', "day", 3, "1,098"),
        # A leap year has a day more than the 365 that hold four draws.
        ('epsilon = 8, period = "year", draws = 4', "day", 2, 10),
        ('epsilon = 8, period = "year", draws = 4', "month", 2, 8),
        ('epsilon = 1, period = "day", lifetime_epsilon = 40', "day", 1, 40),
    ],
)
def test_the_most_that_twelve_months_cost(run, budget, window, epsilon, year):
    text = words(run("check", flag_schema(budget, window, epsilon)))
    assert f"any twelve months cost at most epsilon {year}." in text
    assert ("the weeks that start in one calendar month" in text) == (window == "week")
    assert ("promises little" in text) == (year not in (8, 10))


@pytest.mark.parametrize(("epsilon", "often"), [(1, "73%"), (4, "98%"), (15, "over 99.9%")])
def test_it_says_how_often_a_report_is_the_truth(run, epsilon, often):
    text = words(run("check", flag_schema('epsilon = 15, period = "day"', epsilon=epsilon)))
    assert f"m: a report is the true value {often} of the time" in text
    assert "never receives" not in text and "need not be linked" in text


@pytest.mark.parametrize("mechanism", ["auto", "laplace", "exponential", "gaussian"])
def test_the_noise_of_a_number_is_that_of_its_estimate(run, mechanism):
    keys = {"type": "number", "range": [0, 1], "mechanism": mechanism, "epsilon": 4}
    keys["delta"] = 1e-6 if mechanism == "gaussian" else None
    text = words(run("check", flag_schema('epsilon = 4, period = "day", delta = 1e-6', **keys)))
    metric = definition(**keys)
    expected = 100 * sqrt(estimator_for(metric.type, metric.mechanism).noise_variance(0.5))
    assert float(re.search(r"moves it by (\d+)%", text)[1]) == pytest.approx(expected, abs=1.5)


def test_the_lifetime_cap_is_not_oversold(run):
    text = words(run("check", flag_schema('epsilon = 1, period = "day", lifetime_epsilon = 45')))
    assert "as long as it keeps its ledger" in text and "Safari" in text and "container" in text
    assert "goes silent on day 46" in text


def test_what_format_2_sends_and_promises(run):
    schema = drawn_header() + metric_toml("active", type="presence", window="month", max_age=12)
    schema += metric_toml("failed", type="boolean", collect="any", if_unrecorded=False, scope="run")
    text = words(run("check", schema))
    clear = text[text.index("Sent in the clear") : text.index("What is not covered")]
    assert "active, with no noise" in clear and "0 to 12+" in clear
    assert "For failed, the report leaves as a run ends" in clear
    assert "at most 4 private reports in any year" in text and "promise starts when" in text
    assert "Warnings" not in text and "relay" not in text
    assert "If the two collude" in words(run("check", schema, "--relay"))


@pytest.mark.parametrize(
    ("pattern", "warning"),
    [
        ("(?i)v1", "does not mean the same in Python and JavaScript"),
        (r"\d{,3}", "from '{,3}' on"),
        (r"\Av1", r"from '\Av1' on"),
        (r"(\w+[.-]?)+\1", "every value counts as (other)"),
    ],
)
def test_format_1_warns_of_a_pattern(run, pattern, warning):
    schema = SCHEMA.replace("['linux', 'a|b']", f"{{ pattern = '{pattern}' }}")
    assert warning in words(run("check", schema))


def crowded_schema():
    labels = "[labels]\n" + "".join(f"label_{index} = ['a']\n" for index in range(8))
    keys = {"type": "boolean", "scope": "run", "description": "many words " * 30}
    metrics = "".join(metric_toml(f"m{index}", **keys) for index in range(255))
    return drawn_header(30, 30) + labels + metrics + metric_toml("active", type="presence")


@pytest.mark.parametrize(
    "flags", [(), ("--relay", "--opt-out", "open the settings, " * 4)], ids=["plain", "long"]
)
@pytest.mark.parametrize(
    "schema",
    [
        SCHEMA,
        crowded_schema(),
        flag_schema('epsilon = 1, period = "year", draws = 1'),
        'format = 3\napp = "notes"\nmixer = "Example Org"\n' + metric_toml(type="boolean"),
        HEADER_2 + metric_toml(type="presence"),
    ],
    ids=["usual", "crowded", "least", "mixed", "presence"],
)
def test_a_notice_has_150_to_250_words(run, schema, flags):
    text = words(run("check", schema, "--notice", *flags))
    assert 150 <= len(re.findall(r"\S*\w\S*", text)) <= len(text.split()) <= 250
    assert ("open the settings" in text) == bool(flags)
    assert ("relay" in text) == (bool(flags) and "mixer" not in schema)


def test_what_a_notice_says(run):
    text = words(run("check", SCHEMA, "--notice"))
    for expected in (
        "<b>Look</b>; minutes; crashed.",
        "these labels: platform",
        "network address",
        "Any twelve months cost you at most 109.8. That is weak",
        "To opt out, set DO_NOT_TRACK=1",
    ):
        assert expected in text
    assert "<b>" not in run("check", SCHEMA, "--notice", "--markdown")


def test_against_says_what_each_change_does_to_history(run, tmp_path):
    def schema(values, high):
        return (
            HEADER_2
            + metric_toml("same", type="boolean")
            + metric_toml("commands", type="set", values=values, max_items=2)
            + metric_toml("minutes", type="number", range=[0, high])
        )

    (old := tmp_path / "old.toml").write_text(schema(["add", "list"], 60))
    text = words(run("check", schema(["add", "sync", "list"], 90), "--against", old))
    assert re.search(r"same: keeps .* commands: merges .*sync.* minutes: splits .*range", text)


def test_a_description_cannot_control_the_terminal(run):
    schema = flag_schema('epsilon = 1, period = "day"', description="a\x1b[2Jb")
    assert "\x1b" not in run("check", schema) + run("check", schema, "--notice")


def test_compositions_side_by_side(run):
    row = re.search(r"one year +(.+)", run("check", SCHEMA))[1].replace(",", "").split()
    reports, basic, _, advanced, renyi, delta, cap = map(float, row)
    assert (reports, basic, delta, cap) == (3 * 366, 109.8, 53e-9, 111.3)
    textbook = 0.1 * sqrt(2 * reports * np.log(1 / delta)) + reports * 0.1 * (e**0.1 - 1)
    assert reports * 0.1**2 / 2 < renyi < advanced <= textbook * 1.0001 < basic


def test_markdown_keeps_schema_text_as_text(run):
    text = run("check", SCHEMA, "--markdown")
    assert text.startswith("# Privacy statement for notes\n")
    assert "| minutes | number | hybrid |" in text and "<b>" not in text


def test_the_starter_costs_8_a_year_and_draws_no_warning(tmp_path):
    assert deniable("init", tmp_path).status == 0
    schema = Schema.load(tmp_path / "metrics.toml")
    assert (schema.budget.epsilon, schema.budget.period, schema.budget.draws) == (8, "year", 4)
    assert (schema.app, list(schema.labels)) == ("myapp", ["platform", "version"])
    assert list(schema.metrics) == ["theme", "failed", "startup_seconds"]
    assert "Warnings" not in deniable("check", tmp_path / "metrics.toml").out
