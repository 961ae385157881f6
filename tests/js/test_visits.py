"""Visits in Chromium as its users have it: with the back-forward cache, hidden tabs and signals."""

import json
import os
from threading import Event
from urllib.parse import urlencode
from uuid import uuid4

import msgpack
import pytest

from js import chromium
from js.kit import HERE, manifest_of
from support.aggregator import wait_until
from support.tap import tap

CRASHES = int(os.environ.get("CRASHES", "2"))
DEAF = "addEventListener('pageswap', (event) => event.stopImmediatePropagation())"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "content-type"}


@pytest.fixture
def server():
    def answer(request):
        if not request.body:
            return 204, CORS, b""
        batch = msgpack.unpackb(request.body)
        seen.batches.append(batch)
        seen.on_batch(batch)
        return 200, CORS, json.dumps({"id": batch["id"].hex()}).encode()

    with tap(answer) as seen:
        seen.batches, seen.on_batch = [], lambda _: None
        seen.cells = lambda metric: list(
            {b["id"]: r[2] for b in seen.batches for r in b["reports"] if r[0] == metric}.values()
        )
        yield seen


@pytest.fixture
def address(site, server):
    """Of a page of the site, whose script makes `client` and then runs `code`."""

    def address(code="", url=None, days=0, manifest=None, **options):
        arguments = json.dumps([manifest or manifest_of(HERE / "runs.toml"), url or server.url])
        script = f"""addEventListener("DOMContentLoaded", () => {{
            window.client = new deniable.Client(...{arguments}, {{
                ...{json.dumps(options)}, clock: () => Date.now() + {days} * 864e5 }});
            {code} }});
            addEventListener("pageshow", (event) => (window.wasCached = event.persisted));"""
        return f"{site.url}/{uuid4().hex}?{urlencode({'first': script})}"

    return address


@pytest.fixture
def page(tmp_path):
    with chromium.launched(tmp_path) as browser, chromium.watched_page(browser, False) as tab:
        yield tab


def follow_link(page, url):
    with page.expect_navigation():
        page.evaluate(
            """(href) => document.body.appendChild(
                Object.assign(document.createElement("a"), { href })).click()""",
            url,
        )


@pytest.mark.parametrize("knows_pageswap", [True, False])
def test_one_visit_through_four_pages_reports_its_last_step_as_it_leaves_by_a_link(
    page, address, server, site, knows_pageswap
):
    if not knows_pageswap:
        page.send("Page.enable")
        page.send("Page.addScriptToEvaluateOnNewDocument", source=DEAF)
    page.goto(address("client.record('pages', 1)"))
    page.evaluate("client.budget()")
    for step in ("opened", "joined", "paid"):
        follow_link(
            page, address(f"client.record('signup', '{step}'), client.record('pages', 0.5)")
        )
    page.evaluate("client.budget()")
    assert server.batches == []
    follow_link(page, site.url.replace("localhost", "127.0.0.1") + "/elsewhere")
    wait_until(lambda: len(server.batches) == 3)
    assert [server.cells(name) for name in ("signup", "pages", "visits")] == [[[2]], [[2]], [[0]]]
    page.go_back()
    assert page.evaluate("wasCached")
    assert page.evaluate("client.flush(60000)") and len({b["id"] for b in server.batches}) == 3


def test_a_hidden_page_takes_its_answer_back_and_a_discarded_one_still_counts(
    page, address, server
):
    def hide():
        other = page.context.new_page()
        other.bring_to_front()
        page.wait_for_function("document.hidden")
        page.evaluate("client.budget()")
        return other

    page.goto(address("client.record('signup', 'joined')"))
    hide()
    page.bring_to_front()
    page.wait_for_function("!document.hidden")
    page.evaluate("client.record('signup', 'paid')")
    other = hide()
    other.goto(address())
    other.evaluate("new Promise((resolve) => setTimeout(resolve, 1200))")
    assert server.batches == []  # the first tab is alive, and may yet be shown
    page.discard()
    other.goto(address())
    wait_until(lambda: server.cells("signup"))
    assert server.cells("signup") == [[2]]


