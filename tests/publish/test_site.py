"""A site from a real aggregator, opened from the disk in a browser."""

import time
from urllib.parse import unquote, urlsplit

import pytest

from deniable import Schema
from deniable_shared import entropy, wire
from deniable_shared.windows import start_of
from support.aggregator import Aggregator
from support.browser import watched_page
from support.commands import deniable
from support.schemas import EXAMPLE_KEYS, HEADER_2, metric_toml
from support.seeded import seeded_entropy
from support.sources import DAY, cells_of

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "com.example.editor.plugins.markdown.preview.with.a.very.long.name"
METRICS = {name: {"type": name, **keys} for name, keys in EXAMPLE_KEYS.items()}
METRICS["category"] |= {"values": [MARKUP, "=1+1", LONG], "description": MARKUP}
METRICS["number"] |= {"unit": "</b>"}
TEXT = HEADER_2 + "".join(
    metric_toml(name, **keys, epsilon=None if name == "presence" else 6)
    for name, keys in METRICS.items()
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    schema, folder = Schema.parse(TEXT), tmp_path_factory.mktemp("site")
    flags = ["--workers", 1, "--late-days", 110]
    with Aggregator(TEXT, dev=False, flags=flags) as server, pytest.MonkeyPatch.context() as patch:
        for days in (0, 40, 72, 104):
            reports = []
            for name, metric in schema.entries.items():
                first, second = metric.definition.type.probes()[:2]
                with seeded_entropy(days):
                    cells = cells_of(schema, name, [(first, 150 + days), (second, 100)])
                reports.append((name, metric.definition.id, cells.tobytes()))
            window = start_of("day", time.time() - days * DAY)
            batch = wire.encode_batch("notes", entropy.token(16), window, {}, reports)
            assert server.post(batch, bulk=True).status == 200
        patch.setenv("DENIABLE_READ_TOKEN", server.read_token)
        status, out, err = deniable("publish", "notes", "--url", server.url, "--out", folder)
        assert status == 0 and "funnel: 3 months published, 0 withheld" in out, err
    return folder


def test_the_files_hold_every_part_and_nothing_of_the_server(site):
    assert "p95" in (site / "metrics/distribution.quantiles.csv").read_text()
    assert "opened,signed_up" in (site / "metrics/funnel.conversions.csv").read_text()
    assert ",'=1+1," in (site / "estimates.csv").read_text()
    everything = "".join(path.read_text() for path in site.rglob("*.*"))
    assert not any(text in everything for text in (Aggregator.read_token, "127.0.0.1", "<script"))


@pytest.mark.slow
def test_every_page_fits_a_phone_and_needs_only_its_own_file(site, browser):
    pages = sorted(site.rglob("*.html"))
    assert len(pages) == len(METRICS) + 2
    with watched_page(browser, viewport={"width": 340, "height": 700}) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        for path in pages:
            page.goto(path.as_uri())
            page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, path.name
            for link in page.eval_on_selector_all("a", "all => all.map(each => each.href)"):
                assert (site / unquote(urlsplit(link).path)).is_file(), link
            assert page.locator("img").count() == 0
        assert requested == [path.as_uri() for path in pages]

        page.goto((site / "index.html").as_uri())
        page.get_by_role("link", name="category").click()
        latest = page.locator("details[open]")
        assert LONG in latest.inner_text()
        assert MARKUP in latest.inner_text() and page.locator("svg .interval").count() == 6
        page.get_by_role("link", name="Privacy statement").click()
        assert MARKUP in page.locator("main").inner_text()
