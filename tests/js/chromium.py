"""Chromium as its users have it, on a profile that outlives the process.

Playwright turns off the back-forward cache and prerendering, keeps every tab visible, and tells
pages that they are automated. So this speaks the DevTools protocol itself. The methods are named
as in support/firefox.py, so that one test can drive both browsers.
"""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace

from websockets.sync.client import connect

from support.aggregator import clean_env, wait_until
from support.browser import _FLAGS, find_chromium

_PATIENCE = 60
_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0"
# Only the two marks of automation are taken off.
AS_A_PERSON = ["--disable-blink-features=AutomationControlled", f"--user-agent={_AGENT}"]


class ChromiumError(Exception):
    pass


class Chromium:
    def __init__(self, process, connection):
        self._process, self._connection, self._ids = process, connection, count()
        self.listeners = []

    def send(self, method, session=None, **params):
        """Run one command. Events reach the listeners while it waits."""
        command = {"id": next(self._ids), "method": method, "params": params}
        self._connection.send(json.dumps({**command, "sessionId": session} if session else command))
        while (message := json.loads(self._connection.recv(_PATIENCE))).get("id") != command["id"]:
            for listener in self.listeners:
                listener(message.get("method"), message.get("params"))
        if "error" in message:
            raise ChromiumError(f"{method}: {message['error']['message']}")
        return message["result"]

    def crash(self):
        """Kill all of its processes at once. Any thread may call this."""
        _kill(self._process)


class Context:
    """Pages that share storage: a private window's, or with `is_private` false, the profile's."""

    def __init__(self, chromium, is_private=True):
        self.chromium, self.problems = chromium, []
        self.where = chromium.send("Target.createBrowserContext") if is_private else {}
        chromium.listeners = [self._note_problem]

    def new_page(self):
        return Page(self)

    def on(self, event, listener):
        assert event == "console"

        def hear(method, params):
            if method == "Runtime.consoleAPICalled":
                listener(SimpleNamespace(text=str(params["args"][0].get("value"))))

        self.chromium.listeners.append(hear)

    def _note_problem(self, method, params):
        if method == "Runtime.exceptionThrown":
            self.problems.append(_describe(params["exceptionDetails"]))
        elif method == "Runtime.consoleAPICalled" and params["type"] == "error":
            self.problems.append(str(params["args"]))


class Page:
    def __init__(self, context):
        self.context, self.problems, self._chromium = context, context.problems, context.chromium
        created = self._chromium.send("Target.createTarget", url="about:blank", **context.where)
        self._id = created["targetId"]
        self._attach()

    @property
    def url(self):
        return self.evaluate("location.href")

    def goto(self, url):
        """As from the address bar."""
        with self.expect_navigation():
            self.send("Page.navigate", url=url, transitionType="typed")

    def reload(self):
        with self.expect_navigation():
            self.send("Page.reload")

    def go_back(self):
        history = self.send("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        with self.expect_navigation():
            self.send("Page.navigateToHistoryEntry", entryId=entry["id"])

    def bring_to_front(self):
        self._chromium.send("Target.activateTarget", targetId=self._id)

    def close(self):
        self.send("Page.close")

    def discard(self):
        """End the page's process with no event, as a phone that is short of memory does."""
        self._chromium._connection.send(
            json.dumps({"id": -1, "method": "Page.crash", "sessionId": self._session})
        )

    def evaluate(self, script, argument=None):
        """Calls a script that is a function, and waits for one that is a promise."""
        call = f"""(async (value) => typeof value === "function" ? value({json.dumps(argument)})
            : value)((0, eval)({json.dumps(script)})).then((result) => JSON.stringify(result))"""
        reply = self.send("Runtime.evaluate", expression=call, awaitPromise=True, userGesture=True)
        if "exceptionDetails" in reply:
            raise ChromiumError(_describe(reply["exceptionDetails"]))
        return json.loads(reply["result"].get("value", "null"))

    def wait_for_function(self, script):
        def holds():
            try:
                return self.evaluate(script)
            except ChromiumError:  # the page may be giving way to another
                return False

        wait_until(holds)

    @contextmanager
    def expect_navigation(self):
        """Wait, after the block, until another page has loaded or has come back from the cache."""
        mark = self.evaluate("window.leftAs = Math.random()")
        yield
        self.wait_for_function(f"window.leftAs !== {mark} && document.readyState === 'complete'")

    def click(self, selector):
        self._on(selector, "element.click()")

    def inner_text(self, selector):
        return self._on(selector, "element.innerText")

    def send(self, method, **params):
        return self._chromium.send(method, self._session, **params)

    def _on(self, selector, action):
        find = f"document.querySelector({json.dumps(selector)})"
        self.wait_for_function(f"Boolean({find})")
        return self.evaluate(f"((element) => {action})({find})")

    def _attach(self):
        attached = self._chromium.send("Target.attachToTarget", targetId=self._id, flatten=True)
        self._session = attached["sessionId"]
        self.send("Runtime.enable")


def _describe(details):
    return details.get("exception", {}).get("description") or details["text"]


def _kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def launched(profile, flags=AS_A_PERSON, **preferences):
    """`preferences` are those that the settings page stores."""
    if preferences:
        (profile / "Default").mkdir(parents=True)
        (profile / "Default" / "Preferences").write_text(json.dumps(preferences))
    address = profile / "DevToolsActivePort"
    address.unlink(missing_ok=True)
    command = [find_chromium(), "--headless", f"--user-data-dir={profile}", *_FLAGS, *flags]
    command += ["--remote-debugging-port=0", *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=clean_env(), start_new_session=True, **quiet) as process:
        try:
            wait_until(lambda: address.exists() and "/" in address.read_text())
            url = "ws://127.0.0.1:{}{}".format(*address.read_text().split())
            options = {"proxy": None, "max_size": None, "ping_interval": None}
            with connect(url, open_timeout=_PATIENCE, **options) as connection:
                yield Chromium(process, connection)
        finally:
            _kill(process)


@contextmanager
def watched_page(chromium, is_private=True):
    """Fails its test if a page logged an error or threw."""
    context = Context(chromium, is_private)
    try:
        yield context.new_page()
    finally:
        if is_private:
            chromium.send("Target.disposeBrowserContext", **context.where)
    assert not context.problems, context.problems
