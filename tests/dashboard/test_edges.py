"""Histories and schemas that a running server cannot be given quickly, at a fixed time."""

import re
from pathlib import Path

import pytest
from flask import Flask

from dashboard.reading import names_in
from dashboard.sites import ARMS, DAY, TODAY, YESTERDAY, Site, days_to, schema
from deniable_server.service import gateway, ingest
from deniable_server.service.dashboard.first_report import first_report
from deniable_server.service.dashboard.ingest_health import app_health, explained
from deniable_server.store import StoreUnavailable
from deniable_server.store.counters import Activity, AppCounts
from deniable_server.tally import Registration
from support.schemas import EXAMPLE_KEYS, numerals, one_metric
from support.sources import moment

pytestmark = pytest.mark.usefixtures("noon_and_a_seed")


def test_final_open_and_running_windows_look_different():
    site = Site(type="boolean")
    site.report({True: 50}, days_to(TODAY, 5))
    page = site.visit()
    band, solid, dotted, ended, running = page.figures[1]["data"]
    assert set(band["x"]) == set(solid["x"]) == {0, 1, 2, 3, None}
    assert (dotted["x"], dotted["line"]["dash"], running["x"]) == ([3, 4, None], "dot", [4])
    assert ended["marker"]["color"] == ["--series-1"] * 2 + ["--surface"] * 2
    states = [page.rows[f"{day} Mar 2030"][-1] for day in (17, 18, 20)]
    assert states == ["Final", "Late reports can arrive", "Still running"]
    assert "State The last day is still running" in page.text
    assert "State Late reports can arrive" in site.visit("?to=2030-03-18").text
    assert "State Final" in site.visit("?to=2030-03-17").text


def test_a_band_is_the_interval_of_each_window():
    site = Site(type="number", range=[0, 10])
    for ago in (1, 2):
        site.report({3 * ago: 100}, [TODAY - ago * DAY])
    groups = site.api("?by=window")["groups"]
    first, second = (group["estimates"][0] for group in groups)
    band = site.visit().figures[1]["data"][0]
    assert band["y"] == [first["high"], second["high"], second["low"], first["low"], None]


@pytest.mark.parametrize(("reports", "is_drawn"), [(29, False), (30, True)])
def test_an_estimate_is_drawn_from_thirty_reports_on(reports, is_drawn):
    site = Site(type="boolean")
    site.report({True: reports}, arm="a")
    for view in ("", "/breakdown", "/card"):
        assert bool(site.visit(view).figures) == is_drawn


def test_the_reports_that_the_page_asks_for_do_reach_the_share_it_names():
    site = Site(type="category", values=numerals(8))
    site.report({"0": 1000})
    more, share = re.search(
        r"about ([\d,]+) more reports would resolve shares down to ([\d.]+)%", site.visit().text
    ).groups()
    site.report({"0": int(more.replace(",", ""))})
    reached = site.api()["detectable"]
    assert reached * 100 == pytest.approx(float(share), rel=0.03)


def test_a_real_difference_among_many_values_is_named_with_its_direction():
    site = Site(type="category", values=numerals(30), epsilon=4)
    site.report({"7": 3000, "8": 1000}, arm="a")
    site.report({"7": 1000, "8": 3000}, arm="b")
    page = site.visit("/compare?a=label.arm:a&b=label.arm:b")
    assert "2 of 30 values differ between arm “a” and arm “b”" in page.text
    assert re.search(r"For arm “b”, “7” is [45]\d(\.\d)? percentage points lower", page.text)
    assert set(names_in(page.figures[0])[:2]) == {"7", "8"}


