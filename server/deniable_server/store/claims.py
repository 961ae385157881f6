"""Claims on a store: a pause of ingest, and the turn to fold."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from deniable_server.store.connection import StoreUnavailable, script
from deniable_server.store.layout import Layout
from deniable_shared.errors import DeniableError

LEASE_SECONDS = 10
_WAIT_SECONDS = 0.2
OBSTACLES = {
    "export": "an export of this store is under way; try again when it ends",
    "import": "an import into this store is unfinished; run `deniable import` on its file again",
    "fold": "another process is folding",
    "fetch": "another process is fetching shuffles",
    "used": (
        "this store already holds reports, and adding an export to them could count some twice; "
        "import into a new store (another --data-dir, --redis or --key-prefix)"
    ),
    "lapsed": f"the export stalled for {LEASE_SECONDS} seconds and ingest resumed; run it again",
}


class Obstructed(DeniableError):
    """Another claim stands in the way, or this one has lapsed."""


class Claim:
    """Held under some keys. Each lapses unless renewed, but for an import's."""

    def __init__(self, layout: Layout, keys: Sequence[Sequence[str]], kind: str, name: str) -> None:
        self._redis, self._keys, self._kind, self.claim = layout.redis, keys, kind, f"{kind}:{name}"
        self._renewed = 0.0

    def take(self) -> None:
        self._require(self._kind)

    def renew(self) -> None:
        self._require("renew")

    def keep(self) -> None:
        """Renew if it is time to."""
        if time.monotonic() > self._renewed + LEASE_SECONDS / 4:
            self.renew()

    def release(self) -> None:
        self._apply("release")

    @contextmanager
    def held(self, may_wait: bool = False) -> Iterator[None]:
        """`may_wait` outlasts the claim of a process that was killed."""
        try:
            deadline = time.monotonic() + may_wait * (LEASE_SECONDS + 1)
            while time.monotonic() < deadline and self._apply(self._kind):
                self.release()
                time.sleep(_WAIT_SECONDS)
            self.take()
            yield
        finally:
            with suppress(StoreUnavailable):
                self.release()

    def _require(self, action: str) -> None:
        self._renewed = time.monotonic()
        for obstacle in self._apply(action):
            raise Obstructed(OBSTACLES[obstacle.partition(":")[0]])

    def _apply(self, action: str) -> list[str]:
        calls = [script("claim", keys, action, self.claim, LEASE_SECONDS) for keys in self._keys]
        return [reply.decode() for reply in self._redis.scripts(calls) if reply]


def pause_for_import(layout: Layout, digest: str) -> Claim:
    """Stops all ingest, and stays after a kill, since the store is then incomplete."""
    return Claim(layout, [(each.state, each.pause) for each in layout.shards], "import", digest)


def pause_window(layout: Layout, app: str, window: int) -> Claim:
    """Batches of this window get a 503 and retry. An aggregator of format 1 refuses every batch."""
    name = f"{secrets.token_hex(8)} {app}:{window}:"
    return Claim(layout, [(each.state, each.pause) for each in layout.shards], "export", name)


def turn_to_fetch(layout: Layout) -> Claim:
    """It only saves work: a shuffle that is fetched twice counts once."""
    keys = [(layout.shared.meta, layout.shared.fetching)]
    return Claim(layout, keys, "fetch", secrets.token_hex(8))


def turn_to_fold(layout: Layout) -> Claim:
    """It only saves work: folding is safe without it."""
    return Claim(
        layout, [(layout.shared.meta, layout.shared.folding)], "fold", secrets.token_hex(8)
    )
