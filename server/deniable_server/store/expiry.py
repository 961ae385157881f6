"""Delete the ids of windows that take no more reports, and counts past their retention.

Redis's own expiry is not used: a key's lifetime would not follow a later change of settings.
"""

import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from deniable_server.store.connection import script, write_anyway
from deniable_server.store.folded import FoldedWindow, list_folded, rewrite_command
from deniable_server.store.keys import Series, parse_span
from deniable_server.store.layout import Layout
from deniable_server.store.parts import drop_parts, list_first_parts
from deniable_shared.windows import WINDOW_SECONDS

_KEYS_PER_CALL = 500
_FOR_EVER = b"0"


class Retention:
    """How many days each app's counts are kept. None is for ever."""

    def __init__(self, layout: Layout, default: int | None) -> None:
        self._redis, self._key, self._default = layout.redis, layout.shared.retention, default

    def days(self, app: str) -> int | None:
        return self.own().get(app, self._default)

    def own(self) -> dict[str, int | None]:
        """Of the apps that do not follow the aggregators' default."""
        stored = self._redis.call("HGETALL", self._key).items()
        return {app.decode(): None if days == _FOR_EVER else int(days) for app, days in stored}

    def set(self, app: str, days: int | None) -> None:
        self._redis.call(*write_anyway("HSET", self._key, app, days or _FOR_EVER))

    def reset(self, app: str) -> None:
        self._redis.call("HDEL", self._key, app)


class Closed(NamedTuple):
    """Windows that end by these moments take no reports. Months stay open longer."""

    others: int
    months: int

    def of(self, window: str) -> int:
        return self.months if window == "month" else self.others


def closed(layout: Layout) -> Closed:
    """A store that has one moment for all windows closed its months by that too."""
    fields = [("HMGET", shard.state, "closed", "closed_months") for shard in layout.shards]
    pairs = [(int(all or 0), int(own or all or 0)) for all, own in layout.redis.pipeline(fields)]
    return Closed(*map(max, zip(*pairs, strict=True)))


def close_windows(layout: Layout, until: Closed) -> None:
    layout.redis.scripts([script("close", [shard.state], *until) for shard in layout.shards])


def list_spans(layout: Layout, until: float = math.inf) -> list[list[str]]:
    """For each shard, the windows that end by then and have ids there."""
    listings = [("ZRANGEBYSCORE", shard.id_windows, "-inf", until) for shard in layout.shards]
    return [[span.decode() for span in listing] for listing in layout.redis.pipeline(listings)]


def drop_ids(layout: Layout, until: Closed) -> None:
    """Windows close before their ids go, or a retry in between would count twice.

    They close only as far as there are ids to drop, so a clock that once jumped years ahead
    does not leave the store refusing reports for years.
    """
    ends = [0, 0]
    for span in chain.from_iterable(list_spans(layout, max(until))):
        is_month, end = _is_month(span), parse_span(span)[2]
        if end <= until[is_month]:
            ends[is_month] = max(ends[is_month], end)
    if any(ends):
        close_windows(layout, Closed(*ends))
    _drop_spans(layout, lambda span: parse_span(span)[2] <= ends[_is_month(span)], max(until))


def _is_month(span: str) -> bool:
    _, start, end = parse_span(span)
    return end - start > WINDOW_SECONDS["week"]


def drop_app_ids(layout: Layout, app: str) -> None:
    _drop_spans(layout, lambda span: parse_span(span)[0] == app, math.inf)


def drop_counts(layout: Layout, series: Series, last: float = math.inf) -> None:
    """Of the windows that start by `last`. Parts go first, or a fold could move them past."""
    while parts := list_first_parts(layout, series, -math.inf, last)[0]:
        drop_parts(layout, series, parts)
    keys = layout.folded(series)
    while listed := list_folded(layout, series, -math.inf, last, _KEYS_PER_CALL):
        olds = (FoldedWindow.parse(*each) for each in listed)
        layout.redis.scripts([rewrite_command(keys, old.window, old, {}, {}) for old in olds])


def _drop_spans(layout: Layout, is_dropped: Callable[[str], bool], until: float) -> None:
    for shard, spans in zip(layout.shards, list_spans(layout, until), strict=True):
        _drop(layout, shard.id_windows, filter(is_dropped, spans), shard.ids)
    keys = layout.shared
    listed = layout.redis.call("ZRANGEBYSCORE", keys.label_windows, "-inf", until)
    _drop(layout, keys.label_windows, filter(is_dropped, map(bytes.decode, listed)), keys.labels)


def _drop(layout: Layout, listing: str, names: Iterable[str], key_of: Callable[[str], str]) -> None:
    every = list(names)
    for start in range(0, len(every), _KEYS_PER_CALL):
        some = every[start : start + _KEYS_PER_CALL]
        layout.redis.call(*script("drop", [listing, *map(key_of, some)], *some))
