"""A store's format and shards."""

import secrets
from collections.abc import Iterable

from deniable_server.store.connection import Connection, script
from deniable_server.store.keys import FoldedKeys, Series, ShardKeys, SharedKeys
from deniable_shared.errors import DeniableError

FORMAT = 2
CLUSTER_SHARDS = 64


class Layout:
    """Opens the store under a key prefix, or creates it.

    Format 2 only adds to format 1, so an older store is used as it is until `upgrade`.
    """

    def __init__(self, redis: Connection, prefix: str, shards: int | None) -> None:
        self.redis, self._prefix = redis, prefix
        self.shared = SharedKeys(prefix)
        version, count = self._settle(shards or (CLUSTER_SHARDS if redis.is_cluster else 1), shards)
        self.shards = [ShardKeys(prefix, shard) for shard in range(count)]
        self._create_shards(version)

    def folded(self, series: Series) -> FoldedKeys:
        return FoldedKeys(self._prefix, series)

    def repair(self) -> None:
        """Create again what a Redis that keeps nothing on disk forgot in a restart."""
        self._create_shards(self._settle(len(self.shards), len(self.shards))[0])

    def upgrade(self, claim: str = "") -> None:
        """Shut out readers of format 1, before anything is written that they would misread."""
        if min(self.shard_numbers("format")) < FORMAT:
            keys = self.shared
            orders = [keys.format_1_schema_order, keys.schema_order]
            self.redis.call(*script("upgrade", [keys.meta, *orders]))
            shards = [
                script("upgrade_shard", [each.state, each.pause], claim) for each in self.shards
            ]
            if not all(self.redis.scripts(shards)):
                raise DeniableError("an export or import is under way; try again when it ends")

    def confirm(self, keys: Iterable[str], replicas: int) -> None:
        """Wait until the replicas of these keys' nodes have every write so far.

        A failover must not undo one step of a fold and keep the next. A single Redis replicates
        its writes in order, so only a cluster needs this.
        """
        if self.redis.is_cluster:
            for node, key in {self.redis.node_of(key): key for key in keys}.items():
                if wanted := max(replicas, self.redis.replicas_of(node)):
                    # WAIT covers the stream up to this connection's last write.
                    self.redis.confirmed(script("touch", [key + ":touch"]), wanted)

    def shard_numbers(self, field: str) -> list[int]:
        """One field of every shard's state."""
        values = self.redis.pipeline([("HGET", shard.state, field) for shard in self.shards])
        return [int(value or 0) for value in values]

    def _settle(self, if_new: int, required: int | None) -> tuple[int, int]:
        meta = self.shared.meta
        if not self.redis.call("EXISTS", meta):
            self._create(meta, FORMAT, if_new)
        version, shards = self.redis.call("HMGET", meta, "format", "shards")
        if version not in [b"%d" % known for known in range(1, FORMAT + 1)]:
            raise DeniableError(
                f"this store has format {(version or b'?').decode(errors='replace')}, and this "
                f"Deniable reads formats up to {FORMAT}; upgrade to a newer Deniable"
            )
        if required not in (None, int(shards)):
            raise DeniableError(
                f"this store has {int(shards)} shard(s), not {required}, and that never changes; "
                "leave out --shards, or export it and import into a new store"
            )
        return int(version), int(shards)

    def _create_shards(self, version: int) -> None:
        for shard, exists in zip(self.shards, self.shard_numbers("format"), strict=True):
            if not exists:
                self._create(shard.state, version, len(self.shards), "salt", secrets.token_hex(16))

    def _create(self, key: str, version: int, shards: int, *fields: str) -> None:
        self.redis.call(*script("create", [key], "format", version, "shards", shards, *fields))
