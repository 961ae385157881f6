"""A site for the script bundles, on another origin than the aggregator, and devices that visit."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest

from js.kit import DAY, HERE, NOON, manifest_of
from support.data import ROOT

# Firefox takes several times as long over each page.
BROWSERS = ["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
BUNDLE = "/client/js/dist/deniable.min.js"
_BLANK = '<head><link rel="icon" href="data:,"><script src="{}"></script>'
# Timers never fire, so whatever happens was caused by the test or by the page's closing.
_START = """([manifest, url, options, start]) => {
    window.setTimeout = () => 0;
    window.now = start;
    window.client = new deniable.Client(manifest, url, { ...options, clock: () => now * 1000 });
}"""
IN_DATABASE = """(work) => new Promise((resolve) => {
    indexedDB.open("deniable/tabs").onsuccess = ({ target: { result: database } }) => {
        const table = database.transaction("ledger", "readwrite").objectStore("ledger");
        const request = new Function("table", `return ${work}`)(table);
        table.transaction.oncomplete = () => (database.close(), resolve(request.result));
    };
})"""


class _Files(BaseHTTPRequestHandler):
    """Serves the repository. `?first=` is a script to run before a page's own."""

    def do_GET(self):
        address = urlsplit(self.path)
        file, query = ROOT / address.path.lstrip("/"), parse_qs(address.query)
        text = file.read_text() if file.is_file() else _BLANK.format(*query.get("sdk", [BUNDLE]))
        for script in query.get("first", ()):
            text = text.replace("<head>", f"<head><script>{script}</script>")
        self.send_response(200)
        self.send_header("Content-Type", f"{guess_type(file)[0] or 'text/html'}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.replace("http://127.0.0.1:8470", self.server.telemetry).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((self.path, self.headers))
        self.send_response(307)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def served_site(telemetry_url):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Files) as server:
        server.telemetry, server.posts = telemetry_url, []
        server.url = f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


class Device:
    """One browser profile. Its reports carry a label that no other test's do."""

    def __init__(self, page, site, aggregator):
        self.context, self.site, self.aggregator = page.context, site, aggregator
        self.manifest, self.case = manifest_of(HERE / "tabs.toml"), uuid4().hex
        self.warnings, self._unused = [], [page]
        self.context.on("console", lambda message: self.warnings.append(message.text))

    def blank(self, sdk=BUNDLE):
        tab = self._unused.pop() if self._unused else self.context.new_page()
        tab.goto(f"{self.site.url}/blank?sdk={sdk}")
        return tab

    def start(self, tab, url=None, day=0, **options):
        options = {"labels": {"case": self.case}, "countAutomation": True, **options}
        tab.evaluate(_START, [self.manifest, url or self.aggregator.url, options, NOON + day * DAY])
        return tab

    def tab(self, before="", sdk=BUNDLE, **options):
        tab = self.blank(sdk)
        tab.evaluate(f"() => {{ {before} }}")
        return self.start(tab, **options)

    def query(self, metric):
        return self.aggregator.get(f"/v1/apps/tabs/metrics/{metric}?label.case={self.case}")

    def reports(self, metric):
        return self.query(metric)["reports"]

    def only_value(self, metric):
        """Of a funnel, the furthest step."""
        reply = self.query(metric)
        assert reply["reports"] == 1
        return [each["name"] for each in reply["estimates"] if each["estimate"] > 0.5][-1]


def stored(tab):
    """The notes, then the ledger's state."""
    return tab.evaluate("Object.values(localStorage)") + tab.evaluate(IN_DATABASE, "table.getAll()")


def excuse_being_offline(page):
    page.problems[:] = [each for each in page.problems if "ERR_INTERNET_DISCONNECTED" not in each]
