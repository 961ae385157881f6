"""The code of each release, so that tests can use data that it really wrote."""

import fcntl
import os
import subprocess
import tarfile
from functools import cache
from io import BytesIO

import pytest

from support.data import ROOT

FIRST, SECOND = RELEASES = ("5678c9c", "9317d8e")
_SOURCES = ("shared", "client/python", "server")


@cache
def released_tree(commit=FIRST):
    """A folder with that commit's files. Skips the test in a checkout without the commit."""
    tree = ROOT / ".released" / commit
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not tree.exists():
            archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
            if archive.returncode:
                pytest.skip(f"this checkout's history lacks the released commit {commit}")
            draft = tree.with_suffix(".new")
            with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
                files.extractall(draft, filter="data")
            draft.rename(tree)
    return tree


def released_variables(commit=FIRST):
    """Environment variables under which this Python imports the released packages."""
    tree = released_tree(commit)
    return {"PYTHONPATH": os.pathsep.join(str(tree / each) for each in _SOURCES)}
