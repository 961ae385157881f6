"""Where simulated reports are counted: in this process, or by a server."""

import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from deniable_server.query.answers import run_query
from deniable_server.query.parameters import QUERY_PARAMETERS, Parameters
from deniable_server.query.replies import ListedLabel, Listing, QueryReply
from deniable_server.query.side_notes import mixer_note
from deniable_server.shuffles import Labels, LabelSet, dummy_counts, grouped
from deniable_server.tally import Counts, mixed_counts
from deniable_server.tools.memory_source import MemorySource
from deniable_server.tools.remote import Refused, Remote, Unreachable
from deniable_server.tools.simulation.batches import BulkBatch
from deniable_shared import entropy, wire
from deniable_shared.definition import Definition
from deniable_shared.errors import DeniableError
from deniable_shared.labels import Label
from deniable_shared.schema import Schema
from deniable_shared.windows import iso_time

RETRY_PAUSES_SECONDS = (0.2, 0.5, 1, 2, 4, 8)


# Of a query, as its URL would give them.
QueryParameters = Sequence[tuple[str, str]]


class Destination(Protocol):
    stored: Counter[str]  # for each metric, the reports that are known to be counted

    def send(self, batch: BulkBatch) -> None: ...

    def finish(self) -> None:
        """After the last batch: return once all are counted."""

    def query(self, definition: Definition, parameters: QueryParameters = ()) -> QueryReply: ...


class InMemory:
    """In one window, reports count as those of as many different devices."""

    def __init__(self, schema: Schema, in_one_window: bool = False) -> None:
        self._schema, self._source = schema, MemorySource(schema)
        self._unmixed: dict[tuple[Definition, int], dict[Labels, Counts]] = defaultdict(dict)
        self._in_one_window = in_one_window
        self._first_windows: dict[Definition, int] = {}
        self.stored: Counter[str] = Counter()

    def send(self, batch: BulkBatch) -> None:
        for definition, cells in batch.cells.items():
            rows = np.asarray(cells).reshape(-1, definition.mechanism.report_length)
            first = self._first_windows.setdefault(definition, batch.window)
            window = first if self._in_one_window else batch.window
            if self._schema.mixer:
                by, sets = (
                    self._schema.entries[definition.name].by,
                    self._unmixed[definition, window],
                )
                labels = tuple(sorted(pair for pair in batch.labels if pair[0] in by))
                counts = np.bincount(rows.ravel(), minlength=definition.mechanism.cell_count)
                sets[labels] = counts + sets.get(labels, 0)
            else:
                self._source.add(definition, window, dict(batch.labels), rows)
        self.stored.update(batch.reports())

    def finish(self) -> None:
        """One shuffle for each window, by the mixer's own rules but with no seals."""
        for (definition, window), sets in self._unmixed.items():
            pool = self._schema.entries[definition.name].pool(self._schema.app, b"")
            sizes = [LabelSet(own, int(each.sum()), int(each.sum())) for own, each in sets.items()]
            for labels, members in grouped(pool, sizes, takes_all=True).items():
                dummies, cover = (np.array(dummy_counts(pool.cells, pool.dummies)) for _ in "12")
                opened = sum((sets[each.labels] for each in members), dummies)
                counts = mixed_counts(opened, int(dummies.sum()), pool.dummies, cover)
                self._source.add_counts(definition, window, dict(labels), counts)

    def query(self, definition: Definition, parameters: QueryParameters = ()) -> QueryReply:
        query = Parameters(parameters, QUERY_PARAMETERS).query()
        reply = run_query(self._source, self._schema.app, definition.name, query)
        reply["notes"] = [note for note in reply["notes"] if note != mixer_note(None)]
        return reply


