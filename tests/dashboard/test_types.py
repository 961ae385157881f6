"""Presence, funnels, crosstabs, named vectors and draws, and what a page reads for them."""

import csv
import io
import re

import pytest
from flask import Flask

from dashboard.reading import names_in
from dashboard.sites import ARMS, DAY, TODAY, YESTERDAY, Site, days_to, schema
from deniable_server.service.dashboard.first_report import first_report
from deniable_server.tally import ReadAbandoned, stop_when
from deniable_shared.metric_types import TYPES
from support.schemas import EXAMPLE_KEYS, metric_toml, numerals
from support.sources import moment

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("noon_and_a_seed")]

DRAWS = "epsilon = 8, period = 'year', draws = 4"
STEPS = ["opened", "signed_up", "synced", "paid"]
PLANS = {
    "rows": {"name": "plan", "values": ["free", "pro", "team"]},
    "columns": {"name": "ms", "edges": [250, 500]},
}


def downloads(site, page):
    replies = (site.client.get(link) for link in page.links["Download CSV"])
    return [list(csv.DictReader(io.StringIO(reply.text))) for reply in replies]


def share_in(text):
    return float(re.match(r"-?[\d.]+", text)[0])


@pytest.fixture
def cohorts():
    """100 devices start on the 17th, 200 on the 18th and 50 on the 19th."""
    site = Site(type="presence", max_age=3)
    site.report({0: 100, None: 7}, [TODAY - 3 * DAY], version="1")
    site.report({0: 200, 1: 60}, [TODAY - 2 * DAY], version="1")
    site.report({0: 50, 1: 80}, [YESTERDAY], version="2")
    site.report({2: 30, 3: 40}, [YESTERDAY], version="1")
    return site.report({1: 5, 2: 9}, [TODAY], version="2")


def test_active_devices_are_counted_in_each_window_and_never_added_up(cohorts):
    page = cohorts.visit()
    assert "active devices, 19 Mar 2030 200 new devices, 19 Mar 2030 50" in page.text
    assert "active devices, 20 Mar 2030 so far 14" in page.text
    assert page.rows["20 Mar 2030"] == ["14", "0", "Still running"]
    assert "interval" not in page.text and "Epsilon" not in page.text


def test_retention_is_by_starting_window_and_its_curve_leaves_out_a_running_one(cohorts):
    page = cohorts.visit()
    assert page.rows["First ran"] == ["New devices", "Day 1", "Day 2"]
    assert page.rows["17 Mar 2030"] == ["100", "60.0%", "30.0%"]
    assert page.rows["18 Mar 2030"] == ["200", "40.0%", "4.5%"]
    overall = next(each for each in page.figures[1]["data"] if each["mode"] == "markers")
    assert overall["y"] == [1, (60 + 80) / 300, 0.3]


def test_a_window_with_no_reports_has_no_retention():
    site = Site(type="presence", max_age=5, window="month")
    site.report({0: 10}, [moment("2029-11-01")]).report({2: 4}, [moment("2030-01-01")])
    assert site.visit().rows["Nov 2029"] == ["10", "", "40.0%"]


def test_presence_without_ages_says_what_retention_needs():
    page = Site(type="presence").report({0: 3}).visit()
    assert page.rows["19 Mar 2030"] == ["3", "Late reports can arrive"]
    assert "Set max_age to 2 or more" in page.text


def test_active_devices_by_label_keep_the_rest_together(cohorts):
    assert cohorts.visit("/breakdown?by=label.version").rows["19 Mar 2030"][:2] == ["70", "130"]
    for version in range(3, 10):
        cohorts.report({0: version}, version=str(version))
    rows = cohorts.visit("/breakdown?by=label.version").rows
    assert rows["Day"] == ["1", "2", "7", "8", "9", "4 others", "Note"]
    assert rows["19 Mar 2030"][5] == str(3 + 4 + 5 + 6)


def test_retention_is_compared_between_arms():
    site = Site(type="presence", max_age=3)
    for arm, back in (("a", 20), ("b", 45)):
        site.report({0: 100}, [TODAY - 2 * DAY], arm=arm).report({1: back}, arm=arm)
    assert site.visit(f"/compare?{ARMS}").rows["Day 1"] == ["20.0%", "45.0%"]


