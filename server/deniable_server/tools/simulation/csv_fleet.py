"""The rows of a CSV file, as devices."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from deniable_server.tools.csv_input.csv_file import CsvFile
from deniable_server.tools.csv_input.errors import CsvError
from deniable_server.tools.csv_input.numbers import decimal_mark, number_parser
from deniable_server.tools.csv_input.options import FileOptions
from deniable_server.tools.simulation.columns import LabelColumn, MetricColumn
from deniable_server.tools.simulation.fleet import Device
from deniable_server.tools.simulation.matching import OTHER_HEADINGS, Matcher
from deniable_server.tools.simulation.readers import READERS, Notation
from deniable_shared.definition import Definition
from deniable_shared.schema import Metric, Schema


class CsvOptions(NamedTuple):
    path: str
    mapped: Mapping[str, str]  # for a metric or a label, the heading of its column
    weight: str | None
    file: FileOptions


class CsvFleet:
    """Its columns' counts describe the latest pass over the rows."""

    def __init__(
        self, schema: Schema, metrics: Sequence[Metric], file: CsvFile, options: CsvOptions
    ) -> None:
        self.file, matcher = file, Matcher(file, options.mapped)
        self._weight = None if options.weight is None else file.require(options.weight)
        matches = {each.definition: match for each in metrics if (match := matcher.match(each))}
        if len(matches) < len(metrics) and not any(each.columns for each in matches.values()):
            names = " or ".join(each.definition.name for each in metrics[:6])
            problem = f"no column is named after a metric; name one {names}. {OTHER_HEADINGS}"
            raise CsvError(file.name, None, problem)
        units = {at: each.unit for each, match in matches.items() for at in match.lone_numbers}
        mark = decimal_mark(file, units if self._weight is None else {self._weight: None, **units})
        self._parse_weight = number_parser(mark)
        self.definitions: Sequence[Definition] = list(matches)
        self.metric_columns = []
        for definition, match in matches.items():
            parsers = [number_parser(mark, definition.unit)] * len(match.lone_numbers)
            notation = Notation(parsers, options.file.decimal, definition.unit)
            reader = READERS[definition.type.form](definition.type, notation)
            self.metric_columns.append(MetricColumn(file, definition, match.columns, reader))
        self.label_columns = [
            LabelColumn(file, label, index)
            for label in schema.labels.values()
            if (index := matcher.column(label.name)) is not None
        ]

    def __iter__(self) -> Iterator[Device]:
        metrics, labels = self.metric_columns, self.label_columns
        for column in (*metrics, *labels):
            column.counts.clear()
        for line, cells in self.file.rows():
            yield Device(
                tuple((each.name, value) for each in labels if (value := each.read(line, cells))),
                [column.read(line, cells) for column in metrics],
                self._weight_of(line, cells),
            )
        for metric in metrics:
            metric.check_usable()

    def _weight_of(self, line: int, cells: list[str]) -> int:
        if self._weight is None:
            return 1
        text = cells[self._weight]
        weight = self._parse_weight(text)
        if weight is None or weight < 0 or not weight.is_integer():
            problem = "is not a number of devices; --weight needs whole numbers from 0"
            raise self.file.cell_error(line, self._weight, text, problem)
        return int(weight)
