"""`deniable simulate --url`, against a real aggregator."""

import re
from collections import Counter
from math import e, sqrt

import pytest

from deniable_server.tools.remote import Remote, Unreachable
from deniable_server.tools.simulation import batches, destinations
from support.aggregator import Aggregator
from support.data import ROOT, public_data
from support.schemas import HEADER, drawn_header, metric_toml

ADULT, BANK = ROOT / "examples" / "adult.toml", ROOT / "examples" / "bank.toml"
LABELS = '[labels]\nplatform = ["linux", "macos"]\n'
# Tests share a server, so each has a metric to itself.
METRICS = ("labelled", "untouched", "retried", "cut_short", "twice")
SCHEMA = HEADER + LABELS + "".join(metric_toml(name, type="boolean") for name in METRICS)
INCOME = ROOT / "examples" / "adult_income.toml"
DRAWN = (
    drawn_header().replace("notes", "drawn")
    + LABELS
    + metric_toml(type="boolean", epsilon=2)
    + metric_toml("active", type="presence", window="month")
)

ADULT_EDUCATION = {
    **{"Preschool": 51, "1st-4th": 168, "5th-6th": 333, "7th-8th": 646, "9th": 514, "10th": 933},
    **{"11th": 1175, "12th": 433, "HS-grad": 10501, "Some-college": 7291, "Assoc-voc": 1382},
    **{"Assoc-acdm": 1067, "Bachelors": 5355, "Masters": 1723, "Prof-school": 576},
    "Doctorate": 413,
}


@pytest.fixture(scope="module")
def running():
    with Aggregator(ADULT, BANK, SCHEMA, DRAWN, INCOME, dev=False) as server:
        yield server


@pytest.fixture
def server(running, monkeypatch):
    for name, value in running.client_env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(destinations, "RETRY_PAUSES_SECONDS", (0, 0))
    return running


@pytest.fixture
def send(simulate, server, csv_file):
    def run(content, schema=server.schemas[2]):
        return simulate(schema, "--csv", csv_file(content), "--url", server.url, "--json")

    return run


def stored(server, metric, query=""):
    return server.get(f"/v1/apps/notes/metrics/{metric}{query}")


def check_estimates(server, app, printed, expected, reports):
    """The query route is within four standard errors of the known values, which are the truths."""
    for metric, values in expected.items():
        reply = server.get(f"/v1/apps/{app}/metrics/{metric}")
        assert reply["reports"] == reports
        assert {each["name"] for each in reply["estimates"]} == values.keys()
        for each, shown in zip(reply["estimates"], printed[metric]["estimates"], strict=True):
            assert shown == {**each, "truth": pytest.approx(values[each["name"]], rel=1e-5)}
            assert abs(each["estimate"] - values[each["name"]]) < 4 * each["stderr"]


@pytest.mark.slow
def test_adult_by_the_command_in_its_example(simulate, server):
    columns = re.search(r"--columns (age,\S+)", ADULT.read_text())[1]
    options = ("--csv", public_data("adult.data"), "--columns", columns, "--url", server.url)
    printed, people = simulate(ADULT, *options, "--json").metrics, 32_561
    expected = {
        "age_laplace": {"mean": 38.5816},
        "age_mdm": {"mean": 38.5816},
        "hours_per_week": {"mean": 40.4375},
        "sex": {"Male": 21_790 / people, "Female": 10_771 / people},
        "education": {name: count / people for name, count in ADULT_EDUCATION.items()},
    }
    check_estimates(server, "adult", printed, expected, people)
    assert {reply["epsilon"] for reply in printed.values()} == {1}
    assert [printed[f"age_{name}"]["mechanism"] for name in ("laplace", "mdm")] == [
        "laplace",
        "mdm",
    ]
    # Wide standard errors would make the check above empty.
    stderr = {name: reply["estimates"][0]["stderr"] for name, reply in printed.items()}
    assert stderr["age_laplace"] == pytest.approx(sqrt((2 * 73**2 + 13.64**2) / people), rel=0.05)
    assert stderr["age_mdm"] < stderr["age_laplace"]
    # Randomized response over three values, read as a share of the two that were recorded.
    hit, miss, women = e / (e + 2), 1 / (e + 2), 0.33
    seen = [miss + (hit - miss) * share for share in (women, 1 - women)]
    slopes = [1 - women, -women]
    mean = sum(chance * slope for chance, slope in zip(seen, slopes, strict=True))
    variance = sum(chance * slope**2 for chance, slope in zip(seen, slopes, strict=True)) - mean**2
    assert stderr["sex"] == pytest.approx(sqrt(variance / people) / (hit - miss), rel=0.05)


@pytest.mark.slow
def test_adult_income_by_education(simulate, server):
    data, columns = public_data("adult.data"), re.search(r"--columns (\S+)", INCOME.read_text())[1]
    outcome = simulate(INCOME, "--csv", data, "--columns", columns, "--url", server.url, "--json")
    rows = [line.split(", ") for line in data.read_text().splitlines() if line]
    high_earners = Counter(row[3] for row in rows if row[14] == ">50K")
    for group in ("HS-grad", "Some-college", "Bachelors", "Masters"):
        share = high_earners[group] / ADULT_EDUCATION[group]
        route = f"/v1/apps/adult_income/metrics/income_by_education?given=education:{group}"
        _, high = server.get(route)["estimates"]
        assert abs(high["estimate"] - share) < 4 * high["stderr"] < 0.15
        printed = outcome.metrics["income_by_education"]["given"][group][1]
        assert printed == {**high, "truth": pytest.approx(share)}


