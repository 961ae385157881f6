"""Run a fleet through the randomizer to its estimates."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from deniable_server.text.reply_text import MOST_ROWS
from deniable_server.tools.simulation.batches import randomized_batches
from deniable_server.tools.simulation.destinations import Destination, InMemory, Server
from deniable_server.tools.simulation.fleet import Device, Fleet
from deniable_server.tools.simulation.results import Repeats, Result
from deniable_server.tools.simulation.schedule import Schedule
from deniable_server.tools.simulation.text import progress_bar
from deniable_server.tools.simulation.truth import FleetTruth, Truth
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.schema import Schema

_MOST_REMEMBERED_VALUES = 200_000
_PROGRESS_STEP_DEVICES = 10_000

# Hears how many more devices are done.
Advance = Callable[[int], object]


def run_offline(schema: Schema, fleet: Fleet, schedule: Schedule, runs: int) -> dict[str, Result]:
    """The last run's results; after several runs, they have a summary of all."""
    truth = _count_truth(schema, fleet, schedule)
    repeats = {each.name: Repeats(schedule.unevenness(each)) for each in fleet.definitions}
    size = sum(each.type.keys().get("size", 1) for each in fleet.definitions)
    # A small fleet is kept, so that each run need not parse its file again.
    is_small = runs > 1 and truth.rows * size <= _MOST_REMEMBERED_VALUES
    remembered = list(fleet) if is_small else fleet
    with progress_bar("Randomizing", truth.devices * runs) as bar:
        for run in range(1, runs + 1):
            memory, one_window = InMemory(schema), InMemory(schema, in_one_window=True)
            destinations = (memory, one_window) if runs > 1 else (memory,)
            # Only totals are read back, and counts for each set of labels would grow with a file.
            # A mixer adds dummies for each, so there they stay.
            devices = (
                d if schema.mixer else d._replace(labels=(), upgraded=()) for d in remembered
            )
            _send(fleet, _announced(devices, bar.update), schedule, *destinations)
            results = {
                each.name: read_result(memory, each, truth.metrics[each.name], run == runs)
                for each in fleet.definitions
            }
            for each in fleet.definitions if runs > 1 else ():
                repeats[each.name].add(results[each.name], one_window.query(each))
    if runs > 1:
        for name, result in results.items():
            result.runs = repeats[name].summaries(result)
    return results


def run_through(
    server: Server, schema: Schema, fleet: Fleet, schedule: Schedule
) -> dict[str, Result]:
    server.check_ready({each: schedule.windows(each.window)[0] for each in fleet.definitions})
    truth = _count_truth(schema, fleet, schedule)
    try:
        with progress_bar("Sending", truth.devices) as bar:
            _send(fleet, _announced(fleet, bar.update), schedule, server)
        return {
            each.name: read_result(server, each, truth.metrics[each.name])
            for each in fleet.definitions
        }
    except DeniableError as error:
        if not server.stored.total():
            raise
        raise DeniableError(
            f"{error}. The server confirmed {server.stored.total():,} reports of the "
            f"{truth.devices:,} devices, and another run would count them again"
        ) from None


def read_result(
    destination: Destination, definition: Definition, truth: Truth, with_given: bool = True
) -> Result:
    reply, sent = destination.query(definition), destination.stored[definition.name]
    if reply["reports"] < sent:
        raise DeniableError(
            f"'{definition.name}' has {reply['reports']:,} reports, fewer than the "
            f"{sent:,} that were expected; check that nothing else changed the data"
        )
    kind: Any = definition.type
    given = {
        row: destination.query(definition, [("given", f"{kind.rows.name}:{row}")])
        for row in (truth.commonest_rows(MOST_ROWS) if with_given and sent else ())
    }
    return Result(reply, truth, sent, given)


def _count_truth(schema: Schema, fleet: Fleet, schedule: Schedule) -> FleetTruth:
    """A whole pass before anything is sent, so that a fault in the last row leaves no trace."""
    truth = FleetTruth(schema, fleet.definitions, schedule)
    with progress_bar("Reading") as bar:
        for device in fleet:
            truth.add(device)
            bar.update(device.weight)
    return truth


def _announced(devices: Iterable[Device], advance: Advance) -> Iterator[Device]:
    for device in devices:
        for done in range(0, device.weight, _PROGRESS_STEP_DEVICES):
            step = min(device.weight - done, _PROGRESS_STEP_DEVICES)
            yield device._replace(weight=step)
            advance(step)


def _send(
    fleet: Fleet, devices: Iterable[Device], schedule: Schedule, *destinations: Destination
) -> None:
    for batch in randomized_batches(schedule.reports(fleet.definitions, devices)):
        for destination in destinations:
            destination.send(batch)
    for destination in destinations:
        destination.finish()
