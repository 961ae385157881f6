"""What the estimates should be: running totals of the clipped values, in flat memory."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from deniable_server.tools.simulation.fleet import Device
from deniable_server.tools.simulation.schedule import Schedule
from deniable_shared.definition import Definition
from deniable_shared.schema import Metric, Schema

_MOST_DISTINCT_VALUES = 50_000


class Truth:
    """One metric's. Each estimate is a mean, over devices, of one of the type's scores."""

    def __init__(self, metric: Metric) -> None:
        kind = metric.definition.type
        self._kind: Any = kind
        self._is_of_all_runs = metric.definition.hides_occurrence and not kind.names
        self._renamed = dict(zip(kind.names, metric.own_names, strict=False))
        self.devices: float = 0
        self._sums: dict[str, float] = {}
        self._squares: dict[str, float] = {}
        # A number that is estimated by shares has quantiles.
        self._numbers = Quantiles() if kind.form == "number" and kind.scale is None else None

    def add(self, value: Any, weight: float) -> None:
        """None is a run that recorded nothing."""
        if value is None:
            self.devices += weight * self._is_of_all_runs
            return
        self.devices += weight
        sums, squares = self._sums, self._squares
        for scored, score in self._kind.scores(value):
            name = self._renamed.get(scored, scored)
            sums[name] = sums.get(name, 0) + weight * score
            squares[name] = squares.get(name, 0) + weight * score * score
        if self._numbers:
            self._numbers.add(value, weight)
        if len(sums) > _MOST_DISTINCT_VALUES and not self._kind.names:
            # Names that no schema lists have no bound, so the rarer half are forgotten.
            self._sums = dict(Counter(sums).most_common(_MOST_DISTINCT_VALUES // 2))
            self._squares = {name: squares[name] for name in self._sums}

    def mean(self, name: str) -> float | None:
        return self._sums.get(name, 0) / self.devices if self.devices else None

    def variance(self, name: str) -> float:
        """Between devices, before any randomization."""
        return max(self._squares.get(name, 0) / self.devices - (self.mean(name) or 0) ** 2, 0)

    def quantile(self, level: float) -> float | None:
        return self._numbers.at(level) if self._numbers else None

    def ratio(self, name: str, base: str) -> float | None:
        return self._sums.get(name, 0) / self._sums[base] if self._sums.get(base) else None

    def given(self, row: str, column: str) -> float | None:
        """For a pair: a column's share of the devices in a row."""
        total = self._row_total(row)
        return self._sums.get(f"{row}|{column}", 0) / total if total else None

    def commonest_rows(self, most: int) -> list[str]:
        """Of a pair, in the schema's order; anything else has none."""
        rows = self._kind.rows.kind.names if self._kind.form == "pair" else ()
        held = sorted(filter(self._row_total, rows), key=self._row_total, reverse=True)[:most]
        return [row for row in rows if row in held]

    def _row_total(self, row: str) -> float:
        return sum(self._sums.get(f"{row}|{each}", 0) for each in self._kind.columns.kind.names)


class Quantiles:
    """Exact until there are too many distinct numbers; then digits are dropped."""

    def __init__(self) -> None:
        self._weights: Counter[float] = Counter()
        self._digits = 17

    def add(self, number: float, weight: Any) -> None:
        self._weights[self._rounded(number)] += weight
        while len(self._weights) > _MOST_DISTINCT_VALUES:
            self._digits -= 1
            finer, self._weights = self._weights, Counter()
            for held, count in finer.items():
                self._weights[self._rounded(held)] += count

    def _rounded(self, number: float) -> float:
        return float(f"{number:.{self._digits}g}")

    def at(self, level: float) -> float | None:
        """The least number that at least this share of devices do not exceed."""
        below, total = 0, self._weights.total()
        for number in sorted(self._weights):
            below += self._weights[number]
            if below / total >= level:
                return number
        return None


class FleetTruth:
    """Over every window in which a device runs, whether or not it answers."""

    def __init__(
        self, schema: Schema, definitions: Sequence[Definition], schedule: Schedule
    ) -> None:
        self.metrics = {each.name: Truth(schema.entries[each.name]) for each in definitions}
        self._definitions, self._schedule = definitions, schedule
        self.rows = self.devices = 0

    def add(self, device: Device) -> None:
        self.rows += 1
        self.devices += device.weight
        for definition, value in zip(self._definitions, device.values, strict=True):
            truth, windows = (
                self.metrics[definition.name],
                self._schedule.windows(definition.window),
            )
            if not device.weight:
                continue
            if not device.life:
                truth.add(value, device.weight)
            elif definition.is_presence:
                for _, age, _ in device.life.presence(definition.window, windows):
                    truth.add(age, device.weight / len(windows))
            elif active := len(device.life.first_runs(definition.window).keys() & windows):
                truth.add(value, device.weight * active / len(windows))
