"""`deniable query`: the query routes, from a terminal."""

import io
import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace

from deniable_server import defaults
from deniable_server.query.estimate_types import PARTS
from deniable_server.text.release_gate import DIRECTIONS, check_gate
from deniable_server.text.reply_tables import comparison_table, query_table
from deniable_server.text.tables import printable
from deniable_server.tools.remote import Remote, app_path
from deniable_shared.errors import DeniableError, suggest
from deniable_shared.metric_types import TYPES

_PASSED_ON = (
    *("from", "to", "by", "confidence", "definition", "candidate", "only", "given"),
    *("a", "b", "looks"),
)
_FLAT_FORMATS = ("csv", "rows")

Pairs = list[tuple[str, str]]


def add_arguments(parser: ArgumentParser) -> None:
    # Otherwise argparse takes the value in `--from -7d` for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument
    add("app", nargs="?", help="may be left out when the server holds one app")
    add("metric", nargs="?", help="default: every metric of the app")
    add("--url", default=os.environ.get("DENIABLE_URL", defaults.URL), help="default: %(default)s")
    add("--from", action="append", metavar="DATE", help="first window: an ISO date or time, or -7d")
    add("--to", action="append", metavar="DATE", help="last window, inclusive")
    add("--label", action="append", default=[], metavar="NAME=VALUE", help="filter; repeatable")
    add("--by", action="append", help="label.NAME, window, day, week or month; repeatable")
    add("--confidence", action="append", help="of the intervals; default: 0.95")
    add("--definition", action="append", metavar="ID", help="read this definition; repeatable")
    add("--candidate", action="append", metavar="TEXT", help="a string to estimate; repeatable")
    add("--only", action="append", metavar="SIDE", help="one side of a crosstab")
    add("--given", action="append", metavar="SIDE:VALUE", help="the other side, among these")
    add("--a", action="append", help="compare b - a; each is label.NAME:VALUE or FROM/TO")
    add("--b", action="append", help="the other side of the comparison")
    add("--looks", action="append", help="one (default), or any to check again and again")
    add("--fail-if", choices=DIRECTIONS, help="exit with 3 if b is clearly so, or 4 if untested")
    add("--name", metavar="VALUE", help="what --fail-if tests; default: true, or the mean")
    add("--format", choices=("table", "json", *_FLAT_FORMATS), default="table")
    add("--part", action="append", default=[], help="of csv or rows: " + ", ".join(PARTS))
    parser.epilog = (
        "The token comes from DENIABLE_READ_TOKEN, or from a local server's data folder."
    )


def run(arguments: Namespace) -> int:
    _check_flags(arguments)
    remote, parameters = Remote(arguments.url), _parameters(arguments)
    app, metric = _app_and_metric(remote, arguments.app, arguments.metric)
    types = {each["name"]: each["type"] for each in remote.get(app_path(app))["metrics"]}
    names = [metric] if metric else list(types)
    route = ("compare",) if arguments.a or arguments.b else ()
    paths = {name: app_path(app, "metrics", name, *route) for name in names}
    is_flat = arguments.format in _FLAT_FORMATS
    if len(names) > 1 and route and (is_flat or arguments.fail_if):
        flag = "--fail-if" if arguments.fail_if else f"a comparison as {arguments.format}"
        raise DeniableError(f"{flag} takes one metric: {', '.join(names)}")
    if arguments.name is not None and names[0] in types and _takes_candidates(types[names[0]]):
        parameters.append(("candidate", arguments.name))

    replies = {}
    if arguments.fail_if or not is_flat:
        replies = {name: remote.get(path, parameters) for name, path in paths.items()}
    if is_flat:
        path = paths[names[0]] if len(names) == 1 else app_path(app, "estimates")
        shape = [("format", arguments.format), *(("part", part) for part in arguments.part)]
        _print_flat(remote.get_text(path, parameters + shape), arguments.format)
    elif arguments.format == "json":
        print(json.dumps(replies[metric] if metric else {"metrics": replies}, indent=2))
    else:
        print("\n\n".join(map(comparison_table if route else query_table, replies.values())))

    if not arguments.fail_if:
        return 0
    result = check_gate(replies[names[0]], arguments.fail_if, arguments.name)
    print(result.text, file=sys.stdout if arguments.format == "table" else sys.stderr)
    return result.status


def _check_flags(arguments: Namespace) -> None:
    is_comparison = arguments.a or arguments.b
    if arguments.by and is_comparison:
        raise DeniableError(
            "--by cannot go with --a and --b: a comparison has no groups. "
            "Compare within one group at a time, with --label, --from and --to"
        )
    for flag, value in (("--fail-if", arguments.fail_if), ("--looks", arguments.looks)):
        if value and not is_comparison:
            raise DeniableError(f"{flag} needs a comparison; add --a and --b")
    if arguments.fail_if and set(arguments.looks or ()) - {"any"}:
        raise DeniableError("--fail-if implies --looks any, since a gate runs again and again")
    if arguments.name is not None and not arguments.fail_if:
        raise DeniableError("--name says what --fail-if tests; add --fail-if higher or lower")
    if arguments.part and arguments.format not in _FLAT_FORMATS:
        raise DeniableError("--part needs --format csv or rows; the others show every part")


def _takes_candidates(metric_type: str) -> bool:
    return getattr(TYPES[metric_type], "form", None) == "text"  # some types set it by their keys


def _app_and_metric(remote: Remote, app: str | None, metric: str | None) -> tuple[str, str | None]:
    if app and metric:
        return app, metric
    apps = [each["name"] for each in remote.get("/v1/apps")["apps"]]
    if app in apps:
        return str(app), None
    if len(apps) == 1:
        return apps[0], app
    if not apps:
        raise DeniableError(f"{remote.url} holds no app yet; add one with `deniable register`")
    raise DeniableError(f"name the app first; {suggest(app or '', apps)}")


def _parameters(arguments: Namespace) -> Pairs:
    pairs = [(name, value) for name in _PASSED_ON for value in getattr(arguments, name) or ()]
    for text in arguments.label:
        name, _, value = text.partition("=")
        if not value:
            raise DeniableError(f"--label takes NAME=VALUE, such as platform=linux, not '{text}'")
        pairs.append((f"label.{name}", value))
    return [*pairs, ("looks", "any")] if arguments.fail_if else pairs


def _print_flat(text: str, form: str) -> None:
    """Devices choose some of this text, so none may reach a terminal as a control sequence."""
    if form == "rows":
        print(json.dumps(json.loads(text), separators=(",", ":")))
    elif sys.stdout.isatty():
        print(*map(printable, text.removesuffix("\r\n").split("\r\n")), sep="\n")
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a file gets the server's bytes
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        sys.stdout.write(text)
