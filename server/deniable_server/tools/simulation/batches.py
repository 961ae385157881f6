"""Randomize reports with the SDK's own randomizer, and gather their cells into bulk batches."""

from array import array
from collections.abc import Iterable, Iterator

from deniable_server.tools.simulation.fleet import Labels
from deniable_server.tools.simulation.schedule import Reports
from deniable_shared.definition import Definition

# At four bytes each, this leaves room under 1 MB for the names of every metric and label.
MAX_BATCH_CELLS = 200_000
_MAX_WAITING_CELLS = 2_000_000
_MAX_WAITING_ARRAYS = 50_000


class BulkBatch:
    """`cells` holds, for each definition, the cells of one report after another."""

    def __init__(self, window: int, labels: Labels) -> None:
        self.window, self.labels = window, labels
        self.cells: dict[Definition, array[int]] = {}
        self.size = 0

    def fill(self, definition: Definition, value: object, number: int) -> int:
        """Add as many of these reports as fit, and say how many."""
        length = definition.mechanism.report_length
        number = min(number, (MAX_BATCH_CELLS - self.size) // length)
        if number:
            cells = self.cells.get(definition) or self.cells.setdefault(definition, array("I"))
            if not definition.is_presence:
                for _ in range(number):
                    cells.fromlist(definition.randomize(value))
            else:
                cells.extend(array("I", definition.randomize(value)) * number)
            self.size += number * length
        return number

    def reports(self) -> dict[str, int]:
        """How many there are of each metric."""
        return {
            definition.name: len(cells) // definition.mechanism.report_length
            for definition, cells in self.cells.items()
        }


def randomized_batches(reports: Iterable[Reports]) -> Iterator[BulkBatch]:
    waiting: dict[tuple[str, int, Labels], BulkBatch] = {}
    cells = arrays = 0
    for window, labels, definition, value, number in reports:
        key = (definition.window, window, labels)
        while number:
            batch = waiting.get(key) or waiting.setdefault(key, BulkBatch(window, labels))
            cells, arrays = cells - batch.size, arrays - len(batch.cells)
            number -= batch.fill(definition, value, number)
            if number:
                yield waiting.pop(key)
            else:
                cells, arrays = cells + batch.size, arrays + len(batch.cells)
        if cells > _MAX_WAITING_CELLS or arrays > _MAX_WAITING_ARRAYS:
            yield from waiting.values()
            waiting, cells, arrays = {}, 0, 0
    yield from waiting.values()
