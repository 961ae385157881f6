"""One way to talk to a single Redis or a cluster."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any

from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError, ResponseError
from redis.retry import Retry

from deniable_shared.errors import DeniableError

TIMEOUT_SECONDS = 10
CONNECT_SECONDS = 3
REPLICA_WAIT_MS = 2000
_REROUTE_SECONDS = 0.25
_FAILURES = (RedisError, RedisClusterException, OSError)

Command = Sequence[Any]


class StoreUnavailable(DeniableError):
    """Redis refused or did not answer, so a write may or may not have happened."""

    def __init__(self, cause: object) -> None:
        self.cause = str(cause)
        super().__init__(f"Redis is unavailable: {cause}")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise StoreUnavailable(error) from None


@cache
def _source(script: str) -> bytes:
    """Without comments and indentation, since Redis hashes it at every call."""
    lines = (files(__package__) / "lua" / f"{script}.lua").read_bytes().splitlines()
    return b"\n".join(b"" if each.startswith(b"--") else each for each in map(bytes.strip, lines))


def script(name: str, keys: Sequence[str | bytes], *arguments: Any) -> Command:
    """The source goes with every call, so no restart, failover or SCRIPT FLUSH can lose it."""
    return ("EVAL", _source(name), len(keys), *keys, *arguments)


def write_anyway(command: str, key: str, *arguments: Any) -> Command:
    """A small write that even a full Redis takes."""
    return script("write_anyway", [key], command, *arguments)


class Connection:
    """Safe to share between threads. Every failure is a StoreUnavailable."""

    def __init__(self, url: str) -> None:
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": CONNECT_SECONDS,
            "max_connections": 1024,
            # Devices retry, with backoff; retrying here too would only hold threads.
            "retry": Retry(NoBackoff(), 0),
        }
        self._rerouted = 0.0
        try:
            with _translated():
                self._client: Any = Redis.from_url(url, **options)
                self.is_cluster = bool(self._client.info("cluster").get("cluster_enabled"))
                if self.is_cluster:
                    self._client.close()
                    self._client = RedisCluster.from_url(url, **options)
        except (ValueError, TypeError):
            # The parser's own message can quote a piece of the password.
            raise DeniableError(
                "--redis is not a usable URL; write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], "
                "with special characters percent-encoded"
            ) from None

    def call(self, *command: Any) -> Any:
        with _translated():
            return self._client.execute_command(*command)

    def pipeline(self, commands: Sequence[Command]) -> list[Any]:
        """Single-key commands, on whichever nodes hold their keys."""
        if not commands:
            return []
        with _translated(), self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute())

    def scripts(self, commands: Sequence[Command]) -> list[Any]:
        """Calls that `script` made, with one round trip to each node."""
        by_node, replies = defaultdict(list), dict[int, Any]()
        for index, command in enumerate(commands):
            by_node[self.node_of(command[3])].append(index)
        for node, indexes in by_node.items():
            here = self.on_node(node, [commands[index] for index in indexes])
            replies.update(zip(indexes, here, strict=True))
        for reply in replies.values():
            if isinstance(reply, Exception):
                self.reroute()
                raise StoreUnavailable(reply)
        return [replies[index] for index in range(len(commands))]

    def confirmed(self, command: Command, replicas: int) -> Any:
        """A script's reply, once this many replicas have all that its node had written."""
        node, wait = (
            self.node_of(command[3]),
            [("WAIT", replicas, REPLICA_WAIT_MS)] * bool(replicas),
        )
        reply, *copies = self.on_node(node, [command, *wait])
        for each in (reply, *copies):
            if isinstance(each, Exception):
                self.reroute()
                raise StoreUnavailable(each)
        if copies and copies[0] < replicas:
            raise StoreUnavailable(f"{copies[0]} of {replicas} replica(s) confirmed the write")
        return reply

    def replicas_of(self, node: str) -> int:
        """How many of a node's replicas are up; in a cluster, even if they are cut off from it."""
        if not self.is_cluster:
            return int(self.call("INFO", "replication").get("connected_slaves", 0))
        (listing,) = self.on_node(node, [("CLUSTER", "NODES")])
        if isinstance(listing, Exception):
            raise StoreUnavailable(listing)
        # A line starts with a node's id, address, flags and primary.
        lines = [line.split() for line in listing.decode().splitlines()]
        (own,) = (line[0] for line in lines if "myself" in line[2])
        return sum(line[3] == own and "fail" not in line[2].split(",") for line in lines)

    def node_of(self, key: str) -> str:
        if not self.is_cluster:
            return ""
        with self._rerouting():
            return str(self._client.get_node_from_key(key).name)

    def on_node(self, node: str, commands: Sequence[Command]) -> list[Any]:
        """Run commands over one connection, as WAIT needs. A refusal is returned, not raised."""
        with self._rerouting(), self._node(node).pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute(raise_on_error=False))

    def primaries(self) -> list[str]:
        return [node.name for node in self._client.get_primaries()] if self.is_cluster else [""]

    def reroute(self) -> None:
        """After a refusal: slots may have moved, or the address may name a new primary."""
        if time.monotonic() > self._rerouted + _REROUTE_SECONDS:
            self._rerouted = time.monotonic()
            with suppress(*_FAILURES):
                if self.is_cluster:
                    self._client.nodes_manager.initialize()
                else:
                    self._client.connection_pool.disconnect(inuse_connections=False)

    def rewrite_log(self) -> None:
        """Have a single Redis write its append-only file afresh, without what was deleted."""
        self._outlast_rewrite()
        self.on_node("", [("BGREWRITEAOF",)])  # refused if Redis has just begun one itself
        self._outlast_rewrite()

    def close(self) -> None:
        self._client.close()

    def _outlast_rewrite(self) -> None:
        while self.call("INFO", "persistence")["aof_rewrite_in_progress"]:
            time.sleep(0.02)

    def _node(self, name: str) -> Any:
        if not self.is_cluster:
            return self._client
        if (node := self._client.get_node(node_name=name)) is None:
            raise StoreUnavailable(f"{name} has left the cluster")
        return self._client.get_redis_connection(node)

    @contextmanager
    def _rerouting(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            self.reroute()
            raise StoreUnavailable(error) from None


def is_ready(url: str) -> bool:
    """False too while Redis is still loading its data."""
    return _answers(url, "PING")


def shut_down(url: str) -> None:
    _answers(url, "SHUTDOWN")


def _answers(url: str, command: str) -> bool:
    try:
        with Redis.from_url(
            url, protocol=2, socket_timeout=5, retry=Retry(NoBackoff(), 0)
        ) as redis:
            redis.execute_command(command)
    except ResponseError:  # as when its disk is full, which the next command will report
        return True
    except _FAILURES:
        return False
    return True
