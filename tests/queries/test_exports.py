"""Getting numbers out: parts, whole apps, relative times, file names and long replies."""

import csv
import io
import json
import tracemalloc

import numpy as np
import pytest

from deniable import Schema
from deniable_server.query import answers
from support.schemas import HEADER_2, metric_toml, numerals
from support.sources import DAY, Source, schema_of

pytestmark = pytest.mark.quick

BASE = "/v1/apps/notes/"
ARMS = "a=label.arm:old&b=label.arm:new"


def get(served, rest):
    reply = served.client.get(BASE + rest)
    assert reply.status_code == 200, reply.text
    return reply


def table(served, rest):
    return list(csv.DictReader(io.StringIO(get(served, rest + "&format=csv").text)))


def test_the_default_rows_keep_their_columns(shop):
    assert get(shop, "metrics/startup?format=csv&by=label.arm").text.startswith(
        "metric,label.arm,name,estimate,stderr,low,high,count,consistent,in_noise,reports,complete\r"
    )
    assert get(shop, f"metrics/minutes/compare?{ARMS}&format=csv").text.startswith(
        "metric,name,estimate,stderr,low,high,p_value,significant,a_reports,b_reports\r"
    )


@pytest.mark.parametrize(("metric", "part"), [("startup", "quantiles"), ("signup", "conversions")])
def test_a_part_has_the_rows_of_the_reply(shop, metric, part):
    groups = get(shop, f"metrics/{metric}?by=label.arm").json["groups"]
    rows = get(shop, f"metrics/{metric}?by=label.arm&part={part}&format=rows").json
    assert len(rows) >= 4 and rows == [
        {"metric": metric, **group["key"], **row, "reports": 400, "complete": False}
        for group in groups
        for row in group[part]
    ]
    differences = get(shop, f"metrics/{metric}/compare?{ARMS}").json[part]
    rows = get(shop, f"metrics/{metric}/compare?{ARMS}&part={part}&format=rows").json
    sides = {"metric": metric, "a_reports": 400, "b_reports": 400}
    assert len(rows) == 2 and rows == [{**sides, **each} for each in differences]


def test_parts_can_share_a_file(shop):
    rows = table(shop, "metrics/startup?part=estimates&part=quantiles")
    assert [row["part"] for row in rows] == ["estimates"] * 4 + ["quantiles"] * 7
    assert (rows[0]["q"], rows[-2]["name"], rows[-2]["count"]) == ("", "p95", "")


def test_a_side_of_a_crosstab_has_quantiles_and_a_noisy_base_has_no_numbers(shop):
    rows = table(shop, "metrics/by_plan?given=plan:pro&part=quantiles&by=label.arm")
    assert {(row["low"], row["high"]) for row in rows if row["name"] == "p50"} == {
        ("250.0", "500.0")
    }
    assert {row["estimate"] for row in table(shop, "metrics/by_plan?given=plan:team")} == {""}


def test_one_request_gives_every_metric(shop):
    replies = get(shop, "estimates?by=label.arm&confidence=0.9").json["metrics"]
    assert list(replies) == list(shop.schemas("notes")[0].entries)
    for name, reply in replies.items():
        assert reply == get(shop, f"metrics/{name}?by=label.arm&confidence=0.9").json
    rows = table(shop, "estimates?label.arm=new")
    assert {row["metric"] for row in rows} == set(replies)
    assert [row["count"] for row in rows if row["metric"] == "minutes"] == [""]
    assert {row["metric"] for row in table(shop, "estimates?part=quantiles")} == {"startup"}


def test_all_metrics_together_keep_to_the_limit_on_rows(shop, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ROWS", 20)
    get(shop, "metrics/by_plan?by=label.arm")
    assert "more than 20 rows" in shop.client.get(BASE + "estimates?by=label.arm").text


def test_relative_times_count_back_from_now(served, monkeypatch):
    schema = schema_of(HEADER_2.replace('"day"', '"hour"', 1), type="boolean")
    served.source = Source(schema)
    for hour in range(30 * 24 + 1):
        served.add(schema.definition("m"), hour * 3600, {}, np.zeros((1, 1)))
    monkeypatch.setattr("time.time", lambda: 30 * DAY)
    expected = {"from=-7d": 168, "from=now-2w&to=now": 336, "from=-12h&to=-2h": 10}
    assert {rest: get(served, f"metrics/m?{rest}").json["reports"] for rest in expected} == expected
    weeks = get(served, "metrics/m/compare?a=-14d/-7d&b=-7d/").json
    assert weeks["a"]["reports"] == weeks["b"]["reports"] == 168
    days = get(served, "metrics/m?by=day&to=1970-01-02").json["groups"]
    assert [(each["key"]["day"], each["reports"]) for each in days] == [
        ("1970-01-01T00:00:00Z", 24),
        ("1970-01-02T00:00:00Z", 24),
    ]


def test_a_download_is_named_by_what_it_holds(shop):
    def name(rest):
        header = get(shop, f"metrics/startup{rest}&format=csv").headers["Content-Disposition"]
        return header.removeprefix('attachment; filename="notes-startup').removesuffix('.csv"')

    expected = {
        "?": "",
        "?part=quantiles&by=week": "_quantiles_by-week",
        "?from=2026-01-01&to=2026-01-31&label.arm=new": "_from-2026-01-01_to-2026-01-31_arm-new",
        f"/compare?{ARMS}&from=2026-01-01T12:00": "_from-2026-01-01T120000Z_arm-old_vs_arm-new",
    }
    assert {rest: name(rest) for rest in expected} == expected
    odd = [name(f"?label.city={city}") for city in ("Z%C3%BCrich", "Z%C3%B6rich", 'a"/b;')]
    odd += [name("?" + "&".join(f"label.city={n}" for n in range(count))) for count in (99, 100)]
    assert len(set(odd)) == 5 and name("?from=0001-01-01&to=9999-12-31T23:00-23:00")
    assert all(each.isascii() and len(each) < 200 and not set(each) & set('"/;') for each in odd)


@pytest.mark.parametrize("form", ["csv", "rows", "json"])
def test_a_long_reply_is_never_held_whole(served, form):
    schema = Schema.parse(HEADER_2 + metric_toml(type="category", values=numerals(100)))
    served.source, definition = Source(schema), schema.definition("m")
    for day in range(100):
        served.add(definition, day * DAY, {}, np.array([schema.randomize("m", "1")]))
    path = f"{BASE}metrics/m?by=window&format={form}"
    whole = served.client.get(path).data
    rows = whole.count(b"\r\n") - 1 if form == "csv" else whole.count(b'"stderr"')
    assert rows == (10_100 if form == "json" else 10_000) and (form == "csv" or json.loads(whole))

    tracemalloc.start()
    try:
        with served.client.get(path, buffered=False) as reply:
            assert len(next(iter(reply.response))) < len(whole) / 4
            held = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert held < 200 * rows  # a row's dict alone takes more
