"""The names of all keys. The part in braces is a hash tag: such keys share a cluster slot."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode
from zlib import crc32


class Series(NamedTuple):
    """One definition's counts through time. `definition` is its id in hex."""

    app: str
    metric: str
    definition: str
    window: str
    cell_count: int


def shard_of(batch_id: bytes, shards: int) -> int:
    return crc32(batch_id) % shards


def encode_labels(labels: Mapping[str, str]) -> str:
    return urlencode(sorted(labels.items()))


@lru_cache(16_384)
def decode_labels(label_set: str) -> Mapping[str, str]:
    return dict(parse_qsl(label_set, keep_blank_values=True))


class SharedKeys:
    """Keys that exist once in a store."""

    def __init__(self, prefix: str) -> None:
        self.base = base = prefix + "{store}:"
        self.meta = base + "meta"
        self.schemas = base + "schemas"
        self.schema_order = base + "schema-list"
        self.format_1_schema_order = base + "schema-order"
        self.schema_times = base + "schema-times"
        self.deleted = base + "deleted"
        self.retention = base + "retention"
        self.excluded = base + "excluded"
        self.mixer = base + "mixer"
        self.tokens = base + "tokens"
        self.void_sessions = base + "void-sessions"
        self.label_windows = base + "label-windows"
        self.counters = base + "counters"
        self.app_counters = base + "app-counters"
        self.folding = base + "folding"
        self.fetching = base + "fetching"

    def labels(self, span: str) -> str:
        return f"{self.base}labels:{span}"

    def waiting_labels(self, span: str) -> str:
        return f"{self.base}waiting:{span}"

    def recent_counters(self, seconds: int, start: int) -> str:
        return f"{self.base}recent:{seconds}:{start}"

    def unknown_names(self, seconds: int, start: int) -> str:
        return f"{self.base}unknown:{seconds}:{start}"

    def last_flush(self, writer: str) -> str:
        return f"{self.base}flush:{writer}"


class ShardKeys:
    """Keys of one shard. A batch's id and its counts are in the same shard."""

    def __init__(self, prefix: str, shard: int) -> None:
        self.base = base = f"{prefix}{{{shard}}}:"
        self.state = base + "state"
        self.pause = base + "pause"
        self.id_windows = base + "id-windows"

    def ids(self, span: str) -> str:
        return f"{self.base}ids:{span}"

    def tallies(self, app: str, definition: str) -> str:
        return f"{self.base}tallies:{app}:{definition}"

    def counts(self, app: str, definition: str, tally: str) -> str:
        return f"{self.base}counts:{app}:{definition}:{tally}"

    def deleted(self, app: str, definition: str) -> str:
        """A field of `state`, which makes commit.lua refuse the definition."""
        return f"deleted {self.tallies(app, definition)}"


class FoldedKeys:
    """Keys of one series' folded windows."""

    def __init__(self, prefix: str, series: Series) -> None:
        self.base = f"{prefix}{{{series.app}:{series.definition}}}:"
        self.windows = self.base + "folded"

    def cells(self, window: int, version: str) -> str:
        return f"{self.base}cells:{window}:{version}"


def span_name(app: str, window: int, end: int) -> str:
    """Names one app's window."""
    return f"{app}:{window}:{end}"


def shuffles_end(end: int) -> int:
    """When a window ends for shuffles. A mixer may be out of reach as it closes for devices."""
    return end + 365 * 86_400


def parse_span(span: str) -> tuple[str, int, int]:
    app, window, end = span.rsplit(":", 2)
    return app, int(window), int(end)


def tally_name(window: int, label_set: str, seal: str = "") -> str:
    """`encode_labels` escapes any # in a label set."""
    return f"{window}:{label_set}#{seal}" if seal else f"{window}:{label_set}"


def parse_tally(tally: str) -> tuple[int, str, str]:
    window, rest = tally.split(":", 1)
    label_set, _, seal = rest.partition("#")
    return int(window), label_set, seal