@pytest.mark.parametrize(
    ("window", "starts", "sides"),
    [
        ("day", days_to(TODAY, 40), "a=2030-03-06/2030-03-12&b=2030-03-13/2030-03-19"),
        ("day", days_to(TODAY - DAY, 4), "a=2030-03-16/2030-03-17&b=2030-03-18/2030-03-19"),
        ("day", days_to(TODAY - DAY, 10), "a=2030-03-10/2030-03-12&b=2030-03-17/2030-03-19"),
        (
            "month",
            [moment(f"2030-0{month}-01") for month in (1, 2, 3)],
            "a=2030-01-01/2030-01-31&b=2030-02-01/2030-02-28",
        ),
        ("hour", [TODAY - 3600, TODAY], "a=2030-03-19/2030-03-19&b=2030-03-20/2030-03-20"),
        (
            "week",
            range(TODAY - 23 * DAY, TODAY, 7 * DAY),
            "a=2030-03-04/2030-03-10&b=2030-03-11/2030-03-17",
        ),
    ],
)
def test_the_periods_offered_are_the_latest_two_that_have_ended(window, starts, sides):
    site = Site(window=window, type="boolean")
    site.report({True: 40}, starts)
    assert site.visit("/compare").links["Two periods"] == [f"/apps/app/metrics/m/compare?{sides}"]
    assert "No clear difference" in site.visit(f"/compare?{sides}").text


def test_periods_within_a_day_are_named_by_their_hours():
    site = Site(window="hour", type="boolean")
    site.report({True: 40}, [TODAY, TODAY + 3600])
    page = site.visit("/compare?a=/2030-03-20T00:30&b=2030-03-20T01:00/")
    assert "between up to 20 Mar 2030, 00:30 and 20 Mar 2030, 01:00 onwards" in page.text


@pytest.mark.parametrize(
    ("window", "starts", "step"),
    [
        ("hour", range(TODAY - DAY, TODAY, 3600), "Hour"),
        ("day", days_to(TODAY, 400), "Week"),
        ("day", [TODAY - 2000 * DAY, TODAY], "Month"),
    ],
)
def test_a_longer_history_gets_longer_steps(window, starts, step):
    site = Site(window=window, type="boolean")
    site.report({True: 4000}, starts)
    assert site.visit().rows[step] == ["Reports", "m is true", "Note"]


def test_days_with_too_few_reports_are_gathered_into_weeks_unless_the_url_says_otherwise():
    site = Site(type="boolean")
    site.report({True: 10}, days_to(TODAY, 28), arm="a")
    site.report({True: 4000}, days_to(TODAY, 28), arm="b")
    assert "Day" in site.visit().rows
    assert "Week" in site.visit("?label.arm=a").rows
    assert "A trend needs an estimate in two days" in site.visit("?label.arm=a&step=window").text


def test_a_large_mean_is_given_no_more_digits_than_its_interval_allows():
    site = Site(type="number", range=[0, 5e9])
    site.report({2e9: 1000})
    assert re.fullmatch(r"\d,\d\d0,000,000", site.visit().rows["mean"][0])


def test_the_intervals_of_very_many_buckets_are_one_band():
    site = Site(type="distribution", edges=list(range(99)))
    site.report({50: 100})
    bars, band = site.visit().figures[0]["data"]
    buckets = site.api()["estimates"]
    assert "error_y" not in bars
    assert band["y"][:100] == [each["high"] for each in buckets]
    assert band["y"][:99:-1] == [each["low"] for each in buckets]


def test_the_largest_category_gets_a_small_page():
    site = Site(type="category", values=numerals(65_536), epsilon=8)
    site.report({"65535": 200}, days_to(TODAY - 3 * DAY, 14))
    page = site.visit()
    assert names_in(page.figures[0])[0] == "65535"
    assert "1 to 20 of 65,536" in page.text
    assert "Week" in page.rows
    assert len(page.text) < 5000


