"""Columns as public data sets have them: units, other languages' words, and their own headings."""

import pytest

from support.schemas import EXAMPLE_KEYS, metric_toml

pytestmark = pytest.mark.quick

NUMBER = {"type": "number", "range": [-100, 5000]}
FLAG = {"type": "boolean"}
CROSSTAB = {"type": "crosstab", "unit": "ms", **EXAMPLE_KEYS["crosstab"]}


@pytest.fixture
def run(simulate, schema_file, csv_file):
    def run(keys, content, *options, name="m"):
        schema = schema_file('[labels]\nos = ["linux"]\n', metric_toml(name, **keys))
        return simulate(schema, "--csv", csv_file(content), "--json", *options)

    return run


def refusal(outcome):
    assert (outcome.status, outcome.out) == (1, "")
    return outcome.err


@pytest.mark.parametrize(
    ("unit", "cells", "mean"),
    [
        ("ms", ["20 ms", "0", "40ms"], 20),
        ("%", ["35 %", "45%", "40\u202f%"], 40),
        ("percent", ["35 %", "-5%"], 15),
        ("seconds", ["1 second", "2 s", "3 Sec."], 2),
        ("EUR", ["EUR 1.200,5", "0,5 eur"], 600.5),
        ("MB", ["1,000.5 MB", "1,001 MB"], 1000.75),
        ("m²", ["20 m²", "40 m2"], 30),
        ("µs", ["20 μs", "40 us"], 30),
    ],
)
def test_the_schemas_own_unit_is_read(run, unit, cells, mean):
    outcome = run({**NUMBER, "unit": unit}, "m;x\n" + "".join(f"{cell};\n" for cell in cells))
    assert outcome.truths() == {"mean": pytest.approx(mean)}
    assert outcome.metrics["m"]["reports"] == len(cells)


@pytest.mark.parametrize(
    ("unit", "cell"),
    [(None, "20 ms"), ("s", "20 ms"), ("ms", "20 s"), ("MB", "20 Mb"), ("m", "20 km")],
)
def test_another_unit_stops_the_run_though_one_row_is_bare(run, unit, cell):
    message = refusal(run({**NUMBER, "unit": unit}, f"m\n{cell}\n0\n{cell}\n"))
    assert f"line 2: '{cell}'" in message
    assert (f"the schema's unit is '{unit}'" if unit else "unit = 'ms'") in message


@pytest.mark.parametrize(
    ("keys", "cell", "unit"),
    [
        (NUMBER, "1248 CC", "CC"),
        (NUMBER, "35%", "%"),
        (NUMBER, "23.4 km/h", "km/h"),
        (NUMBER, "EUR 20", "EUR"),
        ({"type": "distribution", "edges": [30]}, "20°C", "°C"),
        ({"type": "vector", "size": 2, "range": [0, 9]}, "3 kg; 4 kg", "kg"),
    ],
)
def test_a_refusal_names_the_unit_that_would_read_the_column(run, keys, cell, unit):
    content = f"m,x\n{cell},1\n"
    assert f"unit = '{unit}'" in refusal(run(keys, content))
    assert run({**keys, "unit": unit}, content).metrics["m"]["rows"]["used"] == 1


def test_a_few_values_in_another_unit_are_not_left_out(run):
    content = "m\n800 ms\n900 ms\n1.2 s\n700 ms\n"
    assert "line 4: '1.2 s'" in refusal(run({**NUMBER, "unit": "ms"}, content))


def test_bare_zeros_are_never_read_alone(run):
    assert "'0:02' on line 4" in refusal(run({**NUMBER, "unit": "ms"}, "m\n0\n0\n0:02\n0.0\n"))


def test_a_unit_does_not_settle_a_decimal_mark(run):
    assert "--decimal" in refusal(run({**NUMBER, "unit": "ms"}, "m;x\n1,234 ms;\n"))


def test_units_in_buckets_and_sequences(run):
    buckets = run({"type": "distribution", "edges": [30], "unit": "ms"}, "m\n20 ms\n40 ms\n")
    assert list(buckets.truths().values()) == [0.5, 0.5]
    vector = {"type": "vector", "size": 2, "range": [0, 9], "unit": "ms"}
    for content in ("m,x\n3 ms; 4 ms,\n", "m_1 (ms),m_2 (ms)\n3ms,4\n"):
        assert run(vector, content).truths() == {"0": 3, "1": 4}


@pytest.mark.parametrize(
    "words",
    [
        "Sí No",
        "on OFF",
        "WAHR FALSCH",
        "VRAI FAUX",
        "VERDADERO FALSO",
        "ИСТИНА ЛОЖЬ",
        "DOĞRU YANLIŞ",
    ],
)
def test_flags_in_other_words(run, words):
    yes, no = words.split()
    assert run(FLAG, f"m\n{yes}\n{no}\n{no}\n{no}\n").truths()["true"] == 0.25


@pytest.mark.parametrize(
    ("keys", "cells"),
    [
        (FLAG, "No Kyllä No"),
        (FLAG, "F M F"),
        (FLAG, "1 2 1"),
        (FLAG, "n S n J n"),
        ({**FLAG, "if_unrecorded": False}, "0 -1 0"),
        ({"type": "category", "values": ["male", "female"]}, "male woman male"),
    ],
)
def test_half_of_a_two_valued_column_is_never_read(run, keys, cells):
    message = refusal(run(keys, "\n".join(["m", *cells.split()])))
    assert f"'{cells.split()[1]}' on line 3" in message and "one of the two" in message


