"""What each page says, read over HTTP from a real aggregator."""

import csv
import html
import io
import re
import subprocess
import sys
from urllib.parse import quote

import pytest

from dashboard import scenes
from dashboard.reading import Visitor, names_in
from dashboard.scenes import DAY, TODAY
from deniable import Schema
from deniable_server.service.dashboard.words import date_text
from deniable_server.text.statement import statement
from deniable_shared import wire
from support.aggregator import Aggregator, clean_env, wait_until
from support.commands import deniable

SHOP = "apps/shop/metrics"
DRAWN = ("theme", "crashed", "minutes", "balance", "load", "mix", "used", "city", "odd", "searched")
VIEWS = ("", "/breakdown?by=label.version", "/compare?a=label.arm:control&b=label.arm:new")


def read_csv(server, link):
    reply = Visitor(server).get(link)
    assert reply.status == 200, reply.body
    return list(csv.DictReader(io.StringIO(reply.body.decode())))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("metric", DRAWN)
def test_every_view_states_its_terms_and_has_a_table_and_a_csv(server, visit, metric, view):
    page = visit(f"{SHOP}/{metric}{view}")
    listing = {each["name"]: each for each in server.get("/v1/apps/shop")["metrics"]}
    assert re.search(r"Reports [\d,]{5}", page.text)
    assert f"Epsilon per report {listing[metric]['epsilon']:g}" in page.text
    assert f"Mechanism {listing[metric]['mechanism']}" in page.text
    assert "the device-days in which a value was recorded" in page.text
    assert page.figures
    assert page.text.count(" Table ") == len(page.links["Download CSV"]) >= (1 if view else 2)
    assert all(read_csv(server, link) for link in page.links["Download CSV"])


def test_below_thirty_reports_a_page_gives_the_count_and_no_estimate(visit):
    for view in VIEWS[:2]:
        page = visit(f"{SHOP}/rare{view}")
        assert "12 reports arrived" in page.text
        assert not (page.figures or page.rows)
    page = visit(f"{SHOP}/minutes/compare?a=label.version:1.9&b=label.version:2.0")
    assert "version “1.9” has 1,200 reports, and version “2.0” has 5 reports" in page.text
    assert not (page.figures or page.rows)


def test_a_small_group_or_window_gets_no_estimate_either(visit):
    page = visit(f"{SHOP}/minutes/breakdown?by=label.version")
    (figure,) = page.figures
    assert names_in(figure) == ["1.9", "1.10", "2.0"]
    assert [mean is None for mean in figure["data"][0]["x"]] == [False, False, True]

    page = visit(f"{SHOP}/minutes")
    assert page.rows[date_text(TODAY - scenes.THIN_DAY * DAY)][:2] == ["12", "too few reports"]
    places = {x for trace in page.figures[1]["data"] for x in trace["x"]} - {None}
    assert places == set(range(7)) - {scenes.DAYS.index(scenes.THIN_DAY)}


def test_a_value_lost_in_the_noise_is_grey_and_says_what_would_resolve_it(visit):
    page = visit(f"{SHOP}/theme")
    bars = page.figures[0]
    assert names_in(bars) == ["dark", "light", "unused"]
    assert [each == "--noise" for each in bars["data"][0]["marker"]["color"]] == [
        False,
        False,
        True,
    ]
    assert page.rows["unused"][-1].startswith("In the noise")
    assert re.search(r"1 of 3 values cannot be told .* about [\d,]+ more reports", page.text)

    page = visit(f"{SHOP}/vague")
    assert page.figures[0]["data"][0]["marker"]["color"] == ["--noise"]
    assert re.search(r"lost in the noise.* About [\d,]+ more reports", page.text)


def test_a_new_epsilon_is_marked_and_its_reports_merged(visit):
    page = visit(f"{SHOP}/theme")
    assert f"The definition changed on {date_text(TODAY - scenes.CHANGE_DAY * DAY)}" in page.text
    assert "Reports 3,612" in page.text
    assert "Epsilon per report 2 and 1" in page.text
    (mark,) = page.figures[1]["layout"]["annotations"]
    assert (mark["text"], mark["x"]) == ("definition changed", 1.5)
    assert "definition changed" in visit(f"{SHOP}/theme/card").text
    assert "definition changed" not in visit(f"{SHOP}/crashed").text


