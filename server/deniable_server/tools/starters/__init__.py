"""The schemas that `deniable init` writes, and the lines that use each."""

import json
from importlib.resources import files
from typing import NamedTuple


class Starter(NamedTuple):
    """`by` has the label that each metric needs when, with a mixer, it must ask for one."""

    usage: str
    by: dict[str, str]


STARTERS = {
    "app": Starter(
        """\
import deniable

client = deniable.Client({path}, {url}, labels={{"version": "1.0"}}{key})
client.record("theme", "dark")""",
        {"failed": "version"},
    ),
    "cli": Starter(
        """\
import sys, time, deniable

client = deniable.Client({path}, {url}, labels={{"version": "1.0"}}{key})
started = time.monotonic()
client.record("command", "build")
client.record("flags", [each for each in sys.argv if each.startswith("--")])
client.record("runtime", "%d.%d" % sys.version_info[:2])
client.record("failed", True)  # only where it fails
client.record("duration_seconds", time.monotonic() - started)""",
        {"failed": "version"},
    ),
    "web": Starter(
        """\
// deniable manifest {file} --format ts > metrics.ts
import {{ createClient }} from "./metrics";

const client = createClient({url}, {{ labels: {{ version: "1.0", arm: "new" }}{key} }});
client.record("page", "home");
client.record("load_ms", performance.now());
client.record("checkout", "signed_up");""",
        {"checkout": "arm"},
    ),
}


def starter_text(kind: str, mixer: str | None = None, app: str = "myapp") -> str:
    text = files(__name__).joinpath(f"{kind}.toml").read_text(encoding="utf-8")
    if mixer is None:
        return text.replace('"myapp"', json.dumps(app))
    for metric, label in STARTERS[kind].by.items():
        heading = f"[metrics.{metric}]\n"
        text = text.replace(
            heading, f'{heading}by = ["{label}"]    # The labels that go with it.\n'
        )
    named = f"{json.dumps(app)}\nmixer = {json.dumps(mixer, ensure_ascii=False)}"
    return text.replace('"myapp"', named)
