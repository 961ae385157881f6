"""The shared behaviour vectors, and what the Java SDK does when things go wrong."""

import json
import ssl
import time
from zlib import crc32

import pytest
import trustme

from deniable import Schema
from deniable.ledger import new_state
from java.kit import LIBRARIES, Jvm, Refused
from sdk.kit import (
    DAY,
    LETTER,
    NOON,
    PRESENCE,
    Collector,
    answering,
    dripping,
    never_answering,
    on_disk,
    schema_text,
)
from support.data import ROOT

VECTORS = json.loads((ROOT / "tests/vectors/behaviour.json").read_text())
MANIFEST = Schema.parse(schema_text(format=3, m={**LETTER, "collect": None})).manifest()
WITHOUT_ID = {**MANIFEST, "metrics": [{**MANIFEST["metrics"][0], "id": None}]}
KEY = json.loads((ROOT / "tests/vectors/mixer.json").read_text())["gateway_key"]


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_the_shared_cases(server, tmp_path, case):
    state = json.dumps(new_state() | {"secret": VECTORS["secret"]})
    (tmp_path / "notes.java-ledger").write_text(f"2 {crc32(state.encode()):x} {state}")
    with Jvm() as usual, Jvm() as doomed:
        killed = {step[1] for step in case["steps"] if step[0] == "kill"}
        for action, subject, *rest in case["steps"]:
            jvm = doomed if action not in ("at", "expect") and subject in killed else usual
            if action == "at":
                for each in (usual, *[doomed] * bool(killed)):
                    each("at", subject)
            elif action == "start":
                jvm.start(VECTORS["manifests"][rest[0]], server.url, tmp_path, subject, **rest[1])
                jvm("enabled", subject)  # waits for the run to begin
            elif action == "kill":
                jvm.process.kill()
                killed = set()
            elif action == "expect":
                arrived = [
                    [batch["window"], metric, batch["labels"], cells]
                    for batch in server.batches
                    for metric, _, cells in batch["reports"]
                ]
                assert sorted(arrived, key=lambda r: r[:2]) == sorted(subject, key=lambda r: r[:2])
                server.stored.clear()
            else:
                assert jvm(action, subject, *rest) is not False


def test_shutdown_ends_the_run(jvm, server, tmp_path):
    jvm.start(MANIFEST, server.url, tmp_path)
    jvm("record", "app", "m", "b")
    assert jvm("pending", "app") == ["m: still gathering; it is randomized before it leaves"]
    assert jvm.exit() == "" and server.cells("m") == [[1]]
    assert server.heads[0][1]["User-Agent"] == "deniable"


def test_an_app_with_manual_runs_answers_as_it_leaves_the_foreground(jvm, server, tmp_path):
    manifest = Schema.parse(schema_text(format=3, m={**LETTER, "collect": None}, n=PRESENCE))
    jvm.start(manifest.manifest(), server.url, tmp_path, manualRuns=True)
    jvm("record", "app", "m", "c")
    assert jvm("pending", "app") == [] and not any(tmp_path.iterdir())
    for day in range(2):
        jvm("at", NOON + day * DAY)
        jvm("startRun", "app")
        assert len(jvm("pending", "app")) == 2 and len(server.batches) == 2 * day
        jvm("endRun", "app")
        while jvm("pending", "app"):
            time.sleep(0.05)
    assert (server.cells("m"), server.cells("n")) == ([[2], [4]], [[0], [1]])
    assert "m: perhaps c; true almost always" in jvm("history", "app")


@pytest.mark.parametrize(
    ("manifest", "url", "options", "cause"),
    [
        ("{", "http://localhost", {}, "deniable manifest"),
        ({**MANIFEST, "format": 2}, "http://localhost", {}, "format 2; make it with"),
        ({**MANIFEST, "format": 4}, "http://localhost", {}, "upgrade this SDK"),
        ({**MANIFEST, "budget": {}}, "http://localhost", {}, "cannot be read"),
        (WITHOUT_ID, "http://localhost", {}, "cannot be read"),
        (MANIFEST, "https://me:secret@localhost", {}, "no user name"),
        (MANIFEST, "localhost:8470", {}, "must look like"),
        (MANIFEST, "http://localhost", {"gatewayKey": ""}, "keys new"),
        (MANIFEST, "https://example.invalid", {"rehearsal": True}, "loopback"),
        ({**MANIFEST, "mixer": {"limit": 1}}, "http://localhost", {}, "gatewayKey"),
    ],
)
def test_a_client_that_cannot_start_says_why_and_is_inert(
    jvm, tmp_path, manifest, url, options, cause
):
    with pytest.raises(Refused, match=cause):
        jvm.start(manifest, url, tmp_path, **options)
    jvm.start(manifest, url, tmp_path, strict=False, **options)
    jvm("record", "app", "m", "a")
    assert [jvm(each, "app") for each in ("enabled", "flush", "enable")] == [False] * 3
    logged = jvm.exit()
    assert cause in logged and "secret" not in logged and not any(tmp_path.iterdir())


def test_a_bad_value_is_logged_once_without_itself_and_counts_as_nothing(jvm, server, tmp_path):
    jvm.start(MANIFEST, server.url, tmp_path, strict=False)
    for name, value in [("m", "hunter2"), ("m", "hunter2"), ("hunter2", "m"), ("m", None)]:
        jvm("record", "app", name, value)
    logged = jvm.exit()
    assert logged.count("not listed") == 1 and "hunter2" not in logged
    assert server.cells("m") == [[4]]