class Server:
    """`schema_path` is for messages."""

    def __init__(self, schema: Schema, schema_path: str, remote: Remote) -> None:
        self._schema, self._schema_path, self._remote = schema, schema_path, remote
        self.stored: Counter[str] = Counter()

    def check_ready(self, first_windows: Mapping[Definition, int]) -> None:
        """Fail now on what would otherwise stop the upload half way, or the reading after it."""
        try:
            listing: Listing = self._get("metrics", "labels")
        except Refused as error:
            raise self._unregistered(str(error)) if error.code == "unknown_app" else error from None
        known = {label["name"]: label for label in listing["labels"]}
        for name, label in self._schema.labels.items():
            if name not in known or not _covers(known[name], label):
                raise self._unregistered(f"label '{name}' differs")
        # A batch of no reports counts nothing, but needs the bulk token and known definitions.
        empty = BulkBatch(0, ())
        empty.cells = {definition: array("I") for definition in first_windows}
        Server.send(self, empty)
        for definition in {each.window: each for each in first_windows}.values():
            first = iso_time(first_windows[definition])
            if self.query(definition, [("from", first), ("to", first)])["complete"]:
                raise DeniableError(
                    f"{self._remote.url} takes no more reports for {first[:10]}; "
                    "lower --days, or start the server with a larger --late-days"
                )

    def _unregistered(self, reason: str) -> DeniableError:
        path = self._schema_path
        return DeniableError(
            f"{self._remote.url} does not know this version of {path} ({reason.split(';')[0]}); "
            f"add it with `deniable register {path}`, or restart with `deniable serve {path}`"
        )

    def send(self, batch: BulkBatch) -> None:
        reports = [
            (definition.name, definition.id, np.asarray(cells, "<u4").tobytes())
            for definition, cells in batch.cells.items()
        ]
        batch_id, labels = entropy.token(wire.BATCH_ID_BYTES), dict(batch.labels)
        body = wire.encode_batch(self._schema.app, batch_id, batch.window, labels, reports)
        if refused := self._post(batch_id, body).get("refused"):
            refusals = (f"{each['metric']} ({each['code']})" for each in refused)
            raise DeniableError(f"{self._remote.url} refused reports of {', '.join(refusals)}")
        self.stored.update(batch.reports())

    def finish(self) -> None:
        """Each batch was counted as it was confirmed."""

    def _post(self, batch_id: bytes, body: bytes) -> dict[str, Any]:
        """Retries keep the id, so a batch whose reply was lost is not counted twice."""
        pauses = iter(RETRY_PAUSES_SECONDS)
        while True:
            try:
                reply = self._remote.post_bulk(body)
                if isinstance(reply, dict) and reply.get("id") == batch_id.hex():
                    return reply
                raise Unreachable(f"{self._remote.url} did not confirm the batch that was sent")
            except DeniableError as error:
                if isinstance(error, Refused) and error.status == 409:
                    raise self._unregistered(str(error)) from None
                pause = next(pauses, None)
                if pause is None or is_final(error):
                    raise
            time.sleep(pause)

    def query(self, definition: Definition, parameters: QueryParameters = ()) -> QueryReply:
        chosen = [("definition", definition.id.hex()), *parameters]
        reply: QueryReply = self._get(f"metrics/{definition.name}", "estimates", chosen)
        return reply

    def _get(self, path: str, key: str, parameters: QueryParameters = ()) -> Any:
        reply = self._remote.get(f"/v1/apps/{self._schema.app}/{path}", parameters)
        if not isinstance(reply, dict) or key not in reply:
            raise DeniableError(f"{self._remote.url} did not answer as an aggregator does")
        return reply


def _covers(listed: ListedLabel, label: Label) -> bool:
    """Whether the server's label takes every value that this one can send."""
    theirs = Label(label.name, pattern=listed["pattern"])
    if label.pattern is not None:
        return label.pattern == theirs.pattern
    return all(value in listed["values"] or theirs.allows(value) for value in label.values)


def is_final(error: DeniableError) -> bool:
    return isinstance(error, Refused) and error.status < 500 and error.status not in (408, 429)
