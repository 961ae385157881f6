"""The demo's devices: how many run the app, and what is true of those that are drawn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import product, takewhile
from math import exp, prod
from typing import Any

import numpy as np

from deniable_server.tools.simulation.fleet import Device, Labels
from deniable_server.tools.simulation.schedule import Reports, Schedule
from deniable_shared.definition import Definition
from deniable_shared.schema import Schema
from deniable_shared.windows import WINDOW_SECONDS

DAYS = 28
DEVICES = 400_000  # on a weekday
_DAY = WINDOW_SECONDS["day"]
_RELEASE_DAY = 12
_WEEKEND_SHARE = 0.8
_NEW_ARM_MINUTES = 8
_PLATFORMS = {"linux": 0.2, "macos": 0.3, "windows": 0.5}
_ARMS = {"control": 0.5, "new": 0.5}
_FEATURE_CHANCES = {"search": 0.6, "sync": 0.4, "tags": 0.2, "export": 0.08}
_PLUGINS = {"vim": 0.4, "spelling": 0.25, "calendar": 0.15, "kanban": 0.1, "emoji": 0.1}
# For each window of presence: the days that it goes back, and its devices for each daily one.
_PRESENCE = {"day": (DAYS, 1.0), "week": (56, 1.4), "month": (120, 1.8)}
# Fixes the true values alone. Their draws and their randomization have no seed.
_SEED = 0


class DemoFleet:
    """Its days end with the one that holds `last`."""

    def __init__(self, schema: Schema, last: float) -> None:
        self._schema, self._last = schema, last
        self.recorded = [metric.definition for metric in schema.metrics.values()]
        self._schedule = Schedule(schema, DAYS, last)
        self.days = self._schedule.windows("day")
        self._random = np.random.default_rng(_SEED)

    def reports(self) -> Iterator[Reports]:
        drawn: defaultdict[int, list[str | None]] = defaultdict(list)
        for pick in takewhile(lambda pick: pick.device < DEVICES, self._schedule.picks()):
            if self._random.random() < _running_share(pick.window):
                drawn[pick.window].append(pick.metric)
        for window in self.days:
            labels, values = self._generate(window, len(drawn[window]))
            for at, name in enumerate(map(str, drawn[window])):
                definition = self._schema.definition(name)
                value = definition.type.clean(values[name][at])
                yield Reports(window, labels[at], definition, value, 1)
        for metric in self._schema.entries.values():
            if metric.definition.is_presence:
                yield from self._presence(metric.definition)

    def devices(self, window: int, count: int) -> list[Device]:
        """Each with a value for every metric in `recorded`."""
        labels, values = self._generate(window, count)
        columns = [map(each.type.clean, values[each.name]) for each in self.recorded]
        return [Device(own, row) for own, *row in zip(labels, *columns, strict=True)]

    def _presence(self, definition: Definition) -> Iterator[Reports]:
        span, oldest = definition.window, definition.type.keys()["max_age"]
        days, reach = _PRESENCE[span]
        for window in Schedule(self._schema, days, self._last).windows(span):
            upgraded = self._upgraded_share(window)
            versions = {"1.9": 1 - upgraded, "2.0": upgraded}
            running = DEVICES * reach * (_running_share(window) if span == "day" else 1)
            for shares in product(_PLATFORMS.items(), versions.items(), _ARMS.items()):
                labels = _labels(value for value, _ in shares)
                devices = running * prod(share for _, share in shares)
                # A tenth are new. Of those, more come back in the new arm, and fewer each time.
                back = 0.6 if ("arm", "new") in labels else 0.5
                ages = [0.1 * (back * age**-0.4 if age else 1) for age in range(oldest)]
                for age, share in enumerate([*ages, 1 - sum(ages)]):
                    if number := round(devices * share):
                        yield Reports(window, labels, definition, age, number)

    def _upgraded_share(self, window: int) -> float:
        since = (window - self.days[_RELEASE_DAY]) / _DAY + 1
        return 0.95 * (1 - exp(-since / 4)) if since > 0 else 0

    def _generate(self, window: int, size: int) -> tuple[list[Any], dict[str, list[Any]]]:
        """Labels, and each metric's values, for this many devices."""
        random, day = self._random, self.days.index(window)

        def pick(shares: dict[str, float]) -> Any:
            return random.choice(list(shares), size, p=list(shares.values()))

        platform, arm, plan = pick(_PLATFORMS), pick(_ARMS), pick({"free": 0.7, "pro": 0.3})
        upgraded = random.random(size) < self._upgraded_share(window)
        minutes = random.gamma(4, 10, size) * (0.7 if _is_weekend(window) else 1)
        slowness = np.where(upgraded, 0.7, 1) * np.where(platform == "windows", 1.3, 1)
        startup = random.lognormal(np.log(520), 0.45, size) * slowness
        startup *= np.where(plan == "pro", 1.35, 1)
        chances: dict[str, Any] = {**_FEATURE_CHANCES, "share": 0.35 * upgraded}
        uses = {name: (random.random(size) < chance).tolist() for name, chance in chances.items()}
        is_dark = random.random(size) < 0.25 + 0.01 * day
        old_theme = pick({"light": 0.7, "sepia": 0.2, "custom": 0.1})
        goes_on = random.random((3, size)) < [[0.6], [0.6], [0.35]]
        goes_on[0] |= (arm == "new") & (random.random(size) < 0.4)
        steps = np.array(self._schema.entries["onboarding"].names)
        values = {
            "theme": np.where(is_dark, "dark", old_theme).tolist(),
            "crashed": (random.random(size) < np.where(upgraded, 0.04, 0.14)).tolist(),
            "minutes_open": (minutes + _NEW_ARM_MINUTES * (arm == "new")).tolist(),
            "disk_io_mb": random.gamma(4, [12, 6], (size, 2)).tolist(),
            "startup_ms": startup.tolist(),
            "edit_mix": random.dirichlet([7, 2, 1], size).tolist(),
            "features": [[name for name in uses if uses[name][at]] for at in range(size)],
            "plugin": pick(_PLUGINS).tolist(),
            "onboarding": steps[goes_on.cumprod(axis=0).sum(axis=0)].tolist(),
            "startup_by_plan": list(zip(plan.tolist(), startup.tolist(), strict=True)),
        }
        columns = (platform.tolist(), np.where(upgraded, "2.0", "1.9").tolist(), arm.tolist())
        return list(map(_labels, zip(*columns, strict=True))), values


def _labels(values: Iterable[str]) -> Labels:
    return tuple(zip(("platform", "version", "arm"), values, strict=True))


def _is_weekend(window: int) -> bool:
    return datetime.fromtimestamp(window, UTC).weekday() >= 5


def _running_share(window: int) -> float:
    return _WEEKEND_SHARE if _is_weekend(window) else 1
