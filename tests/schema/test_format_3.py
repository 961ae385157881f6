"""Format 3's defaults and refusals, and `deniable upgrade`."""

import re
from fractions import Fraction

import pytest

from deniable import Schema, SchemaError
from support.commands import deniable
from support.data import ROOT
from support.schemas import EXAMPLE_KEYS, HEADER_2, drawn_header, metric_toml

pytestmark = pytest.mark.quick

TOP = 'format = 3\napp = "notes"\n'
MIXED = TOP + 'mixer = "Example Foundation"\n'


def table(kind, **keys):
    needs_collect = kind in ("number", "distribution", "vector")
    bare = {"epsilon": None, "collect": "last" if needs_collect else None}
    return metric_toml(type=kind, **{**bare, **EXAMPLE_KEYS[kind], **keys})


@pytest.mark.parametrize("kind", sorted(EXAMPLE_KEYS.keys() - {"presence", "vector"}))
def test_the_shortest_schema_answers_once_a_month_as_a_run_ends(kind):
    schema = Schema.parse(TOP + table(kind))
    budget, definition = schema.budget, schema.definition("m")
    assert (schema.window, budget.epsilon, budget.period, budget.draws) == ("month", 8, "year", 4)
    assert (definition.cost.epsilon, definition.scope) == (2, "run") and definition.always_answers


def test_a_mixer_changes_the_budget_and_each_answers_epsilon():
    schema = Schema.parse(MIXED + table("boolean"))
    assert (schema.budget.delta, schema.budget.draws) == (Fraction(1, 10**6), None)
    assert schema.definition("m").cost.epsilon == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOP + table("number", collect=None), "collect"),
        (TOP + table("number", mechanism="laplace"), "if_unrecorded"),
        (TOP + table("vector"), "if_unrecorded"),
        (TOP + "budget = { epsilon = 8, period = 'year' }\n" + table("boolean"), "epsilon"),
        (TOP + table("boolean", by=["version"]), "mixer"),
        (MIXED + table("string"), "category"),
        (MIXED + table("category", values=list(map(str, range(2000)))), "1,024"),
        (MIXED + table("boolean", by=["version"]), r"not in \[labels\]"),
        (MIXED + "budget = { draws = 4 }\n" + table("boolean"), "remove it"),
        ('mixer = "M"\n' + HEADER_2 + table("boolean", epsilon=1), "deniable upgrade"),
    ],
)
def test_a_refusal_names_the_way_out(text, cause):
    with pytest.raises(SchemaError, match=cause):
        Schema.parse(text)


def test_upgrade_keeps_comments_and_says_what_happens_to_history(tmp_path):
    path = tmp_path / "metrics.toml"
    kept = metric_toml("failed", type="boolean", collect="any", if_unrecorded=False, scope="run")
    text = "# ours\n" + drawn_header() + kept + metric_toml("flag", type="boolean") + "# end\n"
    path.write_text(text)
    assert "deniable upgrade" in deniable("check", path).out
    assert deniable("upgrade", path, "--dry-run").status == 0 and path.read_text() == text
    printed = " ".join(deniable("upgrade", path).out.split())
    assert re.search(r"failed: keeps .* flag: splits", printed)
    old, new = Schema.parse(text), Schema.load(path)
    assert (new.format, new.window, new.budget) == (3, old.window, old.budget)
    assert new.definition("failed").id == old.definition("failed").id
    assert all(comment in path.read_text() for comment in ("# ours", "# end"))
    assert "Warnings" not in deniable("check", path).out
    assert "already" in deniable("upgrade", path).out


@pytest.mark.parametrize("kind", ["app", "cli", "web"])
@pytest.mark.parametrize("flags", [(), ("--mixer", 'A "B" Org')])
def test_each_starter_takes_real_versions_and_draws_no_warning(tmp_path, kind, flags):
    assert deniable("init", tmp_path / "new", "--for", kind, *flags).status == 0
    schema = Schema.load(path := tmp_path / "new/metrics.toml")
    assert schema.format == 3 and schema.mixer == (flags[1] if flags else None)
    assert all(map(schema.labels["version"].allows, ("2.7.1", "2.1rc1")))
    assert "Warnings" not in deniable("check", path).out


def test_every_example_has_format_3():
    assert {Schema.load(path).format for path in (ROOT / "examples").rglob("*.toml")} == {3}
