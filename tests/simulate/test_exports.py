"""Exports with more than one header row or table: each is refused, with a flag that reads it."""

import re

import pytest

from support.schemas import metric_toml

pytestmark = pytest.mark.quick

THEME = {"type": "category", "values": ["dark", "light", "else"], "other": "else"}
FLAG = {"type": "boolean", "if_unrecorded": False}
NUMBER = {"type": "number", "range": [0, 100], "if_unrecorded": 0}
HALF_DARK = {"dark": 0.5, "light": 0.5, "else": 0}
JANUARY = "# Period: January\nDay,M\n1,10\n2,10\n"

EXPORTS = {
    "question and id rows": (
        THEME,
        'Started,M\nStart date,Which theme do you use?\n"{""Id"":""started""}","{""Id"":""M""}"\n'
        "2026-01-05 10:00:00,dark\n2026-01-05 11:00:00,light\n",
        HALF_DARK,
    ),
    "question in one column": (THEME, "M\nYour theme\ndark\nlight\n", HALF_DARK),
    "question over two lines": (THEME, 'Id,M\nId,"1. Theme\n(one)"\n1,dark\n2,light\n', HALF_DARK),
    "answers as subheadings": (
        THEME,
        "Id,M,Which do you like?,Note\n,Response,dark,\n1,dark,dark,\n2,light,,\n",
        HALF_DARK,
    ),
    "descriptions": (FLAG, "Who,M\nName,Crashed\nAl,yes\nBo,no\n", {"true": 0.5, "false": 0.5}),
    "bare units": (NUMBER, "Day,M\nday,ms\n1,10\n2,10\n", {"mean": 10}),
    "types": (NUMBER, "Day,M\nint,int\nKey,Users\n1,10\n2,10\n", {"mean": 10}),
    "two tables": (NUMBER, f"{JANUARY}\n# Period: January\nDay,New\n1,2\n2,2\n", {"mean": 10}),
    "a wider table": (NUMBER, f"{JANUARY}\nDay,New,Old\n1,2,3\n", {"mean": 10}),
    "a wider table at once": (NUMBER, f"{JANUARY}Week,New,Old\n1,2,3\n", {"mean": 10}),
    "no gap": (NUMBER, f"{JANUARY}Day,New\n1,2\n", {"mean": 10}),
    "the same header": (NUMBER, f"{JANUARY}\n# Paying users\nDay,M\n1,2\n", {"mean": 10}),
    "a padded title": (NUMBER, "Who,M\nAl,10\nBo,10\n,\nPaying,\nWho,M\nAl,2\n", {"mean": 10}),
    "tables of words": (THEME, "Who,M\nAl,dark\nBo,light\n\nWho,OS\nAl,bsd\n", HALF_DARK),
    "a footnote": (NUMBER, "Who,M\nAl,10\nBo,10\n\nSource: the shop\n", {"mean": 10}),
    "a total on top": (NUMBER, "Day,M\nTotals,20\n1,10\n2,10\n", {"mean": 10}),
    "an average": (NUMBER, "Day,M\n1,5\n2,15\nAverage,99\n", {"mean": 10}),
}


@pytest.fixture
def run(simulate, schema_file, csv_file):
    def run(keys, content, *options):
        schema = schema_file(metric_toml(**keys), metric_toml("old", **NUMBER))
        return simulate(schema, "--csv", csv_file(content), "--json", *options)

    return run


@pytest.mark.parametrize(("keys", "content", "truths"), EXPORTS.values(), ids=EXPORTS)
def test_the_flag_that_a_refusal_offers_gives_the_right_result(run, keys, content, truths):
    refused = run(keys, content)
    assert refused.status == 1 and "quotes" not in refused.err
    lines = re.search(r"--skip ([\d-]+)", refused.err)[1]
    assert run(keys, content, "--skip", lines).truths() == truths


def test_a_later_table_is_read_by_skipping_to_it(run):
    content = JANUARY + "3,10\n" * 300 + "\nDay,M\n1,2\n"
    assert "--skip 1-305" in run(NUMBER, content).err
    assert run(NUMBER, content, "--skip", "1-305").truths() == {"mean": 2}


def test_an_earlier_table_is_not_taken_for_a_title(run):
    assert "--skip 6-" in run(NUMBER, f"{JANUARY}\nDay,M,Old\n1,2,3\n").err
    assert run(NUMBER, "Day,New\n1,2\n\nDay,M\n1,10\n").truths() == {"mean": 10}


def test_all_rows_overrules_a_doubt(run):
    content = "M\nsepia\ndark\nlight\ndark\n"
    assert "--all-rows" in run(THEME, content).err
    assert run(THEME, content, "--all-rows").truths()["else"] == 0.25


@pytest.mark.parametrize(
    "content",
    [
        "Id,M\n1,sepia\n2,dark\n3,light\n4,dark\n",
        "M\nsepia\ndark\nsepia\ndark\nlight\ndark\nlight\ndark\n",
        "Who,M\nAl,dark\n\nBo,light\n\nCy,dark\nDi,sepia\n",
    ],
)
def test_an_unlisted_value_or_a_blank_line_alone_raises_no_doubt(run, content):
    assert run(THEME, content).truths() == {"dark": 0.5, "light": 0.25, "else": 0.25}
