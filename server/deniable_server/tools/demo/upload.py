"""Send the demo fleet's four weeks, which end yesterday, and read the estimates back."""

import time
from collections.abc import Iterator
from pathlib import Path

from deniable_server.tools.demo.fleet import DemoFleet
from deniable_server.tools.demo.sdk_devices import rehearse
from deniable_server.tools.remote import Remote
from deniable_server.tools.simulation.batches import randomized_batches
from deniable_server.tools.simulation.destinations import Server
from deniable_server.tools.simulation.results import Result
from deniable_server.tools.simulation.runs import read_result
from deniable_server.tools.simulation.schedule import Reports
from deniable_server.tools.simulation.text import progress_bar
from deniable_server.tools.simulation.truth import Truth
from deniable_shared.schema import Schema
from deniable_shared.windows import WINDOW_SECONDS, start_of

SDK_DEVICES = 3


def upload(schema_path: Path, url: str, state_folder: Path) -> dict[str, Result]:
    """The truth is that of the devices that reported, since only their values are made up."""
    schema = Schema.load(schema_path)
    yesterday_noon = start_of("day", time.time()) - WINDOW_SECONDS["day"] / 2
    fleet, server = DemoFleet(schema, yesterday_noon), Server(schema, str(schema_path), Remote(url))
    truths = {name: Truth(metric) for name, metric in schema.entries.items()}

    def counted() -> Iterator[Reports]:
        for reports in fleet.reports():
            truths[reports.definition.name].add(reports.value, reports.number)
            yield reports

    with progress_bar("Sending", unit="reports") as bar:
        for batch in randomized_batches(counted()):
            server.send(batch)
            bar.update(sum(batch.reports().values()))
    for number, device in enumerate(fleet.devices(fleet.days[-1], SDK_DEVICES)):
        rehearse(schema, url, device, state_folder / str(number), yesterday_noon)
        for definition, value in zip(fleet.recorded, device.values, strict=True):
            truths[definition.name].add(value, 1)
    return {name: read_result(server, schema.definition(name), truths[name]) for name in truths}
