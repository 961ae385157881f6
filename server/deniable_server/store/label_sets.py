"""Caps on label values and their combinations, which bound the keys that senders can create."""

from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from deniable_server.store.connection import script
from deniable_server.store.counters import CAPPED_LABELS, Counters
from deniable_server.store.keys import encode_labels, span_name
from deniable_server.store.layout import Layout
from deniable_server.store.registry import SchemaRegistry
from deniable_shared.labels import CAPPED, OTHER

COMBINATIONS = "*"  # no label has this name
_LARGEST_RESERVE = 256
_LISTED_COMBINATIONS = 10_000
_REMEMBERED = 16_384


class _Answer(IntEnum):
    OUT = 0
    IN = 1
    WAITING = 2


class _Filing(NamedTuple):
    label_set: str
    capped: list[str]


class LabelSets:
    """The caps live outside the shards, so every shard and aggregator makes the same choice."""

    def __init__(
        self, layout: Layout, registry: SchemaRegistry, counters: Counters, max_sets: int
    ) -> None:
        self._redis, self._keys, self._max_sets = layout.redis, layout.shared, max_sets
        self._registry, self._counters = registry, counters
        self._settled: dict[Hashable, _Filing] = {}
        self._apps = registry.apps

    def recall(self, app: str, window: int, end: int, labels: Mapping[str, str]) -> str | None:
        """What `admit` would give, if that is known without asking Redis."""
        if not labels:
            return ""
        if self._apps is not self._registry.apps:  # a schema may have changed a cap
            self._apps, self._settled = self._registry.apps, {}
        filing = self._settled.get((app, window, end, *labels.items()))
        return filing and self._noted(app, filing)

    def admit(
        self,
        app: str,
        window: int,
        end: int,
        labels: Mapping[str, str],
        caps: Mapping[str, int],
        reports: int = 1,
    ) -> str:
        """The label set under which a batch counts. Ask for every batch.

        `caps` has the `max_values` of each label whose value only a pattern allows.
        """
        if (known := self.recall(app, window, end, labels)) is not None:
            return known
        head = span_name(app, window, end), end, reports
        answers = self._ask(*head, [(name, labels[name], cap) for name, cap in caps.items()])
        capped = [name for name in caps if answers[name] is not _Answer.IN]
        resolved = {**labels, **dict.fromkeys(capped, CAPPED)}
        label_set, listed = encode_labels(resolved), encode_labels(self._listed(app, resolved))
        if label_set != listed:
            answers |= self._ask(*head, [(COMBINATIONS, label_set, self._max_sets)])
            if answers[COMBINATIONS] is not _Answer.IN:
                label_set, capped = listed, [*capped, COMBINATIONS]
        filing = _Filing(label_set, capped)
        if _Answer.WAITING not in answers.values():
            if len(self._settled) >= _REMEMBERED:
                self._settled = {}
            self._settled[app, window, end, *labels.items()] = filing
        return self._noted(app, filing)

    def _noted(self, app: str, filing: _Filing) -> str:
        for name in filing.capped:
            self._counters.add(CAPPED_LABELS, name, app=app)
        return filing.label_set

    def _listed(self, app: str, labels: Mapping[str, str]) -> dict[str, str]:
        """These labels with only their listed values, which the schemas bound and no cap need.

        If lists make too many combinations, the shortest are kept.
        """
        known = self._registry.apps.get(app)
        kept = {name: OTHER if value == OTHER else CAPPED for name, value in labels.items()}
        combinations = 1
        for name, values in known.listed_values if known else ():
            combinations *= len(values) + 2  # with (none) and (other)
            if combinations <= _LISTED_COMBINATIONS and labels.get(name) in values:
                kept[name] = labels[name]
        return kept

    def _ask(
        self, span: str, end: int, reports: int, wanted: Sequence[tuple[str, str, int]]
    ) -> dict[str, _Answer]:
        if not wanted:
            return {}
        keys = [self._keys.labels(span), self._keys.waiting_labels(span), self._keys.label_windows]
        flat = [part for each in wanted for part in (*each, min(each[2], _LARGEST_RESERVE))]
        replies = self._redis.call(*script("admit", keys, span, end, reports, *flat))
        return {each[0]: _Answer(reply) for each, reply in zip(wanted, replies, strict=True)}
