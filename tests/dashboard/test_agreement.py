"""Real clients age over weeks, and the dashboard, the terminal and the site agree."""

import re
import time

import pytest
from playwright.sync_api import expect

from deniable import Client, Schema
from support.aggregator import Aggregator
from support.browser import watched_page
from support.commands import deniable
from support.seeded import seeded_entropy

TOML = (
    'format = 3\napp = "notes"\n[metrics.active]\ntype = "presence"\nwindow = "week"\nmax_age = 3'
)
WEEK, DEVICES = 7 * 86_400, 200


@pytest.mark.slow
def test_retention(browser, tmp_path):
    schema, first = Schema.parse(TOML), time.time() - 9 * WEEK
    with Aggregator(TOML, flags=["--late-days", 100]) as server:
        for device in range(DEVICES):
            options = {"state_dir": tmp_path / str(device), "strict": True, "exit_timeout": 60}
            for week in (week for week in range(3) if device % 2**week == 0):
                now = first + week * WEEK
                Client(schema, server.url, clock=lambda now=now: now, **options).close()
        headline = "50% run 1 week later and 25% run 2 weeks later"
        assert headline in deniable("query", "notes", "active", "--url", server.url).out
        with seeded_entropy(1):
            site = ("--out", tmp_path / "site", "--min-reports", 10)
            assert deniable("publish", "notes", "--url", server.url, *site).status == 0
        with watched_page(browser) as page:
            page.goto(f"{server.url}/apps/notes/metrics/active")
            expect(page.locator("main")).to_contain_text(headline)
            page.goto((tmp_path / "site/metrics/active.html").as_uri())
            shown = re.findall(r"(\d+)% run", page.locator("main").inner_text())
    # The site's counts have noise, which is seldom over 8 of these 200 devices.
    assert list(map(int, shown)) == pytest.approx([50, 25], abs=5)
