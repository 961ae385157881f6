"""`deniable mdm-study`: compare MDM with Laplace and `auto` on a CSV file."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from tqdm import tqdm

from deniable_server.text.tables import text_table
from deniable_server.tools.csv_input.numbers import read_numbers
from deniable_server.tools.csv_input.options import FileOptions
from deniable_server.tools.mdm_study.measure import POWERS, Norms, Result
from deniable_shared.core.plain import to_numbers
from deniable_shared.errors import DeniableError

_HEADER = ("epsilon", "mechanism", "record MAE", "record MRE", "mean MAE", "mean MRE", "recovered")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--csv", required=True, metavar="FILE", help="one record in each row")
    add("--use", required=True, type=_names, metavar="A,B", help="the numeric columns of the norm")
    FileOptions.add_to(parser)
    add("--confidence", type=float, default=0.95, help="of constant-C's error bound; default: 0.95")
    add("--plot", metavar="FILE", help="write a figure (.png, .svg or .pdf); needs the study extra")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def run(arguments: Namespace) -> int:
    if not 0 < arguments.confidence < 1:
        raise DeniableError("--confidence must be between 0 and 1, such as 0.95")
    if arguments.plot and not find_spec("matplotlib"):
        raise DeniableError('--plot needs the study extra: pip install ".[study]"')
    rows = list(read_numbers(arguments.csv, arguments.use, FileOptions.given(arguments)))
    records = [to_numbers(row) for row in rows if None not in row]
    print(f"{len(records):,} records; {len(rows) - len(records):,} left out for a missing value")
    results = {}
    for power in POWERS:
        norms = Norms(records, power)
        measured = tqdm(norms.results(arguments.confidence), leave=False, disable=None)
        results[power] = list(measured)
        print(
            f"\np = {power:g}: norms from {norms.kind.low:.4g} to {norms.kind.high:.4g}, mean "
            f"{norms.values.mean():.4g}; a blind guess recovers {norms.blind_recovery:.1%}"
        )
        header = (*_HEADER, f"{arguments.confidence * 100:g}% error bound")
        print(text_table(header, list(map(_row, results[power]))))
    if arguments.plot:
        from deniable_server.tools.mdm_study.plot import save_plot

        save_plot(results, arguments.plot)
    return 0


def _row(result: Result) -> list[str]:
    return [
        f"{result.epsilon:g}",
        result.mechanism,
        f"{result.record_mae:,.2f}",
        f"{result.record_mre:.1%}",
        f"{result.mean_mae:,.3f}",
        f"{result.mean_mre:.2%}",
        f"{result.recovered:.1%}",
        "" if result.error_bound is None else f"{result.error_bound:,.2f}",
    ]
