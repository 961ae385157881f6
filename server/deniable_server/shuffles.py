"""What a shuffle holds, and what a mixer and an aggregator say of it: JSON, but for the seals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from deniable_shared import entropy
from deniable_shared.mixing import FEW, SEAL_BYTES, Pool

PART_SEALS = 4096
PART_BYTES = PART_SEALS * SEAL_BYTES
LEAST_LABELLED = 100
SHUFFLE_GAP_SECONDS = 3600


Labels = tuple[tuple[str, str], ...]


class LabelSet(NamedTuple):
    """`total` counts its answers in the whole window, and `waiting` those in no shuffle yet."""

    labels: Labels
    total: int
    waiting: int


class PoolFields(Struct, forbid_unknown_fields=True):
    """A pool of the app that the path names. `key` and `definition` are in hex."""

    key: str
    definition: str
    window: str
    cells: int
    dummies: int
    by: tuple[str, ...]

    @classmethod
    def of(cls, pool: Pool) -> "PoolFields":
        return cls(pool.key.hex(), pool.definition.hex(), *pool[3:])

    def pool(self, app: str) -> Pool:
        ids = bytes.fromhex(self.key), bytes.fromhex(self.definition)
        return Pool(app, *ids, self.window, self.cells, self.dummies, self.by)


class Waiting(Struct):
    """One pool's answers of one window. `ready` has those whose label set is large enough."""

    pool: str
    fields: PoolFields
    window: int
    answers: int
    ready: int
    ready_sets: int
    last_shuffle: int
    is_made: bool  # a shuffle is stored, and not yet acknowledged


class Group(Struct):
    """One label set's seals, of which `answers` are real. They are in the next `parts` parts."""

    labels: dict[str, str]
    answers: int
    seals: int
    parts: int


class Shuffle(Struct):
    id: str
    groups: list[Group]


def dummy_counts(cells: int, dummies: int) -> list[int]:
    """Binomial(dummies, 1/2) for each cell: the ones among as many bits from the system."""
    return [entropy.below(1 << dummies).bit_count() for _ in range(cells)]


def is_large(pool: Pool, answers: int) -> bool:
    """Each label set gets dummies of its own, so many small ones would multiply the noise."""
    return not (pool.dummies and pool.by) or answers >= max(pool.dummies, LEAST_LABELLED)


def grouped(pool: Pool, sets: Sequence[LabelSet], takes_all: bool) -> dict[Labels, list[LabelSet]]:
    """The sets that leave together. A small one waits, or loses labels from the last in `by`."""
    groups: dict[Labels, list[LabelSet]] = {}
    for kept in range(len(pool.by), -1, -1):
        alike, lost = defaultdict(list), dict.fromkeys(pool.by[kept:], FEW)
        for each in sets:
            alike[tuple(sorted({**dict(each.labels), **lost}.items()))].append(each)
        sets = []
        for labels, members in alike.items():
            if kept == 0 or is_large(pool, sum(each.total for each in members)):
                groups.setdefault(labels, []).extend(each for each in members if each.waiting)
            elif takes_all:
                sets += members
    return {labels: members for labels, members in groups.items() if members}
