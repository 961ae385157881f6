"""The package: its own tests, its size, and what a user gets from its tarball."""

import gzip
import json
import re

import pytest

from js.kit import (
    ESBUILD,
    PACKAGE,
    manifest_of,
    released_build,
    run,
    typed_module,
)
from support.commands import deniable
from support.data import ROOT
from support.docs import code_blocks
from support.released import RELEASES, SECOND
from vectors import generate

SUITES = sorted(file.name.removesuffix(".test.ts") for file in PACKAGE.glob("test/*.test.ts"))


def run_suite(name, *flags, **variables):
    script = f"dist/test/{name}.test.js"
    printed = run(
        "node", "--enable-source-maps", "--test-reporter=tap", *flags, script, **variables
    )
    assert re.search(r"^# pass [1-9]", printed, re.MULTILINE), printed


def marked(name):
    """The suite that starts dozens of processes is slow."""
    return pytest.param(name, marks=[pytest.mark.slow] if name == "processes" else [])


@pytest.mark.parametrize("name", [marked(name) for name in SUITES if name != "released"])
def test_own_suite(name):
    run_suite(name)


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_ledger_opens(commit):
    has_format_2 = "1" * (commit == SECOND)
    run_suite("released", RELEASED_SDK=released_build(commit).as_uri(), HAS_FORMAT_2=has_format_2)


@pytest.mark.slow
def test_fifty_processes_end_together_on_a_busy_ledger_and_fifty_on_a_free_one():
    run_suite("processes", "--test-name-pattern=each add 1", ADDERS="100")


@pytest.mark.slow
def test_both_sdks_agree_beyond_the_stored_vectors(tmp_path):
    fresh = tmp_path / "cells.json"
    fresh.write_text(generate.as_text(generate.cell_vectors(seed=2, repeats=60)))
    run_suite("vectors", CELL_VECTORS=str(fresh))


def test_the_examples_manifest_matches_its_schema():
    folder = ROOT / "examples" / "web"
    assert json.loads((folder / "manifest.json").read_text()) == manifest_of(
        folder / "metrics.toml"
    )


def test_the_whole_direct_build_is_at_most_20_kb():
    assert len(gzip.compress((PACKAGE / "dist" / "deniable.min.js").read_bytes())) <= 20_000


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (PACKAGE / "package-lock.json").read_text()


@pytest.fixture(scope="module")
def app(tarball, tmp_path_factory):
    """An empty folder into which the tarball was installed."""
    folder = tmp_path_factory.mktemp("app")
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", "--no-fund", tarball, cwd=folder)
    manifest = manifest_of(ROOT / "examples" / "web" / "metrics.toml")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_the_guides_examples_run_from_the_tarball(app, aggregator):
    scripts = [code for language, code in code_blocks("docs/javascript.md") if language == "js"]
    assert len(scripts) == 2
    before = aggregator.get(route := "/v1/apps/scratchpad/metrics/theme?label.screen=wide")
    for script in scripts:
        url = f'"{aggregator.url}", {{ rehearsal: true, exitTimeout: 60000,'
        code = script.replace('"https://telemetry.example.com", {', url)
        (app / "main.js").write_text(code)
        run("node", "main.js", cwd=app, HOME=str(app), XDG_STATE_HOME="")
    assert aggregator.get(route)["reports"] > before["reports"]


@pytest.mark.parametrize(("module", "resolution"), [("nodenext",) * 2, ("esnext", "bundler")])
def test_the_tarball_has_types(app, module, resolution):
    source = app / f"{resolution}.ts"
    source.write_text("""
        import { Client, type Telemetry } from "deniable";
        import { RecordingClient } from "deniable/testing";
        import { inspect } from "deniable/inspect";
        import { Client as RelayClient } from "deniable/relay";
        const clients: Telemetry[] = [new Client({}, "url"), new RecordingClient({})];
        clients.push(new RelayClient({}, "url", { gatewayKey: "key" }));
        export const summary: string = (await inspect({})).pending[0].summary;
        // @ts-expect-error
        new RelayClient({}, "url", {});
        export const spent: number = (await clients[0].budget()).spent;
        // @ts-expect-error
        new Client({}, "url", { consent: "maybe" });
    """)
    flags = ["--noEmit", "--strict", "--module", module, "--moduleResolution", resolution]
    run(PACKAGE / "node_modules" / ".bin" / "tsc", *flags, source, cwd=app)


def test_a_bundler_gets_the_browser_build_and_only_the_public_names(app):
    bundle = run(ESBUILD, "--bundle", "--format=esm", cwd=app, given='export * from "deniable"')
    assert "indexedDB" in bundle and "node:" not in bundle
    listing = 'console.log(Object.keys(await import("deniable")).join(" "))'
    names = run("node", "--input-type=module", "--eval", listing, cwd=app)
    assert names == "Client DeniableError SchemaError UnknownMetric UnusableValue randomize\n"


def test_the_relays_library_is_in_its_own_bundle_alone():
    bundles = [PACKAGE / "dist" / f"deniable{part}.min.js" for part in ("", "-relay")]
    assert [("HPKE" in bundle.read_text()) for bundle in bundles] == [False, True]


def test_commonjs_can_require_it_on_every_node_that_engines_allows(app):
    # These are the first versions of Node that can require an ES module without a flag.
    engines = json.loads((PACKAGE / "package.json").read_text())["engines"]
    assert engines == {"node": "^20.19.0 || >=22.12.0"}
    listing = 'for (const part of ["", "/relay", "/inspect"]) require("deniable" + part)'
    run("node", "--input-type=commonjs", "--eval", listing, cwd=app)


def start_in(app, url, options, entry="deniable"):
    """The start of a script whose `client` has no metric to draw."""
    return f"""import {{ Client }} from "{entry}";
        const manifest = {(app / "manifest.json").read_text()};
        manifest.metrics = [];
        const client = new Client(manifest, "{url}", {json.dumps(options)});"""


def test_a_run_with_nothing_to_send_loads_no_http_code(app, aggregator, tmp_path):
    script = f"""{start_in(app, aggregator.url, {"stateDir": str(tmp_path), "strict": True})}
        await client.close();
        console.log(process.moduleLoadList.filter((name) => /Module (http|tls)$/.test(name)));"""
    assert run("node", "--input-type=module", "--eval", script, cwd=app) == "[]\n"


def test_a_generated_module_knows_the_schema_and_bundles_only_its_parts(app):
    (app / "metrics.toml").unlink(missing_ok=True)
    assert deniable("init", app / "metrics.toml").status == 0
    (app / "metrics.ts").write_text(typed_module(app / "metrics.toml"))
    (app / "typed.ts").write_text("""
        import { createClient } from "./metrics.js";
        const client = createClient("/stats", { labels: { platform: "linux" } });
        client.record("theme", "dark");
        // @ts-expect-error
        client.record("thmee", "dark");
        // @ts-expect-error
        client.record("startup_seconds", "slow");
        // @ts-expect-error
        client.setLabels({ platform: "amiga" });
    """)
    flags = ["--noEmit", "--strict", "--module", "esnext", "--moduleResolution", "bundler"]
    run(PACKAGE / "node_modules" / ".bin" / "tsc", *flags, "typed.ts", cwd=app)
    bundle = run(ESBUILD, "typed.ts", "--bundle", "--minify", "--format=esm", cwd=app)
    assert "whole_share" not in bundle and "node:" not in bundle
    assert len(gzip.compress(bundle.encode())) <= 19_500  # the aim is 13,000
