"""How a file was read, and what in it did not fit the schema."""

from typing import Any

from deniable_server.text.tables import text_table
from deniable_server.tools.simulation.columns import FAULTS, Column
from deniable_server.tools.simulation.csv_fleet import CsvFleet

_COUNTS = ("used", *FAULTS)


def row_counts(column: Column) -> dict[str, Any]:
    return {"columns": column.headings, **{key: column.counts[key] for key in _COUNTS}}


def input_text(fleet: CsvFleet) -> str:
    columns = [*fleet.metric_columns, *fleet.label_columns]
    rows = [
        [_heading(column), column.title, *(f"{column.counts[key]:,}" for key in _COUNTS)]
        for column in columns
    ]
    lines = [text_table(["column", "read as", "rows used", *FAULTS], rows)]
    lines += [
        f"{column.name}: the first {fault} value is {column.examples[fault]}."
        for column in columns
        for fault in ("unusable", "unlisted")
        if fault in column.examples
    ]
    lines += [
        f"{column.name}: missing and unusable values were sent as "
        f"{'nothing recorded' if column.definition.hides_occurrence else 'its if_unrecorded'}."
        for column in fleet.metric_columns
        if column.definition.always_answers and column.counts["missing"] + column.counts["unusable"]
    ]
    if skipped := [f"{count:,} {kind}" for kind, count in fleet.file.skipped.items() if count]:
        lines.append(f"Lines skipped: {', '.join(skipped)}.")
    return "\n".join(lines)


def _heading(column: Column) -> str:
    if len(column.headings) > 2:
        return f"{column.headings[0]} to {column.headings[-1]}"
    return ", ".join(column.headings) or "-"
