"""A generated module in real projects: Next, Vite with React, Bun, and an engine with no DOM."""

import json
import shutil
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from js import chromium
from js.kit import ESBUILD, HERE, NOON, manifest_of, run, typed_module
from sdk.kit import Collector
from support.aggregator import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tarball, aggregator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "apps"
    shutil.copytree(HERE / "apps", folder)
    run("npm", "ci", "--no-audit", "--no-fund", cwd=folder)
    run("npm", "install", "--no-save", "--offline", "--no-audit", "--no-fund", tarball, cwd=folder)
    (folder / "metrics.ts").write_text(typed_module(HERE / "runs.toml"))
    source = (folder / "telemetry.ts").read_text().replace("http://127.0.0.1:8470", aggregator.url)
    (folder / "telemetry.ts").write_text(source)
    return folder


def build(project, *command):
    home = project.parent / "home"
    printed = run(
        *command, cwd=project, HOME=str(home), XDG_STATE_HOME="", NEXT_TELEMETRY_DISABLED="1"
    )
    assert not list(home.rglob("*.ledger"))
    return printed


@contextmanager
def serving(folder):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://localhost:{server.server_port}/"
        server.shutdown()


def assert_one_visit_is_one_device(aggregator, folder, profile):
    def reports(metric):
        return aggregator.get(f"/v1/apps/tabs/metrics/{metric}?label.case=app")["reports"]

    before = reports("visits"), reports("signup")
    with serving(folder) as url, chromium.launched(profile) as browser:
        page = chromium.Context(browser, False).new_page()
        page.goto(url)
        page.wait_for_function("document.body.innerText.includes('spent 20')")
        page.goto("about:blank")
        wait_until(lambda: reports("visits") > before[0] and reports("signup") > before[1])
    assert (reports("visits"), reports("signup")) == (before[0] + 1, before[1] + 1)


@pytest.mark.timeout(600)
def test_next_and_vite_build_and_render_as_no_device_and_report_from_a_page(
    project, aggregator, tmp_path
):
    programs = project / "node_modules" / ".bin"
    build(project, programs / "next", "build", "--webpack")
    build(project, programs / "next", "build")
    build(project, programs / "vite", "build")
    build(project, programs / "vite", "build", "--ssr", "render.tsx", "--outDir", "rendered")
    assert "<p>" in build(project, "node", "rendered/render.js")
    assert aggregator.get("/v1/apps/tabs/metrics/visits?label.case=app")["reports"] == 0
    for output in ("out", "dist"):
        assert_one_visit_is_one_device(aggregator, project / output, tmp_path / output)


def test_under_bun_what_is_meant_for_tls_goes_by_tls(project, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Collector(tls) as server:
        arguments = [
            manifest_of(HERE / "tabs.toml"),
            server.url,
            {"stateDir": str(tmp_path), "strict": True},
        ]
        (project / "bun.js").write_text(f"""import {{ Client }} from "deniable";
            const client = new Client(...{json.dumps(arguments)});
            client.record("theme", "dark");
            console.log(await client.flush(30000));""")
        bun = project / "node_modules/bun/bin/bun.exe"
        assert (
            run(bun, "bun.js", cwd=project, NODE_EXTRA_CA_CERTS=str(tmp_path / "ca.pem"))
            == "true\n"
        )
    assert server.cells("theme") == [[1]]


@pytest.mark.parametrize("has_random", [True, False])
def test_an_app_on_a_bare_engine_reports_as_it_leaves_the_foreground(tarball, tmp_path, has_random):
    run("npm", "install", "--offline", "--no-audit", "--no-fund", "--prefix", tmp_path, tarball)
    (tmp_path / "metrics.ts").write_text(typed_module(HERE / "runs.toml", "--for", "native"))
    flags = ["--bundle", "--platform=neutral", "--format=iife", "--global-name=metrics"]
    bundle = run(ESBUILD, "metrics.ts", *flags, cwd=tmp_path)
    with Collector() as server:
        settings = {"bundle": bundle, "url": server.url, "now": NOON, "hasRandom": has_random}
        printed = run("node", HERE / "bare_engine.mjs", given=json.dumps(settings))
    if has_random:
        assert (server.cells("signup"), server.cells("visits")) == ([[2], [0]], [[0], [1]])
    else:
        assert "no secure random source" in printed and not server.connections
