"""The aggregator's side of a mixer: register pools, ask for shuffles, and count each once."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import count, islice
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from deniable_server.runtime.parallel import Cores
from deniable_server.runtime.settings import Settings
from deniable_server.service.gateway.key_file import read_keys
from deniable_server.service.ingest.placement import checked_labels
from deniable_server.service.ingest.reports import Unregistered
from deniable_server.shuffles import (
    SHUFFLE_GAP_SECONDS,
    Group,
    PoolFields,
    Shuffle,
    Waiting,
    dummy_counts,
)
from deniable_server.store import Counted, Store, StoreUnavailable
from deniable_server.store.claims import Obstructed, turn_to_fetch
from deniable_server.store.commit import Outcome, Place
from deniable_server.store.counters import REFUSED_REPORTS
from deniable_server.store.keys import shuffles_end
from deniable_server.store.upkeep import Job
from deniable_server.tally import MixerStatus, ReadAbandoned, check_reader, mixed_counts
from deniable_server.tools.remote import Refused, Remote, app_path
from deniable_shared import wire
from deniable_shared.errors import DeniableError
from deniable_shared.labels import ABSENT, OTHER
from deniable_shared.manifest_upgrade import wait_days
from deniable_shared.mixing import FEW, Pool
from deniable_shared.seals import count_cells
from deniable_shared.windows import end_of

T = TypeVar("T")

# With this many answers for each dummy, a shuffle adds 1% to the variance of a share near a half.
_ANSWERS_PER_DUMMY = 100
_POOLS_PER_REQUEST = 64
_POLL_SECONDS, _DEV_POLL_SECONDS = 60, 1
_DAY = 86_400


class Fetched(NamedTuple):
    """`held_back` have had a shuffle within the hour."""

    shuffles: int = 0
    answers: int = 0
    invalid: int = 0
    held_back: int = 0


def due_at(waiting: Waiting) -> int:
    """Every shuffle adds its dummies' noise, so few are asked for."""
    pool, last = waiting.fields, waiting.last_shuffle
    if waiting.is_made:
        return 0
    soonest = last + SHUFFLE_GAP_SECONDS
    if waiting.ready and waiting.ready >= _ANSWERS_PER_DUMMY * pool.dummies * waiting.ready_sets:
        return soonest
    end = end_of(pool.window, waiting.window)
    closes = end + wait_days(pool.window) * _DAY
    planned = (end + SHUFFLE_GAP_SECONDS, closes - _DAY, closes + SHUFFLE_GAP_SECONDS)
    return max(next((moment for moment in planned if moment > last), 0), soonest)


