"""`deniable query`: its tables, and the release gate."""

import io
import json
import re
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from deniable_server.cli import main
from support.commands import deniable
from support.schemas import HEADER, drawn_header
from support.sources import Source, id_of, schema_of

pytestmark = pytest.mark.quick

ARMS = ("--a", "label.arm:old", "--b", "label.arm:new")


def printed(*arguments):
    status, out, err = deniable("query", *arguments)
    assert status == 0, err
    return re.sub(" +", " ", out)


def test_presence_is_counted_exactly(shop):
    lines = printed("active").splitlines()
    assert lines[0] == "active: presence, counted exactly, 800 devices a day"
    assert lines[2].endswith("-01 800 200")


def test_a_funnel_has_conversions_in_groups_and_comparisons(shop):
    by_arm = printed("signup", "--by", "label.arm")
    assert re.search(r"^old 400 joined paid (49|50)\.\d% [\d.]+% to [\d.]+%$", by_arm, re.M)
    assert re.search(r"^joined paid .* p = .*, significant$", printed("signup", *ARMS), re.M)


def test_a_crosstab_by_side(shop):
    assert re.search(r"^pro (49|50)\.", printed("by_plan", "--only", "plan"), re.M)
    given = printed("by_plan", "--given", "plan:pro")
    assert "the given value are" in given and re.search(
        r"^p50: [\d.]+ \(250 to 500\)$", given, re.M
    )
    for rest in ((), ARMS):
        assert "its base is in the noise" in printed("by_plan", "--given", "plan:team", *rest)


def test_quantile_intervals_are_whole_buckets(shop):
    by_arm = printed("startup", "--by", "label.arm")
    assert re.search(r"^old 400 p50 [\d,.]+ 500 to 1,000,000$", by_arm, re.M)
    compared = printed("startup", *ARMS)
    assert "p50: unknown (up to -250), significant" in compared and "lower in b" in compared


def test_a_filled_set_is_noted(shop):
    (note,) = shop.client.get("/v1/apps/notes/metrics/used").json["notes"]
    assert note in printed("used")


def test_merges_rates_and_what_is_left_out_are_said(served):
    split = schema_of(type="boolean")
    old = schema_of(type="category", values=["a", "b"], epsilon=1)
    new = schema_of(drawn_header(draws=1), type="category", values=["a", "b", "\x1b[2J"])
    served.source = Source(split, old, new).report(split, [(True, 5)])
    served.report(old, [("a", 40)]).report(new, [("a", 40)])
    out = printed()
    assert "epsilon 1 to 8, drawn in 1 day of 365, 80 reports" in out
    assert r"gained '\x1b[2J'" in out and "\x1b" not in out
    assert f"Left out: 5 reports of definition {id_of(split)} (type changed from" in out
    assert "An older definition is on view" in printed("--definition", id_of(split))


def test_csv_is_escaped_on_a_terminal_and_exact_in_a_file(served):
    schema = schema_of(type="category", values=["\x1b]0;x\x07", "Zürich\x9b"])
    served.source = Source(schema).report(schema, [("Zürich\x9b", 1)])

    def written(is_terminal):
        stream = io.TextIOWrapper(io.BytesIO(), "utf-8" if is_terminal else "ascii", newline="\r\n")
        stream.isatty = lambda: is_terminal
        with redirect_stdout(stream):
            assert main(["query", "--format", "csv"]) == 0
        return stream.buffer.getvalue()

    assert rb"\x1b]0;x\x07" in written(True) and "Zürich\\x9b".encode() in written(True)
    assert written(False) == served.client.get("/v1/apps/notes/metrics/m?format=csv").data
    assert printed("--format", "rows").isascii()


def test_one_command_exports_every_metric(shop):
    rows = json.loads(printed("--format", "rows", "--from", "-9999d", "--by", "month"))
    assert {row["metric"] for row in rows} == set(shop.schemas("notes")[0].entries)
    assert "startup,p95," in printed("notes", "--format", "csv", "--part", "quantiles")


def test_looks_any_widens_a_comparison(shop):
    def width(*looks):
        reply = json.loads(printed("minutes", *ARMS, *looks, "--format", "json"))
        return reply["estimates"][0]["high"] - reply["estimates"][0]["low"]

    assert width() == width("--looks", "one") and width("--looks", "any") > 1.2 * width()


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("crashed", "--fail-if", "higher"), 3),
        (("crashed", "--fail-if", "lower"), 0),
        (("crashed", "--fail-if", "lower", "--name", "false"), 3),
        (("crashed", "--fail-if", "higher", "--format", "csv"), 3),
        (("minutes", "--fail-if", "lower"), 3),
        (("minutes", "--fail-if", "higher", "--name", "mean"), 0),
        (("used", "--fail-if", "higher", "--name", "add"), 0),
        (("startup", "--fail-if", "lower", "--name", "p50"), 3),
        (("startup", "--fail-if", "higher", "--name", "p50"), 0),
        (("signup", "--fail-if", "lower", "--name", "joined:paid"), 3),
        (("plugin", "--fail-if", "higher", "--name", "bad"), 0),
        (("plugin", "--fail-if", "higher", "--name", "fe"), 3),
    ],
)
def test_the_gate_exits_with_3_on_a_finding(shop, arguments, status):
    outcome = deniable("query", *arguments, *ARMS)
    verdict = outcome.err if "csv" in arguments else outcome.out.splitlines()[-1]
    assert outcome.status == status and verdict.startswith("Finding" if status else "No finding")


