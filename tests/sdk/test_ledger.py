"""The ledger's file: where it is, who reads it, and what happens when it is damaged."""

import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest

from deniable import DeniableError, ledger, limits
from deniable.host import arguments
from sdk.kit import DAY, FLAG, HIDDEN_SUM, LETTER, MONDAY, SUM


def execute(state, script):
    with closing(sqlite3.connect(state / "notes.sqlite3")) as db:
        db.executescript(script)


@pytest.mark.parametrize(
    ("platform", "variables", "folder"),
    [
        ("linux", {}, "home/.local/state"),
        ("linux", {"XDG_STATE_HOME": "xdg"}, "xdg"),
        ("darwin", {}, "home/Library/Application Support"),
        ("win32", {"LOCALAPPDATA": "local"}, "local"),
    ],
)
def test_it_lives_in_the_users_state_folder(monkeypatch, tmp_path, platform, variables, folder):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(tmp_path / value))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        path = arguments.state_folder(None)
    assert Path(path) == tmp_path / folder / "deniable"


def test_only_its_owner_can_read_it(start, tmp_path):
    client = start(m=FLAG, state_dir=None)
    client.record("m", True)
    assert client.flush(60)
    (folder,) = (tmp_path / "home").rglob("deniable")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}
    assert modes == {"deniable": 0o700, "notes.sqlite3": 0o600, "notes.runs": 0o600}


def test_a_relative_folder_with_odd_characters_outlasts_chdir(start, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    client = start(m=FLAG, state_dir="é ?#%41")
    client.record("m", True)
    monkeypatch.chdir(tmp_path.parent)
    assert client.budget().spent == 1
    assert (tmp_path / "é ?#%41" / "notes.sqlite3").is_file()


def test_charging_and_queueing_are_one_transaction(start, server, monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    client = start(m=LETTER)
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "_write", fail)
        with pytest.raises(DeniableError, match="disk I/O error"):
            client.record("m", "c")
        assert start(m=LETTER).budget().spent == 0
    client.record("m", "a")
    assert client.flush(60)
    assert (server.cells("m"), client.budget().spent) == ([[2]], 20)


def test_values_wait_in_memory_while_another_process_holds_it(start, server, state, monkeypatch):
    client = start(m=LETTER)
    monkeypatch.setattr(limits, "RECORD_LEDGER_WAIT", 0.01)
    with closing(sqlite3.connect(state / "notes.sqlite3", isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        client.record("m", "b")
        assert not client.flush(0.01)
    assert client.flush(60)
    assert server.cells("m") == [[1]]


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"x" * len(content),
    "zeroed after its first page": lambda content: content[:1024].ljust(len(content), b"\0"),
    "one digit changed": lambda content: content.replace(b'"1 0":1', b'"1 0":0'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_ledger_fails_closed(
    start, server, state, clock, caplog, background_errors, damage
):
    running = start(m=FLAG, strict=False)
    running.record("m", True)
    path = state / "notes.sqlite3"
    damaged = DAMAGE[damage](path.read_bytes())
    assert damaged != path.read_bytes()
    path.write_bytes(damaged)
    clock.now += DAY
    for client in (running, start(m=FLAG, strict=False)):
        client.record("m", True)
        assert not client.flush(60)
        assert (client.enabled, client.budget().remaining) == (False, 0)
    assert (server.connections, path.read_bytes()) == (0, damaged)
    assert "is damaged" in caplog.text
    with pytest.raises(DeniableError, match=r"notes\.sqlite3 is damaged"):
        start(m=FLAG)
    running.close()
    assert all("is damaged" in str(error) for error in background_errors)
    background_errors.clear()


def test_a_newer_format_fails_closed(start, server, state):
    with start(m=FLAG) as client:
        client.record("m", True)
    execute(state, "PRAGMA user_version = 3")
    with pytest.raises(DeniableError, match="newer Deniable"):
        start(m=FLAG)
    assert not start(m=FLAG, strict=False).flush(60)
    assert server.connections == 0


def test_format_1_still_opens(start, server, state, clock, randomized):
    state.mkdir()
    dump = Path(__file__).with_name("ledger_format_1.sql").read_text()
    execute(state, dump.replace("https://telemetry.example.com", server.url))
    clock.now += DAY
    client = start(budget={"epsilon": 21, "period": "week"}, seen=FLAG, minutes=HIDDEN_SUM)
    client.record("seen", True)
    assert (client.enabled, client.budget()) == (True, (4, 17, 4))
    assert [report.metric for report in client.history()] == ["seen", "minutes"]
    clock.now += DAY
    assert client.flush(60)
    assert randomized == [("minutes", 7.5)]
    assert server.reports() == {(MONDAY + DAY, "seen"): 1, (MONDAY + DAY, "minutes"): 1}


@pytest.mark.slow
def test_it_stays_small_over_years(start, state, clock):
    client = start(a=FLAG, b=SUM, c=HIDDEN_SUM)
    sizes = []
    for _ in range(4):
        for _ in range(26):
            for metric in "abc":
                client.record(metric, 1)
            clock.now += 14 * DAY
            assert client.flush(60)
        sizes.append(sum(path.stat().st_size for path in state.iterdir()))
    assert sizes[-1] < 64 * 1024
    assert sizes[-1] - sizes[1] <= 4 * 1024


def test_deleting_the_folder_does_not_hurt_a_running_app(start, server, state, clock):
    client = start(m=FLAG)
    shutil.rmtree(state)
    client.record("m", True)
    assert client.flush(60)
    assert server.windows() == [MONDAY]
