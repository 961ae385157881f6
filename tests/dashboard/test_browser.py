"""The dashboard as an analyst uses it, in headless Chromium."""

import csv
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from dashboard import scenes
from dashboard.scenes import DAY, HOSTILE, TODAY
from deniable_server.service.dashboard.words import iso_date
from support.aggregator import Aggregator
from support.browser import IS_DRAWN, watched_page

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def shared_page(server, browser):
    """One page for all the tests, because a new one compiles Plotly again."""
    with watched_page(browser, base_url=f"{server.url}/apps/shop/metrics/") as shared:
        yield shared


@pytest.fixture
def tab(server, shared_page):
    shared_page.request.post(f"{server.url}/sign-in", form={"token": server.read_token})
    shared_page.set_viewport_size(DESKTOP)
    shared_page.emulate_media(color_scheme="light")
    yield shared_page
    shared_page.unroute_all()
    problems, shared_page.problems[:] = list(shared_page.problems), []
    assert not problems


def show(tab, link):
    tab.goto(link)
    tab.wait_for_function(IS_DRAWN)


def follow(tab, action):
    with tab.expect_navigation():
        action()
    tab.wait_for_function(IS_DRAWN)


def press(tab, role, name):
    follow(tab, tab.get_by_role(role, name=name, exact=True).click)