@pytest.mark.parametrize("shipped", [0, 50])
def test_the_gate_refuses_sides_that_no_report_can_make_comparable(served, shipped):
    old, new = (schema_of(type="number", range=[0, high]) for high in (1, 2))
    served.source = Source(old, new).report(old, [(0, 50)])
    if shipped:
        served.report(new, [(2, shipped)], "2026-01-02")
    gate = ("query", "m", "--a", "/2026-01-01", "--b", "2026-01-02/", "--fail-if", "higher")
    status, _, err = deniable(*gate)
    assert status == 1 and "all of a's reports are of a definition that is left out" in err


@pytest.mark.parametrize(
    ("window", "flags", "start"),
    [
        ("month", ("--from", "2026-01-10", "--to", "2026-01-31"), "2026-01-01"),
        ("week", ("--from", "2026-01-06", "--to", "2026-01-11"), "2026-01-05"),
        ("month", ("--a", "2026-01-01/2026-01-09", "--b", "2026-01-10/2026-01-19"), "2026-01-01"),
        ("month", ("--from", "2026-01-10", "--to", "2026-02-01"), None),
        ("day", ("--from", "2026-01-10", "--to", "2026-01-10"), None),
        ("month", ("--from", "9999-12-31"), None),
        ("month", ("--from", "0001-01-01", "--to", "0001-01-02"), None),
    ],
)
def test_a_range_in_which_no_window_starts_says_so(served, window, flags, start):
    schema = schema_of(type="presence", window=window, epsilon=None)
    served.source = Source(schema).report(schema, [(0, 5)])
    said = re.findall(rf"no {window} starts in this range. Start it at (\S+)", printed(*flags))
    assert said == ([start] if start else [])


def test_several_definitions_may_be_named_in_one_list(served):
    schemas = [schema_of(HEADER, type="category", values=["a", last]) for last in "bcd"]
    served.source = Source(*schemas)
    for count, schema in zip((1, 2, 4), schemas, strict=True):
        served.report(schema, [("a", count)])
    first, second, _ = map(id_of, schemas)
    repeated = printed("--definition", first, "--definition", second)
    assert ", 3 reports" in repeated and printed("--definition", f"{first},{second}") == repeated


def test_the_gate_passes_what_only_one_look_would_find(served):
    schema = schema_of(type="boolean", epsilon=20)
    served.source = Source(schema).report(schema, [(True, 100), (False, 100)])
    served.report(schema, [(True, 126), (False, 74)], "2026-01-02")
    days = ("m", "--a", "/2026-01-01", "--b", "2026-01-02/")
    assert ", significant" in printed(*days)
    assert "No finding" in printed(*days, "--fail-if", "higher")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("crashed", *ARMS, "--by", "week"), "a comparison has no groups"),
        (("crashed", "--fail-if", "higher"), "add --a and --b"),
        (("crashed", "--looks", "any"), "add --a and --b"),
        (("crashed", *ARMS, "--fail-if", "higher", "--looks", "one"), "implies --looks any"),
        (("crashed", *ARMS, "--name", "true"), "add --fail-if"),
        (("crashed", *ARMS, "--fail-if", "higher", "--name", "ture"), "did you mean 'true'"),
        (("signup", *ARMS, "--fail-if", "higher"), "needs a --name"),
        ((*ARMS, "--fail-if", "higher"), "takes one metric"),
        (("by_plan", "--part", "quantiles", "--format", "csv"), "shown by `only` or `given`"),
        (("crashed", "--part", "quantiles"), "needs --format csv"),
        (("crashed", "--part", "quantiles", "--format", "csv"), "'crashed' has no quantiles"),
    ],
)
def test_flags_that_do_not_go_together(shop, arguments, cause):
    status, _, err = deniable("query", *arguments)
    assert status == 1 and cause in err


def test_the_command_needs_nothing_of_the_server_extra(shop):
    code = (
        "import sys; sys.modules.update(numpy=None, msgspec=None, flask=None)\n"
        "from deniable_server.cli import main; sys.exit(main(['query']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0 and "signup: funnel" in done.stdout, done.stderr