def test_the_overview_opens_with_active_devices_and_version_adoption():
    site = Site(schema(metric_toml("active", type="presence"), type="boolean"))
    site.report({0: 30}, metric="active", version="1").report({0: 10}, metric="active", version="2")
    assert re.search("active .* Version adoption .* m Loading", site.visit("/apps/app").text)
    assert site.visit("/apps/app/metrics/active/card").text.startswith(
        "active devices, 19 Mar 2030 40"
    )
    assert "1: 75.0% 2: 25.0%" in site.visit("/apps/app/metrics/active/card?by=label.version").text


@pytest.fixture
def onboarding():
    site = Site(type="funnel", steps=STEPS, epsilon=3)
    site.report({"opened": 5000, "signed_up": 3000, "synced": 1000, "paid": 1000}, arm="a")
    return site.report({"opened": 5000, "signed_up": 1000, "synced": 2000, "paid": 2000}, arm="b")


def test_a_funnel_has_an_interval_on_each_step_and_conversion(onboarding):
    page, reply = onboarding.visit(), onboarding.api()
    (figure,) = page.figures
    assert names_in(figure) == STEPS
    assert figure["data"][0]["x"] == pytest.approx([1, 0.5, 0.3, 0.15], abs=0.02)
    assert figure["data"][0]["error_x"]["array"][1:] == [
        row["high"] - row["estimate"] for row in reply["estimates"][1:]
    ]
    assert [each["text"] for each in figure["layout"]["annotations"]] == [
        "{estimate:.1%} went on ({low:.1%} to {high:.1%})".format(**row)
        for row in reply["conversions"]
    ]
    assert len(downloads(onboarding, page)[0]) == 4 + 3


def test_a_funnel_is_broken_down_and_compared_by_its_conversions(onboarding):
    rows = onboarding.visit("/breakdown").rows
    column = rows["arm"].index("signed_up → synced")
    assert [share_in(rows[arm][column]) for arm in "ab"] == pytest.approx([40, 80], abs=4)
    page = onboarding.visit(f"/compare?{ARMS}")
    assert "1 of 3 conversions differs between arm “a” and arm “b”" in page.text
    assert page.rows["signed_up → synced"][-1] == "Clear difference"


def test_a_conversion_from_a_step_in_the_noise_has_no_number():
    site = Site(type="funnel", steps=STEPS)
    for arm in "ab":
        site.report({"opened": 500, "signed_up": 500}, arm=arm)
    assert site.visit().rows["synced → paid"][0] == "base in the noise"
    assert site.visit(f"/compare?{ARMS}").rows["synced → paid"][2] == "base in the noise"


@pytest.fixture
def plans():
    site = Site(type="crosstab", epsilon=4, **PLANS)
    for arm, slow in (("a", 3000), ("b", 1000)):
        pairs = {("free", 100): 6000, ("pro", 300): 4000 - slow, ("pro", 900): slow}
        site.report(pairs, days_to(YESTERDAY, 2), arm=arm)
    return site


def test_a_crosstab_is_a_heat_map_with_each_sides_totals(plans):
    page = plans.visit("?base=ms")
    assert [share_in(cell) for cell in page.rows["pro"]] == pytest.approx([0, 20, 20, 40], abs=1)
    assert [share_in(cell) for cell in page.rows["Total"][:3]] == pytest.approx([60, 20, 20], abs=1)
    assert [share_in(cell) for cell in page.rows["≥ 500"]] == pytest.approx([0, 100, 0], abs=4)


def test_one_side_is_read_given_the_other_on_every_tab(plans):
    page = plans.visit()
    assert [share_in(cell) for cell in page.rows["pro"]] == pytest.approx([0, 50, 50], abs=2)
    assert page.rows["team"] == ["\N{EN DASH}"] * 3
    given = plans.visit(page.links["pro"][0])
    assert re.search(r"ms, given plan pro .* median .* These devices are (39|40)\.\d+%", given.text)
    assert "Showing all time, only plan “pro”" in given.text
    assert "median" in plans.visit(*given.links["Breakdown"]).rows["arm"]
    compared = plans.visit(f"{given.links['Compare'][0]}&{ARMS}")
    assert "Values are lower for arm “b” than for arm “a”" in compared.text
    assert names_in(plans.visit("?only=plan").figures[0]) == ["free", "pro", "team"]


@pytest.mark.parametrize("view", ["?", "/breakdown?", f"/compare?{ARMS}&"])
def test_a_base_in_the_noise_gives_no_number(plans, view):
    page = plans.visit(f"{view}given=plan:team")
    assert not page.figures
    assert "noise" in page.text


