"""Code examples, taken from the documentation so that tests run the very lines."""

import re
from textwrap import dedent

from support.data import ROOT


def code_blocks(page):
    """Pairs of a language and its code. Blocks inside a list count too."""
    text = (ROOT / page).read_text("utf-8")
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [(language, dedent(code)) for language, code in found]
