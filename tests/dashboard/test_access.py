"""Who gets which page, and what a browser is allowed to do with it."""

import gzip
import re
import subprocess
import sys
from importlib.resources import files
from urllib.parse import urlencode, urljoin

import pytest

from dashboard.reading import Visitor
from dashboard.scenes import BASE, TODAY
from deniable_shared import wire
from support.aggregator import bearer, fetch, wait_until
from support.commands import deniable

METRIC = "/apps/shop/metrics/load"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def sign_in(server, wanted):
    url = f"{server.url}/sign-in?{urlencode({'next': wanted})}"
    return fetch(url, "POST", urlencode({"token": server.read_token}), FORM)


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/ingest", "/apps/shop", "/apps/shop/privacy", "/apps/unknown", METRIC),
        *(f"{METRIC}/{view}" for view in ("breakdown", "compare", "card")),
    ],
)
def test_a_stranger_is_sent_to_sign_in(server, path):
    reply = fetch(server.url + path, headers={"Cookie": "deniable_session=read.forged.cookie"})
    assert reply.status == 302
    assert reply.headers["Location"].startswith(f"{BASE}/sign-in")


def test_the_sign_in_page_names_no_app(server):
    reply = fetch(f"{server.url}/sign-in")
    assert reply.status == 200
    assert b"shop" not in reply.body


@pytest.mark.parametrize(
    "wanted", ["https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "x"]
)
def test_sign_in_never_leads_off_the_dashboard(server, wanted):
    assert sign_in(server, wanted).headers["Location"] == f"{BASE}/"


def test_filters_survive_signing_in(server):
    link = f"{METRIC}?label.source=%3Cimg+src%3Dx%3E%26%C3%A9&from=2026-01-01"
    form = urljoin(server.url, fetch(server.url + link).headers["Location"])
    reply = fetch(form, "POST", urlencode({"token": server.read_token}), FORM)
    assert reply.headers["Location"] == BASE + link


def test_another_site_cannot_sign_anyone_out(server):
    reply = fetch(f"{server.url}/sign-out", "POST", headers={"Sec-Fetch-Site": "cross-site"})
    assert reply.status == 403
    assert "Set-Cookie" not in reply.headers


@pytest.mark.parametrize("link", ["apps/shop", "apps/unknown", "ingest"])
def test_pages_run_only_their_own_scripts_and_are_not_stored(server, link):
    headers = Visitor(server).get(link).headers
    policy = headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
    assert headers["Cache-Control"] == "no-store"


def test_plotly_comes_from_its_package_compressed_and_cacheable(server):
    html = Visitor(server).get("apps/shop").body.decode()
    url = urljoin(server.url, re.search(r'src="([^"]+/plotly.min.js)"', html)[1])
    reply = fetch(url, headers={"Accept-Encoding": "gzip"})
    assert (
        gzip.decompress(reply.body) == (files("plotly") / "package_data/plotly.min.js").read_bytes()
    )
    assert "immutable" in reply.headers["Cache-Control"]
    assert fetch(f"{server.url}/assets/older/main.js").headers["Cache-Control"] == "no-store"
    assert fetch(f"{server.url}/assets/older/routes.py").status == 404


def test_serving_plotly_imports_none_of_its_python():
    script = (
        "import sys; from deniable_server.service.dashboard import assets; assets.edition(); "
        "sys.exit('plotly' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_token_for_one_app_sees_nothing_of_another_on_any_page(server):
    added = deniable("token", "add", "--app", "fresh", "team", "--data-dir", server.data_dir)
    server.post(wire.encode_batch("shopp", b"x" * 16, TODAY, {}, [("m", b"?" * 8, [0])]))
    wait_until(lambda: "shopp" in Visitor(server).visit("ingest").text)
    headers = {**bearer(added.out.strip()), "Accept": "text/html"}
    assert fetch(f"{server.url}/", headers=headers).headers["Location"] == f"{BASE}/apps/fresh"
    pages = {
        200: ["/ingest", "/apps/fresh", "/apps/fresh/privacy", "/apps/fresh/metrics/theme"],
        404: ["/apps/sho", "/apps/sho/metrics/load", "/nowhere"],
    }
    for status, paths in pages.items():
        for path in paths:
            reply = fetch(server.url + path, headers=headers)
            assert (reply.status, b"shop" in reply.body, b"All apps" in reply.body) == (
                status,
                False,
                False,
            ), path
    views = ("", "/breakdown", "/compare", "/card")
    for path in ("/apps/shop", "/apps/shop/privacy", *(METRIC + view for view in views)):
        hidden, missing = (
            fetch(server.url + path.replace("shop", app), headers=headers)
            for app in ("shop", "shup")
        )
        assert (hidden.status, hidden.body) == (404, missing.body.replace(b"shup", b"shop"))


def test_a_program_still_gets_json_for_an_unknown_address(server):
    assert fetch(f"{server.url}/nowhere").json["error"]["code"] == "not_found"