def download(tab, panel):
    with tab.expect_download() as started:
        tab.locator(panel).get_by_role("link", name="Download CSV").click()
    with open(started.value.path(), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def bar_names(tab):
    return tab.locator("#estimates .ytick text")


def test_sign_in_leads_to_the_page_that_was_asked_for_and_sign_out_ends_it(server, page):
    wanted = f"{server.url}/apps/shop/privacy?schema=1"
    page.goto(wanted)
    page.get_by_label("Read token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not this server's read token.")
    assert page.context.cookies() == []

    page.get_by_label("Read token").fill(server.read_token)
    press(page, "button", "Sign in")
    assert page.url == wanted
    assert "403" in page.problems.pop()
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", scenes.BASE)
    assert server.read_token not in cookie["value"]

    press(page, "button", "Sign out")
    page.context.add_cookies([cookie])
    page.goto(wanted)
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    for path in ("/v1/apps", "/metrics"):
        assert page.request.get(server.url + path).status == 401


@pytest.mark.slow
def test_signing_in_on_another_port_leaves_the_first_signed_in(server, tab):
    tokens = {"DENIABLE_READ_TOKEN": "the-token-of-another-server"}
    with Aggregator(dev=False, flags=["--base-path", scenes.BASE], env=tokens) as other:
        tab.goto(f"{other.url}{scenes.BASE}/")
        tab.get_by_label("Read token").fill(tokens["DENIABLE_READ_TOKEN"])
        press(tab, "button", "Sign in")
        expect(tab.get_by_role("heading", level=1)).to_have_text("Apps")
    show(tab, "../privacy")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("Privacy statement")


def test_an_unknown_address_and_a_download_after_sign_in_has_ended_get_pages(server, tab):
    show(tab, "theme/nowhere")
    expect(tab.get_by_role("alert")).to_have_text("There is no page at this address.")
    assert "404" in tab.problems.pop()
    show(tab, "vague?label.version=2.0")
    tab.context.clear_cookies()
    follow(tab, tab.locator("#estimates .csv").click)
    tab.get_by_label("Read token").fill(server.read_token)
    press(tab, "button", "Sign in")
    assert tab.url.endswith("/vague?label.version=2.0")


def test_the_overview_loads_a_card_for_each_metric_in_turn_and_strings_last(server, tab):
    show(tab, f"{server.url}/apps/shop")
    metrics = [each["name"] for each in server.get("/v1/apps/shop")["metrics"]]
    expect(tab.locator(".card h2")).to_have_text(metrics)
    undrawn = tab.locator(".card:not(:has(.main-svg)) .message")
    expect(undrawn).to_have_text(["12 reports arrived. An estimate needs 30.", "No reports."])
    mean = server.get("/v1/apps/shop/metrics/minutes")["estimates"][0]["estimate"]
    expect(tab.locator("#card-minutes strong")).to_have_text(f"{mean:.1f}")

    timings = tab.evaluate("performance.getEntriesByType('resource').map((each) => each.toJSON())")
    cards = [each for each in timings if each["name"].endswith("/card")]
    assert len(cards) == len(metrics)
    assert cards[-1]["name"].endswith("/searched/card")
    assert all(earlier["responseStart"] <= later["startTime"] for earlier, later in pairwise(cards))


def test_a_card_that_the_server_is_too_busy_for_is_asked_for_again(server, tab):
    tab.route("**/theme/card*", lambda route: route.fulfill(status=503), times=1)
    tab.route("**/crashed/card*", lambda route: route.fulfill(status=500))
    show(tab, f"{server.url}/apps/shop?label.version=2.0")
    expect(tab.locator("#card-theme .message")).to_have_text("No reports.")
    expect(tab.locator("#card-crashed .message")).to_contain_text("This did not load")
    expect(tab.locator("#card-minutes .message")).to_contain_text("5 reports arrived")
    assert [re.search(r"50\d", each)[0] for each in tab.problems] == ["503", "500"]
    tab.problems.clear()


def test_a_session_that_ends_while_cards_load_leads_to_sign_in(server, tab):
    def end_session(route):
        tab.context.clear_cookies()
        route.fulfill(body="")

    tab.route("**/theme/card", end_session)
    tab.goto(f"{server.url}/apps/shop", wait_until="commit")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_filters_live_in_the_url_and_reach_the_chart_its_table_and_its_csv(server, tab):
    since = iso_date(TODAY - 4 * DAY)
    show(tab, "minutes")
    tab.get_by_label("From").fill(since)
    tab.get_by_label("arm").select_option("new")
    tab.get_by_label("Confidence").select_option("99%")
    press(tab, "button", "Apply")
    filters = f"?from={since}&label.arm=new&confidence=0.99"
    assert tab.url == f"{server.url}/apps/shop/metrics/minutes{filters}"

    reply = server.get(f"/v1/apps/shop/metrics/minutes{filters}&by=window")
    (mean,) = reply["estimates"]
    assert mean["low"] < scenes.MINUTES["new"] < mean["high"]
    drawn = tab.locator("#estimates .chart").evaluate("(chart) => chart.data[0]")
    assert drawn["x"] == [mean["estimate"]]
    assert drawn["error_x"]["array"] == [mean["high"] - mean["estimate"]]
    tab.locator("#estimates summary").click()
    expect(tab.get_by_role("cell", name=f"{mean['low']:.1f} to {mean['high']:.1f}")).to_be_visible()
    assert [float(row["high"]) for row in download(tab, "#estimates")] == [mean["high"]]
    assert [row["window"] for row in download(tab, "#trend")] == [
        group["key"]["window"] for group in reply["groups"]
    ]

    press(tab, "link", "Breakdown")
    assert tab.url.endswith(f"/breakdown{filters}")
    expect(tab.get_by_role("combobox", name="arm")).to_have_value("new")


def test_two_label_values_and_two_periods_are_compared_in_plain_words(tab):
    show(tab, "minutes/compare")
    press(tab, "link", "arm")
    verdict = tab.get_by_role("status")
    expect(verdict).to_contain_text("The mean is higher for arm “new” than for arm “control”")

    tab.get_by_label("Side A").select_option("new")
    tab.get_by_label("Side B").select_option("control")
    press(tab, "button", "Compare")
    expect(verdict).to_contain_text("The mean is lower for arm “control” than for arm “new”")
    (row,) = download(tab, "#difference")
    assert (
        float(row["low"]) < scenes.MINUTES["control"] - scenes.MINUTES["new"] < float(row["high"])
    )
    expect(verdict).to_contain_text(f"It is {-float(row['estimate']):.0f} min lower")

    press(tab, "link", "Two periods")
    days = [iso_date(TODAY - ago * DAY) for ago in (6, 4, 3, 0)]
    for field, day in zip(("A from", "A to", "B from", "B to"), days, strict=True):
        tab.get_by_label(field).fill(day)
    press(tab, "button", "Compare")
    assert tab.url.endswith("/compare?a={}/{}&b={}/{}".format(*days))
    expect(verdict).to_contain_text("No clear difference")
    expect(verdict).to_contain_text("That does not show that the two are equal.")


def test_a_thousand_categories_stay_readable_and_any_can_be_found(tab):
    show(tab, "city")
    expect(bar_names(tab)).to_have_count(20)
    assert bar_names(tab).first.text_content() == "city-0"
    boxes = bar_names(tab).evaluate_all("(all) => all.map((each) => each.getBoundingClientRect())")
    assert all(upper["bottom"] <= lower["top"] for upper, lower in pairwise(boxes))
    fills = tab.locator("#estimates .bars .point path").evaluate_all(
        "(all) => all.map((each) => each.style.fill)"
    )
    assert len(set(fills[3:])) == 1
    assert fills[3] not in fills[:3]

    tab.get_by_label("Find a value").fill("CITY-77")
    press(tab, "button", "Find")
    expect(bar_names(tab)).to_have_count(11)
    expect(tab.locator("#trend .legend li").first).to_have_text("city-77 (in the noise)")
    assert len(download(tab, "#estimates")) == 1000


def test_markup_and_formulas_in_names_stay_text(tab):
    show(tab, "odd")
    expect(tab.locator(".heading p")).to_have_text(HOSTILE[0])
    assert set(HOSTILE) <= set(tab.locator("#trend .legend li").all_text_contents())
    assert set(bar_names(tab).all_text_contents()) == set(HOSTILE)
    for at, name in enumerate(tab.locator("#estimates tbody th").all_text_contents()):
        tab.locator("#estimates .bars .point").nth(at).hover(force=True)
        expect(tab.locator("#estimates .hovertext")).to_contain_text(f"{name}: ")
    assert {row["name"] for row in download(tab, "#estimates")} == {
        *HOSTILE[:3],
        *("'=1+1", "'--ink", HOSTILE[5]),
    }

    show(tab, "odd/compare?a=label.source:store&b=label.source:" + scenes.HOSTILE_LABEL)
    expect(tab.get_by_role("status")).to_contain_text(scenes.HOSTILE_LABEL)
    expect(tab.locator("main :is(script, img, b, svg a)")).to_have_count(0)
    assert tab.evaluate("window.hacked") is None


def test_strings_are_discovered_or_asked_for(tab):
    show(tab, "searched")
    expect(bar_names(tab)).to_have_text([scenes.DISCOVERED, r"a\u202eb"])
    tab.get_by_label("Strings to estimate").fill(f"nobody\n\n{scenes.DISCOVERED}\n")
    press(tab, "button", "Apply")
    assert tab.url.endswith("?candidate=nobody&candidate=%3Cb%3Ehi%3C/b%3E")
    expect(bar_names(tab)).to_have_text([scenes.DISCOVERED, "nobody"])
    expect(tab.locator("#estimates .note").first).to_contain_text(
        "1 of 2 strings cannot be told from zero"
    )


def test_the_keyboard_alone_filters_and_opens_a_table(tab):
    def tab_to(selector):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                assert (
                    tab.evaluate("getComputedStyle(document.activeElement).outlineWidth") == "2px"
                )
                return
        pytest.fail(f"Tab never reached {selector}")

    show(tab, "load")
    tab_to("[name='label.arm']")
    tab.keyboard.press("ArrowDown")
    tab_to(".filters button")
    follow(tab, lambda: tab.keyboard.press("Enter"))
    assert tab.url.endswith("?label.arm=control")
    tab_to("#estimates summary")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("rowheader", name="median")).to_be_visible()


def test_charts_follow_the_colour_scheme_as_it_changes(tab):
    show(tab, "theme")
    paper = tab.locator("#trend .main-svg").first
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.emulate_media(color_scheme="dark")
    for surface in (tab.locator("#trend"), paper):
        expect(surface).to_have_css("background-color", "rgb(24, 28, 37)")


@pytest.mark.parametrize(
    "link",
    [
        "odd/breakdown?by=label.source",
        "load/compare?a=label.arm:control&b=label.arm:new",
        "../privacy",
        "../../fresh",
        "../../../ingest",
    ],
)
def test_a_page_fits_a_phone(tab, link):
    tab.set_viewport_size(PHONE)
    tab.emulate_media(color_scheme="dark")
    show(tab, link)
    for summary in tab.locator("summary").all():
        summary.click()
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    fields = tab.locator(":is(select, input, button):visible").evaluate_all(
        "(all) => all.map((each) => each.getBoundingClientRect())"
    )
    for one, other in pairwise(fields):
        assert one["right"] <= other["left"] or one["bottom"] <= other["top"]
