"""A definition: what a metric means, plus the channel that carries it."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgpack

from deniable_shared.accounting import Cost
from deniable_shared.core.mechanisms import NOTHING
from deniable_shared.errors import SchemaError
from deniable_shared.exact import float_above
from deniable_shared.mechanisms import CHANNELS
from deniable_shared.mechanisms.base import Mechanism
from deniable_shared.metric_types import TYPES, MetricType, Presence
from deniable_shared.windows import window_starts
from deniable_shared.wire import DEFINITION_ID_BYTES

# Definitions that differ only in their channel share a type, whose values can take megabytes.
_TYPES_IN_USE: WeakValueDictionary[bytes, MetricType] = WeakValueDictionary()


class Draw(NamedTuple):
    """How often a metric is drawn: with chance `share`, in each of `draws` windows a period."""

    draws: int
    period: str
    share: Fraction


class Definition:
    """`cost` is the declared one, which is charged.

    A run that records nothing sends the cleaned value `if_unrecorded`. Without one, it sends an
    input of its own if the definition `hides_occurrence`, and otherwise no report.
    """

    def __init__(
        self,
        *,
        name: str,
        type: MetricType,
        window: str,
        mechanism: Mechanism,
        epsilon: Fraction,
        delta: Fraction = Fraction(0),
        collect: str | None = None,
        unit: str | None = None,
        if_unrecorded: Any = None,
        scope: str = "window",
        draw: Draw | None = None,
        hides_occurrence: bool = False,
    ) -> None:
        self.name, self.type, self.window, self.mechanism = name, type, window, mechanism
        self.collect, self.unit, self.if_unrecorded = collect, unit, if_unrecorded
        self.scope, self.draw, self.hides_occurrence = scope, draw, hides_occurrence
        self.cost = Cost(epsilon, delta, mechanism.rho)

    def __repr__(self) -> str:
        return f"<Definition {self.name} {self.id.hex()}>"

    @property
    def is_presence(self) -> bool:
        return isinstance(self.type, Presence)

    @property
    def always_answers(self) -> bool:
        return self.hides_occurrence or self.if_unrecorded is not None

    @cached_property
    def sent_type(self) -> MetricType:
        """The type as the mechanism sees it."""
        return self.type.or_nothing() if self.hides_occurrence else self.type

    @property
    def meaning(self) -> dict[str, Any]:
        """What a report says. Reports of equal meanings can always be merged."""
        return self._meaning_with(_without_none(self.type.keys()))

    def _meaning_with(self, keys: dict[str, Any]) -> dict[str, Any]:
        optional = {
            "unit": self.unit,
            "collect": self.collect,
            "if_unrecorded": self.if_unrecorded,
            "scope": None if self.scope == "window" else self.scope,
            "hides_occurrence": self.hides_occurrence or None,
        }
        return {
            "name": self.name,
            "type": self.type.name,
            "window": self.window,
            "keys": keys,
            **_without_none(optional),
        }

    def merged_type(self, older: Sequence[Definition]) -> MetricType | None:
        """The type that reports of all these can be read as, if their meanings are near enough."""
        if any(each._meaning_with({}) != self._meaning_with({}) for each in older):
            return None
        return self.type.merged_with([each.type for each in older])

    @property
    def channel(self) -> dict[str, Any]:
        channel = {"mechanism": self.mechanism.name, "parameters": self.mechanism.parameters}
        if self.draw:
            channel["draw"] = {**self.draw._asdict(), "share": str(self.draw.share)}
        return channel

    def rate(self, window: int) -> Fraction:
        """The chance that a device draws this metric in the window that starts then."""
        if self.draw is None:
            return Fraction(1)
        draws, period, share = self.draw
        return share * draws / len(window_starts(self.window, period, window))

    @cached_property
    def id(self) -> bytes:
        encoded = msgpack.packb(_sorted_keys({**self.meaning, **self.channel}))
        return sha256(encoded).digest()[:DEFINITION_ID_BYTES]

    @cached_property
    def exact_epsilon(self) -> float:
        return float_above(self.mechanism.privacy_loss(self.cost.delta))

    def encode(self, cleaned: Any) -> Any:
        """The mechanism's input, for a value that `type.clean` gave, or for None."""
        if cleaned is None and self.hides_occurrence:
            return self.type.choices or NOTHING
        return self.type.encode(cleaned)

    def randomize(self, cleaned: Any) -> list[int]:
        return self.mechanism.randomize(self.encode(cleaned))

    def to_json(self) -> dict[str, Any]:
        cost = {"epsilon": str(self.cost.epsilon), "delta": str(self.cost.delta)}
        return {"id": self.id.hex(), **self.meaning, **self.channel, **cost}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Definition:
        """Rebuild from stored parameters, with no calibration."""
        if stored["type"] not in TYPES or stored["mechanism"] not in CHANNELS:
            raise SchemaError(f"metric '{stored['name']}' needs a newer Deniable; upgrade this one")
        draw = stored.get("draw")
        definition = cls(
            name=stored["name"],
            type=_shared_type(stored["type"], stored["keys"]),
            window=stored["window"],
            mechanism=CHANNELS[stored["mechanism"]](**stored["parameters"]),
            epsilon=Fraction(stored["epsilon"]),
            delta=Fraction(stored["delta"]),
            collect=stored.get("collect"),
            unit=stored.get("unit"),
            if_unrecorded=stored.get("if_unrecorded"),
            scope=stored.get("scope", "window"),
            draw=draw and Draw(draw["draws"], draw["period"], Fraction(draw["share"])),
            hides_occurrence=stored.get("hides_occurrence", False),
        )
        if definition.id.hex() != stored["id"]:
            raise SchemaError(f"the definition of '{stored['name']}' does not match its id")
        return definition


def _shared_type(name: str, keys: dict[str, Any]) -> MetricType:
    digest = sha256(msgpack.packb([name, _sorted_keys(keys)])).digest()
    return _TYPES_IN_USE.get(digest) or _TYPES_IN_USE.setdefault(digest, TYPES[name](**keys))


def _without_none(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


def _sorted_keys(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _sorted_keys(node[key]) for key in sorted(node)}
    return node
