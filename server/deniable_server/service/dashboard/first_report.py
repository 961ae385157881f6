"""The lines that send a first report, for a page with nothing to show."""

import json
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from flask import request

from deniable_server.service.access import is_loopback
from deniable_shared.definition import Definition
from deniable_shared.schema import Schema


class FirstReport(NamedTuple):
    python: str
    simulate: str
    remarks: Sequence[str]


def first_report(schema: Schema, definitions: Sequence[Definition]) -> FirstReport:
    """Under draws a device almost never reports, so the lines rehearse."""
    definition = min(definitions, key=lambda each: (each.is_presence, _is_delayed(each)))
    url = request.url_root.removesuffix("/")
    if request.headers.get("X-Forwarded-Proto") == "https":
        url = url.replace("http://", "https://", 1)
    remarks, target, options = [], url, ""
    if definition.draw or schema.mixer:
        options, real = ", rehearsal=True", "through the mixer"
        if draw := definition.draw:
            real = f"at most {draw.draws} private reports a {draw.period}"
        remarks.append(
            f"A real device sends {real}. A rehearsal sends every metric straight to a server "
            "that runs with --dev; leave it out of your app."
        )
        if not is_loopback(urlsplit(url).hostname or ""):
            target = f"http://127.0.0.1:{request.environ['SERVER_PORT']}{request.script_root}"
            remarks.append(
                "A rehearsal reaches only a loopback address, so run this on the server's machine "
                "or through a tunnel, with the port that the server listens on."
            )
    if _is_delayed(definition):
        remarks.append(
            f"This metric is kept on the device until the {definition.window} ends. The app's "
            "next run after that sends it."
        )
    line = f"client.record({json.dumps(definition.name)}, {definition.type.example()!r})"
    python = (
        "import deniable\n\n"
        f'with deniable.Client("metrics.toml", {json.dumps(target)}{options}) as client:\n'
        f"    {line if not definition.is_presence else 'client.flush()  # it needs no record'}"
    )
    return FirstReport(
        python, f"deniable simulate metrics.toml --devices {_devices(schema)} --url {url}", remarks
    )


def _devices(schema: Schema) -> int:
    return 200_000 if schema.budget.draws else 10_000


def _is_delayed(definition: Definition) -> bool:
    if definition.scope == "run" or definition.is_presence:
        return False
    return definition.collect != "first" or definition.always_answers
