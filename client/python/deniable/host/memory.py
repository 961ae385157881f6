"""Recorded values, from `record` until the ledger has them."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import Any

from deniable_shared.core.collect import Gathered, Labels, merge
from deniable_shared.core.device import Run
from deniable_shared.core.manifest import Manifest, Metric
from deniable_shared.core.reports import Unsaved
from deniable_shared.errors import UnknownMetric, UnusableValue, suggest
from deniable_shared.windows import end_of, start_of

# A metric, a window, the run's stop unless the value came after it, and labels that set it apart.
Key = tuple[str, int, float, Hashable]


def check_record(manifest: Manifest, name: object, value: Any) -> tuple[Metric, Any]:
    """The metric, and the cleaned value. No error holds the value."""
    metric = manifest.metrics.get(name) if isinstance(name, str) else None
    if metric is None:
        raise _unknown(manifest, name, value)
    try:
        return metric, metric.encoding.clean(value)
    except UnusableValue as error:
        reason = str(error)
    except Exception as error:  # the value's own methods ran, and their message may quote it
        reason = f"reading the value raised {type(error).__name__}"
    # Raised out here, so that it has no context to carry the value either.
    raise UnusableValue(f"metric '{name}' was not recorded: {reason}")


def _unknown(manifest: Manifest, name: object, value: Any) -> Exception:
    if not isinstance(name, str) or (isinstance(value, str) and value in manifest.metrics):
        # Swapped arguments put the value where a name would be quoted.
        return UnknownMetric("record takes a metric's name first, and then the value")
    if name in manifest.presence:
        return UnusableValue(f"'{name}' is presence, which is sent without being recorded")
    hint = suggest(name, manifest.metrics)
    return UnknownMetric(f"app '{manifest.app}' has no metric '{name}'; {hint}")


def is_carried(metric: Metric) -> bool:
    """Whether a run that begins in an open client takes this metric's earlier value with it."""
    return metric.scope == "run" and metric.collect in ("first", "last")


class Memory:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.lock = threading.RLock()  # reentrant, for signal handlers that record
        self.held: dict[str, Gathered] = {}
        self.opt_outs: int | None = None  # as last read from the ledger
        self._values: dict[Key, Gathered] = {}
        self._started: set[tuple[str, int]] = set()
        self._window = 0, 0

    def hold(self, metric: Metric, fresh: Gathered) -> None:
        if is_carried(metric) and (metric.collect == "last" or metric.name not in self.held):
            self.held[metric.name] = fresh

    def add(self, metric: Metric, fresh: Gathered, stop: float, labels_key: Hashable) -> bool:
        """True for the metric's first value in its window."""
        window, end = self._window
        if not window <= fresh.at < end:
            window = start_of(metric.window, fresh.at)
            self._window, self._started = (window, end_of(metric.window, fresh.at)), set()
        key = metric.name, window, stop, None if metric.any_labels else labels_key
        with self.lock:
            self._values[key] = merge(metric, self._values.get(key), fresh)
            is_first = (metric.name, window) not in self._started
            self._started.add((metric.name, window))
        return is_first

    def take(self) -> dict[Key, Gathered]:
        with self.lock:
            values, self._values = self._values, {}
        return values

    def put_back(self, values: dict[Key, Gathered]) -> None:
        with self.lock:
            for key, fresh in self._values.items():
                values[key] = merge(self._manifest.metrics[key[0]], values.get(key), fresh)
            self._values = values

    def unsaved(self, name: str, window: int, gathered: Gathered, run: Run) -> Unsaved:
        definition = self._manifest.metrics[name].id
        return Unsaved(name, definition, window, run.to, run.id, self.opt_outs, gathered)

    def forget(self) -> None:
        with self.lock:
            self._values, self.held, self._started = {}, {}, set()


def labels_key(labels: Labels) -> Hashable:
    return frozenset(labels.items())