@pytest.mark.parametrize("variable", ["DO_NOT_TRACK", "CI"])
def test_a_no_in_the_environment_leaves_no_file(server, tmp_path, variable):
    with Jvm(**{variable: "true"}) as jvm:
        jvm.start(MANIFEST, server.url, tmp_path, strict=False)
        assert jvm("enabled", "app") is False and jvm.exit() == ""
    assert not server.bodies and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"20"', '"10"', "damaged"), (" {", "{", "damaged"), ("2 ", "3 ", "newer")],
)
def test_a_ledger_that_cannot_be_read_renews_nothing(jvm, server, tmp_path, old, new, cause):
    jvm.start(MANIFEST, server.url, tmp_path)
    jvm("close", "app")
    ledger = tmp_path / "notes.java-ledger"
    ledger.write_text(text := ledger.read_text().replace(old, new, 1))
    jvm("at", NOON + DAY)
    jvm.start(MANIFEST, server.url, tmp_path, strict=False)
    jvm("close", "app")
    assert cause in jvm.exit() and len(server.bodies) == 1 and ledger.read_text() == text


def test_values_wait_in_memory_while_the_disk_is_full(jvm, server, tmp_path):
    jvm.start(MANIFEST, server.url, tmp_path, strict=False)
    jvm("enabled", "app")
    (draft := tmp_path / "notes.java-ledger.new").symlink_to("/dev/full")
    jvm("record", "app", "m", "d")
    assert jvm("flush", "app") is False and not server.bodies
    draft.unlink(missing_ok=True)
    assert "cannot be used" in jvm.exit() and server.cells("m") == [[3]]


def test_a_no_holds_even_if_the_disk_is_full(jvm, server, tmp_path):
    jvm.start(MANIFEST, server.url, tmp_path, strict=False)
    jvm("record", "app", "m", "d")
    jvm("enabled", "app")
    (draft := tmp_path / "notes.java-ledger.new").symlink_to("/dev/full")
    assert jvm("disable", "app") is False
    draft.unlink(missing_ok=True)
    jvm("record", "app", "m", "a")
    assert jvm("enabled", "app") is False and jvm("pending", "app") == []
    assert "cannot be used" in jvm.exit() and not server.bodies


def test_a_closed_client_neither_collects_nor_throws(jvm, server, tmp_path):
    jvm.start(MANIFEST, server.url, tmp_path)
    jvm("record", "app", "m", "b")
    jvm("close", "app")
    jvm("at", NOON + DAY)
    for action, *rest in (["startRun"], ["record", "m", "c"], ["endRun"], ["close"]):
        jvm(action, "app", *rest)
    assert jvm("flush", "app") is False and jvm("pending", "app") == []
    assert jvm.exit() == "" and server.cells("m") == [[1]]


@pytest.mark.parametrize("fault", [never_answering, dripping])
def test_a_silent_server_holds_up_one_exit_and_loses_nothing(server, tmp_path, fault):
    server.fault = fault
    for seconds, requests in ((0, 1), (1, 1), (3600, 2)):
        with Jvm() as jvm:
            jvm("at", NOON + seconds)
            jvm.start(MANIFEST, server.url, tmp_path, exitMillis=60_000 if requests > 1 else 3000)
            assert jvm.exit() == "" and len(server.bodies) == requests
        server.fault = None
    assert len(set(server.bodies)) == len(server.batches) == 1


def test_retry_after_is_obeyed_and_only_the_servers_own_refusal_ends_a_batch(jvm, server, tmp_path):
    too_old = b'{"error": {"code": "window_too_old"}}'
    for seconds, fault, requests, waiting in [
        (0, answering(429, Retry_After="100"), 1, 1),
        (99, None, 1, 1),
        (100, answering(200, b"<html>"), 2, 1),
        (200, answering(422), 3, 1),
        (300, answering(422, too_old), 4, 0),
    ]:
        server.fault = fault
        jvm("at", NOON + seconds)
        jvm.start(MANIFEST, server.url, tmp_path)
        jvm("close", "app")
        assert (len(server.bodies), len(jvm("pending", "app"))) == (requests, waiting)


def test_a_no_erases_true_values_from_the_disk(jvm, server, tmp_path):
    text = {"type": "string", "max_length": 16, "collect": None}
    jvm.start(Schema.parse(schema_text(format=3, m=text)).manifest(), server.url, tmp_path)
    jvm("record", "app", "m", "hunter2")
    assert jvm("flush", "app") and b"hunter2" in on_disk(tmp_path)
    assert (tmp_path / "notes.java-ledger").stat().st_mode & 0o044 == 0
    assert jvm("disable", "app") and b"hunter2" not in on_disk(tmp_path)
    assert jvm("spent", "app") == 1 and jvm.exit() == "" and not server.bodies


def test_without_the_sealing_library_nothing_goes_in_the_clear(server, tmp_path):
    with Jvm(LIBRARIES[:1]) as jvm:
        jvm("at", NOON)
        jvm.start(MANIFEST, server.url, tmp_path, gatewayKey=KEY)
        with pytest.raises(Refused, match="bcprov"):
            jvm("close", "app")
        assert len(jvm("pending", "app")) == 1 and not server.bodies


def test_a_certificate_that_cannot_be_verified_is_named(jvm, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with Collector(tls) as server:
        jvm.start(MANIFEST, server.url, tmp_path)
        with pytest.raises(Refused, match="cannot be verified"):
            jvm("close", "app")
