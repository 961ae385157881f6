"""History across releases: which definitions merge, and what the reply says of it."""

import re

import pytest

from deniable_server.query.answers import answer_each, run_comparison
from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.caveats import app_silence_notes
from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import Query
from support.schemas import EXAMPLE_KEYS, HEADER, HEADER_2, drawn_header
from support.sources import SAMPLED, Source, id_of, moment, schema_of, shares

pytestmark = pytest.mark.quick

LATER = "2026-02-01"


def category(*values, header=HEADER_2, **keys):
    return schema_of(header, type="category", values=list(values), **keys)


def near(**expected):
    return pytest.approx(expected, abs=0.03)


def included(reply):
    return [each["included"] for each in reply["definitions"]]


def test_a_set_that_gains_a_value_keeps_its_reports():
    old = schema_of(HEADER, type="set", values=["add", "list"], max_items=1)
    new = schema_of(type="set", values=["add", "list", "sync"], max_items=1)
    source = Source(old, new).report(old, [("add", 600)])
    alone = source.ask()
    assert (alone["reports"], alone["changes"], alone["is_newest"]) == (600, [], True)

    reply = source.report(new, [("sync", 200)], LATER).ask()
    assert shares(reply) == near(add=0.75, list=0, sync=0.25)
    (change,) = reply["changes"]
    assert f"gained 'sync' on {LATER}. 200 reports could have had it and 600 could not" in change
    apart = source.ask(definitions=tuple(re.findall(r"definition=(\w+)", change)))
    assert shares(apart) == near(add=0, list=0, sync=1)


@pytest.mark.parametrize("withdrawn", ["abcd", "ab", "cba"])
def test_after_a_rollback_a_change_is_dated_from_the_withdrawn_release(withdrawn):
    first, second = category(*"abc"), category(*withdrawn)
    source = Source(second, first).report(first, [("a", 5)]).report(second, [("a", 5)], LATER)
    (change,) = source.ask()["changes"]
    assert LATER in change and "gained" not in change and "lost" not in change


def test_reordered_values_are_matched_by_name():
    old, new = category("a", "b", "c"), category("c", "a", "b")
    source = Source(old, new).report(old, [("a", 300)]).report(new, [("c", 100)], LATER)
    reply = source.ask()
    assert list(shares(reply)) == ["c", "a", "b"] and shares(reply) == near(a=0.75, b=0, c=0.25)
    assert f"reordered on {LATER}" in reply["changes"][0]


def test_only_definitions_with_selected_reports_fold_a_value_into_other():
    old, new = category("a", "gone", "rest", other="rest"), category("a", "b", "rest", other="rest")
    source = Source(old, new).report(old, [("b", 100), ("gone", 100)])
    source.report(new, [("a", 100), ("b", 100)], LATER)
    reply = source.ask()
    assert shares(reply) == near(a=0.25, rest=0.75)
    gained, lost = reply["changes"]
    assert "gained 'b'" in gained and f"lost 'gone' on {LATER}" in lost and "as 'rest'" in lost
    assert shares(source.ask(first=moment(LATER))) == near(a=0.5, b=0.5, rest=0)
    assert shares(source.ask(last=moment(LATER) - 1)) == near(a=0, gone=0.5, rest=0.5)


def test_edges_merge_on_those_that_all_have():
    oldest, old, new = (schema_of(type="distribution", edges=e) for e in ([1, 2], [2, 3], [3, 4]))
    source = Source(oldest, old, new).report(oldest, [(1.5, 100)]).report(old, [(2.5, 300)], LATER)
    assert shares(source.ask()) == near(**{"(-inf,2)": 0.25, "[2,inf)": 0.75})
    reply = source.report(new, [(9, 100)], "2026-03-01").ask()
    assert included(reply) == [True, True, False]
    assert shares(reply) == near(**{"(-inf,3)": 0.75, "[3,inf)": 0.25})
    assert "edges gained 4" in reply["changes"][0] and "are joined" in reply["changes"][0]


def test_a_side_of_a_crosstab_merges_and_is_named():
    keys = EXAMPLE_KEYS["crosstab"]
    old = schema_of(type="crosstab", **keys)
    rows = {"name": "plan", "values": ["free", "pro", "team"]}
    new = schema_of(type="crosstab", rows=rows, columns=keys["columns"])
    source = Source(old, new).report(old, [(("pro", 1), 300)]).report(new, [(("team", 1), 100)])
    reply = source.ask(only="plan")
    assert shares(reply) == near(free=0, pro=0.75, team=0.25)
    assert "values of plan gained 'team'" in reply["changes"][0]


def test_both_sides_of_a_comparison_share_one_merge():
    old, new = category("a", "b"), category("c", "b", "a")
    source = Source(old, new).report(old, [("a", 200)]).report(new, [("c", 200)], LATER)
    sides = Query(last=moment(LATER) - 1), Query(first=moment(LATER))
    reply = run_comparison(source, "notes", "m", *sides)
    assert shares(reply) == near(a=-1, b=0, c=1) and "gained 'c'" in reply["changes"][0]


def test_under_format_1_values_merge_only_when_asked():
    old, new = category("a", "b", header=HEADER), category("a", "b", "c", header=HEADER)
    source = Source(old, new).report(old, [("a", 100)]).report(new, [("c", 100)])
    assert (source.ask()["reports"], source.ask()["changes"]) == (100, [])
    assert shares(source.ask(definitions=(id_of(old), id_of(new)))) == near(a=0.5, b=0, c=0.5)


