"""Check a batch's reports against their definitions. No mechanism is known here, only shapes."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from deniable_server.service.api_error import ApiError
from deniable_server.service.ingest.decode import check_nesting
from deniable_shared.definition import Definition
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.wire import DEFINITION_ID_BYTES

_CELL = np.dtype("<u4")
_SLICE_CELLS = 1 << 16
_REPORT_DEPTH = 3
_NAME_SHOWN = 64
_UNKNOWN_SHOWN = 100


class Unregistered(ApiError):
    """An "app", "definition" or "label" that no schema has. `name` is short and safe to print."""

    def __init__(self, kind: str, name: str) -> None:
        self.kind, self.name = kind, repr(name[:_UNKNOWN_SHOWN])[1:-1][:_UNKNOWN_SHOWN]
        remedy = "run `deniable register` with the app's schema"
        super().__init__(
            409, f"unknown_{kind}", f"{kind} '{self.name}' is not registered; {remedy}"
        )


class Refusal(NamedTuple):
    metric: str | None
    code: str
    reports: int = 1


def is_bulk(entries: Iterable[Any]) -> bool:
    for entry in entries:
        if type(entry) is list and len(entry) == 3 and type(entry[2]) is bytes:
            return True
    return False


class CheckedReports:
    """The good reports of a batch, by definition id in hex, and the refusals of the others."""

    def __init__(
        self,
        entries: Sequence[Any],
        definitions: Mapping[bytes, Definition],
        bulk: bool,
        deleted: Container[bytes] = (),
    ) -> None:
        self.accepted = self.drawn = 0
        self.cells: dict[str, Sequence[int]] = {}
        self.counts: dict[str, Sequence[int]] = {}
        self.refused: list[Refusal] = []
        self.spans: set[str] = set()
        self._metrics: set[str] = set()
        self._bulk_rows: dict[Definition, list[Any]] = {}
        add = self._add_bulk if bulk else self._add_one
        for entry in entries:
            if not _has_parts(entry):
                self._refuse(_name_of(entry), "bad_report", entry)
            elif entry[1] in deleted:
                self._refuse(entry[0], "deleted", entry)
            elif (definition := definitions.get(entry[1])) is None:
                raise Unregistered("definition", f"{entry[0][:_NAME_SHOWN]} {entry[1].hex()}")
            elif definition.name != entry[0]:
                self._refuse(entry[0], "wrong_metric", entry)
            else:
                self.spans.add(definition.window)
                add(definition, entry[2])
        for definition, parts in self._bulk_rows.items():
            key = definition.id.hex()
            self.cells[key], self.counts[key] = _counted(parts, definition.mechanism.cell_count)

    @classmethod
    def of_deleted_app(cls, entries: Sequence[Any]) -> "CheckedReports":
        return cls(entries, {}, False, {entry[1] for entry in entries if _has_parts(entry)})

    def _add_one(self, definition: Definition, cells: Any) -> None:
        name = definition.name
        if name in self._metrics:
            self._refuse(name, "repeated_metric", [cells])
        elif fault := _fault(definition.mechanism, cells):
            self._refuse(name, fault, [cells])
        else:
            self._metrics.add(name)
            self.cells[definition.id.hex()] = cells
            self.accepted += 1
            self.drawn += definition.draw is not None

    def _add_bulk(self, definition: Definition, cells: Any) -> None:
        name, mechanism = definition.name, definition.mechanism
        if type(cells) is not bytes:
            if fault := _fault(mechanism, cells):
                return self._refuse(name, fault, [cells])
            cells = np.array(cells, _CELL).tobytes()
        if len(cells) % (_CELL.itemsize * mechanism.report_length):
            return self._refuse(name, "wrong_cell_count", None)
        rows = np.frombuffer(cells, _CELL).reshape(-1, mechanism.report_length)
        if rows.size and rows.max() >= mechanism.cell_count:
            rows = self._without(rows, rows >= mechanism.cell_count, name, "cell_out_of_range")
        if (unordered := rows[:, 1:] <= rows[:, :-1]).any():
            rows = self._without(rows, unordered, name, "cells_not_increasing")
        if len(rows):
            self._bulk_rows.setdefault(definition, []).append(rows)
            self.accepted += len(rows)

    def _without(self, rows: Any, bad_cells: Any, name: str, code: str) -> Any:
        bad = bad_cells.any(axis=1)
        self.refused.append(Refusal(name, code, int(bad.sum())))
        return rows[~bad]

    def _refuse(self, name: str | None, code: str, entry: Any) -> None:
        check_nesting(entry, _REPORT_DEPTH)
        self.refused.append(Refusal(name and name[:_NAME_SHOWN], code))


def _counted(parts: Iterable[Any], cell_count: int) -> tuple[list[int], list[int]]:
    """The cells that occur, and how often. In slices, since numpy copies each at twice its size."""
    totals = np.zeros(cell_count, np.int64)
    for cells in map(np.ravel, parts):
        for start in range(0, len(cells), _SLICE_CELLS):
            np.add.at(totals, cells[start : start + _SLICE_CELLS], 1)
    used = np.flatnonzero(totals)
    return used.tolist(), totals[used].tolist()


def _has_parts(entry: Any) -> bool:
    return (
        type(entry) is list
        and len(entry) == 3
        and type(entry[0]) is str
        and type(entry[1]) is bytes
        and len(entry[1]) == DEFINITION_ID_BYTES
    )


def _name_of(entry: Any) -> str | None:
    return entry[0] if type(entry) is list and entry and type(entry[0]) is str else None


def _fault(mechanism: Mechanism, cells: Any) -> str | None:
    if type(cells) is not list:
        return "bad_report"
    if len(cells) != mechanism.report_length:
        return "wrong_cell_count"
    previous = -1
    for cell in cells:
        if type(cell) is not int:
            return "bad_report"
        if not 0 <= cell < mechanism.cell_count:
            return "cell_out_of_range"
        if cell <= previous:
            return "cells_not_increasing"
        previous = cell
    return None
