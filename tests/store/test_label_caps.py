"""What happens past `max_values` and `--max-label-sets`."""

from collections import Counter
from urllib.parse import parse_qsl

import pytest

from deniable import Schema
from support.batches import DAY, THEME, TODAY, TOML, batch, bulk, report
from support.schemas import numerals

CAP = 50
ARMS = TOML.replace("max_values = 3", f"max_values = {CAP}").replace(
    "[labels]", "[labels]\narm = ['a', 'b']"
)


def file(store, **labels):
    caps = {"version": CAP} if "version" in labels else {}
    return dict(parse_qsl(store.label_sets.admit("notes", TODAY, TODAY + DAY, labels, caps)))


@pytest.mark.parametrize(
    ("rare", "each", "between"),
    [(50, 1, 0), (50, 1, 1), (600, 1, 0), (150, 10, 0)],
    ids=["the cap is full", "rare ones keep coming", "a flood", "rare ones recur"],
)
def test_a_common_version_gets_past_rare_ones(open_store, redis, prefix, rare, each, between):
    stores = [open_store([Schema.parse(ARMS)]) for _ in range(2)]
    for index in range(rare * each):
        file(stores[0], version=f"0.{index // each}")
    filed = Counter()
    for index in range(1000):
        filed[file(stores[index % 2], version="2.0")["version"]] += 1
        if between and index < 200:
            file(stores[0], version=f"1.{index}")
    assert filed["2.0"] >= 950
    assert redis.client.hlen(f"{prefix}{{store}}:waiting:notes:{TODAY}:{TODAY + DAY}") <= 256


def test_a_label_never_has_more_than_twice_its_cap(open_app):
    app = open_app()
    for version in range(10):
        many = [report(THEME, bulk(*[0] * 500))]
        app.post(batch(labels={"version": str(version)}, reports=many), bulk=True)
    filed = Counter()
    for each in app.store.report_counts("notes", THEME, None, None):
        filed[each.labels["version"]] += each.reports
    assert filed == {**dict.fromkeys("012345", 500), "(capped)": 2000}


def test_listed_labels_survive_the_cap_on_combinations_and_the_cap_shows(open_store):
    store = open_store([Schema.parse(ARMS)], max_label_sets=2)
    for version in "12":
        assert file(store, version=version, arm="a") == {"version": version, "arm": "a"}
    assert not store.counters.activity().total
    assert file(store, version="3", arm="b") == {"version": "(capped)", "arm": "b"}
    assert file(store, arm="b", platform="linux") == {"arm": "b", "platform": "linux"}
    assert [file(store, version="4", arm="b")["version"] for _ in range(9)].count("4") == 2
    for index in range(CAP - 3):
        file(store, version=f"0.{index}")
    assert store.counters.activity().last_hour["notes"].capped_labels == {"*": 54, "version": 1}


def test_of_lists_that_make_too_many_combinations_the_shortest_survive(open_store):
    wide = f"[labels]\ncity = {numerals(200)}\nfont = {numerals(100)}"
    store = open_store([Schema.parse(ARMS.replace("[labels]", wide))], max_label_sets=1)
    assert file(store, arm="a", city="1", font="1") == {"arm": "a", "city": "1", "font": "1"}
    assert file(store, arm="b", city="2", font="2") == {"arm": "b", "city": "(capped)", "font": "2"}


def test_fifty_rare_versions_do_not_hide_a_release(open_app):
    app = open_app([Schema.parse(ARMS)])
    for version in [f"0.{index}" for index in range(50)] + ["2.0"] * 200:
        app.post(batch(labels={"version": version}))
    assert app.get("/v1/apps/notes/metrics/theme?label.version=2.0").json["reports"] >= 190