@pytest.mark.slow
@pytest.mark.timeout(60 + 20 * CRASHES)
def test_a_browser_that_crashes_as_a_page_closes_never_randomizes_twice(address, server, tmp_path):
    """It is killed the moment that the report arrives. CRASHES=200 measures this."""
    manifest = manifest_of(HERE / "runs.toml")
    # So many cells that two randomizations would all but surely differ.
    manifest["metrics"][0]["parameters"] = {"size": 10**9, "odds": 1 << 25}
    for trial in range(CRASHES):
        arrived = Event()
        with chromium.launched(tmp_path / str(trial)) as browser:

            def kill(batch, browser=browser, arrived=arrived):
                if batch["reports"][0][0] == "signup":
                    browser.crash()
                    arrived.set()

            server.on_batch, tab = kill, chromium.Context(browser, False).new_page()
            tab.goto(address("client.record('signup', 'paid')", manifest=manifest))
            tab.evaluate("client.budget()")
            if trial % 2:  # as a page that was hidden and shown again just before
                tab.context.new_page().bring_to_front()
                tab.bring_to_front()
            tab.evaluate("setTimeout(() => location.assign('about:blank'), 20)")
            assert arrived.wait(60)
        server.on_batch = lambda _: None
        with chromium.launched(tmp_path / str(trial)) as browser:
            tab = chromium.Context(browser, False).new_page()
            tab.goto(address(days=1, manifest={**manifest, "metrics": []}))
            assert tab.evaluate("client.flush(60000)")
        sent = [
            (b["id"], r[2][0]) for b in server.batches for r in b["reports"] if r[0] == "signup"
        ]
        assert len(set(sent)) == 1
        server.batches.clear()


WORKER = """([site, manifest, url]) => new Promise((resolve) => {
    const script = `importScripts("${site}/client/js/dist/deniable.min.js");
        const client = new deniable.Client(${JSON.stringify(manifest)}, "${url}");
        client.record("theme", "dark");
        client.flush(60000).then(() => postMessage(0));`;
    new Worker(URL.createObjectURL(new Blob([script]))).onmessage = () => resolve();
})"""


@pytest.mark.parametrize("is_on", [True, False])
def test_a_worker_obeys_do_not_track(address, server, site, tmp_path, is_on):
    manifest = manifest_of(HERE / "tabs.toml")
    with chromium.launched(tmp_path, enable_do_not_track=is_on) as browser:
        tab = chromium.Context(browser, False).new_page()
        tab.goto(address(manifest=manifest))
        assert tab.evaluate("client.enabled()") is (False if is_on else None)
        tab.evaluate(WORKER, [site.url, manifest, server.url])
    assert server.cells("theme") == ([] if is_on else [[1]])


@pytest.mark.parametrize(
    "flags", [["--enable-automation"], [chromium.AS_A_PERSON[0], "--user-agent=Googlebot/2.1"]]
)
def test_robots_are_no_devices(address, server, tmp_path, flags):
    with chromium.launched(tmp_path, flags) as browser:
        tab = chromium.Context(browser, False).new_page()
        tab.goto(address())
        assert tab.evaluate("client.enabled().then((it) => client.close().then(() => it))") is False
        assert (tab.evaluate("indexedDB.databases()"), server.batches) == ([], [])


def test_a_page_is_no_device_until_it_is_shown(page, address, server):
    page.context.new_page().bring_to_front()
    page.goto(address("client.record('signup', 'paid')"))
    assert page.evaluate("client.budget().then(({ spent }) => [document.hidden, spent])") == [
        True,
        0,
    ]
    page.bring_to_front()
    page.wait_for_function("!document.hidden")
    page.evaluate("client.close()")
    assert server.cells("signup") == [[2]]


def test_a_path_is_a_url_of_the_same_site(page, address, site):
    page.goto(address(url="/stats"))
    page.evaluate("client.close()")
    assert "/stats/v1/reports" in dict(site.posts)
    page.problems.clear()
