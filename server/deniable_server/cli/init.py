"""`deniable init`: write a starter schema."""

import json
import shlex
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

from deniable_server import defaults
from deniable_server.tools.starters import STARTERS, starter_text
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default=defaults.SCHEMA_FILE, help=f"default: {defaults.SCHEMA_FILE}"
    )
    parser.add_argument(
        "--for", dest="kind", choices=STARTERS, default="app", help="the kind of app"
    )
    parser.add_argument("--mixer", metavar="NAME", help="send through the mixer that NAME runs")


def run(arguments: Namespace) -> int:
    path = Path(arguments.file)
    if path.is_dir() or not path.suffix:
        path /= defaults.SCHEMA_FILE
    text = starter_text(arguments.kind, arguments.mixer)
    Schema.parse(text, "--mixer")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        raise DeniableError(f"{path} exists already; edit it, or name another file") from None
    name = shlex.quote(str(path))
    url, key, mixed, before = defaults.URL, "", "", ""
    if arguments.mixer:
        url = f"http://{defaults.HOST}:{defaults.MIXER_PORT}"
        key = ", gatewayKey: KEY" if arguments.kind == "web" else ", gateway_key=KEY"
        mixed, before = (
            f" --mixer {url}",
            "  deniable keys new    # prints KEY\n  deniable mixer serve --dev\n",
        )
    usage = STARTERS[arguments.kind].usage.format(
        path=json.dumps(str(path)), file=name, url=json.dumps(url), key=key
    )
    print(
        f"Wrote {path}. Use it in your app:\n\n{textwrap.indent(usage, '  ')}\n\n"
        f"To see it answer, start {'these, each in a terminal' if mixed else 'a server'}:\n"
        f"{before}  deniable serve --dev {name}{mixed}\n"
        "Then, in another terminal, send a generated fleet and read the estimates:\n"
        f"  deniable simulate {name} --devices {20000 if mixed else 200000} "
        f"--url {defaults.URL}{mixed}\n"
        "  deniable query"
    )
    return 0
