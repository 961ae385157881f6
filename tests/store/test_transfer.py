"""`deniable export` and `import`, and stored data from format 1."""

import gzip
import json
import os
import random
import subprocess
from base64 import b64decode
from pathlib import Path
from unittest import mock

import msgpack
import pytest

from deniable import Schema
from deniable_server.cli import main
from deniable_server.runtime.embedded.binary import find_redis
from deniable_server.runtime.embedded.folder import socket_url
from deniable_server.store import StoreUnavailable
from deniable_server.store.claims import pause_window
from deniable_server.store.deletion import Deletion
from deniable_server.store.export_file import read_export, write_export
from deniable_server.store.exporter import export_store
from deniable_server.store.importer import Import, _Loader
from deniable_server.store.packing import added
from deniable_shared.errors import DeniableError
from store.kit import add, every_step, fold, history, kill
from support.aggregator import COMMAND, Aggregator, clean_env
from support.batches import (
    DAY,
    SCHEMA,
    TODAY,
    TOML,
    batch,
    counted,
    counted_at,
    expected,
    fields,
)
from support.redis_servers import RedisServer
from support.traffic import random_batch

FIXTURES = Path(__file__).parents[1] / "server" / "fixtures"
NEWER = Schema.parse(TOML.replace("1000", "999"))


@pytest.fixture
def deniable(command):
    """Runs a command on an app's store."""
    return lambda name, file, app: command(
        name, file, "--redis", app.settings.redis, "--key-prefix", app.settings.key_prefix
    )


@pytest.fixture
def source(open_app, prefix):
    app = open_app([SCHEMA, NEWER], key_prefix=f"source-{prefix}", late_days=60)
    generator = random.Random(0)
    app.sent = [random_batch(generator) for _ in range(100)]
    app.sent += [fields(labels={"version": version}) for version in "123"]
    app.sent.append(fields(window=TODAY - 40 * DAY))
    for each in [*app.sent, app.sent[0], {}]:
        app.post(msgpack.packb(each))
    open_app(key_prefix=app.settings.key_prefix).store.sweep()
    app.store.counters.flush()
    return app


@pytest.fixture
def backup(source, deniable, tmp_path):
    assert deniable("export", tmp_path / "backup", source)[0] == 0
    return tmp_path / "backup"


def content(path):
    """An export's records, without what depends on the number of shards."""
    records, ids = [], set()
    for record in read_export(path):
        if record["kind"] == "ids":
            packed = b64decode(record["ids"])
            ids.update((record["span"], packed[at : at + 16]) for at in range(0, len(packed), 16))
        else:
            records.append({**record, "shards": None})
    return records, ids


def test_everything_moves_to_a_cluster_and_back(source, backup, open_app, cluster, deniable):
    middle, last = open_app([], redis=cluster.url), open_app([])
    second, third = backup.with_name("second"), backup.with_name("third")
    steps = [("import", backup, middle), ("export", second, middle)]
    steps += [("import", second, last), ("export", third, last)]
    assert [deniable(*step)[0] for step in steps] == [0] * 4
    assert content(backup) == content(second) == content(third)
    assert len(content(backup)[1]) == len(source.sent) - 1

    moved = open_app([], redis=cluster.url, late_days=60)
    assert moved.store.counters.health() == source.store.counters.health()
    *recent, closed = source.sent
    assert all(moved.post(msgpack.packb(each)).json["duplicate"] for each in recent)
    assert moved.post(msgpack.packb(closed)).json["error"]["code"] == "window_too_old"
    moved.post(batch(labels={"version": "4"}))
    assert moved.counted() == expected(*source.sent, fields(labels={"version": "(capped)"}))
    assert source.post(batch()).status_code == 200


def test_importing_twice_neither_doubles_nor_undoes(source, backup, open_app, deniable):
    target, later = open_app([NEWER]), fields()
    assert deniable("import", backup, target)[0] == 0
    target.post(msgpack.packb(later))
    status, output = deniable("import", backup, target)
    assert status == 0 and "imported before" in output
    assert target.counted() == expected(*source.sent, later)
    assert [schema.budget.epsilon for schema in target.store.schemas("notes")] == [1000, 999]


