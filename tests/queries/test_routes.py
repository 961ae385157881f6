import csv
import io
import json
import re

import pytest

from support.commands import deniable
from support.docs import code_blocks

BASE = "/v1/apps/notes/metrics/"


def by_name(reply):
    return {each["name"]: each for each in reply["estimates"]}


def assert_near(estimate, truth):
    assert abs(estimate["estimate"] - truth) < 4 * estimate["stderr"]
    assert estimate["low"] < estimate["estimate"] < estimate["high"]


def test_listing(notes):
    assert notes.server.get("/v1/apps") == {"apps": [{"name": "notes"}]}
    listing = notes.server.get("/v1/apps/notes/metrics")
    assert [each["name"] for each in listing["metrics"]][:2] == ["theme", "crashed"]
    assert listing["labels"][0] == {"name": "arm", "values": ["control", "new"], "pattern": None}


def test_shares_come_with_counts_and_flags(notes):
    reply = notes.query("theme?from=&to=&label.arm=&by=&confidence=&definition=&format=")
    assert (reply["reports"], reply["windows"], reply["complete"]) == (3000, 3, False)
    shares = by_name(reply)
    assert_near(shares["dark"], 0.5)
    assert shares["dark"]["count"] == pytest.approx(3000 * shares["dark"]["estimate"])
    assert [name for name, each in shares.items() if not each["in_noise"]] == ["light", "dark"]
    assert sum(each["consistent"] for each in shares.values()) == pytest.approx(1)


def test_each_type(notes):
    assert_near(by_name(notes.query("minutes_open"))["mean"], -25)
    assert_near(by_name(notes.query("crashed"))["false"], 1)
    assert_near(by_name(notes.query("delay"))["[20,inf)"], 0.5)
    assert_near(by_name(notes.query("mix"))["1"], 0.9)
    assert_near(by_name(notes.query("features"))["c"], 1)
    assert list(by_name(notes.query("plugin"))) == ["cafe"]
    asked = by_name(notes.query("plugin?candidate=bead&candidate=cafebabe"))
    assert_near(asked["bead"], 0)
    assert_near(asked["cafe"], 1)


def test_quantiles_interpolate_or_are_censored(notes):
    quantiles = {each["name"]: each for each in notes.query("delay")["quantiles"]}
    lower = quantiles["p25"]
    assert lower["estimate"] == pytest.approx(15, abs=0.1) and not lower["censored"]
    assert (lower["low"], lower["high"]) == (10, 20)
    assert [quantiles["p90"][key] for key in ("censored", "estimate", "high")] == [True, None, None]


def test_no_data(notes):
    for rest in ("unused", "theme?to=2001-01-01", "plugin?to=2001-01-01"):
        reply = notes.query(rest)
        assert (reply["reports"], reply["estimates"]) == (0, [])
    assert notes.query("theme?to=2001-01-01")["complete"] is True
    assert notes.query("unused/compare?a=label.arm:control&b=label.arm:new")["estimates"] == []


def test_ranges_are_inclusive_and_select_by_start(notes):
    first, second, _ = notes.days
    expected = {
        f"from={first}&to={first}": 1000,
        f"from={second}": 2000,
        f"from={second}T00:00:01Z": 1000,
        f"to={second}T00:00:00": 2000,
        f"to={second}T01:00:00+02:00": 1000,
    }
    assert {rest: notes.query(f"theme?{rest}")["reports"] for rest in expected} == expected


def test_label_filters(notes):
    assert_near(by_name(notes.query("minutes_open?label.arm=new"))["mean"], -10)
    assert_near(by_name(notes.query("minutes_open?label.version=(none)"))["mean"], -40)
    assert notes.query("theme?label.arm=new&label.arm=control")["reports"] == 3000
    assert notes.query("theme?label.arm=control&label.version=@2")["reports"] == 0