def test_reports_of_an_older_meaning_are_left_out_and_one_link_away(visit):
    page = visit(f"{SHOP}/balance")
    assert "Reports 2,412" in page.text
    assert "Left out: 1,200 reports" in page.text
    older = visit(*page.links["Show those"])
    assert "Reports 1,200" in older.text
    assert "Values clipped to 0 to 50" in older.text
    assert visit(*older.links["Show the newest"]).text == page.text


def test_negative_numbers_stay_numbers(server, visit):
    page = visit(f"{SHOP}/balance")
    (row,) = read_csv(server, page.links["Download CSV"][0])
    assert float(row["low"]) < -40 < float(row["high"]) < 0
    assert page.figures[0]["data"][0]["x"] == [float(row["estimate"])]


def test_a_histogram_marks_the_quantiles_that_its_trend_and_csv_follow(server, visit):
    page, reply = visit(f"{SHOP}/load"), server.get(f"/v1/{SHOP}/load?by=window")
    median = next(each["estimate"] for each in reply["quantiles"] if each["name"] == "p50")
    histogram = page.figures[0]
    assert histogram["data"][0]["y"] == [each["estimate"] for each in reply["estimates"]]
    marks = {each["text"]: each["x"] for each in histogram["layout"]["annotations"]}
    assert marks["p50"] == pytest.approx(2 + (median - 200) / 200)
    assert page.rows["median"][:2] == [f"{median:.0f} ms", "200 to 400"]
    rows = read_csv(server, page.links["Download CSV"][1])
    first = {row["name"]: row for row in rows if row["window"] == rows[0]["window"]}
    assert float(first["p50"]["estimate"]) == reply["groups"][0]["quantiles"][2]["estimate"]


def test_pages_of_a_long_listing_leave_no_value_out(visit):
    seen, links = [], [f"{SHOP}/city?find=city-9"]
    while links:
        page = visit(*links)
        seen += names_in(page.figures[0])
        links = [link.partition("#")[0] for link in page.links.get("Next", ())]
    assert sorted(seen) == sorted(name for name in scenes.CITIES if "city-9" in name)
    assert "No value contains “paris”." in visit(f"{SHOP}/city?find=paris").text
    assert names_in(visit(f"{SHOP}/mix?find=coordinate+1").figures[0]) == ["coordinate 1"]


def test_a_thousand_equal_shares_give_no_false_verdict(visit):
    assert "No value differs by more than noise explains" in visit(f"{SHOP}/city{VIEWS[2]}").text


def test_a_comparison_offers_the_two_values_with_the_most_reports(visit):
    page = visit(f"{SHOP}/minutes/compare")
    (link,) = page.links["version"]
    assert link.endswith("?a=label.version:1.9&b=label.version:1.10")


@pytest.mark.parametrize(
    ("link", "status", "cause"),
    [
        ("apps/shp", 404, "did you mean 'shop'"),
        (f"{SHOP}/thme", 404, "did you mean 'theme'"),
        (f"{SHOP}/{quote('<script>')}", 404, "no metric '<script>'"),
        ("apps/shop?from=yesterday", 400, "“yesterday” is not a date"),
        ("apps/shop?to=9999-12-31T23:59-12:00", 400, "is not a date"),
        ("apps/shop?label.arm=nwe", 400, "'arm' never takes 'nwe'"),
        ("apps/shop/privacy?schema=9", 400, "'schema'"),
        (f"{SHOP}/theme?from=2026-02-01&to=2026-01-01", 400, "From is after To"),
        (f"{SHOP}/theme?confidence=95", 400, "Confidence cannot be '95'"),
        (f"{SHOP}/theme?step=year", 400, "“step” in the link cannot be 'year'"),
        (f"{SHOP}/theme?page=0", 400, "“page” in the link"),
        (f"{SHOP}/theme?candidate=x", 400, "Only a string metric"),
        (f"{SHOP}/theme/breakdown?by=window", 400, "“by” in the link"),
        (f"{SHOP}/theme/compare?a=label.arm:new", 400, "Side B is empty"),
        (f"{SHOP}/theme/compare?a=label.arm:new&b=label.arm:new", 400, "Both sides are arm “new”"),
    ],
)
def test_a_mistake_in_the_url_gets_a_page_that_names_it(visit, link, status, cause):
    assert cause in visit(link, status).text


