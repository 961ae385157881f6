"""`deniable audit`: test the installed randomizer against a schema's promises."""

from argparse import ArgumentParser, Namespace
from math import inf

from tqdm import tqdm

from deniable_server.text.tables import text_table
from deniable_server.tools.audit import FALSE_ALARM_RATE, audit_metric
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema

_HEADER = ("metric", "mechanism", "samples", "epsilon", "at least", "visible excess", "result")
_LEGEND = f"""\
at least        a lower confidence bound on the true epsilon, from telling two values apart
visible excess  the smallest excess over epsilon that this bound could have seen; a dash means none
A correct randomizer fails an audit with probability at most {FALSE_ALARM_RATE:g}."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("schema", help="the schema file")
    parser.add_argument(
        "--samples", type=int, metavar="N", help="reports for each value; default: up to 100,000"
    )


def run(arguments: Namespace) -> int:
    if arguments.samples is not None and not 100 <= arguments.samples <= 10**7:
        raise DeniableError("--samples must be from 100 to 10,000,000")
    schema = Schema.load(arguments.schema)
    rows, faults = [], []
    for name in tqdm(schema.entries, unit="metric", leave=False, disable=None):
        definition, result = schema.definition(name), audit_metric(schema, name, arguments.samples)
        faults += [f"Violation in {name}: {fault}." for fault in result.faults]
        has_noise = not definition.is_presence
        passed = "fits its channel" if has_noise else "exact: sent in the clear"
        rows.append(
            [
                name,
                definition.mechanism.title,
                f"{result.samples:,}",
                f"{float(definition.cost.epsilon):g}" if has_noise else "-",
                f"{result.epsilon_bound:.3f}" if has_noise else "-",
                "-" if result.visible_excess == inf else f"{result.visible_excess:.3f}",
                "VIOLATION" if result.faults else passed,
            ]
        )
    print(text_table(_HEADER, rows), _LEGEND, *faults, sep="\n\n")
    return 1 if faults else 0
