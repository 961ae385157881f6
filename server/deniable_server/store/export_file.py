"""The export file: gzipped JSON lines, with a header first and an end mark last."""

import gzip
import json
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from deniable_server.store.keys import SharedKeys
from deniable_shared.errors import DeniableError

Record = dict[str, Any]

FORMAT = 1
_HEADER = "deniable-export"
_FIELDS: dict[str, dict[str, type]] = {
    "schema": {"schema": dict},
    "tally": {"app": str, "definition": str, "tally": str, "cells": list, "counts": list},
    "ids": {"span": str, "ids": str},
    "labels": {"span": str, "fields": dict},
    "totals": {"shards": int, "closed": int, "accepted": dict, "counters": dict},
    "end": {},
}


def copied_hashes(keys: SharedKeys) -> dict[str, str]:
    """The keys that `totals` holds whole, under `hashes`, by their names there."""
    return {
        "schema_times": keys.schema_times,
        "deleted": keys.deleted,
        "retention": keys.retention,
        "excluded": keys.excluded,
        "tokens": keys.tokens,
        "void_sessions": keys.void_sessions,
        "app_counters": keys.app_counters,
    }


def write_export(path: Path, records: Iterable[Record]) -> None:
    """The file appears whole or not at all. Its draft has no name, so a kill leaves nothing."""
    with _draft_in(path.parent) as draft:
        with gzip.GzipFile("", "wb", 1, draft, mtime=0) as lines:
            for part in ([{"kind": _HEADER, "format": FORMAT}], records, [{"kind": "end"}]):
                for record in part:
                    lines.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        # Only a rename replaces an earlier file in one step.
        named = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        try:
            _give_name(draft, named)
            named.replace(path)
        finally:
            named.unlink(missing_ok=True)


def _draft_in(folder: Path) -> IO[bytes]:
    try:
        return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "w+b")
    except (AttributeError, OSError):  # only Linux has it, and not on every file system
        return tempfile.TemporaryFile(dir=folder)


def _give_name(draft: IO[bytes], path: Path) -> None:
    try:
        # With a descriptor Python calls linkat, which alone can follow the link.
        os.link(f"/proc/self/fd/{draft.fileno()}", path, src_dir_fd=draft.fileno())
    except OSError:
        with open(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb") as file:
            draft.seek(0)
            shutil.copyfileobj(draft, file)
            file.flush()
            os.fsync(file.fileno())


def read_export(path: Path) -> Iterator[Record]:
    """Damage may show only at the end, so read to the end before trusting any record."""
    try:
        with gzip.open(path) as lines:
            _check_header(path, json.loads(lines.readline(1000)))
            kind = None
            for record in map(json.loads, lines):
                kind = record["kind"]
                if any(type(record[name]) is not each for name, each in _FIELDS[kind].items()):
                    raise ValueError
                if kind == "tally" and len(record["cells"]) != len(record["counts"]):
                    raise ValueError
                yield record
            if kind != "end":
                raise EOFError
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
        raise DeniableError(
            f"{path} is damaged, cut short, or not a file from `deniable export`"
        ) from None
    except OSError as error:
        raise DeniableError(f"cannot read {path} ({error.strerror})") from None


def _check_header(path: Path, header: Record) -> None:
    if header["kind"] != _HEADER:
        raise ValueError
    if header["format"] != FORMAT:
        raise DeniableError(
            f"{path} has export format {header['format']}, and this Deniable reads format "
            f"{FORMAT}; upgrade to a newer Deniable"
        )