class Fetcher:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._remote = Remote(settings.mixer or "", "deniable mixer serve", "--mixer")
        # One for each app, which it names before its colon.
        tokens = (settings.mixer_token or "").split(",")
        self._tokens = {token.partition(":")[0]: token for token in tokens}
        self._keep_turn: Callable[[], object] = lambda: None

    def job(self) -> Job:
        def fetch_due() -> None:
            turn = turn_to_fetch(self._store.layout)
            with turn.held():
                self._keep_turn = turn.keep
                self.fetch(everything=False)

        seconds = _DEV_POLL_SECONDS if self._settings.dev else _POLL_SECONDS
        return Job("fetching from the mixer", fetch_due, seconds)

    def fetch(self, everything: bool) -> dict[str, Fetched]:
        """For each mixed app. A failure is raised only once the other apps have had their turn."""
        fetched, failures = {}, []
        for app in self._store.apps():
            if any(schema.mixer for schema in self._store.schemas(app)):
                try:
                    fetched[app] = self._fetch_app(app, everything)
                except (StoreUnavailable, ReadAbandoned):
                    raise
                except DeniableError as error:
                    self._note(app, problem=str(error))
                    failures.append(f"{app}: {error}")
        if failures:
            raise DeniableError("; ".join(failures))
        return fetched

    def _fetch_app(self, app: str, everything: bool) -> Fetched:
        secrets = {
            each.key.config.public_key: each.secret for each in read_keys(self._settings.key_file)
        }
        if not secrets:
            raise DeniableError("there is no key to seal answers to; run `deniable keys new`")
        pools = self._register(app, secrets)
        totals, strangers = np.zeros(len(Fetched._fields), int), 0
        with Cores() as cores:
            for each in self._waiting(app):
                pool = each.fields.pool(app)
                is_deleted = pool.definition in self._store.registry.deleted.get(app, ())
                if pool not in pools and not is_deleted:
                    strangers += each.answers + each.is_made
                elif everything or is_deleted or due_at(each) <= time.time():
                    secret = None if is_deleted else secrets[pool.key]
                    totals += self._fetch_heap(pool, each, secret, everything, cores)
        left = [each for each in self._waiting(app) if each.fields.pool(app) in pools]
        self._note(app, sum(each.answers for each in left), min(map(due_at, left), default=None))
        if strangers:
            raise DeniableError(
                "answers are waiting for a key or a schema that this aggregator lacks; "
                "restore the key file, or register that schema"
            )
        return Fetched(*totals.tolist())

    def _register(self, app: str, keys: Mapping[bytes, bytes]) -> set[Pool]:
        pools = {
            metric.pool(app, key)
            for schema in self._store.schemas(app)
            for metric in (schema.entries.values() if schema.mixer else ())
            for key in keys
        }
        fields = map(PoolFields.of, sorted(pools))
        while some := list(islice(fields, _POOLS_PER_REQUEST)):
            self._call("POST", app, "pools", body=msgspec.json.encode(some))
        return pools

    def _waiting(self, app: str) -> list[Waiting]:
        return _decoded(self._call("GET", app, "shuffles")[1], list[Waiting])

    def _fetch_heap(
        self, pool: Pool, waiting: Waiting, secret: bytes | None, everything: bool, cores: Cores
    ) -> Fetched:
        """With no `secret`, the shuffle is thrown away."""
        path, status = ("shuffles", waiting.pool, str(waiting.window)), 202
        while status == 202:
            try:
                status, header = self._call("POST", pool.app, *path, query="?all" * everything)
            except Refused as refusal:
                if refusal.code != "too_soon":
                    raise
                return Fetched(held_back=waiting.answers)
            time.sleep(0.2 * (status == 202))
        if status == 204:
            return Fetched()
        shuffle, answers, invalid = _decoded(header, Shuffle), 0, 0
        parts = (self._call("GET", pool.app, *path, shuffle.id, str(at))[1] for at in count())
        for at, group in enumerate(shuffle.groups if secret else ()):
            opening = partial(count_cells, secret or b"", pool.id, waiting.window)
            cells = sum(cores.map(opening, islice(parts, group.parts)), Counter[int | None]())
            batch_id = sha256(f"{shuffle.id} {at}".encode()).digest()[: wire.BATCH_ID_BYTES]
            real = self._count(pool, waiting.window, group, cells, batch_id)
            answers, invalid = answers + real, invalid + group.answers - real
        self._call("DELETE", pool.app, *path, shuffle.id)
        self._note(pool.app, is_shuffled=True)
        return Fetched(1, answers, invalid)

    def _count(
        self, pool: Pool, window: int, group: Group, cells: Counter[int | None], batch_id: bytes
    ) -> int:
        """Gives the real answers. Every dummy opens, so a seal that does not was a device's."""
        opened = np.array([cells[cell] for cell in range(pool.cells)])
        dummies = group.seals - group.answers
        real = int(opened.sum()) - dummies
        if (
            cells.total() != group.seals
            or real < 0
            or not 0 <= dummies <= pool.cells * pool.dummies
        ):
            raise DeniableError(
                "a shuffle does not hold what its header says; it stays at the mixer"
            )
        store, end = self._store, end_of(pool.window, window)
        is_new = True
        if real:
            cover = np.array(dummy_counts(pool.cells, pool.dummies))
            counts = mixed_counts(opened, dummies, pool.dummies, cover)
            used, definition = np.flatnonzero(counts), pool.definition.hex()
            counted = Counted(
                batch_id, real, {definition: used.tolist()}, {definition: counts[used].tolist()}
            )
            labels, caps = self._known_labels(pool, group.labels)
            label_set = store.label_sets.admit(pool.app, window, end, labels, caps, real)
            place = Place(pool.app, window, shuffles_end(end), label_set)
            if (outcome := store.commits.commit(place, counted)) is Outcome.TOO_OLD:
                store.counters.add(REFUSED_REPORTS, "window_too_old", real, pool.app)
                return 0
            is_new = outcome is Outcome.COUNTED
            store.counters.add_accepted(pool.app, real, not is_new)
        if is_new and real < group.answers:
            store.counters.add(REFUSED_REPORTS, "bad_seal", group.answers - real, pool.app)
        return real

    def _known_labels(
        self, pool: Pool, sent: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, int]]:
        """A mixer has no schema, so it passes on whatever values it was sent."""
        app, labels, caps = self._store.registry.apps[pool.app], {}, dict[str, int]()
        for name in pool.by:
            if (value := sent.get(name, ABSENT)) == ABSENT:
                continue
            labels[name] = value if value == FEW else OTHER
            with suppress(Unregistered):
                caps |= checked_labels(app, ((name, value),))[1] if value != FEW else {}
                labels[name] = value
        return labels, caps

    def _note(
        self,
        app: str,
        waiting: int = 0,
        due: int | None = None,
        problem: str | None = None,
        is_shuffled: bool = False,
    ) -> None:
        now, before = int(time.time()), self._store.mixer_status(app)
        last = now if is_shuffled else before and before.last_shuffle
        due = None if due is None else max(due, now)
        self._store.set_mixer_status(app, MixerStatus(now, waiting, last, due, problem))

    def _call(
        self, method: str, app: str, *path: str, query: str = "", body: bytes | None = None
    ) -> tuple[int, bytes]:
        check_reader()
        with suppress(Obstructed):
            self._keep_turn()
        return self._remote.call(method, app_path(app, *path) + query, self._tokens.get(app), body)


def _decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.DecodeError:
        raise DeniableError("--mixer did not answer as a mixer does") from None
