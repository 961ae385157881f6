"""The documentation's links lead somewhere, and its schemas load."""

import re

import pytest

from deniable import Schema
from support.data import ROOT
from support.docs import code_blocks

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    source = ROOT / page
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", source.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = source.parent / path if path else source
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []


@pytest.mark.parametrize("page", ["docs/schema.md", "docs/mixer.md"])
def test_schemas(page):
    examples = [code for language, code in code_blocks(page) if language == "toml"]
    assert examples
    for code in examples:
        assert Schema.parse(code).metrics


def test_the_manual_stays_short():
    assert len(PAGES[1:]) <= 20
    assert sum(len((ROOT / page).read_text("utf-8").split()) for page in PAGES[1:]) <= 28_000
