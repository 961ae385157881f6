"""`deniable manifest`: a schema with its mechanisms resolved, for SDKs that do not calibrate."""

import json
from argparse import ArgumentParser, Namespace

from deniable_server.text.typed_module import HOSTS, typed_module
from deniable_shared.schema import Schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("schema", help="the schema file")
    parser.add_argument(
        "--format",
        choices=("json", "ts"),
        default="json",
        help="ts prints a module whose createClient knows the schema (default: %(default)s)",
    )
    parser.add_argument(
        "--for",
        dest="host",
        choices=HOSTS,
        default="web",
        help="where that module runs; web is inert outside a page (default: %(default)s)",
    )
    parser.add_argument("--relay", action="store_true", help="that module sends through a relay")


def run(arguments: Namespace) -> int:
    manifest = Schema.load(arguments.schema).manifest()
    if arguments.format == "ts":
        print(typed_module(manifest, arguments.host, relay=arguments.relay), end="")
    else:
        print(json.dumps(manifest, indent=2))
    return 0