def test_every_app_is_listed(visit):
    links = visit("").links
    assert (links["shop"], links["fresh"]) == (
        [f"{scenes.BASE}/apps/shop"],
        [f"{scenes.BASE}/apps/fresh"],
    )


def test_the_base_path_works_without_its_last_slash(server, visit):
    assert visit(Visitor(server).get(scenes.BASE).headers["Location"]).text == visit("").text


def test_the_privacy_statement_is_shown_for_each_schema(visit):
    newest = visit("apps/shop/privacy")
    for page, text in ((newest, scenes.SHOP), (visit(*newest.links["Schema 1"]), scenes.OLD_SHOP)):
        for section in statement(Schema.parse(text)):
            assert all(each in page.text for each in (*section.paragraphs, *section.bullets))
            assert all(page.rows[row[0]] == list(row[1:]) for row in section.table)


def test_a_new_server_leads_to_a_first_report_and_accounts_for_every_batch(tmp_path):
    with Aggregator() as server:
        visitor = Visitor(server)
        assert "deniable register metrics.toml" in visitor.visit("").text
        path = tmp_path / "metrics.toml"
        path.write_text(scenes.FRESH)
        assert deniable("register", path, "--data-dir", server.data_dir).status == 0
        assert visitor.get("").headers["Location"] == "/apps/fresh"
        assert "Sign out" not in visitor.visit("apps/fresh").text
        assert "until the day ends" in visitor.visit("apps/fresh/metrics/minutes").text

        code = re.search("<code>(import .*?)</code>", visitor.get("apps/fresh").body.decode(), re.S)
        env = clean_env(XDG_STATE_HOME=str(tmp_path), DO_NOT_TRACK="0", no_proxy="*")
        # The second run waits for a send that a busy machine kept the first from finishing.
        flush = f"import deniable; deniable.Client('metrics.toml', '{server.url}').flush(60)"
        for script in (html.unescape(code[1]), flush):
            subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
        assert "1 report arrived" in visitor.visit("apps/fresh/metrics/theme").text
        assert "No reports yet" not in visitor.visit("apps/fresh").text

        _check_ingest_health(server, visitor)
        _check_first_report_under_draws(server, visitor, path, env)


def _check_first_report_under_draws(server, visitor, path, env):
    path.write_text(scenes.DRAWN)
    assert deniable("register", path, "--data-dir", server.data_dir).status == 0
    code = re.search("<code>(import .*?)</code>", visitor.get("apps/drawn").body.decode(), re.S)
    script = html.unescape(code[1]) + "\n    client.flush(60)"
    subprocess.run([sys.executable, "-c", script], cwd=path.parent, env=env, check=True)
    assert "1 report arrived" in visitor.visit("apps/drawn/metrics/synced").text


def _check_ingest_health(server, visitor):
    before = int(
        re.search(
            r"Duplicate batches (\d+)", visitor.visit("ingest").text.partition("All apps")[2]
        )[1]
    )
    schema = Schema.parse(scenes.FRESH)
    server.post(scenes.send(server, schema, TODAY, {}, {"theme": ["dark"] * 4}))
    reports = [("theme", schema.definition("theme").id, [99])]
    for app in ("fresh", "unheard-of", "unheard-of"):
        server.post(wire.encode_batch(app, b"x" * 16, TODAY, {}, reports))
    server.post(wire.encode_batch("fresh", b"y" * 16, TODAY, {}, [("theme", b"?" * 8, [0])]))
    page = wait_until(
        lambda: (seen := visitor.visit("ingest")).text.count("Unknown ") == 2 and seen
    )
    by_app, _, text = page.text.partition("All apps")
    totals = dict(re.findall(r"(\w+ (?:reports|batches)) (\d+)", text))
    assert totals == {
        "Accepted reports": "5",
        "Accepted batches": "2",
        "Duplicate batches": str(before + 1),
        "Refused batches": "4",
        "Refused reports": "1",
    }
    own, _, stray = by_app.partition("No registered app")
    assert page.rows["Accepted reports"] == ["5", "5", "5"]
    assert "Refusals in the last hour" in own
    assert re.search(r"cell_out_of_range The report had a cell \D+ 1 1 1", own)
    assert re.search(r"theme\S* \S* ?Unknown definition 1 1", own)
    assert re.search(r"unknown_app The app is not registered\D+ 2 2 2", stray)
    assert "unheard-of Unknown app 2 2" in stray