@pytest.mark.parametrize(
    ("edges", "value", "median"),
    [([1, 2], 9, "over 2"), ([1, 2], 0, "under 1"), ([5], 9, "over 5"), ([5], 0, "under 5")],
)
def test_a_quantile_in_an_open_bucket_is_not_given_a_value(edges, value, median):
    site = Site(type="distribution", edges=edges, epsilon=5)
    site.report({value: 200}, days_to(TODAY - DAY, 2), arm="a")
    page = site.visit()
    assert page.rows["median"][0] == median
    assert page.figures[0]["layout"]["shapes"] == []
    assert site.visit("/breakdown").figures[0]["data"][0]["x"] == [None]
    assert "m,p50,0.5,," in site.client.get("/v1/apps/app/metrics/m?format=csv&part=quantiles").text


def test_a_breakdown_of_very_many_groups_shows_a_small_one_that_differs():
    site = Site(labels="build = { pattern = '\\d+', max_values = 100 }", type="boolean", epsilon=5)
    for build in range(40):
        site.report({False: 300 + build}, build=str(build))
    page = site.report({True: 60, False: 40}, build="99").visit("/breakdown")
    assert {"39", "99"} <= set(names_in(page.figures[0])) and "24 of 41 groups" in page.text


def test_an_app_with_no_labels_says_why_it_has_no_breakdown():
    site = Site(labels="", type="boolean")
    site.report({True: 40})
    assert "This app has no labels" in site.visit("/breakdown").text


@pytest.mark.parametrize("view", ["", "/breakdown", f"/compare?{ARMS}", "/card"])
def test_a_string_page_may_discover_nothing(view):
    site = Site(type="string", max_length=6)
    for arm in "ab":
        site.report(dict.fromkeys(numerals(40), 1), days_to(TODAY, 2), arm=arm)
    assert "No string is common enough to be discovered" in site.visit(view).text


def test_a_page_says_when_redis_is_down(monkeypatch):
    def fail(*_):
        raise StoreUnavailable("no answer")

    site = Site(type="boolean")
    for method in ("apps", "schemas"):
        monkeypatch.setattr(site, method, fail)
    assert "Redis is unavailable: no answer" in site.visit(status=503).text


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "boolean"},
        {"type": "category", "values": ['a "quoted" \\ name', "b"]},
        {"type": "number", "range": [-5, 1e9], "norm": None},
        {"type": "number", "range": [0, 5], "norm": 2},
        {"type": "distribution", "edges": [0.5]},
        {"type": "vector", "size": 3, "norm": 2, "bound": 1},
        {"type": "set", "values": ["a", "b"], "max_items": 1},
        {"type": "string", "max_length": 3, "alphabet": "xyz"},
        {"type": "funnel", **EXAMPLE_KEYS["funnel"]},
        {"type": "crosstab", **EXAMPLE_KEYS["crosstab"]},
    ],
)
def test_the_first_report_of_every_type_records_a_usable_value(keys):
    schema = one_metric(**keys)
    metric = schema.definition("m")
    with Flask(__name__).test_request_context(headers={"X-Forwarded-Proto": "https"}):
        lines = first_report(schema, [metric]).python
    assert '"https://localhost"' in lines
    assert metric.randomize(metric.type.clean(eval(re.search(r'record\("m", (.*)\)', lines)[1])))


def test_every_code_that_ingest_refuses_with_has_a_reason():
    folders = (Path(package.__file__).parent for package in (ingest, gateway))
    source = "".join(path.read_text() for folder in folders for path in folder.glob("*.py"))
    codes = re.findall(
        r'(?:ApiError\(\s*\w+,\s*|_refuse\(name, |return )"([a-z_]+)"(?! not)', source
    )
    assert len(codes) > 20
    assert [row.name for row in explained({}, {}, dict.fromkeys(codes, 1)) if not row.reason] == []


