"""Read and validate a schema file."""

from __future__ import annotations

import codecs
import re
import sys
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from deniable_shared.accounting import Budget
from deniable_shared.errors import SchemaError
from deniable_shared.labels import Label, read_labels
from deniable_shared.schema.budget import check_affordable, read_budget
from deniable_shared.schema.metric import Metric, read_metrics
from deniable_shared.schema.mixer import read_mixed_budget, read_mixer, with_dummies
from deniable_shared.toml_table import TomlTable
from deniable_shared.windows import WINDOWS

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

FORMAT = 3
MAX_METRICS = 256


class Sections(NamedTuple):
    app: str
    window: str
    budget: Budget
    labels: dict[str, Label]
    metrics: dict[str, Metric]
    format: int
    mixer: str | None


def load(source: str | PathLike[str] | Traversable) -> Sections:
    file = Path(source) if isinstance(source, (str, PathLike)) else source
    if not hasattr(file, "read_bytes"):
        raise SchemaError("the schema must be a path, a package resource or a Schema")
    return parse(read_text(file), str(file))


def read_text(file: Traversable) -> str:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise SchemaError(
            f"{file}: cannot be read ({error.strerror}); check the path, or run `deniable init`"
        ) from None
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_utf16 else "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SchemaError(f"{file}: line {line} is not UTF-8; save the file as UTF-8") from None


def parse(text: str, file: str) -> Sections:
    top = TomlTable(_read_toml(text, file), file)
    version = top.content.get("format")
    if type(version) is int and version > FORMAT:
        top.refuse("format", f"{version} is newer than this Deniable reads ({FORMAT}); upgrade it")
    top.allow_only(("format", "app", "window", "mixer", "budget", "labels", "metrics"))
    top.format = top.get("format", "3, or to 1 or 2 for an older file", int)
    if top.format < 1:
        top.refuse_value("format", "3, or to 1 or 2 for an older file")
    app = top.check_name("app", top.get("app", "the app's name in quotes", str))
    window = top.choice("window", WINDOWS, "month" if top.format >= 3 else "day")
    if window == "month":
        top.require_format(2, "window", '"month"')
    tables, labels, mixer = _metric_tables(top), read_labels(top), read_mixer(top)
    if mixer:
        budget = read_mixed_budget(top)
        metrics = read_metrics(tables, window, budget, is_mixed=True)
        metrics = with_dummies(top, tables, metrics, budget, window, labels)
    else:
        if top.format >= 3:
            top.content.setdefault("budget", {"epsilon": 8, "period": "year", "draws": 4})
        budget_table = top.table("budget", "a [budget] table with `epsilon` and `period`")
        budget = read_budget(budget_table, window)
        metrics = read_metrics(tables, window, budget, is_mixed=False)
        check_affordable(budget_table, budget, window, metrics)
    return Sections(app, window, budget, labels, metrics, top.format, mixer)


def _read_toml(text: str, file: str) -> dict[str, Any]:
    # A schema that comes from a store or a ledger never needs the parser.
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    lines = re.split("\r\n?|\n", text.removeprefix("\ufeff"))
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        # Escaped, so that a no-break space or a curly quote from a web page shows.
        place = re.search(r"at line (\d+)", str(error))
        shown = f", which reads {lines[int(place[1]) - 1]!a:.80}" if place else ""
        raise SchemaError(f"{file}: not valid TOML: {error}; correct that line{shown}") from None


def _metric_tables(top: TomlTable) -> dict[str, TomlTable]:
    expected = f"1 to {MAX_METRICS} tables such as [metrics.theme]"
    tables = top.table("metrics", expected)
    if not 0 < len(tables.content) <= MAX_METRICS:
        top.refuse("metrics", f"has {len(tables.content)} metrics; declare {expected}")
    return {
        tables.check_name(name, name): tables.table(name, f"a table, [metrics.{name}]")
        for name in tables.content
    }
