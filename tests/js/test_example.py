"""examples/web, as its user meets it."""

from urllib.parse import urlencode

import pytest

from js.browsers import excuse_being_offline
from js.kit import NOON, only_day

pytestmark = pytest.mark.slow

AS_A_PERSON = "Object.defineProperties(navigator, { webdriver: {}, userAgent: { value: 'any' } })"
BOX = "document.getElementById('consent')"
SENT = "document.querySelectorAll('#history li').length"


def visit(page, site, first="", minutes=0):
    script = f"{AS_A_PERSON}; Date.now = () => {(NOON + 60 * minutes) * 1000}; {first}"
    page.goto(f"{site.url}/examples/web/index.html?{urlencode({'first': script})}")
    page.wait_for_function("document.getElementById('budget').textContent")
    return page


def test_it_records_offline_and_is_counted_once_after_a_reload(page, site, aggregator):
    def counted():
        return aggregator.get(f"/v1/apps/scratchpad/metrics/theme?{only_day(NOON)}")["reports"]

    before = counted()
    visit(page, site).click("#consent")
    page.context.set_offline(True)
    page.click("[value=dark]")
    page.wait_for_function("/theme: perhaps/.test(document.getElementById('pending').textContent)")
    assert counted() == before

    page.context.set_offline(False)
    for minutes in (1, 2):  # each is past the last page's backoff
        assert visit(page, site, minutes=minutes).evaluate(f"{BOX}.checked")
        page.click("[value=sepia]")
        page.wait_for_function(f"{SENT} === 1")
    assert "2 spent" in page.inner_text("#budget")
    assert counted() == before + 1
    excuse_being_offline(page)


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
