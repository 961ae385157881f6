"""Send a simulated fleet's answers as devices would: each sealed, through a real mixer."""

import json
import os
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice, zip_longest

from deniable_server.runtime.parallel import Cores
from deniable_server.tools.remote import Refused, Remote, app_path
from deniable_server.tools.simulation.batches import BulkBatch
from deniable_server.tools.simulation.destinations import RETRY_PAUSES_SECONDS, Server, is_final
from deniable_shared import entropy, mixing, ohttp, wire
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.ohttp.keys import KeyConfig
from deniable_shared.schema import Schema
from deniable_shared.seals import seal_each

_DEVICES_PER_JOB, _SENDERS = 250, 8
_FETCH_SECONDS = 300

# A window, its labels, and each pool's id with a cell.
_Device = tuple[int, dict[str, str], list[tuple[bytes, int]]]


class MixedServer(Server):
    def __init__(self, schema: Schema, schema_path: str, remote: Remote, mixer_url: str) -> None:
        super().__init__(schema, schema_path, remote)
        self._mixer, self._batches = _mixer(mixer_url), list[BulkBatch]()
        listed = remote.call("GET", ohttp.GATEWAY_PATH, None)[1]
        newest = urlsafe_b64encode(listed[2 : 2 + int.from_bytes(listed[:2])]).decode()
        self._key = KeyConfig.from_text(newest.rstrip("=")).public_key
        self._held_before: dict[Definition, int] = {}

    def check_ready(self, first_windows: Mapping[Definition, int]) -> None:
        super().check_ready(first_windows)
        self._held_before = {each: self.query(each)["reports"] for each in first_windows}

    def send(self, batch: BulkBatch) -> None:
        self._batches.append(batch)

    def finish(self) -> None:
        devices = (device for batch in self._batches for device in self._devices(batch))
        jobs = iter(lambda: list(islice(devices, _DEVICES_PER_JOB)), [])
        with Cores() as cores:
            sum(cores.map(partial(_send, self._mixer.url, self._schema.app, self._key), jobs))
        for batch in self._batches:
            self.stored.update(batch.reports())
        deadline = time.monotonic() + _FETCH_SECONDS
        while any(
            self.query(each)["reports"] < before + self.stored[each.name]
            for each, before in self._held_before.items()
        ):
            if time.monotonic() > deadline:
                raise DeniableError(f"{self._remote.url} fetched nothing; serve it with --mixer")
            self._ask_for_shuffles()
            time.sleep(0.5)

    def _devices(self, batch: BulkBatch) -> Iterator[_Device]:
        app, entries = self._schema.app, self._schema.entries
        pools = [entries[each.name].pool(app, self._key).id for each in batch.cells]
        for cells in zip_longest(*batch.cells.values()):
            answers = [each for each in zip(pools, cells, strict=True) if each[1] is not None]
            yield batch.window, dict(batch.labels), answers

    def _ask_for_shuffles(self) -> None:
        """The aggregator would wait for the window's end, but it takes one that is made."""
        tokens = os.environ.get("DENIABLE_MIXER_TOKEN", "").split(",")
        token = next((each for each in tokens if each.startswith(f"{self._schema.app}:")), None)
        path = app_path(self._schema.app, "shuffles")
        for each in json.loads(self._mixer.call("GET", path, token)[1]):
            if not each["is_made"]:
                self._mixer.call("POST", f"{path}/{each['pool']}/{each['window']}?all", token)


def _mixer(url: str) -> Remote:
    return Remote(url, "deniable mixer serve", "--mixer")


def _send(url: str, app: str, key: bytes, devices: Sequence[_Device]) -> int:
    mixer = _mixer(url)

    def post(device: _Device) -> None:
        window, labels, cells = device
        answers = [(pool, next(seal_each(key, pool, window, [cell]))) for pool, cell in cells]
        body = mixing.encode_answers(
            app, entropy.token(wire.BATCH_ID_BYTES), window, labels, answers
        )
        for pause in (*RETRY_PAUSES_SECONDS, None):
            try:
                mixer.call("POST", mixing.PATH, None, body, wire.CONTENT_TYPE)
                return
            except DeniableError as error:
                is_early = isinstance(error, Refused) and error.code == "unknown_pool"
                if pause is None or (is_final(error) and not is_early):
                    raise DeniableError(str(error)) from None  # a Refused cannot cross processes
                time.sleep(pause)

    with ThreadPoolExecutor(_SENDERS) as senders:
        return len(list(senders.map(post, devices)))
