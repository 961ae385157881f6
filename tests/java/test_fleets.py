"""Real JVMs against real services, and through kills."""

import json
import random
import shutil
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

from deniable import Schema
from java.kit import JAR, JAVA, LIBRARIES, PROJECT, Jvm, class_path, maven
from sdk.kit import DAY, NOON, hanging_up, schema_text
from support import mixer
from support.aggregator import Aggregator, clean_env
from support.commands import deniable
from support.data import ROOT
from support.docs import code_blocks
from support.relay import RelayedAggregator
from vectors import generate

DEVICES = 300
DIRECT = schema_text(
    format=3,
    failed={"type": "boolean", "if_unrecorded": False, "epsilon": 4},
    theme={"type": "category", "values": ["light", "dark"], "epsilon": 4},
)


def run_fleet(jvm, text, url, folder, **options):
    jvm("at", int(time.time()))
    for device in range(DEVICES):
        jvm.start(Schema.parse(text).manifest(), url, folder / str(device), **options)
        jvm("record", "app", "theme", "dark")
        jvm("record", "app", "failed", device % 4 == 0)
        jvm("close", "app")


def assert_holds_the_truth(server):
    """Each bound fails for one run in 150,000."""
    for metric, place, truth in (("failed", 0, 0.25), ("theme", 1, 1)):
        reply = server.get(f"/v1/apps/notes/metrics/{metric}")
        row = reply["estimates"][place]
        assert reply["reports"] == DEVICES
        assert abs(row["estimate"] - truth) < 4.5 * row["stderr"] < 0.25


@pytest.mark.slow
def test_straight_to_an_aggregator(jvm, tmp_path):
    with Aggregator(DIRECT) as server:
        run_fleet(jvm, DIRECT, server.url, tmp_path)
        assert_holds_the_truth(server)


@pytest.mark.slow
def test_through_a_relay(jvm, tmp_path):
    with RelayedAggregator(DIRECT) as way:
        run_fleet(jvm, DIRECT, way.url, tmp_path, gatewayKey=way.gateway_key)
        assert_holds_the_truth(way.server)
        assert {len(each.body) for each in way.arrived.seen} == {7 + 32 + 1024 + 16}


@pytest.mark.slow
def test_through_a_mixer(jvm, tmp_path):
    server = Aggregator(mixer.TOML, flags=["--workers", 1])
    key = mixer.keyed(server).key.config.to_text()
    with mixer.Mixer() as service, server:
        fetch = ("mixer", "fetch", "--data-dir", server.data_dir, "--mixer", service.url)
        assert deniable(*fetch).status == 0
        run_fleet(jvm, mixer.TOML, service.url, tmp_path, gatewayKey=key)
        assert "900 answers" in deniable(*fetch).out
        assert_holds_the_truth(server)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_two_hundred_kills_of_four_parallel_processes(server, tmp_path):
    """The budget pays for five reports a week, each with too many cells to come twice by chance."""
    wide = {"type": "vector", "size": 40, "range": [0, 1], "if_unrecorded": [0] * 40}
    text = schema_text(
        {"epsilon": 7, "period": "week"}, format=3, m={**wide, "mechanism": "laplace"}
    )
    manifest = Schema.parse(text).manifest()
    manifest["budget"]["epsilon"] = "5"
    options = {"url": server.url, "stateDir": str(tmp_path), "strict": False}
    server.fault = lambda *request: random.random() < 0.3 and hanging_up(*request)

    def run(number):
        with Jvm() as jvm:
            jvm("at", NOON + number // 4 * DAY)
            jvm("start", "app", json.dumps(manifest), options)
            jvm.tell("record", "app", "m", [1] * 40)
            jvm.tell("close", "app")
            time.sleep(random.Random(number).uniform(0, 1.2))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(200)))
    server.fault = None
    with Jvm() as jvm:
        jvm("at", NOON + 51 * DAY)
        jvm.start({**manifest, "metrics": []}, server.url, tmp_path)
        assert jvm("flush", "app")
    forms, weeks = defaultdict(set), defaultdict(int)
    for body in server.bodies:
        forms[msgpack.unpackb(body)["window"]].add(body)
    for window in forms:
        weeks[(window - NOON + DAY // 2) // (7 * DAY)] += 1
    assert {len(each) for each in forms.values()} == {1}
    assert max(weeks.values()) == 5 and len(forms) >= 20


@pytest.mark.slow
def test_the_same_bytes_give_pythons_reports_beyond_the_stored_vectors(tmp_path):
    (fresh := tmp_path / "cells.json").write_text(generate.as_text(generate.cell_vectors(3, 60)))
    maven("surefire:test", "-Dtest=VectorsTest#cells", f"-Dcells={fresh}")


def test_the_sdk_is_at_most_3000_lines_and_150_kb():
    sources = PROJECT.glob("src/main/**/*.java")
    assert 0 < sum(len(each.read_text().splitlines()) for each in sources) <= 3000
    assert JAR.stat().st_size <= 150_000


@pytest.mark.slow
def test_the_example_and_the_guide_run(tmp_path):
    shutil.copytree(ROOT / "examples/java", tmp_path, dirs_exist_ok=True)
    (tmp_path / "manifest.json").write_text(deniable("manifest", tmp_path / "metrics.toml").out)
    guide = next(code for language, code in code_blocks("docs/java.md") if language == "java")
    with Aggregator(tmp_path / "metrics.toml") as server:
        imports = "import deniable.*; import java.nio.file.*; import java.util.*;"
        main = f"public static void main(String[] given) throws Exception {{ {guide} }}"
        main = main.replace("https://telemetry.example.com", server.url)
        main = main.replace(".build()", ".rehearsal(true).strict(true).build()")
        (tmp_path / "Guide.java").write_text(f"{imports} class Guide {{ {main} }}")
        command = [
            *JAVA,
            "-cp",
            class_path(JAR, *LIBRARIES),
            f"-Durl={server.url}",
            "-Drehearsal=true",
        ]
        for source in ("LineCount.java", "Guide.java"):
            env = clean_env(DO_NOT_TRACK="")
            subprocess.run([*command, source, "README.md"], cwd=tmp_path, env=env, check=True)
        assert server.get("/v1/apps/linecount/metrics/lines")["reports"] == 2
