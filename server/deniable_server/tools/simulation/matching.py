"""Which columns of a file feed which metric or label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from deniable_server.tools.csv_input.csv_file import CsvFile
from deniable_server.tools.csv_input.spelling import FLAGS, fold_name, unit_spellings
from deniable_shared.errors import DeniableError, suggest
from deniable_shared.schema import Metric, Schema

OTHER_HEADINGS = (
    '--map "HEADER=metric" reads any column, and a heading may end with its metric\'s `unit`'
)


class Match(NamedTuple):
    columns: list[int]
    lone_numbers: list[int]  # those of the columns whose cells hold one number each


def header_names(metrics: Iterable[Metric], mapped: Mapping[str, str]) -> list[str]:
    """Names by which a header can be told from a title."""
    ways = [(metric, way) for metric in metrics for way in _ways(metric)]
    plain = [name for _, way in ways for name in way[:2]]
    with_units = [each for metric, way in ways for each in _with_unit(way[0], metric)]
    return list(dict.fromkeys([*mapped.values(), *plain, *with_units]))


def listed_words(schema: Schema) -> list[str]:
    """Words by which a device's row can be told from a heading."""
    words = [value for label in schema.labels.values() for value in label.values]
    for metric in schema.metrics.values():
        kind: Any = metric.definition.type
        for part in (kind.rows.kind, kind.columns.kind) if kind.form == "pair" else (kind,):
            words += FLAGS if part.form == "flag" else part.names if "word" in part.form else ()
    return words


def check_mapped(schema: Schema, mapped: Mapping[str, str]) -> None:
    """A misspelt name would otherwise leave its column unread."""
    ways = (way for metric in schema.entries.values() for way in _ways(metric))
    known = dict.fromkeys([*schema.labels, *(name for way in ways for name in way)])
    stems = {fold_name(each) for each in known}
    for name in mapped:
        stem, _, number = fold_name(name).rpartition("_")
        if fold_name(name) not in stems and not (number.isdecimal() and f"{stem}_1" in stems):
            raise DeniableError(f"--map: no metric or label is '{name}'; {suggest(name, known)}")


def _ways(metric: Metric) -> list[Sequence[str]]:
    """Each set of columns that could feed a metric, by their names, in order of preference."""
    definition = metric.definition
    kind: Any = definition.type
    # So that mechanisms can share a column, `age_mdm` may read `age`.
    stem, _, suffix = fold_name(definition.name).rpartition("_")
    names = [definition.name, stem] if stem and suffix in kind.mechanisms else [definition.name]
    parts: Sequence[str] = ()
    if kind.form == "pair":
        parts = [kind.rows.name, kind.columns.name]
    elif kind.form == "numbers" and metric.names != kind.names:
        parts = metric.names
    ways: list[Sequence[str]] = []
    for name in names:
        ways += [[name], [f"{name}_{part}" for part in parts]]
        if kind.form == "numbers":
            ways += [[f"{name}_0"], [f"{name}_1"]]
    found = list(filter(None, [*ways, parts]))
    # A pair may be named after one of its sides, so both sides' columns come before its own.
    return sorted(found, key=len, reverse=True) if kind.form == "pair" else found


def _with_unit(name: str, metric: Metric) -> list[str]:
    """`startup`, if it is in ms, may be headed `Startup (ms)`."""
    return [f"{name} {unit}" for unit in unit_spellings(metric.definition.unit)]


class Matcher:
    """`mapped` gives the heading of each name that --map ties to a column."""

    def __init__(self, file: CsvFile, mapped: Mapping[str, str]) -> None:
        self._file = file
        self._mapped = {fold_name(name): file.require(heading) for name, heading in mapped.items()}

    def column(self, name: str, metric: Metric | None = None) -> int | None:
        if fold_name(name) in self._mapped:
            return self._mapped[fold_name(name)]
        found = map(self._file.find, [name, *(_with_unit(name, metric) if metric else ())])
        return next((column for column in found if column is not None), None)

    def match(self, metric: Metric) -> Match | None:
        kind: Any = metric.definition.type
        ways = _ways(metric)
        for way in sorted(ways, key=self._is_mapped, reverse=True):
            found = [self.column(name, metric) for name in way]
            columns = [column for column in found if column is not None]
            if columns != found:
                continue
            if kind.form == "pair" and len(columns) == 2:
                sides = zip(columns, (kind.rows, kind.columns), strict=True)
                return Match(columns, [at for at, side in sides if side.kind.form == "number"])
            if kind.form == "numbers" and _starts_a_run(way, ways):
                columns = self._run(way[0], metric)
                return Match(columns, columns)
            return Match(columns, columns if kind.form == "number" or len(columns) > 1 else [])
        return Match([], []) if kind.form == "nothing" else None

    def _is_mapped(self, way: Sequence[str]) -> bool:
        return any(fold_name(name) in self._mapped for name in way)

    def _run(self, first: str, metric: Metric) -> list[int]:
        """NAME_0, NAME_1 and so on, or the same from 1."""
        stem, _, start = first.rpartition("_")
        columns: list[int] = []
        while (column := self.column(f"{stem}_{int(start) + len(columns)}", metric)) is not None:
            columns.append(column)
        return columns


def _starts_a_run(way: Sequence[str], ways: Sequence[Sequence[str]]) -> bool:
    return len(way) == 1 and way[0][-2:] in ("_0", "_1") and [way[0][:-2]] in ways
