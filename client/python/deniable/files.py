"""An app's files in the state folder, and how to make and lock them."""

from __future__ import annotations

import os
import sys

from deniable_shared.core.turns import new_runs

if sys.platform != "win32":
    import fcntl

SPOOL_PREFIX = "deniable_"
_BINARY = getattr(os, "O_BINARY", 0)


class StateFiles:
    def __init__(self, folder: str, app: str) -> None:
        stem = os.path.join(folder, app)
        self.ledger = f"{stem}.sqlite3"
        self.note, self.runs, self.manifest = f"{stem}.idle", f"{stem}.runs", f"{stem}.manifest"
        self.spool = f"{stem}.unsaved"

    def read_runs(self) -> dict[str, int]:
        """These only pick the run that answers, so a device that loses them is ready at once."""
        runs, (version, *numbers) = new_runs(), read(self.runs).split() or [b""]
        is_whole = len(numbers) == len(runs) and all(n.lstrip(b"-").isdigit() for n in numbers)
        return dict(zip(runs, map(int, numbers))) if version == b"1" and is_whole else runs

    def write_runs(self, runs: dict[str, int]) -> None:
        """In one write of one length, so that a parallel run never reads half of it."""
        content = " ".join(map(str, [1, *runs.values()])).ljust(96).encode()
        try:
            file = open_existing(self.runs) if os.path.lexists(self.runs) else create(self.runs)
            try:
                os.write(file, content)
            finally:
                os.close(file)
        except OSError:
            return

    def spooled(self) -> list[str]:
        """Only the SDK's own names, so that no other file there is ever taken or removed."""
        try:
            return [name for name in os.listdir(self.spool) if name.startswith(SPOOL_PREFIX)]
        except OSError:
            return []


def create(path: str) -> int:
    """Open a new file that only its owner can read, making folders as needed.

    Under `sudo`, root can be at work in a user's home. So what root makes goes to the owner of the
    folder that it is made in, who could otherwise never store an answer there.
    """
    folder, name = os.path.split(path)
    _make_folder(folder, 0o700)
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | _BINARY
    if not _is_root():
        return os.open(path, flags, 0o600)
    parent = os.open(folder, os.O_RDONLY)  # held, so that a link swapped in cannot redirect us
    try:
        file = os.open(name, flags, 0o600, dir_fd=parent)
        _hand_over(file, parent)
        return file
    finally:
        os.close(parent)


def open_existing(path: str) -> int:
    return os.open(path, os.O_RDWR | _BINARY | getattr(os, "O_NOFOLLOW", 0))


def read(path: str) -> bytes:
    """Nothing, if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def replace(path: str, content: bytes) -> None:
    """For a file whose reader can tell if it was cut short."""
    remove(path)
    with open(create(path), "wb") as file:
        file.write(content)


def remove(path: str) -> None:
    """If it is there, and can be removed."""
    try:
        os.unlink(path)
    except OSError:
        return


def _make_folder(path: str, mode: int) -> None:
    above, name = os.path.split(path)
    if os.path.isdir(path) or above == path:
        return
    _make_folder(above, 0o777 if name else mode)
    try:
        if name and _is_root():
            _make_folder_as_root(above, name, mode)
        else:
            os.mkdir(path, mode)
    except FileExistsError:  # another process was quicker
        return


def _make_folder_as_root(above: str, name: str, mode: int) -> None:
    parent = os.open(above, os.O_RDONLY)
    try:
        os.mkdir(name, mode, dir_fd=parent)
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        _hand_over(folder, parent)
        os.close(folder)
    finally:
        os.close(parent)


def _hand_over(made: int, parent: int) -> None:
    try:
        if (owner := os.fstat(parent)).st_uid:
            os.fchown(made, owner.st_uid, owner.st_gid)
    except OSError:  # some file systems have no owners
        return


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


class Lock:
    """Holds an open file's lock for a block, if it is free. Windows has none, and says it was."""

    def __init__(self, file: int) -> None:
        self._file = file

    def __enter__(self) -> bool:
        return self._set(locked=True)

    def __exit__(self, *_: object) -> None:
        self._set(locked=False)  # closing is not enough if a forked child shares the file

    def _set(self, *, locked: bool) -> bool:
        if sys.platform != "win32":
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)
            except OSError as error:  # any other error is a file system with no locks
                return not isinstance(error, BlockingIOError)
        return True
