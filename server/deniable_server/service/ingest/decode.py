"""From bytes to a batch of the right shape. This needs no schema and no store."""

from typing import Any, NamedTuple

import msgpack
import msgspec

from deniable_server.service.api_error import ApiError
from deniable_server.service.ingest import limits
from deniable_shared import wire
from deniable_shared.labels import MAX_LABELS, MAX_VALUE_LENGTH

_SKIPPER = msgspec.msgpack.Decoder(msgspec.Raw)
_HEAD_BYTES = 16
_CONTAINERS = frozenset((list, dict))
_FIELDS = {
    "v": (int, "an integer"),
    "app": (str, "a string"),
    "id": (bytes, f"a bin of {wire.BATCH_ID_BYTES} bytes"),
    "window": (int, "an integer"),
    "labels": (dict, "a map of strings to strings"),
    "reports": (list, "an array"),
    "answers": (list, "an array"),
}
_HEAD_FIELDS = ("v", "app", "id", "window", "labels")


class DecodedBatch(NamedTuple):
    """Its reports are still unchecked, because a bad one must not spoil the others."""

    app: str
    id: bytes
    window: int
    labels: dict[str, str]
    reports: list[Any]


def decode_batch(body: bytes) -> DecodedBatch:
    return _decoded(body, "reports")


def decode_answers(body: bytes) -> DecodedBatch:
    """A batch for a mixer, whose `reports` are sealed answers."""
    return _decoded(body, "answers")


def _decoded(body: bytes, listed: str) -> DecodedBatch:
    fields = _unpack(body)
    if type(fields) is not dict:
        raise ApiError(400, "bad_field", "a batch must be a msgpack map")
    try:
        return _checked(fields, listed)
    except ApiError as error:
        error.app = fields["app"] if type(fields.get("app")) is str else ""
        raise


def _checked(fields: dict[Any, Any], listed: str) -> DecodedBatch:
    version = fields.get("v")
    if type(version) is int and version != wire.VERSION:
        raise ApiError(400, "bad_version", f"'v' is {version}; this server reads {wire.VERSION}")
    for name in (*_HEAD_FIELDS, listed):
        if type(fields.get(name)) is not _FIELDS[name][0]:
            raise _bad_field(name)
    if len(fields) > len(_HEAD_FIELDS) + 1:
        check_nesting(fields, 1)
    batch = DecodedBatch(
        fields["app"], fields["id"], fields["window"], fields["labels"], fields[listed]
    )
    if len(batch.id) != wire.BATCH_ID_BYTES:
        raise _bad_field("id")
    if len(batch.reports) > limits.REPORTS:
        raise ApiError(413, "too_many_reports", f"'{listed}' takes at most {limits.REPORTS} items")
    _check_labels(batch.labels)
    return batch


def check_nesting(node: Any, depth: int) -> None:
    """For parts whose shape nothing else checks. The batch's own map has depth 1."""
    if type(node) in _CONTAINERS:
        if depth > limits.NESTING:
            raise _too_deep()
        children = node.values() if type(node) is dict else node
        if not _CONTAINERS.isdisjoint(map(type, children)):
            for child in [each for each in children if type(each) in _CONTAINERS]:
                check_nesting(child, depth + 1)


class _Allowance:
    """Stops the decoder as soon as a body has held too much."""

    def __init__(self) -> None:
        self._containers, self._items = limits.CONTAINERS, limits.ITEMS

    def spend(self, container: Any) -> Any:
        self._containers -= 1
        self._items -= len(container)
        if self._containers < 0 or self._items < 0:
            raise ApiError(
                400,
                "too_many_items",
                f"a batch takes at most {limits.CONTAINERS:,} arrays, maps and extensions, "
                f"with {limits.ITEMS:,} items in all",
            )
        return container

    def hooks(self) -> dict[str, Any]:
        return {"list_hook": self.spend, "object_hook": self.spend, "ext_hook": self._extension}

    def _extension(self, code: int, data: bytes) -> None:
        self.spend(())


def _is_broken(body: bytes) -> bool:
    """This builds nothing, whereas the decoder makes room for all that an array's head promises."""
    try:
        _SKIPPER.decode(body)
    except RecursionError:
        raise _too_deep() from None
    except msgspec.DecodeError as error:
        return "trailing" not in str(error)
    return False


def _unpack(body: bytes) -> Any:
    if _is_broken(body):
        body = body[:_HEAD_BYTES]  # which fails too, and at once
    # Every item takes a byte, so a short body cannot pass the allowance.
    is_short = len(body) <= limits.CONTAINERS
    hooks = {"ext_hook": _ignore_extension} if is_short else _Allowance().hooks()
    try:
        return msgpack.unpackb(
            body,
            strict_map_key=False,
            timestamp=1,  # as floats, which cost least
            max_array_len=limits.ARRAY_ITEMS,
            max_map_len=limits.MAP_ENTRIES,
            **hooks,
        )
    except msgpack.StackError:
        raise _too_deep() from None
    except msgpack.ExtraData:
        raise ApiError(400, "trailing_bytes", "the body has bytes after its first value") from None
    except UnicodeDecodeError:
        raise ApiError(400, "bad_msgpack", "a string is not UTF-8") from None
    except (ValueError, TypeError, OverflowError) as error:
        if "max_array_len" in str(error) or "max_map_len" in str(error):
            raise ApiError(
                400,
                "too_many_items",
                f"an array takes at most {limits.ARRAY_ITEMS} items, "
                f"and a map {limits.MAP_ENTRIES} entries",
            ) from None
        is_vague = not str(error) or "incomplete" in str(error)
        reason = "it is cut short, or a byte starts no value" if is_vague else str(error)
        raise ApiError(400, "bad_msgpack", f"the body is not msgpack: {reason}") from None


def _ignore_extension(code: int, data: bytes) -> None:
    """No field is an extension, and the default hook refuses the reserved types."""


def _check_labels(labels: dict[Any, Any]) -> None:
    if len(labels) > MAX_LABELS:
        raise ApiError(400, "bad_field", f"'labels' takes at most {MAX_LABELS} entries", "labels")
    for name, value in labels.items():
        if type(name) is not str or type(value) is not str:
            raise _bad_field("labels")
        if len(value) > MAX_VALUE_LENGTH:
            raise ApiError(
                400,
                "bad_field",
                f"values in 'labels' take at most {MAX_VALUE_LENGTH} characters",
                "labels",
            )


def _bad_field(name: str) -> ApiError:
    return ApiError(400, "bad_field", f"'{name}' must be {_FIELDS[name][1]}", field=name)


def _too_deep() -> ApiError:
    return ApiError(400, "too_deep", f"arrays and maps nest at most {limits.NESTING} deep")
