"""examples/web, as its user meets it."""

from urllib.parse import urlencode

import pytest

from js.kit import NOON
from support.aggregator import wait_until

pytestmark = pytest.mark.slow

AS_A_PERSON = "Object.defineProperties(navigator, { webdriver: {}, userAgent: { value: 'any' } })"
BOX = "document.getElementById('consent')"


def visit(page, site, first="", flag=""):
    script = f"{AS_A_PERSON}; Date.now = () => {NOON * 1000}; {first}"
    page.goto(f"{site.url}/examples/web/index.html?{urlencode({'first': script})}{flag}")
    page.wait_for_function("document.getElementById('budget').textContent")
    return page


def test_a_rehearsal_shows_what_waits_and_sends_it_as_the_visit_ends(page, site, aggregator):
    def counted():
        return aggregator.get("/v1/apps/scratchpad/metrics/keystrokes")["reports"]

    before = counted()
    visit(page, site, flag="&rehearsal").click("#consent")
    page.click("[value=dark]")
    page.wait_for_function("/theme: still/.test(document.getElementById('pending').textContent)")
    assert counted() == before
    page.goto("about:blank")
    wait_until(lambda: counted() == before + 1)


def test_every_tab_shows_the_answer_that_any_was_given(page, site):
    other = visit(page.context.new_page(), site)
    visit(page, site).click("#consent")
    other.wait_for_function(f"{BOX}.checked")
    other.click("#consent")
    page.wait_for_function(f"!{BOX}.checked")


def test_under_global_privacy_control_no_yes_can_be_stored(page, site):
    signal = "Object.defineProperty(navigator, 'globalPrivacyControl', { value: true })"
    visit(page, site, signal).evaluate(f"{BOX}.click()")
    assert "Your browser asks" in page.inner_text("#notice")
    assert not visit(page, site).evaluate(f"{BOX}.checked")
    labels = page.evaluate("fetch('manifest.json').then((reply) => reply.json())")["labels"]
    consent_text = page.inner_text("label")
    for name, label in labels.items():
        assert all(word in consent_text for word in (name, *label["values"]))
