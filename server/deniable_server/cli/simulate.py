"""`deniable simulate`: truth beside estimate, for a CSV file or generated devices."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from deniable_server.tools.csv_input.options import FileOptions
from deniable_server.tools.simulation.csv_fleet import CsvOptions
from deniable_server.tools.simulation.request import simulate
from deniable_server.tools.simulation.schedule import DEFAULT_DAYS, MOST_DAYS
from deniable_server.tools.simulation.text import results_text
from deniable_shared.errors import DeniableError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("schema", help="the schema file")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--csv", metavar="FILE", help="each row is a device; - is standard input")
    source.add_argument("--devices", type=_count, metavar="N", help="generate this many devices")
    add(
        "--days",
        type=_count,
        metavar="N",
        help=f"days to run; default: {DEFAULT_DAYS} with draws or a mixer, else one window",
    )
    add(
        "--map",
        type=_mapping,
        action="append",
        metavar="HEADER=METRIC",
        help="read a metric or a label from a column of another name; may be repeated",
    )
    add("--weight", metavar="COLUMN", help="the column that says how many devices a row stands for")
    add("--url", help="send the reports through this server, where they stay")
    add("--mixer", metavar="URL", help="with --url, the mixer of a schema that names one")
    add("--runs", type=_count, default=1, metavar="N", help="repeat, and measure the error")
    add("--json", action="store_true", help="print the query replies, with a truth in each")
    FileOptions.add_to(parser)
    parser.epilog = "--url takes its tokens from DENIABLE_BULK_TOKEN and DENIABLE_READ_TOKEN."


def run(arguments: Namespace) -> int:
    if arguments.url and arguments.runs > 1:
        raise DeniableError("--runs would count each device many times on the server; omit --url")
    if arguments.mixer and not arguments.url:
        raise DeniableError("--mixer needs --url, the aggregator that fetches from it")
    if (arguments.days or 0) > MOST_DAYS:
        raise DeniableError(f"--days must be from 1 to {MOST_DAYS:,}")
    results, notes = simulate(
        arguments.schema,
        _devices(arguments),
        arguments.days,
        arguments.url,
        arguments.runs,
        arguments.mixer,
    )
    if arguments.json:
        replies = {name: result.to_json() for name, result in results.items()}
        print(json.dumps({"metrics": replies}, indent=2))
    else:
        print(results_text(results), end="\n\n" if notes else "\n")
    for note in notes:
        print(note, file=sys.stderr if arguments.json else sys.stdout)
    return 0


def _devices(arguments: Namespace) -> CsvOptions | int:
    if arguments.csv is not None:
        mapped: dict[str, str] = {}
        for heading, name in arguments.map or ():
            if mapped.setdefault(name, heading) != heading:
                raise DeniableError(f"--map gives '{name}' two columns; keep one")
        return CsvOptions(arguments.csv, mapped, arguments.weight, FileOptions.given(arguments))
    for option in ("map", "weight", *FileOptions._fields):
        if getattr(arguments, option) is not None:
            flag = option.replace("_", "-")
            raise DeniableError(f"--{flag} describes a file, so it needs --csv, not --devices")
    return int(arguments.devices)


def _mapping(text: str) -> tuple[str, str]:
    heading, _, name = map(str.strip, text.rpartition("="))
    if not (heading and name):
        raise ArgumentTypeError(f"'{text}' is not HEADER=METRIC, such as \"Startup (s)=startup\"")
    return heading, name


def _count(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 1, such as 10000")
    return int(text)
