"""Devices whose true values are known."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from deniable_server.shuffles import Labels as Labels
from deniable_server.tools.simulation.lives import Life
from deniable_shared.definition import Definition
from deniable_shared.metric_types import MetricType


class Device(NamedTuple):
    """`weight` alike devices, with a cleaned value or None for each of the fleet's metrics.

    Without a `life`, they run in every window. With one, a release gives them `upgraded` labels.
    """

    labels: Labels
    values: Sequence[Any]
    weight: int = 1
    life: Life | None = None
    upgraded: Labels = ()


class Fleet(Protocol):
    definitions: Sequence[Definition]

    def __iter__(self) -> Iterator[Device]:
        """The same devices each time, never all in memory."""


def cleaned(kind: MetricType, value: Any) -> Any:
    """An app records nothing for an age, so the type has no cleaning for one."""
    return value if kind.form == "nothing" else kind.clean(value)
