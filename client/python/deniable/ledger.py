"""The ledger: one JSON state in one SQLite file per app, which all of a user's processes share.

SQLite gives the lock and the durable write. Each transaction opens a connection of its own, so
none crosses a fork or a thread, and no file descriptor is left for the host to close by mistake.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from deniable import files, limits, process
from deniable.files import StateFiles
from deniable_shared import entropy
from deniable_shared.core.budget import State
from deniable_shared.core.draws import SECRET_BYTES
from deniable_shared.core.turns import new_runs
from deniable_shared.errors import DeniableError

FORMAT = 2
_TABLE = "CREATE TABLE ledger (state TEXT NOT NULL, digest TEXT NOT NULL)"
# EXTRA makes a charge outlast a power cut. The default journal is removed at each commit, where a
# write-ahead log would hold on to erased values.
_BEGIN = """
PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY; BEGIN EXCLUSIVE;
"""


class LedgerError(DeniableError):
    """The ledger cannot be used now, so nothing is charged or sent."""


class LedgerBusy(LedgerError):
    """Another thread or process holds it."""


class LedgerUnreadable(LedgerError):
    """It is damaged, or newer than this SDK. Starting a new one would renew the budget."""


def new_state() -> State:
    """The layout that every SDK has. The specification describes each key."""
    state: State = {"secret": entropy.token(SECRET_BYTES).hex(), "answer": None, "opt_outs": 0}
    state |= {"first_run": None, "runs": new_runs(), "asked": {}, "mixed": {}, "definitions": {}}
    lists = ("spent", "drawn", "draws", "open", "outbox", "history", "spooled")
    return state | {key: [] for key in lists}


class Ledger:
    def __init__(self, state_files: StateFiles) -> None:
        self.path, self._files = state_files.ledger, state_files

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    @contextmanager
    def transaction(self, wait: float, *, commit: bool = True) -> Iterator[State]:
        """Hold the ledger alone, and store what the block changed unless it raises."""
        deadline, poll = time.monotonic() + wait, limits.FIRST_LEDGER_POLL
        with self._own_errors():
            while True:
                with process.NoFork(deadline - time.monotonic()) as held:
                    if held and (db := self._begin()):
                        with closing(db):
                            state, stored = self._read(db)
                            runs = dict(state["runs"])
                            yield state
                            if commit:
                                self._commit(db, state, stored)
                            if commit and state["runs"] != runs:
                                self._files.write_runs(state["runs"])
                        return
                if (left := deadline - time.monotonic()) <= 0:
                    raise LedgerBusy(f"{self.path} is busy")
                # Not SQLite's own wait, which would hold up a fork. It grows, so that a crowd of
                # waiting processes does not starve the one that they wait for.
                time.sleep(min(poll * (50 + entropy.below(50)) / 100, left))
                poll = min(poll * 2, limits.MAX_LEDGER_POLL)

    def glance(self) -> State:
        """Read it whoever holds it. What is read can be about to change, so it is only a hint."""
        with self._own_errors(), process.NoFork(limits.RECORD_LEDGER_WAIT):  # noqa: SIM117
            with closing(self._connect("ro&immutable=1")) as db:
                return self._read(db)[0]

    def _read(self, db: sqlite3.Connection) -> tuple[State, bytes]:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise LedgerUnreadable(f"{self.path} was written by a newer Deniable; upgrade this one")
        if version == FORMAT:
            stored = read_checked(db, "state", "ledger")
            state = json.loads(stored)
        elif version == 1:
            stored, state = b"", new_state() | process.load("deniable.migration").migrated(db)
        else:
            raise sqlite3.DatabaseError
        return state | {"runs": self._files.read_runs()}, stored

    def _commit(self, db: sqlite3.Connection, state: State, stored: bytes) -> None:
        if (content := _to_text(state)).encode() != stored:
            if not stored:
                process.load("deniable.migration").drop_old_tables(db)
            _write(db, content, is_new=not stored)
            files.remove(self._files.note)  # a file's time is too coarse to tell every change
        db.execute("COMMIT")

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"file:{quote(os.fsencode(self.path))}?mode={mode}"
        return sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None)

    def _begin(self) -> sqlite3.Connection | None:
        if not self.exists():
            self._create()
        db = self._connect("rw")
        try:
            db.executescript(_BEGIN)
        except BaseException as error:
            db.close()
            if str(error) == "database is locked":  # Python 3.9 gives no error code
                return None
            raise
        return db

    def _create(self) -> None:
        """The file appears whole or not at all, so an empty one is known to be damaged."""
        draft = f"{self.path}.{entropy.token(8).hex()}.new"
        os.close(files.create(draft))
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                db.executescript(
                    "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = OFF;"
                    "BEGIN"
                )
                _write(db, _to_text(new_state()), is_new=True)
                db.execute("COMMIT")
            try:
                os.link(draft, self.path)  # unlike a rename, it never replaces another's ledger
            except OSError:
                if not self.exists():  # this file system has no links
                    os.rename(draft, self.path)
        finally:
            files.remove(draft)

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise LedgerError(f"{self.path} cannot be used: {cause}") from None
        except sqlite3.DatabaseError:
            raise LedgerUnreadable(
                f"{self.path} is damaged, so nothing is collected; deleting it starts a new budget"
            ) from None


def read_checked(db: sqlite3.Connection, column: str, table: str) -> bytes:
    """SQLite has no checksums of its own, and one changed digit could renew a budget."""
    row = db.execute(f"SELECT CAST({column} AS BLOB), CAST(digest AS BLOB) FROM {table}").fetchone()
    if row is None or sha256(row[0]).hexdigest().encode() != row[1]:
        raise sqlite3.DatabaseError
    return bytes(row[0])


def _to_text(state: State) -> str:
    """`runs` has a file of its own, for idle runs to write. Only definitions in use are kept."""
    used = {report["id"] for report in state["open"]}
    used |= {each[1] for batch in state["outbox"] + state["history"] for each in batch["reports"]}
    definitions = {key: entry for key, entry in state["definitions"].items() if key in used}
    return to_json(state | {"runs": None, "definitions": definitions})


def _write(db: sqlite3.Connection, content: str, *, is_new: bool) -> None:
    for statement in (_TABLE, f"PRAGMA user_version = {FORMAT}") if is_new else ():
        db.execute(statement)
    db.execute("DELETE FROM ledger")
    db.execute("INSERT INTO ledger VALUES (?, ?)", (content, sha256(content.encode()).hexdigest()))


def to_json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), sort_keys=True)