def test_groups(notes):
    groups = notes.query("minutes_open?by=window&by=label.arm")["groups"]
    assert [group["key"] for group in groups] == [
        {"window": f"{day}T00:00:00Z", "label.arm": arm}
        for day in notes.days
        for arm in ("control", "new")
    ]
    assert_near(groups[1]["estimates"][0], -10)
    months = notes.query("theme?by=month")["groups"]
    assert {each["key"]["month"][:10] for each in months} == {day[:8] + "01" for day in notes.days}
    assert sum(each["reports"] for each in notes.query("theme?by=week")["groups"]) == 3000


def test_confidence_sets_the_width_and_not_the_stderr(notes):
    usual, strict = (notes.query(f"crashed?confidence={c}")["estimates"][0] for c in (0.95, 0.99))
    assert usual["stderr"] == strict["stderr"] and strict["high"] > usual["high"]
    mean = notes.query("minutes_open?confidence=0.99")["estimates"][0]
    assert mean["high"] - mean["low"] == pytest.approx(2 * 2.576 * mean["stderr"], rel=0.05)


def test_comparisons(notes):
    (arms,) = notes.query("minutes_open/compare?a=label.arm:control&b=label.arm:new")["estimates"]
    assert_near(arms, 30)
    assert arms["significant"] and arms["p_value"] < 1e-9
    first, second, third = notes.days
    reply = notes.query(f"minutes_open/compare?a=/{first}&b={second}/{third}&label.arm=new")
    assert (reply["a"]["reports"], reply["b"]["reports"]) == (500, 1000)
    assert_near(reply["estimates"][0], 0)
    assert not reply["estimates"][0]["significant"]


def test_csv_keeps_text_as_text_and_numbers_as_numbers(notes):
    reply = notes.fetch(BASE + "theme?by=label.version&format=csv")
    assert reply.headers["Content-Type"].startswith("text/csv")
    rows = list(csv.DictReader(io.StringIO(reply.body.decode())))
    assert [row["name"] for row in rows[:5]] == ["light", "dark", "'=1+1", "-5", "None"]
    assert {row["label.version"] for row in rows} == {"(none)", "'@2"}
    flat = notes.query("theme?by=label.version&format=rows")
    assert [float(row["low"]) for row in rows] == [row["low"] for row in flat]
    assert min(row["low"] for row in flat) < 0 and flat[2]["name"] == "=1+1"
    assert notes.fetch(BASE + "unused?format=csv").body.startswith(b"metric,name,estimate")


@pytest.mark.parametrize(
    ("rest", "parameter", "hint"),
    [
        ("theme?form=2020-01-01", "form", "did you mean"),
        ("theme?from=yesterday", "from", "2026-01-31"),
        ("theme?to=2020-13-01", "to", "2026-01-31"),
        ("theme?from=2020-02-01&to=2020-01-01", "from", "after the end"),
        ("theme?from=2020-01-01&from=2020-01-02", "from", "more than once"),
        ("theme?confidence=95", "confidence", "0.5 to"),
        ("theme?confidence=nan", "confidence", "0.5 to"),
        ("theme?format=xml", "format", "json, csv, rows"),
        ("theme?by=label.ram", "by", "did you mean 'label.arm'"),
        ("theme?label.armm=new", "label.armm", "did you mean 'arm'"),
        ("theme?label.arm=contrl", "label.arm", "did you mean 'control'"),
        ("theme?definition=00", "definition", "choose from"),
        ("theme?candidate=x", "candidate", "only a string"),
        ("plugin?candidate=xyz", "candidate", "alphabet"),
        ("theme/compare?a=label.arm:new", "b", "is missing"),
        ("theme/compare?a=new&b=control", "a", "label.NAME:VALUE"),
        ("theme/compare?a=label.arm:new&b=label.arm:neww", "b", "did you mean 'new'"),
        ("theme/compare?a=label.arm:new&b=label.version:1", "b", "selects reports that"),
        ("theme/compare?a=/2020-01-02&b=2020-01-02/", "b", "selects reports that"),
        ("theme/compare?a=/2020-01-01&b=2020-01-02/&by=week", "by", "has no groups"),
        ("theme/compare?a=/-8d&b=-7d/&looks=all", "looks", "one, any"),
        ("theme?looks=any", "looks", "belongs to a comparison"),
        ("theme?from=-7", "from", "-7d"),
        ("theme?from=-1d&to=-2d", "from", "after the end"),
        ("theme?given=plan", "given", "SIDE:VALUE"),
        ("theme?only=plan", "only", "crosstab"),
        ("theme?format=csv&part=quantile", "part", "did you mean 'quantiles'"),
        ("theme?format=csv&part=conversions", "part", "'theme' has no conversions"),
        ("delay?part=quantiles", "part", "csv or rows"),
    ],
)
def test_bad_parameters_are_named(notes, rest, parameter, hint):
    reply = notes.fetch(BASE + rest)
    message = reply.json["error"]["message"]
    assert (
        reply.status == 400 and message.startswith(f"parameter '{parameter}'") and hint in message
    )


