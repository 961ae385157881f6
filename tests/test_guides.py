"""Each task's page, command by command."""

import pytest

from support.docs import code_blocks
from support.guides import followed

LAST_WORDS = {
    "javascript": "",
    "java": "",
    "releases": "rules out",
    "experiments": "signed_up",
    "publishing": "Wrote site/index.html",
    "operations": "backup.jsonl.gz",
    "mixer": "failed: boolean",
    "tools": "fits its channel",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", LAST_WORDS)
def test_the_commands_work(page, tmp_path):
    commands = [each for each in code_blocks(f"docs/{page}.md") if each[0] == "sh"]
    with followed(commands, tmp_path) as (printed, _):
        assert LAST_WORDS[page] in printed[-1] and "Nothing to estimate" not in printed[-1]
