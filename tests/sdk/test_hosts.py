"""Rough hosts: exit hooks, gevent, sudo, and a terminal that belongs to the app's user."""

import os
import tempfile
from pathlib import Path

import msgpack
import pytest

from sdk.kit import DAY, FLAG, LETTER, MONDAY, NOON, SUM, schema_text
from support.data import ROOT

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
NO_THREADS = """
import threading
def refuse(*_):
    raise RuntimeError("can't create new thread at interpreter shutdown")
"""


@pytest.mark.parametrize("python", ["this one", "with no threads", "3.12.1"])
@pytest.mark.parametrize("imported", ["before", "in the hook"])
def test_a_client_first_made_in_an_exit_hook_keeps_and_sends(
    scripts, start, server, state, clock, randomized, tmp_path, python, imported
):
    if python == "3.12.1":
        if not (path := os.environ.get("DENIABLE_TEST_PYTHON_3_12_1")):
            pytest.skip("DENIABLE_TEST_PYTHON_3_12_1 names no such Python")
        (tmp_path / "msgpack").symlink_to(Path(msgpack.__file__).parent)
        paths = [ROOT / "shared", ROOT / "client/python", tmp_path]
        scripts.python, scripts.variables = path, {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    metrics = {"format": 2, "letter": LETTER, "total": SUM, "run": {**SUM, "scope": "run"}}
    scripts.run_alone(f"""{NO_THREADS if python == "with no threads" else ""}
import atexit
{"import deniable" if imported == "before" else ""}
def hook():
    {"threading.Thread.start = refuse" if python == "with no threads" else ""}
    import deniable
    client = deniable.Client(
        deniable.Schema.parse({schema_text(**metrics)!r}), {server.url!r},
        state_dir={str(state)!r}, strict=True, exit_timeout=60, clock=lambda: {NOON},
    )
    for name, value in [("letter", "c"), ("total", 1), ("total", 2), ("run", 1)]:
        client.record(name, value)
    {"globals()['kept'] = client" if imported == "in the hook" else ""}
atexit.register(hook)
""")
    assert server.reports() == {(MONDAY, "letter"): 1, (MONDAY, "run"): 1}
    clock.now += DAY
    start(**metrics)
    assert randomized == [("total", 3)]


@pytest.mark.parametrize("thread", [True, False])
@pytest.mark.parametrize("patched", ["before", "after", "after the client"])
def test_under_gevent_exit_sends_and_says_nothing(scripts, server, patched, thread):
    patch = f"from gevent import monkey; monkey.patch_all(thread={thread})"
    scripts.run(
        f"""
        {patch if patched == "after" else ""}
        client = new()
        {patch if patched == "after the client" else ""}
        client.record("m", "c")
        new(state_dir=client._device._ledger.path + ".dropped").record("m", "d")
        """,
        patch if patched == "before" else "",
        m=LETTER,
    )
    assert sorted(server.cells("m")) == [[2], [3]]


@pytest.mark.parametrize(
    ("setup", "is_said"),
    [
        ("", False),
        ("import logging", False),
        ("import logging; logging.basicConfig()", True),
        ("os.environ['DENIABLE_DEBUG'] = '1'", True),
    ],
)
def test_the_log_is_silent_unless_it_is_asked_for(scripts, setup, is_said):
    code = f"sys.stderr = sys.stdout\n{setup}\nnew(strict=False).record('m', 'unlisted')"
    assert ("is not listed" in scripts.run(code, m=LETTER)) is is_said


@pytest.fixture
def home():
    """Another user's home. It is not under tmp_path, which that user could not enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


@needs_root
def test_what_root_makes_in_a_users_home_is_the_users(scripts, server, home):
    (home / "metrics.toml").write_text(schema_text(m=FLAG, total=SUM))
    os.chown(home / "metrics.toml", NOBODY, NOBODY)
    scripts.variables = {"HOME": str(home)}
    scripts.run(
        f"""
        def client(): return deniable.Client({str(home / "metrics.toml")!r}, {server.url!r})
        with client() as under_sudo:
            under_sudo.record("m", True), under_sudo.flush(60)
            under_sudo._device.recorder.record("total", 1), under_sudo._device.recorder.spool()
        owners = [os.lstat(os.path.join(folder, name)).st_uid
                  for folder, *names in os.walk({str(home)!r}) for name in sum(names, [])]
        assert owners == [{NOBODY}] * 9, owners
        os.setgid({NOBODY}), os.setuid({NOBODY})
        assert client().disable() is True
        assert client().enabled is False
        """,
        m=FLAG,
    )


@needs_root
@pytest.mark.parametrize("consent", ["opt-in", "opt-out"])
def test_the_host_learns_that_an_answer_was_not_stored(scripts, server, home, consent):
    (folder := home / "left by sudo").mkdir(0o700)
    output = scripts.run(
        f"""
        import deniable.inspection, logging  # while this Python's files can be read
        new(consent="opt-in").close()
        os.setuid({NOBODY})
        client = new(state_dir={str(folder)!r}, strict=False, consent={consent!r})
        client.record("m", True)
        print(client.enable(), client.disable(), client.enabled)
        logging.basicConfig(stream=sys.stdout)
        client.disable(), client.flush(), client.close()
        """,
        m=FLAG,
    )
    answers, *warnings = output.splitlines()
    assert (answers, len(warnings), server.connections) == ("False False False", 1, 0)
    assert warnings[0].endswith("notes.sqlite3 cannot be used: Permission denied")