def test_a_store_with_reports_refuses_an_import_and_goes_on(backup, open_app, deniable):
    target = open_app(shards=8)
    target.post(batch())
    status, output = deniable("import", backup, target)
    assert status == 1 and "already holds reports" in output
    assert {target.post(batch()).status_code for _ in range(40)} == {200}
    assert target.counted().total() == 41


def test_an_interrupted_import_holds_ingest_until_it_is_run_again(source, backup, app, deniable):
    with mock.patch.object(_Loader, "_labels", side_effect=StoreUnavailable("cut off")):
        assert deniable("import", backup, app)[0] == 1
    assert app.post(msgpack.packb(source.sent[0])).status_code == 503
    assert "unfinished" in deniable("export", backup.with_name("partial"), app)[1]
    assert deniable("import", backup, app)[0] == 0
    assert app.post(msgpack.packb(source.sent[0])).json["duplicate"]
    assert app.counted() == expected(*source.sent)


def test_an_exports_pause_holds_one_window_and_lapses_and_the_export_notices(app, redis):
    pause, key = pause_window(app.store.layout, "notes", TODAY), app.store.layout.shards[0].pause
    pause.take()
    assert app.post(batch()).status_code == 503
    assert app.post(batch(window=TODAY - DAY)).status_code == app.get("/healthz").status_code == 200
    assert redis.client.expire(key, 0, xx=True)
    assert app.post(batch()).status_code == 200
    with pytest.raises(DeniableError, match="stalled"):
        pause.renew()


@pytest.mark.parametrize(
    "days_ago",
    [
        pytest.param(0, id="today", marks=pytest.mark.slow),
        pytest.param(1, id="a folded window"),
        pytest.param(5, id="a new window", marks=pytest.mark.slow),
    ],
)
def test_a_batch_and_a_fold_at_any_step_of_an_export_leave_it_exact(open_store, tmp_path, days_ago):
    one_metric = Schema.parse(TOML.partition("[metrics.tools]")[0])
    sent = [fields(window=TODAY - age * DAY) for age in (0, 1, 2)]
    late, path = fields(window=TODAY - days_ago * DAY), tmp_path / "backup"
    for step in every_step(at_least=25):
        store, other = (open_store([one_metric], f"{step.number}:") for _ in range(2))
        add(store, *sent)
        with step.then(store, lambda other=other: (add(other, late), fold(other))):
            export_store(store, path)
        copy = open_store([], f"copy-{step.number}:")
        Import(path).into(copy)
        add(copy, *sent, late)
        assert counted(copy) == expected(*sent, late)


def test_an_export_pauses_only_the_windows_that_take_batches_meanwhile(open_store, tmp_path):
    store, other, path = open_store(), open_store(), tmp_path / "backup"
    add(store, *history(80, range(40)))
    store.sweep()

    def busy(*arguments):
        add(other, fields(window=TODAY - 3 * DAY))
        return added(*arguments)

    with mock.patch("deniable_server.store.exporter.pause_window", wraps=pause_window) as paused:
        export_store(store, path)
        assert not paused.called
        with mock.patch("deniable_server.store.exporter.added", busy):
            export_store(store, path)
    assert [call.args[1:] for call in paused.call_args_list] == [("notes", TODAY - 3 * DAY)]


