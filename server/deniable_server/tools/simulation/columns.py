"""Turn a row's text into a metric's value or a label, and count what did not fit."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from deniable_server.tools.csv_input.csv_file import CsvFile
from deniable_server.tools.csv_input.errors import CsvError, quoted
from deniable_server.tools.csv_input.spelling import fold_value
from deniable_server.tools.simulation.fleet import cleaned
from deniable_server.tools.simulation.readers import AmbiguousValue, Reader, word_matcher
from deniable_shared.definition import Definition
from deniable_shared.errors import UnusableValue
from deniable_shared.labels import OTHER, Label

FAULTS = ("missing", "unusable", "clipped", "unlisted")


class Column:
    """`counts` holds the rows that were "used" and those with each fault; `examples` the first."""

    def __init__(self, file: CsvFile, name: str, indexes: Sequence[int]) -> None:
        self._file, self.name, self.indexes = file, name, indexes
        self.title = name
        self.headings = [file.names[index] for index in indexes]
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}

    def read(self, line: int, cells: list[str]) -> Any:
        texts = [cells[index] for index in self.indexes]
        try:
            value, fault = self._interpret(texts)
        except AmbiguousValue as error:
            raise self._file.cell_error(line, self.indexes[0], texts[0], str(error)) from None
        if fault:
            self.counts[fault] += 1
            if fault not in self.examples:
                self.examples[fault] = f"{quoted(' '.join(texts).strip())} on line {line}"
        if fault not in ("missing", "unusable"):
            self.counts["used"] += 1
        return value

    def _interpret(self, texts: list[str]) -> tuple[Any, str | None]:
        raise NotImplementedError


class MetricColumn(Column):
    def __init__(
        self, file: CsvFile, definition: Definition, indexes: Sequence[int], reader: Reader
    ) -> None:
        super().__init__(file, definition.name, indexes)
        self.definition, self._reader = definition, reader
        self._why_unusable = ""
        # Two of each at most, to tell a column that has just two values.
        self._values: set[object] = set()
        self._unusable_texts: set[str] = set()

    def _interpret(self, texts: list[str]) -> tuple[Any, str | None]:
        kind, default = self.definition.type, self.definition.if_unrecorded
        try:
            recorded = self._reader(texts)
            if recorded is None:
                return default, "missing"
            value = cleaned(kind, recorded)
        except UnusableValue as error:
            self._why_unusable = self._why_unusable or str(error)
            if len(self._unusable_texts) < 2:
                self._unusable_texts.add(fold_value(texts[0]))
            return default, "unusable"
        if len(self._values) < 2 and kind.form in ("flag", "word", "number"):
            self._values.add(value)
        if kind.clips(value):
            return value, "clipped"
        return value, "unlisted" if _lost_words(recorded, value) else None

    def check_usable(self) -> None:
        """After a pass. Estimates from what is left of such a column would mislead."""
        used, unusable = self.counts["used"], self.counts["unusable"]
        form, has_one_value = self.definition.type.form, bool(unusable) and len(self._values) == 1
        if unusable > used:
            problem = f"cannot use {unusable:,} of the {used + unusable:,} values in its column"
        elif has_one_value and form == "number" and self._values == {0}:
            problem = "can read only the zeros in its column, and not the rest"  # they need no unit
        # A flag has two values however they are spelt. Any other word could be a stray.
        elif has_one_value and (
            form == "flag" or (form == "word" and len(self._unusable_texts) == 1)
        ):
            problem = "can read only one of the two values in its column, and not the other"
        else:
            return
        raise CsvError(
            self._file.name,
            None,
            f"metric '{self.name}' {problem}, such as {self.examples['unusable']}: "
            f"{self._why_unusable}; correct the column or the schema",
        )


def _lost_words(recorded: Any, value: Any) -> bool:
    """Whether a word became `other`, or was dropped from a set."""
    if type(recorded) is list and type(value) is list:
        return not set(recorded) <= set(value)
    return type(recorded) is str and recorded != value


class LabelColumn(Column):
    def __init__(self, file: CsvFile, label: Label, index: int) -> None:
        super().__init__(file, label.name, [index])
        self.title = f"label {label.name}"
        self._label, self._match = label, word_matcher(label.values)

    def _interpret(self, texts: list[str]) -> tuple[str | None, str | None]:
        word = self._match(texts[0])
        if word is None:
            return None, "missing"
        value = self._label.resolve(word)
        return value, "unlisted" if value == OTHER else None
