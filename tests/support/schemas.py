"""Small schemas for tests."""

import json

from deniable import Schema
from deniable_shared.metric_types import TYPES, MetricType, Presence

HEADER = 'format = 1\napp = "notes"\nwindow = "day"\n[budget]\nepsilon = 1000\nperiod = "day"\n'

HEADER_2 = HEADER.replace("format = 1", "format = 2")
# For each metric type, the keys of a small metric.
EXAMPLE_KEYS = {
    "boolean": {},
    "category": {"values": ["light", "dark", "custom"]},
    "number": {"range": [0, 10]},
    "distribution": {"edges": [1, 10, 100]},
    "vector": {"size": 3, "range": [0, 1]},
    "set": {"values": ["add", "list", "sync"], "max_items": 2},
    "string": {"max_length": 6, "alphabet": "abcdef"},
    "presence": {"max_age": 3},
    "funnel": {"steps": ["opened", "signed_up", "paid"]},
    "crosstab": {
        "rows": {"name": "plan", "values": ["free", "pro"]},
        "columns": {"name": "startup", "edges": [250, 500]},
    },
}


def metric_toml(name="m", **keys):
    """A metric's table; `collect` and `epsilon` have defaults, and None leaves a key out."""
    kind = TYPES.get(keys["type"], MetricType)
    defaults = {"collect": "first" if kind.collects else None, "epsilon": 1.0}
    keys = keys if kind is Presence else {**defaults, **keys}
    lines = [f"{key} = {toml_value(value)}" for key, value in keys.items() if value is not None]
    return "\n".join([f"[metrics.{name}]", *lines, ""])


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml_value(it)}" for key, it in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def drawn_header(draws=4, epsilon=8, period="year", window="day", **budget):
    """The top of a format 2 schema with draws."""
    budget = toml_value({"epsilon": epsilon, "period": period, "draws": draws, **budget})
    return f'format = 2\napp = "notes"\nwindow = "{window}"\nbudget = {budget}\n'


def one_metric(**keys):
    """A schema whose only metric is `m`, in the first format that has its type."""
    header = HEADER_2 if TYPES.get(keys["type"], MetricType).first_format > 1 else HEADER
    return Schema.parse(header + "delta = 0.1\n" + metric_toml(**keys))


def definition(**keys):
    return one_metric(**keys).definition("m")


def numerals(count):
    return [str(index) for index in range(count)]
