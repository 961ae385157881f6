"""Edit a schema's own text, keeping its comments and layout."""

import shutil
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from tomlkit.items import Table

from deniable_server.tools.planning.allocation import Allocation
from deniable_shared.errors import DeniableError, SchemaError
from deniable_shared.schema import Schema
from deniable_shared.schema.file import read_text
from deniable_shared.windows import fewest_windows


class SchemaFile:
    def __init__(self, path: str) -> None:
        self.path, self._text = path, read_text(Path(path)).removeprefix("\ufeff")
        self.schema = Schema.parse(self._text, path)
        self._line_end = "\r\n" if "\r\n" in self._text else "\n"

    def _document(self) -> Any:
        return tomlkit.parse(self._text.replace("\r\n", "\n").replace("\r", "\n"))

    def mechanisms(self) -> dict[str, str]:
        """As they are named, which a definition forgets."""
        tables = self._document()["metrics"]
        return {name: str(tables[name].get("mechanism", "auto")) for name in tables}

    def allocated(self, yearly: Fraction, allocation: Allocation) -> str:
        document, metrics = self._document(), self.schema.metrics
        document["format"] = max(self.schema.format, 2)
        if "budget" not in document:
            document["budget"] = {"epsilon": float(yearly), "period": "year", "draws": 1}
        budget = document["budget"]
        _set(budget, "epsilon", float(yearly))
        _set(budget, "period", "year")
        _set(budget, "draws", allocation.draws)
        _remove(document["budget"], "when_short")  # a view of dotted keys goes stale when set
        if self.schema.budget.accounting != "basic":
            _set(budget, "accounting", "basic")  # nothing else pays for a few strong reports
        delta = allocation.draws * max(each.definition.cost.delta for each in metrics.values())
        if delta > self.schema.budget.delta:
            _set(budget, "delta", float(delta))
        for name, weight in allocation.weights.items():
            table = document["metrics"][name]
            if weight > 1 or "weight" in table:
                _set(table, "weight", weight)
            _set(table, "epsilon", float(allocation.epsilon))
        return tomlkit.dumps(document).replace("\n", self._line_end)

    def upgraded(self) -> str:
        """As format 3. The window and the budget stay; what the old defaults gave away does not."""
        document, schema = self._document(), self.schema
        document["format"] = 3
        if "window" not in document:
            document["format"].trivia.trail += 'window = "day"\n'
        if schema.budget.when_short:
            dearest = max(
                (each.definition.cost.epsilon for each in schema.metrics.values()), default=1
            )
            most = fewest_windows(schema.window, schema.budget.period)
            _set(document["budget"], "draws", max(min(schema.budget.epsilon // dearest, most), 1))
            _remove(document["budget"], "when_short")
        return tomlkit.dumps(document).replace("\n", self._line_end)

    def by_other_route(self) -> Schema | None:
        """Its metrics with a mixer if it has none, and else without, each on the default budget."""
        plain = self._document().unwrap()
        plain = {**plain, "format": 3, "window": self.schema.window}
        plain.pop("budget", None)
        if not plain.pop("mixer", None):
            plain["mixer"] = "a mixer"
        tables = {
            name: {
                key: value for key, value in table.items() if key not in ("epsilon", "weight", "by")
            }
            for name, table in plain["metrics"].items()
        }

        def parsed(metrics: dict[str, Any]) -> Schema | None:
            with suppress(SchemaError):
                return Schema.parse(tomlkit.dumps({**plain, "metrics": metrics}))
            return None

        return parsed({name: table for name, table in tables.items() if parsed({name: table})})

    def write(self, path: str, text: str) -> None:
        target = Path(path)
        if target.is_file() and target.stat().st_size and not self._is_of_this_app(target):
            raise DeniableError(
                f"{path} exists, and is not a schema of '{self.schema.app}'; choose another name"
            )
        if not target.is_file():
            target.write_bytes(text.encode())
            return
        # Beside it first, so that a full disk cannot cost the only copy.
        target = target.resolve()
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(text.encode())
            shutil.copymode(target, draft)
            draft.replace(target)

    def _is_of_this_app(self, path: Path) -> bool:
        with suppress(SchemaError):
            return Schema.load(path).app == self.schema.app
        return False


def _set(table: Any, key: str, value: int | float | str) -> None:
    if key in table or not isinstance(table, Table):
        table[key] = value
    else:
        _add_line(table, f"{key} = {tomlkit.item(value).as_string()}")


def _remove(table: Any, key: str) -> None:
    if key in table:
        if comment := table[key].trivia.comment:
            _add_line(table, comment)
        del table[key]


def _add_line(table: Any, line: str) -> None:
    """Below `epsilon`, or the first key: the table's end is under the next table's comment."""
    trivia = table["epsilon" if "epsilon" in table else next(iter(table))].trivia
    trivia.trail = f"{trivia.trail.removesuffix(chr(10))}\n{line}\n"
