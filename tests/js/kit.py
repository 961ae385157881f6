"""Build the TypeScript SDK, and run Node."""

import fcntl
import hashlib
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from support.aggregator import clean_env
from support.commands import deniable
from support.data import ROOT
from support.released import released_tree

PACKAGE = ROOT / "client" / "js"
HERE = Path(__file__).parent
DAY = 86_400
# Recent enough for the aggregator, and fixed, so that no test straddles a midnight.
NOON = (int(time.time()) // DAY - 3) * DAY + DAY // 2
ESBUILD = PACKAGE / "node_modules" / ".bin" / "esbuild"
_OUTPUT = PACKAGE / "dist" / "test"


def run(*command, cwd=PACKAGE, given=None, **variables):
    """What a command that must succeed prints."""
    env = clean_env(npm_config_update_notifier="false")
    done = subprocess.run(
        command, cwd=cwd, input=given, env={**env, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_script(name, settings, **variables):
    """Give JSON to one of this folder's scripts, and read the JSON that it prints."""
    return json.loads(run("node", HERE / name, given=json.dumps(settings), **variables))


def manifest_of(schema_path):
    outcome = deniable("manifest", schema_path)
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def only_day(moment):
    """The query parameters that select the day of a moment."""
    date = time.strftime("%Y-%m-%d", time.gmtime(moment))
    return f"from={date}&to={date}"


def build():
    """Bring the package up to date, one pytest worker at a time. Returns its tarball."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("no Node: install Node 20 or later to test the TypeScript SDK")
    if int(run("node", "--version").lstrip("v").split(".")[0]) < 20:
        pytest.skip("Node is too old: install Node 20 or later to test the TypeScript SDK")
    with _one_at_a_time():
        if not _is_installed():
            run("npm", "ci", "--include=dev", "--no-audit", "--no-fund")
        stamp, digest = _OUTPUT / "sources.sha256", _digest_of_sources()
        if not stamp.exists() or stamp.read_text() != digest:
            packed = run("npm", "pack", "--silent", "--pack-destination", "dist").split()[-1]
            run("npm", "run", "pretest")
            (PACKAGE / "dist" / packed).rename(_OUTPUT / "deniable.tgz")
            stamp.write_text(digest)
    return _OUTPUT / "deniable.tgz"


@cache
def released_build(commit):
    """Build a release, as COMMIT.min.js for browsers. Returns its module for Node."""
    source, module = released_tree(commit) / "client" / "js" / "src", _OUTPUT / f"{commit}.js"
    builds = {
        module: [source / "node" / "index.ts", "--platform=node", "--format=esm"],
        module.with_suffix(".min.js"): [source / "browser" / "index.ts", "--global-name=deniable"],
    }
    with _one_at_a_time():
        for output, arguments in builds.items():
            if not output.exists():
                run(ESBUILD, *arguments, "--bundle", "--target=es2022", f"--outfile={output}")
    return module


def typed_module(schema_path, *flags):
    outcome = deniable("manifest", schema_path, "--format", "ts", *flags)
    assert outcome.status == 0, outcome.err
    return outcome.out


@contextmanager
def _one_at_a_time():
    # Not a file of the package: npm would install or pack it, or remove it.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_installed():
    """npm notes what it installed. Optional packages are those of other platforms."""
    noted = PACKAGE / "node_modules" / ".package-lock.json"
    installed = json.loads(noted.read_text())["packages"] if noted.exists() else {}
    wanted = json.loads((PACKAGE / "package-lock.json").read_text())["packages"]
    return all(
        installed.get(path, {}).get("version") == entry["version"]
        for path, entry in wanted.items()
        if path and not entry.get("optional")
    )


def _digest_of_sources():
    patterns = ("*.json", "*.js", "*.md", "src/**/*.ts", "test/*.ts")
    files = sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))
    return hashlib.sha256(
        repr([(file.name, file.read_bytes()) for file in files]).encode()
    ).hexdigest()
