"""Replies as flat rows or CSV: one row for each group and estimate, made as they are read."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from deniable_server.query.errors import BadParameter
from deniable_server.query.parameters import DEFAULT_PARTS
from deniable_server.query.replies import Comparison, Section
from deniable_shared.metric_types import TYPES

Row = dict[str, str | float | bool | None]

_INTERVAL = ("name", "estimate", "stderr", "low", "high")
_OF_SHARES = ("count", "consistent", "in_noise")
_CONVERSION = ("from", "to", "estimate", "low", "high")
_QUANTILE = ("name", "q", "estimate", "low", "high")
_RETAINED = ("age", "devices", "returned", "share")
_QUERY_COLUMNS = {
    "estimates": _INTERVAL,
    "quantiles": (*_QUANTILE, "censored"),
    "conversions": _CONVERSION,
    "active": ("window", "devices", "new", "running"),
    "retention": _RETAINED,
    "cohorts": ("cohort", *_RETAINED, "running"),
}
_COMPARISON_COLUMNS = {
    "estimates": (*_INTERVAL, "p_value", "significant"),
    "quantiles": (*_QUANTILE, "censored", "significant"),
    "conversions": (*_CONVERSION, "p_value", "significant"),
}
_OWNERS = {
    "quantiles": "a distribution has them, and a crosstab whose side with edges is shown by `only` "
    "or `given`",
    "conversions": "only a funnel has them",
    **dict.fromkeys(
        ("active", "retention", "cohorts"), "only presence has it, outside a comparison"
    ),
}
_ROWS_PER_CHUNK = 500
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


class FlatMetric(NamedTuple):
    """`sections` are the groups of a reply or, without `by`, the reply itself."""

    name: str
    type: str
    sections: Iterable[Section]


class Rows(NamedTuple):
    """`records` can be read once. A column that a record lacks is empty."""

    columns: Sequence[str]
    records: Iterator[Mapping[str, Any]]

    def chunks(self) -> Iterator[list[Row]]:
        while chunk := list(islice(self.records, _ROWS_PER_CHUNK)):
            yield [{name: record.get(name) for name in self.columns} for record in chunk]

    def csv_chunks(self) -> Iterator[str]:
        yield _csv_text([self.columns])
        for chunk in self.chunks():
            yield _csv_text(row.values() for row in chunk)

    def csv(self) -> str:
        return "".join(self.csv_chunks())


def query_rows(
    metrics: Sequence[FlatMetric], by: Sequence[str] = (), parts: Sequence[str] = DEFAULT_PARTS
) -> Rows:
    """A metric that lacks a part gives no row for it."""
    has_shares = any(not TYPES[metric.type].estimates_means for metric in metrics)
    known = {**_QUERY_COLUMNS, "estimates": (*_INTERVAL, *(_OF_SHARES if has_shares else ()))}

    def records() -> Iterator[Mapping[str, Any]]:
        for metric in metrics:
            sections: Iterable[Mapping[str, Any]] = metric.sections
            for section in sections:
                shared = {name: section[name] for name in ("reports", "complete")}
                shared |= {"metric": metric.name, **section.get("key", {})}
                yield from _records(section, parts, shared)

    columns = ["metric", *by, *_columns(known, parts), "reports", "complete"]
    return Rows(list(dict.fromkeys(columns)), records())


def comparison_rows(reply: Comparison, parts: Sequence[str] = DEFAULT_PARTS) -> Rows:
    sides = {"a_reports": reply["a"]["reports"], "b_reports": reply["b"]["reports"]}
    return Rows(
        ["metric", *_columns(_COMPARISON_COLUMNS, parts), *sides],
        _records(reply, parts, {"metric": reply["metric"], **sides}),
    )


def check_parts(metric: str, section: Mapping[str, Any], parts: Sequence[str]) -> None:
    for part in parts:
        if part not in section:
            raise BadParameter("part", f"'{metric}' has no {part} here; {_OWNERS[part]}")


def _columns(known: Mapping[str, Sequence[str]], parts: Sequence[str]) -> list[str]:
    columns = dict.fromkeys(column for part in parts for column in known[part])
    return ["part", *columns] if len(parts) > 1 else [*columns]


def _records(
    section: Mapping[str, Any], parts: Sequence[str], shared: Mapping[str, Any]
) -> Iterator[Mapping[str, Any]]:
    for part in parts:
        for row in section.get(part, ()):
            yield {**shared, "part": part, **row}


def _csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [cell if type(cell) is float else _csv_cell(cell) for cell in row] for row in rows
    )
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    # A spreadsheet would run such text as a formula, and devices choose some of it.
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if is_formula and not _PLAIN_NUMBER.fullmatch(value) else value
