"""What the mixer keeps in Redis. An app's keys share one cluster slot, so a batch is one write.

No key holds an address or a time of arrival, and nothing here can be exported: a copy restored
later would put an answer in a second shuffle.
"""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from deniable_server.runtime.settings import Settings
from deniable_server.shuffles import PART_SEALS, LabelSet, PoolFields, Shuffle
from deniable_server.store.connection import Connection, script, write_anyway
from deniable_server.store.inspection import check_fitness
from deniable_server.store.keys import decode_labels, encode_labels
from deniable_shared.errors import DeniableError
from deniable_shared.mixing import FEW, Pool

FORMAT = 1
MOST_LABEL_SETS = 10_000
# The longest that a window takes answers, counted from its start, and a margin.
_IDS_KEPT_SECONDS = (31 + 120 + 2) * 86_400
# As long as an aggregator still counts a window's shuffles.
_ANSWERS_KEPT_SECONDS = (365 + 120) * 86_400
_DRAFT_SECONDS = 3600


class Heap(NamedTuple):
    """One pool's answers of one window."""

    pool: Pool
    window: int

    @property
    def name(self) -> str:
        return f"{self.pool.id.hex()}:{self.window}"


class Vault:
    def __init__(self, settings: Settings) -> None:
        if settings.redis is None:
            raise DeniableError("set DENIABLE_REDIS to a Redis URL, or run `deniable mixer serve`")
        self.redis, self._replicas = Connection(settings.redis), settings.replicas
        self._prefix, self._meta = settings.key_prefix, settings.key_prefix + "{mixer}:meta"
        self._tokens, self._refusals = self._meta + ":tokens", self._meta + ":refusals"
        self._known_pools: dict[tuple[str, bytes], Pool] = {}
        check_fitness(self.redis)
        if (stored := self.redis.call("HGET", self._meta, "format")) is None:
            self.redis.call(*write_anyway("HSETNX", self._meta, "format", FORMAT))
        elif int(stored) > FORMAT:
            raise DeniableError(f"this mixer's data has format {int(stored)}; upgrade Deniable")

    def close(self) -> None:
        self.redis.close()

    def probe(self) -> None:
        self.redis.call("HINCRBY", self._meta, "probes", 1)

    def admit(self, app: str) -> str:
        """A new token for the app, in place of any before it. Only its digest is kept."""
        token = f"{app}:{secrets.token_urlsafe(32)}"
        self.redis.call("HSET", self._tokens, app, sha256(token.encode()).digest())
        return token

    def is_token_of(self, app: str, token: str) -> bool:
        digest = sha256(token.encode(errors="replace")).digest()
        return secrets.compare_digest(self.redis.call("HGET", self._tokens, app) or b"", digest)

    def apps(self) -> list[str]:
        return sorted(app.decode() for app in self.redis.call("HKEYS", self._tokens))

    def register(self, app: str, pools: Sequence[Pool]) -> None:
        self.redis.call("HSETNX", self._tokens, app, "")  # under --dev, nobody was admitted
        for pool in pools:
            fields = msgspec.json.encode(PoolFields.of(pool))
            self.redis.call("HSETNX", self._key(app, "pools"), pool.id, fields)

    def pool_count(self, app: str) -> int:
        return int(self.redis.call("HLEN", self._key(app, "pools")))

    def pool(self, app: str, pool_id: bytes) -> Pool | None:
        if (app, pool_id) not in self._known_pools:
            if not (stored := self.redis.call("HGET", self._key(app, "pools"), pool_id)):
                return None
            self._known_pools[app, pool_id] = msgspec.json.decode(stored, type=PoolFields).pool(app)
        return self._known_pools[app, pool_id]

    def take(self, batch_id: bytes, labels: Mapping[str, str], seals: Mapping[Heap, bytes]) -> str:
        """One of "taken", "duplicate" and "closed". The heaps share an app and a window."""
        app, window = next((heap.pool.app, heap.window) for heap in seals)
        keys = [self._key(app, each) for each in ("state", "windows", "backlog", f"ids:{window}")]
        answers: list[str | bytes] = []
        for heap, seal in seals.items():
            own = encode_labels({name: labels[name] for name in heap.pool.by if name in labels})
            unlabelled = encode_labels(dict.fromkeys(heap.pool.by, FEW))
            keys += self._of(heap, "sets"), self._seals(heap, own), self._seals(heap, unlabelled)
            answers += heap.name, own, unlabelled, seal
        call = script("mixer_take", keys, window, batch_id, MOST_LABEL_SETS, *answers)
        return str(self.redis.confirmed(call, self._replicas).decode())

    def backlog(self, app: str) -> Iterator[Heap]:
        for name in sorted(self.redis.call("SMEMBERS", self._key(app, "backlog"))):
            pool_id, window = name.decode().split(":")
            if pool := self.pool(app, bytes.fromhex(pool_id)):
                yield Heap(pool, int(window))

    def label_sets(self, heap: Heap) -> list[LabelSet]:
        totals = sorted(self.redis.call("HGETALL", self._of(heap, "sets")).items())
        waiting = self.redis.pipeline([("LLEN", self._seals(heap, n.decode())) for n, _ in totals])
        pairs = zip(totals, waiting, strict=True)
        return [
            LabelSet(tuple(decode_labels(name.decode()).items()), int(total), count)
            for (name, total), count in pairs
        ]

    def history(self, heap: Heap) -> tuple[int, int, bool]:
        """How many shuffles were made, when the last was, and whether it is still stored."""
        made, last, header = self.redis.call("HMGET", self._of(heap), "made", "last", "header")
        return int(made or 0), int(last or 0), header is not None

    def waiting_seals(self, heap: Heap, label_set: LabelSet) -> Iterator[bytes]:
        key = self._seals_of(heap, label_set)
        for start in range(0, label_set.waiting, PART_SEALS):
            last = min(start + PART_SEALS, label_set.waiting) - 1
            yield b"".join(self.redis.call("LRANGE", key, start, last))

    def add_part(self, heap: Heap, shuffle_id: str, part: bytes) -> None:
        self.redis.call(
            *script("mixer_draft", [self._parts(heap, shuffle_id)], part, _DRAFT_SECONDS)
        )

    def store(
        self, heap: Heap, made: int, shuffle: Shuffle, last_seals: Mapping[LabelSet, bytes]
    ) -> None:
        parts = self._parts(heap, shuffle.id)
        keys = [self._key(heap.pool.app, "state"), self._of(heap), parts]
        keys += [self._seals_of(heap, each) for each in last_seals]
        taken = [part for each, seal in last_seals.items() for part in (each.waiting, seal)]
        count, header = sum(group.parts for group in shuffle.groups), msgspec.json.encode(shuffle)
        if not self.redis.call(
            *script("mixer_store", keys, made, count, header, int(time.time()), *taken)
        ):
            self.redis.call("UNLINK", parts)

    def header(self, heap: Heap) -> bytes | None:
        """Only once every replica has the shuffle: a failover must not shuffle it again."""
        key = self._of(heap)
        replicas = max(self._replicas, self.redis.replicas_of(self.redis.node_of(key)))
        header: bytes | None = self.redis.confirmed(script("mixer_read", [key]), replicas)
        return header

    def part(self, heap: Heap, shuffle_id: str, number: int) -> bytes | None:
        """A draft's id never leaves the mixer, so nobody can ask for a part of one."""
        part: bytes | None = self.redis.call("LINDEX", self._parts(heap, shuffle_id), number)
        return part

    def erase(self, heap: Heap, shuffle_id: str) -> None:
        header = self.redis.call("HGET", self._of(heap), "header")
        if header and msgspec.json.decode(header, type=Shuffle).id == shuffle_id:
            keys = [self._key(heap.pool.app, "backlog"), self._of(heap), self._of(heap, "sets")]
            keys.append(self._parts(heap, shuffle_id))
            keys += [self._seals_of(heap, each) for each in self.label_sets(heap)]
            self.redis.call(*script("mixer_erase", keys, header, heap.name))

    def take_turn(self, heap: Heap, seconds: int, renew: bool = False) -> bool:
        """It only saves work: of two drafts, one is stored."""
        return bool(
            self.redis.call(
                *write_anyway(
                    "SET", self._of(heap, "turn"), 1, "EX", seconds, "XX" if renew else "NX"
                )
            )
        )

    def end_turn(self, heap: Heap) -> None:
        self.redis.call("DEL", self._of(heap, "turn"))

    def sweep(self) -> None:
        """A window closes for good before its ids go, or a retry in between would count twice."""
        now = min(time.time(), self.redis.on_node(self.redis.primaries()[0], [("TIME",)])[0][0])
        for app in self.apps():
            state, windows = self._key(app, "state"), self._key(app, "windows")
            for window in map(
                int, self.redis.call("ZRANGEBYSCORE", windows, "-inf", now - _IDS_KEPT_SECONDS)
            ):
                self.redis.call(*script("close", [state], window, window))
                self.redis.call("UNLINK", self._key(app, f"ids:{window}"))
                if window < now - _ANSWERS_KEPT_SECONDS:
                    self._forget(app, window)
                    self.redis.call("ZREM", windows, window)

    def _forget(self, app: str, window: int) -> None:
        for pool_id in self.redis.call("HKEYS", self._key(app, "pools")):
            if pool := self.pool(app, pool_id):
                heap = Heap(pool, window)
                if header := self.redis.call("HGET", self._of(heap), "header"):
                    self.erase(heap, msgspec.json.decode(header, type=Shuffle).id)
                seals = [self._seals_of(heap, each) for each in self.label_sets(heap)]
                self.redis.call("UNLINK", *seals, self._of(heap, "sets"), self._of(heap))
                self.redis.call("SREM", self._key(app, "backlog"), heap.name)

    def totals(self, app: str) -> dict[str, int]:
        names = ("batches", "answers", "duplicates", "shuffles")
        counts = self.redis.call("HMGET", self._key(app, "state"), *names)
        return {name: int(count or 0) for name, count in zip(names, counts, strict=True)}

    def add_refusals(self, code: str, count: int) -> None:
        self.redis.call(*write_anyway("HINCRBY", self._refusals, code, count))

    def refusals(self) -> dict[str, int]:
        stored = self.redis.call("HGETALL", self._refusals).items()
        return {code.decode(): int(count) for code, count in stored}

    def _key(self, app: str, name: str) -> str:
        return f"{self._prefix}{{{app}}}:{name}"

    def _of(self, heap: Heap, name: str = "state") -> str:
        return self._key(heap.pool.app, f"{heap.name}:{name}")

    def _seals(self, heap: Heap, label_set: str) -> str:
        return self._of(heap, f"seals:{label_set}")

    def _seals_of(self, heap: Heap, label_set: LabelSet) -> str:
        return self._seals(heap, encode_labels(dict(label_set.labels)))

    def _parts(self, heap: Heap, shuffle_id: str) -> str:
        return self._of(heap, f"parts:{shuffle_id}")