def test_a_killed_export_leaves_no_file_and_spares_the_earlier_one(open_store, tmp_path):
    path = tmp_path / "backup"
    path.write_text("earlier")
    with RedisServer(appendonly="no") as redis:
        add(open_store(redis=redis.url, key_prefix="deniable:"), fields())
        halting = (
            "import sys, time; from deniable_server.cli import main; "
            "from deniable_server.store.exporter import _Export; "
            "_Export._totals = lambda _: (print(flush=True), time.sleep(60)); main(sys.argv[1:])"
        )
        command = [COMMAND[0], "-c", halting, "export", path, "--redis", redis.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_env()) as export:
            assert export.stdout.readline() == b"\n"
            export.kill()
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_an_export_is_private_on_any_file_system(tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)
    write_export(path := tmp_path / "backup", [])
    assert list(read_export(path)) == [{"kind": "end"}]
    assert list(tmp_path.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o600


def test_tokens_deletions_retention_and_times_move_too(store, open_store, tmp_path):
    add(store, *history(4, [0, 1]))
    secret = store.tokens.add("notes", "ci")
    store.sessions.void("signed out", 2**40)
    store.retention.set("notes", 90)
    Deletion(store, "notes", "tools").run()
    export_store(store, tmp_path / "backup")
    copy = open_store(name="copy:")
    Import(tmp_path / "backup").into(copy)
    assert counted(copy) == counted(store) and copy.registry.deleted == store.registry.deleted
    assert copy.tokens.find(secret) and copy.sessions.is_void("signed out")
    assert copy.retention.days("notes") == 90
    assert copy.registrations("notes")[0][1:] == store.registrations("notes")[0][1:]


def test_an_import_killed_at_any_step_can_run_again(store, open_store, tmp_path):
    sent = [fields(window=TODAY - age * DAY) for age in (0, 1)]
    add(store, *sent)
    export_store(store, tmp_path / "backup")
    for step in every_step(at_least=15):
        copy = open_store([], f"{step.number}:")
        with step.then(copy, kill):
            Import(tmp_path / "backup").into(copy)
        Import(tmp_path / "backup").into(copy)
        assert add(copy, *sent) == [1, 1] and counted(copy) == expected(*sent)


def test_a_bad_file_changes_nothing(backup, open_app, deniable):
    target, whole = open_app([]), backup.read_bytes()
    text = gzip.decompress(whole)
    for damaged, cause in [
        (whole[:-20], "cut short"),
        (whole[:-8] + bytes(8), "damaged"),
        (gzip.compress(b"".join(text.splitlines(keepends=True)[:-1])), "cut short"),
        (gzip.compress(text.replace(b'"counts":[', b'"counts":[1,', 1)), "damaged"),
        (TOML.encode(), "not a file from"),
        (gzip.compress(text.replace(b'"format":1', b'"format":2', 1)), "upgrade"),
    ]:
        backup.write_bytes(damaged)
        status, output = deniable("import", backup, target)
        assert status == 1 and cause in output
    assert "cannot read" in deniable("import", backup.with_name("absent"), target)[1]
    assert not target.store.apps() and target.get("/healthz").status_code == 200


def test_a_store_that_does_not_exist_is_not_exported(redis, tmp_path, deniable):
    nowhere = mock.Mock(settings=mock.Mock(redis=redis.url, key_prefix="misspelt:"))
    assert "holds no store" in deniable("export", tmp_path / "backup", nowhere)[1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["redis", "export"])
def test_format_1_still_opens(kind, tmp_path):
    """The fixtures hold the batches of format-1.json. They were released, so never remake them."""
    known = json.loads((FIXTURES / "format-1.json").read_text())
    if kind == "redis":
        commands = gzip.decompress((FIXTURES / "format-1.aof.gz").read_bytes())
        (tmp_path / "appendonly.aof").write_bytes(commands)
    else:
        find_redis(may_fetch=True)
        file = FIXTURES / "format-1.jsonl.gz"
        assert main(["import", str(file), "--data-dir", str(tmp_path)]) == 0
    with Aggregator(data_dir=tmp_path, flags=["--late-days", 36_500]) as server:
        assert all(server.post(bytes.fromhex(each)).json["duplicate"] for each in known["batches"])
        sent = [msgpack.unpackb(bytes.fromhex(each)) for each in known["batches"]]
        with socket_url(tmp_path) as url:
            assert counted_at(url) == expected(*sent)
        assert server.get("/v1/apps/notes/metrics/theme")["reports"] == len(sent)