@pytest.mark.parametrize(
    ("to", "looks"), [("", "any"), ("2030-03-18", "any"), ("2030-03-17", "one")]
)
def test_a_comparison_holds_for_any_number_of_looks_while_its_range_is_open(to, looks):
    site = Site(type="boolean")
    for arm in "ab":
        site.report({True: 500}, [TODAY - 5 * DAY], arm=arm)
    page = site.visit(f"/compare?{ARMS}" + (to and f"&to={to}"))
    assert f"(looks={looks})" in page.text
    row = site.api(f"/compare?{ARMS}&looks={looks}")["estimates"][0]
    assert page.figures[0]["data"][0]["error_x"]["array"] == [row["high"] - row["estimate"]]
    assert f"looks={looks}" in page.links["Download CSV"][0]


def test_periods_at_different_hours_come_with_a_warning():
    site = Site(window="hour", type="boolean").report({True: 40}, [TODAY, TODAY + 3600])
    page = site.visit("/compare?a=/2030-03-20T00:30&b=2030-03-20T01:00/")
    assert "different hours of the day" in page.text


def test_a_quantiles_interval_holds_a_truth_at_the_end_of_its_bucket():
    site = Site(type="distribution", edges=[100, 1000], epsilon=5)
    page = site.report({101: 50_000}, days_to(YESTERDAY, 2)).visit()
    assert page.rows["median"][1] == "100 to 1,000"
    assert set(page.figures[1]["data"][0]["y"]) == {100, 1000, None}


def test_a_set_that_devices_fill_says_so_beside_its_estimates():
    site = Site(type="set", values=["x", "y", "z"], max_items=2, epsilon=4)
    site.report({("x", "y", "z"): 300, ("x",): 300}, arm="a")
    for view in ("", "/breakdown", "/card"):
        assert re.search(r"[456]\d% (of devices )?filled the set", site.visit(view).text)


def test_pages_warn_from_the_day_on_which_daily_users_go_silent():
    budget = "epsilon = 1, period = 'day', lifetime_epsilon = 10"
    site = Site(budget=budget, type="boolean").report({True: 40}, days_to(TODAY, 20))
    for view in ("", "/apps/app"):
        assert "a trend may be false" in site.visit(view).text
        assert "a trend may be false" not in site.visit(f"{view}?to=2030-03-05").text


def test_the_ingest_page_flags_a_silent_app_and_a_cap_that_was_hit():
    capped = AppCounts.none()._replace(accepted_reports=9, capped_labels={"version": 4, "*": 2})
    activity = Activity({"app": capped, "quiet": capped}, {"app": capped}, {}, {}, [])
    assert app_health(activity, "quiet").warnings == ["Silent for a day"]
    health = app_health(activity, "app")
    assert health.warnings == ["Silent for an hour", "A cap was hit in the last day"]
    assert [row[:2] for row in health.details["Caps that were hit"]] == [
        ("version", (0, 4, 4)),
        ("label sets", (0, 2, 2)),
    ]


def test_a_week_that_is_only_partly_covered_is_set_apart_from_the_trend():
    site = Site(type="boolean").report({True: 50}, days_to(moment("2030-03-12"), 18))
    page = site.visit("?step=week")
    _, solid, dotted, *_ = page.figures[1]["data"]
    assert (solid["x"], dotted["x"]) == ([1, 2, None], [0, 1, None, 2, 3, None])
    assert page.rows["Week of 18 Feb 2030"][-1] == "Final; partly covered"
    assert "cover only part of" in page.text


def test_a_schema_that_was_made_newest_again_keeps_its_number_and_opens_the_privacy_page(
    monkeypatch,
):
    site = Site(schema(type="boolean", epsilon=5), schema(type="boolean")).report(
        {True: 9}, schema=0
    )
    registrations = [
        Registration(site.all[0], moment("2030-03-15"), None),
        Registration(site.all[1], moment("2030-01-05"), TODAY),
    ]
    monkeypatch.setattr(site, "registrations", lambda app: registrations)
    page = site.visit("/apps/app/privacy")
    assert page.rows["Schema 1 (newest)"][0] == "5 Jan 2030, 00:00; made newest 20 Mar 2030, 00:00"
    assert "This page describes schema 1." in page.text
