"""The README's examples, run in an empty folder."""

import re

from support.aggregator import fetch
from support.docs import code_blocks
from support.guides import followed


def test_quick_start(tmp_path):
    install, *examples = code_blocks("README.md")
    assert 'pip install ".[server]"' in install[1]  # test_install.py runs that step
    with followed(examples, tmp_path) as (printed, url):
        reports = fetch(f"{url}/v1/apps/myapp/metrics/theme").json["reports"]
        overview = fetch(f"{url}/apps/myapp")

    started, own_report, _, fleet = printed
    assert "serve --dev" in started and "simulate metrics.toml --devices" in started
    assert ", 1 report\n" in own_report and "almost all noise" in own_report
    # Most of 200,000 devices run in the month, a third draw it, and a third of those this metric.
    assert 0.7 < reports / (200_000 / 3 / 3) < 1.03
    assert f", {reports:,} reports\n" in fleet
    assert overview.status == 200 and b"monthly_active" in overview.body
    assert re.search(r"^linux +[\d,]+ +dark +[\d.]+%", fleet, re.MULTILINE)
