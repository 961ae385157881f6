"""Build the Java SDK, and call it in real JVMs."""

import fcntl
import json
import os
import shutil
import subprocess

import pytest

from support.aggregator import clean_env
from support.data import ROOT

PROJECT = ROOT / "client" / "java"
TARGET = PROJECT / "target"
JAR = TARGET / "deniable.jar"
LIBRARIES = (TARGET / "lib/nanojson.jar", TARGET / "lib/bcprov-jdk18on.jar")
# These only make a short-lived JVM start sooner.
JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")


def maven(*arguments):
    done = subprocess.run(
        ["mvn", "-B", "-q", *arguments], cwd=PROJECT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def build():
    """Brings the jar up to date, one pytest worker at a time. That runs the shared vectors too."""
    if not all(map(shutil.which, ("java", "javac", "mvn"))):
        pytest.skip("no Java: install a JDK 17 or later, and Maven, to test the Java SDK")
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sources = [
            PROJECT / "pom.xml",
            *PROJECT.glob("src/**/*"),
            *ROOT.glob("tests/vectors/*.json"),
        ]
        stamp = TARGET / "built"
        if not stamp.exists() or stamp.stat().st_mtime < max(map(os.path.getmtime, sources)):
            maven("package")
            stamp.touch()


def class_path(*parts):
    return os.pathsep.join(map(str, parts))


class Refused(Exception):
    """The SDK threw a DeniableException."""


class Jvm:
    """A process that runs Driver.java."""

    def __init__(self, libraries=LIBRARIES, flags=(), **variables):
        path = class_path(JAR, TARGET / "test-classes", *libraries)
        self.process = subprocess.Popen(
            [*JAVA, *flags, "-cp", path, "deniable.Driver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=clean_env(**{"DO_NOT_TRACK": "", "CI": "", **variables}),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def tell(self, *line):
        print(json.dumps(line), file=self.process.stdin, flush=True)

    def __call__(self, *line):
        self.tell(*line)
        reply = json.loads(self.process.stdout.readline() or self.process.stderr.read())
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    def start(self, manifest, url, folder, name="app", **options):
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        self("start", name, text, {"url": url, "stateDir": str(folder), **options})

    def exit(self):
        """Lets `main` return, and gives what was logged."""
        return self.process.communicate(timeout=90)[1]