def test_days_of_draws_reach_the_server(simulate, server):
    options = (server.schemas[3], "--devices", 5000, "--url", server.url)
    too_old = simulate(*options, "--days", 40)
    assert too_old.status == 1 and "--late-days" in too_old.err
    outcome = simulate(*options, "--json")
    assert "already held" not in outcome.err
    days = server.get("/v1/apps/drawn/metrics/m?by=window")["groups"]
    assert len(days) == 28
    assert sum(day["reports"] for day in days) == outcome.metrics["m"]["simulated_reports"]
    active = server.get("/v1/apps/drawn/metrics/active")["reports"]
    assert 4500 < active == outcome.metrics["active"]["simulated_reports"]


def test_bank_unedited(simulate, server):
    printed = simulate(
        BANK, "--csv", public_data("bank.csv"), "--url", server.url, "--json"
    ).metrics
    expected = {"balance": {"mean": 1422.66}, "y": {"true": 521 / 4521, "false": 4000 / 4521}}
    check_estimates(server, "bank", printed, expected, 4521)
    assert [printed[name]["rows"]["clipped"] for name in ("balance", "balance_mdm")] == [0, 92]


def test_labels_reach_the_server(send, server):
    outcome = send("labelled,Platform\nyes,Linux\nno, linux\nyes,haiku\nno,?\n")
    assert outcome.status == 0 and "already held" not in outcome.err
    groups = stored(server, "labelled", "?by=label.platform")["groups"]
    reports = {group["key"]["label.platform"]: group["reports"] for group in groups}
    assert reports == {"linux": 2, "(other)": 1, "(none)": 1}


@pytest.mark.parametrize("last_row", [b"yes,1,2\n", b'"yes,1\n', b"\xc3\xa9\xff,1\n", b"Total,9\n"])
def test_a_late_fault_leaves_nothing_on_the_server(send, server, monkeypatch, last_row):
    monkeypatch.setattr(batches, "MAX_BATCH_CELLS", 50)
    outcome = send(b"untouched,x\n" + b"yes,1\n" * 300 + last_row)
    assert outcome.status == 1 and ("line 302" if last_row.isascii() else "UTF-8") in outcome.err
    assert stored(server, "untouched")["reports"] == 0


@pytest.mark.parametrize(
    "edit",
    [('"notes"', '"other"'), ("epsilon = 1.0", "epsilon = 2.0"), ('"macos"', '"haiku"')],
    ids=["app", "definition", "label"],
)
def test_a_schema_that_the_server_lacks(send, server, tmp_path, edit):
    edited = tmp_path / "edited.toml"
    edited.write_text(SCHEMA.replace(*edit))
    outcome = send("untouched,platform\nyes,linux\nyes,haiku\n", edited)
    assert outcome.status == 1 and f"deniable register {edited}" in outcome.err
    assert stored(server, "untouched")["reports"] == 0


@pytest.mark.parametrize("token", ["DENIABLE_BULK_TOKEN", "DENIABLE_READ_TOKEN"])
def test_a_wrong_token_is_named_before_anything_is_sent(send, server, monkeypatch, token):
    monkeypatch.setenv(token, "wrong")
    outcome = send("untouched\nyes\n")
    assert outcome.status == 1 and token in outcome.err
    assert stored(server, "untouched")["reports"] == 0


def test_lost_replies_count_nothing_twice(send, server, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_CELLS", 4)
    post, replies = Remote.post_bulk, []

    def unreliable(remote, body):
        replies.append(post(remote, body))
        if len(replies) % 3 == 1:
            raise Unreachable("the reply was lost")
        return {"id": "another"} if len(replies) % 3 == 2 else replies[-1]

    monkeypatch.setattr(Remote, "post_bulk", unreliable)
    assert send("retried\n" + "yes\n" * 10).metrics["retried"]["reports"] == 10
    assert sum(reply["duplicate"] for reply in replies) == 6


def test_an_upload_that_is_cut_short_says_how_far_it_got(send, server, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_CELLS", 4)
    post = Remote.post_bulk

    def failing(remote, body):
        if stored(server, "cut_short")["reports"] == 8:
            raise Unreachable("cannot reach the server")
        return post(remote, body)

    monkeypatch.setattr(Remote, "post_bulk", failing)
    outcome = send("cut_short\n" + "yes\n" * 10)
    assert outcome.status == 1 and "8 reports of the 10 devices" in outcome.err


def test_refused_reports_are_an_error(send, monkeypatch):
    monkeypatch.setattr("deniable_shared.definition.Definition.randomize", lambda *_: [7])
    outcome = send("untouched\nyes\n")
    assert outcome.status == 1 and "untouched (cell_out_of_range)" in outcome.err


def test_earlier_reports_are_pointed_out(send):
    send("twice\nyes\nno\n")
    outcome = send("twice\nyes\n")
    assert outcome.truths("twice") == {"true": 1, "false": 0}
    assert "different devices: twice has 3, and this run sent 1" in outcome.err
