"""The aggregator's pages in docs/ say what the code does."""

import json
import re

from deniable_server import defaults
from deniable_server.runtime.settings import OPTIONS, Settings
from support.data import ROOT
from support.docs import code_blocks
from support.schemas import HEADER, metric_toml

EXAMPLE = HEADER.replace("notes", "example") + metric_toml(
    "theme", type="category", values=["light", "dark"]
)
# How the manual words the defaults that are empty or zero.
IN_WORDS = {
    "dev": "off",
    "accept_lost_reports": "off",
    "mixer": "none",
    "late_days": "30, or 120 for a month",
    "base_path": "none",
    "gateway_keys": "gateway-keys.json` in the data folder",
    "redis": "embedded",
    "shards": "1, or 64 on a cluster",
    "replicas": "0",
    "retention_days": "for ever",
}


def test_the_example_batch_is_accepted(served, tmp_path, monkeypatch, capsys):
    (tmp_path / "metrics.toml").write_text(EXAMPLE)
    served.register(EXAMPLE)
    blocks = dict(code_blocks("docs/specification.md"))
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"].replace(defaults.URL, served.url), {})
    reply = json.loads(capsys.readouterr().out)
    assert reply["accepted"] == 1 and reply.keys() == json.loads(blocks["json"]).keys()


def test_every_setting_is_listed_with_its_default():
    shown = {}
    for line in (ROOT / "docs/operations.md").read_text().splitlines():
        if row := re.match(r"\| `--([\w-]+)` \| (.+?) \|", line):
            shown[row[1].replace("-", "_")] = row[2].strip("`")
    actual = {name: getattr(Settings, name) for name in OPTIONS}
    assert shown == {n: IN_WORDS[n] if not value else str(value) for n, value in actual.items()}


def test_every_refusal_of_a_batch_is_listed():
    parts = ("service/ingest/*.py", "service/gateway/*.py", "service/d*.py", "runtime/*.py")
    files = [file for part in parts for file in (ROOT / "server/deniable_server").glob(part)]
    source = "".join(file.read_text() for file in files)
    codes = set(re.findall(r'ApiError\(\s*\w+,\s*"(\w+)"', source))
    assert len(codes) > 10
    pages = (ROOT / "docs/specification.md").read_text()
    assert codes <= set(re.findall(r"`(\w+)`", pages))
