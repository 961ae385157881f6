"""Each month is published once, and no arithmetic on a site's files gives a small group away."""

import csv
import io
import json
import os
import subprocess
import time
from math import e
from unittest import mock

import numpy as np
import pytest
from scipy import stats

from deniable import Schema
from deniable_server.tools.publish.count_noise import noisy
from support.aggregator import COMMAND, Aggregator
from support.batches import batch, bulk, report
from support.commands import deniable
from support.released import SECOND, released_variables
from support.schemas import HEADER_2, metric_toml
from support.seeded import seeded_entropy
from support.sources import DAY, Source, id_of, moment, schema_of

# Noise at epsilon 1 passes this about once in 10**9.
NOISE = 21
FLAG = schema_of(type="boolean")
TEXT = schema_of(type="string", max_length=4, alphabet="wxyz")


def rows(files, part="estimates"):
    return list(csv.DictReader(io.StringIO(files[f"metrics/m.{part}.csv"])))


def reports(files):
    return {row["month"]: int(row["reports"]) for row in rows(files)}


def category(*values, **keys):
    return schema_of(type="category", values=list(values), **keys)


def test_a_small_month_is_withheld(publish):
    source = Source(FLAG).report(FLAG, [(True, 200)]).report(FLAG, [(True, 9)], "2026-02-28")
    files = publish(source.report(FLAG, [(True, 150)], "2026-03-01"))
    assert reports(files) == pytest.approx({"2026-01": 200, "2026-03": 150}, abs=NOISE)
    assert "February 2026" in files["metrics/m.html"]


def test_a_month_waits_until_it_is_over_and_then_never_changes(publish):
    source = Source(FLAG).report(FLAG, [(False, 200)], "2026-01-10")
    with mock.patch("time.time", lambda: moment("2026-02-07")):
        assert "metrics/m.estimates.csv" not in publish(source)
    first = publish(source.report(FLAG, [(True, 300)], "2026-01-30"))
    assert reports(first)["2026-01"] == pytest.approx(500, abs=2 * NOISE)
    assert publish(source.report(FLAG, [(True, 100)], "2026-01-30")) == first


@pytest.mark.parametrize("most_per_device", [1, 4])
def test_the_noise_is_discrete_laplace_at_epsilon_1(most_per_device):
    with seeded_entropy(1):
        noise = np.array([noisy(1000, most_per_device) - 1000 for _ in range(20_000)])
    edges = np.arange(-4, 5)
    seen = np.bincount(np.searchsorted(edges, noise))
    chances = np.diff([0, *stats.dlaplace.cdf(edges, 1 / most_per_device), 1])
    assert stats.chisquare(seen, chances * len(noise)).pvalue > 0.001
    assert np.mean(noise == 0) / np.mean(noise == 1) < 1.1 * e ** (1 / most_per_device)


def test_versions_that_merge_are_one_figure(publish):
    old, new = category("a", "b"), category("a", "b", "c")
    files = publish(Source(old, new).report(old, [("a", 100)]).report(new, [("c", 100)]))
    assert reports(files)["2026-01"] == pytest.approx(200, abs=NOISE)
    assert "gained &#39;c&#39;" in files["metrics/m.html"]


def test_an_earlier_meaning_stands_apart_with_its_statement(publish):
    old, new = (schema_of(type="number", range=[0, high]) for high in (10, 20))
    source = Source(old, new).report(old, [(5, 200)]).report(new, [(15, 220)])
    files = publish(source)
    assert [(row["definition"], round(float(row["estimate"]))) for row in rows(files)] == [
        (id_of(new), 15),
        (id_of(old), 5),
    ]
    assert "range changed from [0, 10] to [0, 20]" in files["metrics/m.html"]
    assert "0 to 10" in files["privacy.html"] and "0 to 20" in files["privacy.html"]


def test_devices_are_per_window_with_retention_and_shares_by_label(publish, served):
    labels = "[labels]\nplatform = ['linux', 'macos', 'amiga']\n"
    schema = Schema.parse(HEADER_2 + labels + metric_toml(type="presence", max_age=3))
    source = Source(schema)
    for day in range(1, 4):
        ages = [(age, 2000 >> age) for age in range(day)] + [(3, 1000)]
        source.report(schema, ages, f"2026-01-0{day}", platform="linux")
        source.report(schema, [(3, 1000)], f"2026-01-0{day}", platform="macos")
    files = publish(source.report(schema, [(3, 3)], platform="amiga"))
    devices = [int(row["devices"]) for row in rows(files, "active")]
    assert devices == pytest.approx([4003, 5000, 5500], abs=NOISE)
    kept = {row["age"]: float(row["share"]) for row in rows(files, "retention")}
    assert kept == pytest.approx({"1": 0.5, "2": 0.25}, abs=0.02)
    shares = {row["value"]: float(row["share"]) for row in rows(files, "labels")}
    assert shares["macos"] == pytest.approx(1000 / 4834, abs=0.01)
    assert "amiga" not in "".join(text for name, text in files.items() if "privacy" not in name)

    reply = served.client.get("/v1/apps/notes/metrics/m").json
    assert [each["devices"] for each in reply["active"]] == [4003, 5000, 5500]
    assert {str(each["age"]): each["share"] for each in reply["retention"]} == pytest.approx(
        kept, abs=0.02
    )
    printed = deniable("query", "notes", "m", "--url", served.url).out
    assert "5,500" in printed and "14,503" not in printed.split("\n", 1)[1]