@pytest.mark.parametrize(
    ("keys", "difference"),
    [
        ({"other": "b"}, "other changed from unset to 'b'"),
        ({"collect": "last"}, "collect changed from 'first' to 'last'"),
        ({"scope": "run", "collect": "first"}, "scope changed from 'window' to 'run'"),
    ],
)
def test_any_other_change_splits_and_its_cells_are_not_read(keys, difference):
    old, new = category("a", "b", description="Old"), category("a", "b", description="New", **keys)
    source = Source(old, new).report(old, [("a", 50)]).report(new, [("b", 10)], LATER)
    reply = source.ask()
    assert source.cells_read == [id_of(new)]
    left_out = reply["definitions"][1]
    assert (reply["reports"], left_out["reports"], left_out["included"]) == (10, 50, False)
    assert left_out["differences"] == [difference]
    older = source.ask(definitions=(id_of(old),))
    assert (older["description"], older["is_newest"]) == ("Old", False)
    with pytest.raises(BadParameter, match=f"cannot be merged: {difference}"):
        source.ask(definitions=(id_of(old), id_of(new)))


def test_since_ignores_filters_and_epsilons_are_those_counted():
    old, new = (schema_of(type="boolean", epsilon=epsilon) for epsilon in (1, 3))
    source = Source(old, new).report(new, [(True, 1)], "2025-12-16")
    source.report(old, [(True, 1)], "2025-12-19").report(new, [(True, 1)], "2025-12-20")
    reply = source.ask(first=moment("2025-12-19"))
    assert reply["definitions"][0]["since"] == "2025-12-16T00:00:00Z"
    assert (reply["epsilons"], reply["changes"]) == ([1, 3], [])
    assert source.ask(first=moment("2025-12-20"))["epsilons"] == [3]


def test_rates_weigh_versions_and_few_rare_reports_are_flagged():
    daily = schema_of(type="boolean")
    drawn = schema_of(drawn_header(draws=1, period="month"), type="boolean")
    source = Source(daily, drawn).report(daily, [(True, 620)]).report(drawn, [(False, 20)])
    reply = source.ask()
    assert [each["rate"] for each in reply["definitions"]] == [1 / 31, 1]
    assert shares(reply) == near(true=0.5, false=0.5)
    assert reply["estimates"][0]["count"] == pytest.approx(620, rel=0.05)
    (change,) = reply["changes"]
    assert "only 20 reports" in change and "may miss" in change and id_of(drawn) in change

    source.report(drawn, [(False, 10)], "2026-01-02")
    assert source.ask()["changes"] == []
    assert "in 1 of the groups" in source.ask(by=("window",))["changes"][0]


def test_rates_within_tenfold_are_not_flagged():
    often, rare = (
        schema_of(drawn_header(draws=draws, epsilon=80), type="boolean") for draws in (10, 1)
    )
    source = Source(often, rare).report(often, [(True, 100)]).report(rare, [(True, 1)])
    assert source.ask()["changes"] == []


def test_what_was_ever_under_when_short_never_joins_a_drawn_definition():
    sampled, plain = schema_of(SAMPLED, type="boolean"), schema_of(type="boolean")
    drawn = schema_of(drawn_header(draws=1), type="boolean")
    assert id_of(sampled) == id_of(plain)
    source = Source(sampled, plain, drawn).report(plain, [(True, 40)])
    source.report(drawn, [(False, 5)], LATER)
    assert (source.ask()["reports"], included(source.ask())) == (5, [True, False])
    before = source.ask(last=moment(LATER) - 1)
    assert (before["reports"], before["rate"], included(before)) == (40, None, [False, True])
    with pytest.raises(BadParameter, match="when_short"):
        source.ask(definitions=(id_of(plain), id_of(drawn)))


def test_month_windows_are_complete_when_their_month_is():
    schema = schema_of(drawn_header(draws=1, window="month"), type="boolean")
    source = Source(schema).report(schema, [(True, 3)]).report(schema, [(True, 3)], LATER)
    for accepted, complete in (("2026-02-28", [True, False]), ("2026-03-01", [True, True])):
        source.oldest_accepted = lambda _, accepted=accepted: moment(accepted)
        assert [each["complete"] for each in source.ask(by=("window",))["groups"]] == complete
    assert source.ask()["rate"] == 1 / 12
    assert source.ask(last=moment("9999-12-31"))["reports"] == 6


def test_notes_warn_from_the_day_on_which_a_daily_user_goes_silent():
    schema = schema_of(HEADER_2.replace("1000", "8") + "lifetime_epsilon = 80\n", type="boolean")
    source = Source(schema)
    for day in ("2020-01-01", "2020-01-10", "2020-01-11"):
        source.report(schema, [(True, 1)], day)
    paid, schemas = moment("2020-01-10"), AppSchemas(source, "notes")
    assert source.ask(last=paid)["notes"] == app_silence_notes(schemas, Query(last=paid)) == []
    (note,) = source.ask(first=paid + 1)["notes"]
    assert "day 11" in note and "2020-01-11" in note
    assert app_silence_notes(schemas, Query()) == [note]


def test_several_readings_of_a_crosstab_take_one_read():
    schema = schema_of(type="crosstab", **EXAMPLE_KEYS["crosstab"])
    source = Source(schema).report(schema, [(("pro", 1), 100), (("free", 999), 300)])
    queries = [Query(by=("day",)), Query(only="plan"), Query(given=("plan", "pro"))]
    pairs, plans, given = (each.reply for each in answer_each(source, "notes", "m", queries))
    assert len(source.cells_read) == 1 and len(pairs["groups"]) == 1 and "groups" not in plans
    assert shares(plans) == near(free=0.75, pro=0.25)
    assert shares(given)["(-inf,250)"] == pytest.approx(1, abs=0.05)