def test_the_show_field_is_spelt_as_the_api_spells_it(plans):
    reply = plans.client.get("/apps/app/metrics/m?only=plan&show=given%3Dplan:pro")
    assert reply.location.endswith("/m?given=plan:pro")
    assert "did you mean 'pro'" in plans.visit("?given=plan:pr", 400).text


def test_a_large_crosstab_shows_its_largest_values():
    sides = {key: {"name": key, "values": numerals(40)} for key in ("rows", "columns")}
    site = Site(type="crosstab", epsilon=8, **sides).report({("39", "38"): 500})
    page = site.visit("?base=columns")
    assert max(map(share_in, page.rows["39"])) > 90
    assert "Each side shows its 24 largest values" in page.text
    assert names_in(site.visit("/card").figures[0])[0] == "39, 38"


@pytest.mark.parametrize("view", ["", "/breakdown", f"/compare?{ARMS}", "/card"])
def test_a_vector_is_shown_by_its_names(view):
    site = Site(type="vector", size=2, range=[0, 1], names=["typed", "pasted"])
    for arm in "ab":
        site.report({(1, 0): 40}, arm=arm)
    page = site.visit(view)
    assert "pasted" in page.text + str(page.figures)
    assert not re.search(r"coordinate \d\b", page.text + str(page.figures))


def test_under_draws_a_page_gives_the_rate_and_counts_device_windows():
    site = Site(budget=DRAWS, type="boolean", epsilon=2).report({True: 2000, False: 2000})
    page = site.visit()
    assert "Rate 1 in 91.2 device-days Device-days about 360,000" in page.text
    assert int(page.rows["m is true"][2].replace(",", "")) == pytest.approx(182_500, rel=0.07)
    assert "4,000 reports, from 1 in 91.2 device-days" in site.visit("/card").text


@pytest.mark.parametrize(("daily", "step"), [(2000, "Day"), (200, "Week"), (35, "Month")])
def test_the_trend_takes_the_shortest_step_that_stands_out_of_the_noise(daily, step):
    site = Site(budget=DRAWS, type="boolean", epsilon=2)
    rows = site.report({True: daily}, days_to(moment("2030-02-28"), 120)).visit().rows
    assert step in rows
    point = next(cells for title, cells in rows.items() if "Jan 2030" in title)
    low, high = map(float, re.findall(r"[\d.]+", point[1])[1:])
    assert high - low < 10


def test_month_windows_have_month_steps_and_presets():
    site = Site(window="month", type="boolean")
    page = site.report({True: 50}, [moment(f"2030-0{month}-01") for month in (1, 2, 3)]).visit()
    assert page.rows["Mar 2030"][-1] == "Still running"
    assert "Week" not in page.links
    assert page.links["3 months"][0].endswith("from=2030-01-01")
    assert page.links["12 months"][0].endswith("from=2029-04-01")


def test_a_rehearsal_is_aimed_at_a_loopback_address():
    drawn = schema(budget=DRAWS, type="boolean")
    with Flask(__name__).test_request_context(base_url="http://stats.example:8080/t"):
        first = first_report(drawn, [drawn.definition("m")])
    assert '"http://127.0.0.1:8080/t", rehearsal=True' in first.python
    assert "--url http://stats.example:8080/t" in first.simulate


@pytest.mark.parametrize("name", TYPES)
def test_a_page_reads_each_tally_that_its_filter_needs_once_and_no_other(name):
    keys = {"type": name, **EXAMPLE_KEYS[name]}
    site = Site(schema(type="number", range=[5, 6]), schema(**keys))
    example = name != "presence" and site.all[-1].definition("m").type.example()
    value = tuple(example) if isinstance(example, list) else example or 0
    for arm in "ab":
        for version in "12":
            site.report({value: 16}, days_to(TODAY, 3), arm=arm, version=version)
    site.report({5: 40}, schema=0, arm="a", version="2")
    for view in ("?", "/breakdown?", f"/compare?{ARMS}&", "/card?"):
        site.cells_read.clear()
        site.visit(f"{view}label.version=2&from=2030-03-19")
        assert list(site.cells_read.values()) == [1] * 4, view
    site.cells_read.clear()
    site.visit("/apps/app"), site.visit("/apps/app/privacy")
    assert not site.cells_read


@pytest.mark.parametrize("view", ["", "/breakdown", "/card"])
def test_a_page_stops_when_its_reader_leaves(view):
    site = Site(type="boolean").report({True: 40}, days_to(TODAY, 3), arm="a")
    with stop_when(lambda: bool(site.cells_read)), pytest.raises(ReadAbandoned):
        site.visit(view)
