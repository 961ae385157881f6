"""`deniable delete` and `deniable retention`."""

import msgpack
import pytest

from deniable import Schema
from deniable_server.cli import main
from deniable_server.runtime.embedded.binary import find_redis
from deniable_server.runtime.local_store import reach_store
from deniable_server.runtime.settings import Settings
from deniable_server.store import RegistryChanged
from deniable_server.store.counters import REFUSED_BATCHES
from deniable_server.store.deletion import Deletion
from store.kit import add, every_step, fold, history, kill
from support.batches import DAY, SCHEMA, THEME, TODAY, TOML, TOOLS, counted, expected, fields

MAIL = Schema.parse(TOML.replace('"notes"', '"mail"'))
STRONGER = Schema.parse(TOML.replace("epsilon = 1.0", "epsilon = 2.0", 1))


def without_theme(batches):
    return [{**each, "reports": each["reports"][1:]} for each in batches]


def as_mail(batches):
    return [{**each, "app": "mail"} for each in batches]


def test_a_deleted_metric_is_gone_and_the_rest_of_its_batches_count(
    open_app, command, redis, prefix
):
    app, sent, later = (
        open_app([SCHEMA, STRONGER, MAIL], shards=2),
        history(9, [0, 1]),
        history(3, [0], 1),
    )
    add(app.store, *sent, *as_mail(sent))
    fold(app.store)
    status, output = command("delete", "notes", "theme")
    assert status == 1 and "9 report(s) in 2 definition(s)" in output and "--yes" in output
    assert app.counted() == expected(*sent)

    assert command("delete", "notes", "theme", "--yes")[0] == 0
    for aggregator in (app, open_app([SCHEMA, Schema.parse(TOML.replace("1000", "999"))])):
        reply = aggregator.post(msgpack.packb(later.pop())).json
        assert (reply["accepted"], reply["refused"]) == (
            1,
            [{"metric": "theme", "code": "deleted"}],
        )
        assert aggregator.get("/v1/apps/notes/metrics/theme").status_code == 404
    assert app.post(msgpack.packb(sent[0])).json["duplicate"]
    assert app.counted() == expected(*without_theme(sent + history(3, [0], 1)[1:]))
    assert app.counted("mail") == expected(*sent)
    assert not redis.client.keys(f"{prefix}*notes:{THEME.id.hex()}*")
    assert app.store.registry.deleted_metrics(SCHEMA) == ["theme"]


def test_a_deleted_app_leaves_only_the_marks_that_refuse_it(open_store, command, redis, prefix):
    store, sent = open_store([SCHEMA, MAIL]), history(6, [0, 1])
    add(store, *sent, *as_mail(sent))
    fold(store)
    store.label_sets.admit("mail", TODAY, TODAY + DAY, {"version": "1"}, {"version": 3})
    secret = store.tokens.add("mail", "ci")
    store.retention.set("mail", 90)
    store.counters.add(REFUSED_BATCHES, "bad_window", app="mail")
    store.counters.flush()
    assert command("delete", "mail", "--yes")[0] == 0
    assert open_store([MAIL]).apps() == ["notes"]
    assert [schema["app"] for schema in store.registry.stored()] == ["notes"]
    assert not redis.client.keys(f"{prefix}*mail*")
    activity = store.counters.activity()
    assert not (store.tokens.find(secret) or store.retention.own() or activity.last_day)
    assert counted(store) == expected(*sent)
    assert command("delete", "mail", "--yes") == (0, "The app 'mail' was deleted before.\n")


def test_a_new_definition_of_a_deleted_metric_starts_empty(store, open_store):
    add(store, fields())
    Deletion(store, "notes", "theme").run()
    assert [list(each.entries) for each in open_store([STRONGER]).schemas("notes")] == [
        ["tools"],
        ["theme", "tools"],
    ]
    assert not counted(store)


def test_an_aggregator_that_has_not_heard_of_a_deletion_cannot_count_it(open_store):
    behind, (batch,) = open_store(), history(1, [0])
    Deletion(open_store(), "notes", "theme").run()
    with pytest.raises(RegistryChanged):
        add(behind, batch)
    assert behind.registry.deleted == {"notes": {THEME.id}}
    add(behind, *without_theme([batch]))
    assert counted(behind) == expected(*without_theme([batch]))


def test_a_deletion_that_is_killed_did_nothing_or_is_finished_by_upkeep(open_store, redis, prefix):
    sent = history(4, [0, 1])
    for step in every_step(at_least=12):
        store = open_store(name=f"{step.number}:")
        add(store, *sent)
        fold(store)
        deletion = Deletion(store, "notes", "theme")
        with step.then(store, kill):
            deletion.run()
        store.sweep()
        keys = redis.client.keys(f"{prefix}{step.number}:*{THEME.id.hex()}*")
        assert counted(store) == expected(*(sent if keys else without_theme(sent)))
        assert bool(keys) == (step.number < 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["delete", "note", "--yes"], "no app 'note'; did you mean 'notes'?"),
        (["delete", "notes", "thme", "--yes"], "no metric 'thme'; did you mean 'theme'?"),
        (["delete", "notes", "", "--yes"], "no metric ''"),
        (["retention", "note", "90"], "no app 'note'"),
        (["retention", "notes", "0"], "from 1 to"),
        (["retention", "notes", "90d"], "not '90d'"),
    ],
)
def test_a_slip_changes_nothing(store, command, arguments, cause):
    status, output = command(*arguments)
    assert status == 1 and cause in output
    assert set(store.schemas("notes")[0].entries) == {"theme", "tools"}
    assert not store.retention.own()


def test_each_app_keeps_its_counts_for_its_own_time(open_store, command):
    wiki = Schema.parse(TOML.replace('"notes"', '"wiki"'))
    store, sent = open_store([SCHEMA, MAIL, wiki], retention_days=60), history(4, [20, 40, 50, 70])
    for app in ("notes", "mail", "wiki"):
        add(store, *[{**each, "app": app} for each in sent[::2]])
        fold(store)
        add(store, *[{**each, "app": app} for each in sent[1::2]])
    assert "45 day(s)" in command("retention", "notes", 45)[1]
    command("retention", "mail", "forever")
    store.sweep()
    kept = {app: counted(store, app) for app in store.apps()}
    assert kept == {
        "notes": expected(*sent[:2]),
        "wiki": expected(*sent[:3]),
        "mail": expected(*sent),
    }

    command("retention", "notes", 1)
    command("retention", "mail", "default")
    store.sweep()
    assert counted(store) == expected(sent[0])  # its window still takes reports
    assert counted(store, "mail") == expected(*sent[:3])
    assert store.first_window("mail", TOOLS) == TODAY - 50 * DAY
    assert command("retention")[1].count("--retention-days") == 2


def test_what_is_deleted_leaves_the_data_folder_too(tmp_path):
    def holds_the_label():
        return any(b"mac+os" in each.read_bytes() for each in tmp_path.glob("appendonlydir/*"))

    find_redis(may_fetch=True)
    with reach_store(Settings(data_dir=tmp_path), may_create=True) as store:
        store.registry.register(SCHEMA)
        add(store, fields(labels={"platform": "mac os"}))
        assert holds_the_label()
        assert main(["delete", "notes", "--yes", "--data-dir", str(tmp_path)]) == 0
    assert not holds_the_label()


def test_registering_a_schema_again_says_which_metrics_stay_deleted(store, command, tmp_path):
    (tmp_path / "notes.toml").write_text(TOML)
    Deletion(store, "notes", "theme").run()
    output = command("register", tmp_path / "notes.toml")[1]
    assert "theme: was deleted" in output and "--newest" not in output