@pytest.mark.parametrize(
    ("name", "unit", "header"),
    [
        ("startup_ms", None, "Startup (ms),x"),
        ("startup", "ms", "Startup [ms],x"),
        ("startup", "ms", "Startup (milliseconds),Startup (s)"),
        ("change", None, "Change %,x"),
        ("change", None, "Change,Change %"),
        ("change_percent", None, "Change %,Change"),
        ("change_pct", "%", "Change (pct),x"),
        ("duree", None, "Durée?,x"),
    ],
)
def test_punctuation_in_a_heading_is_ignored(run, name, unit, header):
    outcome = run({**NUMBER, "unit": unit}, f"Report\n{header}\n7,9\n", name=name)
    assert outcome.truths(name) == {"mean": 7}


def test_a_heading_in_another_unit_is_not_taken(run):
    assert "--map" in refusal(run({**NUMBER, "unit": "ms"}, "M (s),x\n7,9\n"))


def test_map_ties_headings_to_metrics_and_labels(run):
    content = "Title\nm,a=b (s),System\n1,7,Linux\n"
    outcome = run(NUMBER, content, "--map", "A=B (s)=m", "--map", "System = os")
    assert outcome.truths() == {"mean": 7} and "not labelled" not in outcome.err
    assert run(NUMBER, "Time\n7\n", "--map", "Time=m").truths() == {"mean": 7}


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        (["Time=mm"], "did you mean 'm'"),
        (["Tim=os"], "no column 'Tim'; did you mean 'Time'"),
        (["Time=m", "x=m"], "two columns"),
    ],
)
def test_mistakes_in_map(run, maps, message):
    assert message in refusal(run(NUMBER, "Time,m,x\n7,8,9\n", *(f"--map={each}" for each in maps)))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Timings\n7,a\n7,b\n", "m,"),
        ("Timings\na;7\nb;7\n", ",m"),
        ("Timings, all\na,7,\nb,7,\n", ",m,"),
    ],
)
def test_a_title_is_skipped_and_counted_with_columns(run, content, columns):
    outcome = run(NUMBER, content, "--columns", columns)
    assert (outcome.truths(), outcome.metrics["m"]["reports"]) == ({"mean": 7}, 2)
    assert "Lines skipped: 1 above the rows" in outcome.err


def test_a_first_row_is_not_taken_for_a_title(run):
    keys = {**NUMBER, "unit": "ms"}
    assert run(keys, "20 ms,\n0,a\n40,b\n", "--columns", "m,").truths() == {"mean": 20}
    words = {"type": "category", "values": ["a", "b"]}
    assert run(words, "a,\nb,1\na,2\nb,3\n", "--columns", "m,x").truths() == {"a": 0.5, "b": 0.5}
    assert "looks like a header" in refusal(run(keys, "Title\nx,m\n1,2\n", "--columns", "m,x"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("plan,Startup (ms)\nfree,100\nPro,300 ms\npro,900\npro,?\n", ()),
        ("m.plan;m.startup;plan\nfree;0,5;\npro;300;\npro;900;\n;9;\n", ()),
        ("m,x\nfree|100,\npro | 300 ms,\n\"('pro', 900)\",\n?,\n", ()),
        ("Tier,T\nfree,100\npro,300\npro,900\n,1\n", ("--map", "Tier=plan", "--map", "T=startup")),
    ],
)
def test_pairs(run, content, options):
    outcome = run(CROSSTAB, content, *options)
    held = {name: truth for name, truth in outcome.truths().items() if truth}
    assert held == dict.fromkeys(["free|(-inf,250)", "pro|[250,500)", "pro|[500,inf)"], 1 / 3)
    reply = outcome.metrics["m"]
    assert [each["truth"] for each in reply["given"]["pro"]] == [0, 0.5, 0.5]
    assert reply["rows"]["missing"] == 1


def test_a_pair_named_after_one_of_its_sides(run):
    outcome = run(CROSSTAB, "plan,startup\npro,900\n", name="startup")
    assert outcome.truths("startup")["pro|[500,inf)"] == 1


def test_a_funnels_truth_is_the_share_that_reached_each_step(run):
    keys = {"type": "funnel", **EXAMPLE_KEYS["funnel"], "if_unrecorded": "opened"}
    outcome = run(keys, "m\nPAID\nsigned_up\nopened\n?\n")
    assert outcome.truths() == {"opened": 1, "signed_up": 0.5, "paid": 0.25}
    assert [each["truth"] for each in outcome.metrics["m"]["conversions"]] == [0.5, 0.5]


def test_presence_reads_ages(run):
    outcome = run({"type": "presence", "max_age": 2}, "m\n0\n1.0\n7\n2+\nEarlier\n?\n-1\n")
    counts = {each["name"]: each["count"] for each in outcome.metrics["m"]["estimates"]}
    assert counts == {"0": 1, "1": 1, "2+": 2, "earlier": 1}
    assert outcome.truths() == {name: count / 5 for name, count in counts.items()}


def test_presence_with_no_column_counts_every_row(simulate, schema_file, csv_file):
    schema = schema_file(metric_toml(**FLAG), metric_toml("active", type="presence"))
    outcome = simulate(schema, "--csv", csv_file("m\nyes\n?\nno\n"), "--json")
    assert outcome.metrics["active"]["reports"] == 3 and "age 0: active" in outcome.err
    assert "--map" in refusal(simulate(schema, "--csv", csv_file("yes\n"), "--columns", "other"))


def test_a_vectors_names_head_its_columns_and_estimates(run):
    keys = {"type": "vector", "size": 2, "range": [0, 9], "names": ["read", "written"]}
    for header in ("Written,Read", "m_written,m_read"):
        assert run(keys, f"{header}\n4,3\n").truths() == {"read": 3, "written": 4}
