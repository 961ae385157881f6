"""Run the demo in a temporary folder, and leave nothing behind."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import as_file, files
from pathlib import Path

from deniable_server import defaults
from deniable_server.runtime.embedded.folder import create
from deniable_server.service.gateway.key_file import add_key
from deniable_server.tools.demo import small_app
from deniable_server.tools.demo.child_server import child_server, free_port
from deniable_server.tools.demo.fleet import DAYS, DEVICES
from deniable_server.tools.demo.upload import SDK_DEVICES, upload
from deniable_server.tools.simulation.text import results_text
from deniable_shared.errors import DeniableError

_LATE_DAYS = 200  # the months of presence
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def run_demo(port: int, keep_serving: bool) -> None:
    with (
        _interrupted_once(),
        as_file(files("deniable_server.tools.demo") / "notes.toml") as schema,
        tempfile.TemporaryDirectory(prefix="deniable-demo-") as folder,
        ExitStack() as services,
    ):
        small, data = small_app.write_schemas(Path(folder)), Path(folder, "data")
        create(data)
        add_key(data / defaults.GATEWAY_KEYS_FILE)
        mixer = services.enter_context(
            child_server(["mixer", "serve"], free_port(), Path(folder, "mixer"))
        )
        serve = ["serve", schema, *small, "--late-days", _LATE_DAYS, "--mixer", mixer.url]
        url, process = services.enter_context(child_server(serve, port, data))
        print(
            f"A large app, notes: {DEVICES:,} generated devices run for {DAYS} days, "
            "each within epsilon 8 a year. "
            f"They report in bulk,\nand {SDK_DEVICES} more through the SDK's Client. The server "
            "sees only presence, labels and randomized cells.\n",
            flush=True,
        )
        print(results_text(upload(schema, url, Path(folder, "devices"))), flush=True)
        print(
            f"\nA small app, with {small_app.DEVICES:,} devices for a month. "
            "Alone, each can afford "
            "four answers a year.\nThrough a real mixer, each answers everything.\n",
            flush=True,
        )
        print(small_app.both_ways(small, url, mixer.url), flush=True)
        if keep_serving:
            try:
                print(_invitation(url), flush=True)
                process.wait()
            except KeyboardInterrupt:
                return
            raise DeniableError(f"the demo's server stopped, with status {process.returncode}")


def _invitation(url: str) -> str:
    return (
        f"\nThe demo is serving at {url}/\n"
        f"  deniable query notes crashed --by label.version --url {url}\n"
        f"  deniable query notes minutes_open --a label.arm:control --b label.arm:new --url {url}\n"
        f"  deniable query notes startup_by_plan --given plan:pro --url {url}\n"
        f"  deniable query tool-mixed failed --by label.version --url {url}\n"
        "Ctrl-C stops it and deletes its data."
    )


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """Each way of being stopped acts as Ctrl-C, and a second one cannot cut the clean-up short."""

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    for number, handler in before.items():
        if number.name != "SIGHUP" or handler != signal.SIG_IGN:  # nohup stays in force
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
