"""The gateway's private keys. They live in one file, and never in Redis or an export."""

import errno
import fcntl
import json
import logging
import os
import secrets
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from deniable_shared.errors import DeniableError
from deniable_shared.ohttp.keys import KEY_BYTES
from deniable_shared.ohttp.sealing import GatewayKey

FORMAT = 1
_LOG_EVERY_SECONDS = 600
_IDS = range(256)
# The next ids would start a gateway_key with "-", which commands take for a flag.
_NEW_IDS = range(248)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredKey:
    id: int
    created: int
    secret: bytes = field(repr=False)

    @property
    def key(self) -> GatewayKey:
        return GatewayKey(self.id, self.secret)


def read_keys(path: Path) -> list[StoredKey]:
    """Oldest first. A file that does not exist has none."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise DeniableError(f"{path} has a format that only a newer Deniable reads; upgrade")
        keys = [
            StoredKey(each["id"], int(each["created"]), bytes.fromhex(each["secret"]))
            for each in content["keys"]
        ]
        ids = {key.id for key in keys if type(key.id) is int and len(key.secret) == KEY_BYTES}
        if len(ids.intersection(_IDS)) == len(keys):
            return keys
    except FileNotFoundError:
        return []
    except OSError as error:
        raise DeniableError(
            f"cannot read the gateway's keys in {path} ({error.strerror})"
        ) from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        pass  # the cause could quote a key
    raise DeniableError(f"{path} is not a file of gateway keys; restore it from your backup")


def add_key(path: Path) -> StoredKey:
    with _edited(path) as keys:
        # At random, so that a removed key's devices seldom meet a new key under its id.
        if not (free := sorted(set(_NEW_IDS) - {key.id for key in keys})):
            raise DeniableError(f"{path} holds {len(keys)} keys, the most it can; remove one")
        secret = secrets.token_bytes(KEY_BYTES)
        keys.append(StoredKey(secrets.choice(free), int(time.time()), secret))
    return keys[-1]


def remove_key(path: Path, wanted: StoredKey) -> None:
    with _edited(path) as keys:
        keys[:] = [key for key in keys if key != wanted]


@contextmanager
def _edited(path: Path) -> Iterator[list[StoredKey]]:
    """Editors take turns, and a reader sees the old file or the new one, even after a crash."""
    path = path.resolve()
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield (keys := read_keys(path))
        _replace(path, keys)
        os.fsync(folder)
    finally:
        os.close(folder)


def _replace(path: Path, keys: Sequence[StoredKey]) -> None:
    listed = [{"id": key.id, "created": key.created, "secret": key.secret.hex()} for key in keys]
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w") as file:
            # Under sudo, the aggregator's user must still be able to read it.
            before = (path if path.exists() else path.parent).stat()
            with suppress(PermissionError):
                os.fchown(descriptor, before.st_uid, before.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(before.st_mode) if path.exists() else 0o600)
            file.write(json.dumps({"format": FORMAT, "keys": listed}, indent=2) + "\n")
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


class LiveKeys:
    """The file's keys by id, read again whenever it changes."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._seen: tuple[object, dict[int, GatewayKey]] = (), {}
        self._problem: str | None = None
        self._quiet_until = 0.0
        if os.path.exists(self._path):
            self.current()

    def current(self) -> dict[int, GatewayKey]:
        """A file that is gone or damaged, as during a copy, leaves the keys as they were."""
        try:
            status = os.stat(self._path)
            stamp: object = (status.st_ino, status.st_size, status.st_ctime_ns)
        except OSError as error:
            stamp = error.errno
        seen, keys = self._seen
        if stamp != seen:
            try:
                if keys and stamp == errno.ENOENT:
                    raise DeniableError(f"{self._path} is gone; restore it before a restart")
                keys = {stored.id: stored.key for stored in read_keys(self._path)}
                self._problem = None
            except DeniableError as error:
                log.error("%s", error)
                self._problem = (
                    "the file of the gateway's keys is gone or damaged" if keys else None
                )
            self._seen = stamp, keys
        return keys

    def problem(self) -> str | None:
        self.current()
        return self._problem

    def note_unknown(self) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_EVERY_SECONDS
            log.warning("refusing batches that are sealed to a key which %s lacks", self._path)
