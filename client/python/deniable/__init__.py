"""Telemetry with local differential privacy.

A run with nothing to do should cost nothing. So this module, and those that it imports at once,
load no schema code, no SQLite and not even `typing`.
"""

from deniable import process
from deniable.client import Client
from deniable_shared.errors import DeniableError, SchemaError, UnknownMetric, UnusableValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deniable.inspection import inspect
    from deniable.statuses import BudgetStatus, Inspection, PendingReport, SentReport
    from deniable_shared.schema import Schema
else:
    _LOADED_ON_USE = {
        "BudgetStatus": "deniable.statuses",
        "Inspection": "deniable.statuses",
        "PendingReport": "deniable.statuses",
        "Schema": "deniable_shared.schema",
        "SentReport": "deniable.statuses",
        "inspect": "deniable.inspection",
    }

    def __getattr__(name):
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module 'deniable' has no attribute '{name}'")
        return getattr(process.load(_LOADED_ON_USE[name]), name)

    def __dir__():
        return sorted({*globals(), *_LOADED_ON_USE})


__all__ = [
    "BudgetStatus",
    "Client",
    "DeniableError",
    "Inspection",
    "PendingReport",
    "Schema",
    "SchemaError",
    "SentReport",
    "UnknownMetric",
    "UnusableValue",
    "inspect",
]
