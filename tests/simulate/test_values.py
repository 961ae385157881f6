"""How a file's text becomes each type's value, seen in the truth that `simulate` prints."""

import pytest

from support.schemas import metric_toml

NUMBER = {"type": "number", "range": [0, 100]}
NORM = {**NUMBER, "norm": 2}
VECTOR = {"type": "vector", "size": 2, "range": [0, 10]}
SET = {"type": "set", "values": ["a", "b c", "d"], "max_items": 2}


@pytest.fixture
def run(simulate, schema_file, csv_file):
    def run(keys, content, *options):
        schema = schema_file(metric_toml(**keys))
        return simulate(schema, "--csv", csv_file(content), "--json", *options)

    return run


def rows(outcome):
    counts = outcome.metrics["m"]["rows"]
    return {key: count for key, count in counts.items() if count and key != "columns"}


def test_number_truth_is_of_the_clipped_values(run):
    outcome = run(NUMBER, "m,x\n20,\n-5,\n1e9,\n?,\n,x\nmany,\n")
    assert outcome.truths() == {"mean": 40}
    assert outcome.metrics["m"]["reports"] == 3
    assert rows(outcome) == {"used": 3, "clipped": 2, "missing": 2, "unusable": 1}
    assert "'many' on line 7" in outcome.err


def test_if_unrecorded_stands_in_for_missing_and_unusable(run):
    outcome = run({**NUMBER, "if_unrecorded": 0}, "m\n30\n?\nmany\n")
    assert outcome.truths() == {"mean": 10}
    assert outcome.metrics["m"]["reports"] == 3


def test_booleans(run):
    outcome = run({"type": "boolean"}, "m\nyes\n TRUE\n1\n1.0\nY\nNo\nfalse\n0\n2\nmaybe\n?\n")
    assert outcome.truths() == {"true": 5 / 8, "false": 3 / 8}
    assert rows(outcome) == {"used": 8, "unusable": 2, "missing": 1}


def test_listed_words_are_never_missing(run):
    keys = {"type": "category", "values": ["nan", "None", "?", "Café au lait"]}
    outcome = run(keys, "m\nNaN\nNone\n?\n cafe\u0301  AU lait\nnull\ntea\n")
    assert outcome.truths() == dict.fromkeys(keys["values"], 0.25)
    assert rows(outcome) == {"used": 4, "missing": 1, "unusable": 1}


def test_unlisted_words_are_counted_when_other_takes_them(run):
    keys = {"type": "category", "values": ["1", "rest"], "other": "rest"}
    outcome = run(keys, "m\n1\n1.0\nNan\nrest\nNaN\n")
    assert outcome.truths() == {"1": 0.5, "rest": 0.5}
    assert rows(outcome) == {"used": 4, "unlisted": 1, "missing": 1}


def test_values_that_differ_only_in_case(run):
    keys = {"type": "category", "values": ["Mb", "MB"]}
    assert run(keys, "m\nMb\nMB\nMB\nMB\n").truths() == {"Mb": 0.25, "MB": 0.75}
    assert "line 3: 'mb' in column 'm' could be 'Mb' or 'MB'" in run(keys, "m\nMb\nmb\n").err


def test_distribution_has_true_quantiles(run):
    content = "m\n" + "".join(f"{value}\n" for value in range(100, 0, -1))
    outcome = run({"type": "distribution", "edges": [11, 51]}, content)
    assert list(outcome.truths().values()) == [0.1, 0.4, 0.5]
    for quantile in outcome.metrics["m"]["quantiles"]:
        assert quantile["truth"] == round(100 * quantile["q"])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("m,x\n3 4,\n", ()),
        ("m,x\n3;4.0,\n", ()),
        ('m,x\n"[3,4]",\n', ()),
        ('m,x\n"3, 4",\n', ()),
        ('m,x\n"3,4",\n', ("--decimal", "point")),
        ("m;x\n3,0 4,0;\n", ("--decimal", "comma")),
        ("m;x\n[3,0 4,0];\n", ("--decimal", "comma")),
        ("m_0,m_1\n3,4\n", ()),
        ("M.2;M.1\n4,0;3\n", ()),
    ],
)
def test_sequences(run, content, options):
    assert run(NORM, content, *options).truths() == {"mean": pytest.approx(5)}
    assert run(VECTOR, content, *options).truths() == {"0": 3, "1": 4}


def test_a_bare_comma_in_a_sequence_is_ambiguous(run):
    outcome = run(NORM, 'm,x\n"3,4",\n')
    assert outcome.status == 1
    assert "line 2: '3,4'" in outcome.err and "--decimal" in outcome.err


def test_vectors_that_do_not_fit(run):
    outcome = run({"type": "vector", "size": 2, "norm": 2, "bound": 5}, "m\n6 8\n3 4\n1 2 3\n1 ?\n")
    assert outcome.truths() == pytest.approx({"0": 3, "1": 4})
    assert rows(outcome) == {"used": 2, "clipped": 1, "unusable": 2}


def test_sets(run):
    outcome = run(SET, "m\nB C\n['a', 'd']\na d z\n[]\na|b c;d\n?\nz\n")
    assert outcome.truths() == pytest.approx({"a": 8 / 15, "b c": 5 / 15, "d": 8 / 15})
    assert rows(outcome) == {"used": 5, "clipped": 1, "unlisted": 1, "missing": 1, "unusable": 1}


def test_weight_repeats_a_row(run):
    outcome = run(NUMBER, "m,n\n10,3\n50,1\n99,0\n", "--weight", "N")
    assert outcome.truths() == {"mean": 20}
    assert outcome.metrics["m"]["reports"] == 4


@pytest.mark.parametrize("weight", ["1.5", "-1", "", "inf", "few"])
def test_weight_must_be_a_count(run, weight):
    outcome = run(NUMBER, f"m,n\n10,{weight}\n", "--weight", "n")
    assert outcome.status == 1
    assert "line 2" in outcome.err and "whole numbers" in outcome.err


def test_a_column_with_nothing_usable_is_refused(run):
    outcome = run(NUMBER, "m\n12 kg\n13 kg\n")
    assert outcome.status == 1
    assert "line 2: '12 kg'" in outcome.err