@pytest.mark.parametrize("moment", ["0001-01-01", "9999-12-31", "0001-01-01T00:00%2B23:59"])
def test_extreme_dates_are_answered(notes, moment):
    totals = [notes.query(f"theme?{end}={moment}&by=month")["reports"] for end in ("from", "to")]
    assert sorted(totals) == [0, 3000]


@pytest.mark.parametrize(
    ("path", "nearest"), [(BASE + "them", "theme"), ("/v1/apps/note/metrics/theme", "notes")]
)
def test_unknown_names_get_the_nearest(notes, path, nearest):
    reply = notes.fetch(path)
    assert reply.status == 404 and f"did you mean '{nearest}'" in reply.json["error"]["message"]


def test_the_terminal_offers_the_same(notes, signed_in):
    filters = ["--label", "arm=new", "--from", notes.days[1], "--by", "window"]
    printed = deniable("query", "notes", "theme", *filters, "--format", "json").out
    assert json.loads(printed) == notes.query(f"theme?label.arm=new&from={notes.days[1]}&by=window")
    assert deniable("query", "theme", "--format", "csv").out.startswith("metric,name")
    everything = deniable("query").out
    assert all(text in everything for text in ("20 or more", "cafe", "Nothing to estimate"))
    assert re.search(r"^=1\+1 .* cannot be told from zero$", everything, re.MULTILINE)
    compared = deniable("query", "mix", "--a", "label.arm:control", "--b", "label.arm:new").out
    assert "not significant" in compared
    assert "did you mean 'theme'" in deniable("query", "them").err


def test_the_terminal_says_which_token_is_missing(notes, signed_in, monkeypatch):
    monkeypatch.setenv("DENIABLE_READ_TOKEN", "wrong")
    status, _, err = deniable("query")
    assert status == 1 and "DENIABLE_READ_TOKEN" in err


def test_the_terminal_says_when_a_route_is_missing(notes, signed_in):
    status, _, err = deniable("query", "--url", notes.url + "/telemetry")
    assert status == 1 and "/telemetry/v1/apps" in err and "correct --url" in err


def test_the_pandas_example(notes, signed_in):
    (code,) = [code for language, code in code_blocks("docs/queries.md") if language == "python"]
    exec(code, scope := {})
    assert [str(moment.date()) for moment in scope["trend"].index] == notes.days
    assert scope["trend"]["dark"].between(0.49, 0.51).all() and "None" in scope["trend"]


def test_the_grafana_url(notes):
    (url,) = [code for _, code in code_blocks("docs/queries.md") if code.startswith("https:")]
    rows = notes.server.get(url.strip().removeprefix("https://telemetry.example.com"))
    assert [row["window"][:10] for row in rows] == notes.days
    assert rows[0].keys() >= {"estimate", "low", "high"}
