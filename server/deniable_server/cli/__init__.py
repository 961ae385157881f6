"""The `deniable` command.

Each command is a module here with `add_arguments(parser)` and `run(arguments) -> int`. Only the
one that runs is imported, so `init` and `check` work without the `server` extra.
"""

from __future__ import annotations

import argparse
import codecs
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module, metadata

from deniable_shared.errors import DeniableError, suggest

# Command: (module, summary)
COMMANDS = {
    "init": ("init", "write a starter schema"),
    "check": ("check", "validate a schema and print its privacy statement"),
    "upgrade": ("upgrade", "rewrite an older schema as format 3"),
    "plan": ("plan", "show the errors to expect from a number of devices"),
    "audit": ("audit", "test the randomizer against a schema's promises"),
    "manifest": ("manifest", "compile a schema for the TypeScript or Java SDK"),
    "mdm-study": ("mdm_study", "compare MDM with Laplace and auto on a CSV file"),
    "serve": ("serve", "run the aggregator"),
    "mixer": ("mixer", "run a mixer, admit an app to it, or fetch from one"),
    "demo": ("demo", "run everything on a generated fleet"),
    "simulate": ("simulate", "randomize a CSV file or generated devices; show truth and estimate"),
    "query": ("query", "print estimates from an aggregator"),
    "publish": ("publish", "write an app's monthly estimates as a static site"),
    "register": ("register", "add a schema to running aggregators"),
    "token": ("token", "add, list or revoke the read tokens of one app"),
    "keys": ("keys", "make, list or remove the keys that devices seal batches to"),
    "export": ("export", "write everything in a store to a file"),
    "import": ("import_", "load an export into a store"),
    "compact": ("compact", "fold a store's ended windows into their compact form now"),
    "retention": ("retention", "show or set how long an app's counts are kept"),
    "exclude": ("exclude", "leave a window with fake reports out of queries"),
    "delete": ("delete", "delete an app or a metric for good"),
}

_IN_ASCII = {"±": "+/-", "≥": ">=", "≤": "<="}


def main(argv: Sequence[str] | None = None) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (the SDK, which comes with it, runs on 3.9)
        print("deniable: the command needs Python 3.11 or later; the SDK does not", file=sys.stderr)
        return 1
    codecs.register_error("deniable.spell", _spell_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="deniable.spell")
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does; keep the final flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (DeniableError, OSError) as error:
        print(f"deniable: {error}", file=sys.stderr)
        return 1


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For a character that the output's encoding lacks. JSON reads these escapes back."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(each) or json.dumps(each)[1:-1] for each in lacking), error.end


def _run(argv: list[str]) -> int:
    if not argv or argv[0].startswith("-"):
        overview = _overview()
        overview.parse_args(argv)
        overview.print_help()
        return 0
    name = argv[0]
    if name not in COMMANDS:
        raise DeniableError(f"there is no command '{name}'; {suggest(name, COMMANDS)}")
    module, summary = COMMANDS[name]
    parser = argparse.ArgumentParser(prog=f"deniable {name}", description=summary)
    try:
        command = import_module(f"{__name__}.{module}")
        command.add_arguments(parser)
        parse = parser.parse_args if name == "mixer" else parser.parse_intermixed_args
        return int(command.run(parse(argv[1:])))
    except ModuleNotFoundError as error:
        if (error.name or "deniable").startswith("deniable"):
            raise
        if error.name in sys.stdlib_module_names:
            raise DeniableError(
                f"`{name}` needs Linux, macOS or another Unix ({error.name} is missing); "
                "on Windows, run it under WSL or in Docker"
            ) from None
        raise DeniableError(
            f"`{name}` needs the server extra, deniable[server] ({error.name} is missing). "
            'Install it from the project\'s folder: pip install ".[server]"'
        ) from None


def _overview() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="deniable",
        usage="deniable COMMAND [options]",
        description=f"Telemetry with local differential privacy.\n\ncommands:\n{listing}",
        epilog="`deniable COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=metadata.version("deniable"))
    return parser