def test_strings_are_listed_only_when_asked_and_from_their_own_month(publish):
    source = Source(TEXT).report(TEXT, [("wxwx", 700), ("yzyz", 350)])
    source.report(TEXT, [("zzxx", 390)], "2026-02-01")
    assert {row["name"] for row in source.ask()["estimates"]} >= {"wxwx", "yzyz", "zzxx"}

    def found(*flags):
        everything = "".join(publish(source, "--min-reports", 500, *flags).values())
        return [text for text in ("wxwx", "yzyz", "zzxx") if text in everything]

    assert (found("--strings"), found()) == (["wxwx"], [])


def test_the_folder_keeps_other_files_and_loses_stale_ones(publish, tmp_path):
    schema = Schema.parse(
        HEADER_2 + "".join(metric_toml(n, type="boolean") for n in ("m", "index"))
    )
    source = Source(schema).report(schema, [(True, 200)], metric="index")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/CNAME").write_text("example.com")
    assert "metrics/index.estimates.csv" in publish(source)
    assert set(publish(source, "--metric", "m")) == {
        *("CNAME", "index.html", "privacy.html", "estimates.csv", "published.json"),
        "metrics/m.html",
    }


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"index.html": "mine"}, (), "not from an earlier"),
        ({"published.json": "{"}, (), "restore it"),
        ({"published.json": '{"format": 3}'}, (), "newer Deniable"),
        ({"published.json": '{"format":1,"app":"x","files":[],"metrics":{}}'}, (), "another app"),
        (
            {"published.json": '{"format":1,"app":"notes","files":["../a"],"metrics":{}}'},
            (),
            "restore it",
        ),
        (
            {"published.json": '{"format":1,"app":"notes","files":[],"metrics":{"m":[]}}'},
            (),
            "restore it",
        ),
        ({}, ("--min-reports", 0), "at least 1"),
        ({}, ("--metric", "mm"), "no metric 'mm'"),
    ],
)
def test_a_refusal_writes_nothing(served, tmp_path, files, flags, cause):
    served.source = Source(FLAG)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    status, _, err = deniable("publish", "notes", "--url", served.url, "--out", tmp_path, *flags)
    assert status == 1 and cause in err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_site_that_the_release_published_goes_on(tmp_path):
    text = HEADER_2 + metric_toml(type="distribution", edges=[1, 2], mechanism="rr", epsilon=8)
    text += metric_toml("active", type="presence", max_age=2)
    schema, released = Schema.parse(text), os.environ | released_variables(SECOND)
    days = [int(time.time()) // DAY * DAY - ago * DAY for ago in (70, 0)]
    command = ["publish", "notes", "--out", str(tmp_path / "site"), "--url"]
    server = Aggregator(text, flags=["--workers", 1, "--late-days", 100])
    server.command = ["env", f"PYTHONPATH={released['PYTHONPATH']}", *COMMAND]
    with server:
        for day in days:
            sent = [report(each.definition, bulk(*[1] * 300)) for each in schema.entries.values()]
            assert server.post(batch(window=day, reports=sent), bulk=True).status == 200
        subprocess.run([*COMMAND, *command, server.url], env=released, check=True)
    before = json.loads((tmp_path / "site/published.json").read_text())
    assert before["format"] == 1

    with Aggregator(text, flags=["--workers", 1]) as emptied:
        assert deniable(*command, emptied.url).status == 0
    after = json.loads((tmp_path / "site/published.json").read_text())
    assert after["format"] == 2 and after["metrics"].keys() == before["metrics"].keys()
    published = {month: each for month, each in before["metrics"]["m"].items() if each}
    assert len(published) == 2
    for month, (figure,) in published.items():
        (kept,) = after["metrics"]["m"][month]
        assert kept["section"]["estimates"] == figure["section"]["estimates"]
    assert "300" in (tmp_path / "site/metrics/active.html").read_text()
