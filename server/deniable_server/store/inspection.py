"""Whether a Redis is fit to hold counts."""

import logging
from collections.abc import Iterator
from typing import Any

from deniable_server.store.connection import Connection, StoreUnavailable
from deniable_shared.errors import DeniableError

OLDEST_VERSION = 7
_SAFE_POLICY = (
    "set maxmemory-policy to noeviction or volatile-lru (on a managed Redis, in its parameter "
    "group or console)"
)
_DURABLE = "set appendonly yes and appendfsync always"
_ACCEPT = "--accept-lost-reports"

log = logging.getLogger(__name__)


def check_fitness(redis: Connection) -> None:
    """Refuse a Redis that would miscount."""
    for info, _ in _inspect(redis):
        _refuse_unfit(info)


def require_durable(redis: Connection, replicas: int, accepts_loss: bool) -> None:
    """A device forgets a batch once it is acknowledged, so Redis must not be able to lose it."""
    nodes = list(_inspect(redis))
    losses = {loss for info, fsync in nodes if (loss := _loss(info, fsync, replicas))}
    if losses and not accepts_loss:
        raise DeniableError(f"{min(losses)}. To serve on it all the same, pass {_ACCEPT}")
    doubts = {doubt for info, fsync in nodes for doubt in _doubts(info, fsync, replicas)}
    for warning in sorted(losses | doubts):
        log.warning("%s", warning)


def _inspect(redis: Connection) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Each primary's INFO and fsync policy. Managed services forbid CONFIG, which tells that."""
    for node in redis.primaries():
        info, config = redis.on_node(node, [("INFO",), ("CONFIG", "GET", "appendfsync")])
        if isinstance(info, Exception):
            raise StoreUnavailable(info)
        yield info, None if isinstance(config, Exception) or not config else config[1].decode()


def _refuse_unfit(info: dict[str, Any]) -> None:
    version, policy = str(info["redis_version"]), info.get("maxmemory_policy", "noeviction")
    if int(version.partition(".")[0]) < OLDEST_VERSION:
        raise DeniableError(f"Redis {version} is too old; use {OLDEST_VERSION}.0 or later")
    # A volatile policy evicts only keys that expire, and no count or id does.
    if not policy.startswith(("noeviction", "volatile-")):
        raise DeniableError(
            f"this Redis may evict any key (maxmemory-policy {policy}), which would lose counts "
            f"and count retries twice; {_SAFE_POLICY}"
        )
    if info.get("role") == "slave":
        raise DeniableError("this Redis is a replica; give --redis the primary's URL")


def _loss(info: dict[str, Any], fsync: str | None, replicas: int) -> str | None:
    or_replicas = ", or give it a replica and pass --replicas 1"
    if not info.get("aof_enabled"):
        if not replicas:
            return f"Redis is not durable: a restart loses acknowledged reports; {_DURABLE}"
        if fsync is not None:  # a managed service promotes a replica instead
            return (
                "Redis is not durable: a primary with no append-only file restarts empty, and "
                f"then empties its replicas; {_DURABLE}"
            )
    elif fsync not in (None, "always") and not replicas:
        return (
            f"Redis is not durable (appendfsync {fsync}): a kill or a power cut loses the last "
            f"acknowledged reports; set appendfsync always{or_replicas}"
        )
    return None


def _doubts(info: dict[str, Any], fsync: str | None, replicas: int) -> Iterator[str]:
    if fsync is None:
        yield (
            "cannot tell if Redis is durable, as CONFIG is forbidden; check with your provider "
            "that every write is synced, or that a failed primary is replaced by a replica"
        )
    if "maxmemory_policy" not in info:
        yield f"cannot tell if Redis evicts keys; {_SAFE_POLICY}"
    if info.get("connected_slaves", replicas) < replicas:
        yield f"a primary has fewer than {replicas} replica(s), so its batches get a 503"
