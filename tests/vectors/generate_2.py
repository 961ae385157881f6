"""Write the vectors of schema format 2: `cd tests && python -m vectors.generate_2`.

Like the others, these files are a contract. Run this to add cases; an old one must not change.
"""

import json
import random
import re
from pathlib import Path

from deniable import Schema
from deniable_shared.definition import Definition
from deniable_shared.summary import summary
from support.schemas import EXAMPLE_KEYS, HEADER_2, drawn_header, metric_toml
from vectors.generate import NAN, as_text, case

HERE = Path(__file__).parent
PAIRS = [["free", 0], ["pro", 250], ["pro", 1e9], {"plan": "free", "startup": 499.5}]
NOT_PAIRS = [["team", 1], ["pro", NAN], ["pro"], ["pro", 1, 2], {"plan": "pro"}, "ab", None]
WIDE = {
    "rows": {"name": "size", "edges": list(range(9))},
    "columns": {"name": "os", "values": ["1", "2", "true", "rest"], "other": "rest"},
}
METRICS = {
    "funnel": ({"type": "funnel"}, ["opened", "paid", "left", 1, None]),
    "funnel_run": (
        {"type": "funnel", "steps": list(range(12)), "if_unrecorded": 0, "scope": "run"},
        [0, "11", 5.0],
    ),
    "crosstab": ({"type": "crosstab", "epsilon": 4}, PAIRS + NOT_PAIRS),
    "crosstab_wide": (
        {"type": "crosstab", **WIDE, "epsilon": 2, "if_unrecorded": [0, "rest"]},
        [[-1, 1], [3.5, True], [99, "unlisted"], [1, None]],
    ),
    "presence": ({"type": "presence", "window": "month"}, [0, None]),
    "presence_plain": ({"type": "presence", "max_age": 0}, [True]),
}
AGES = [-2, 0, 1, 2, 3, 400, None]
PATTERNS = {
    r"\d+\.\d+": ["1.2", "10.20", "1.", "1.2.3", "\u0661.\u0662", "1x2"],
    r"(\w+[.-]?)+": ["2.4.0-rc1", "2..4", "a", "-a", "2.4.0-abc+dirty"],
    r"(\d+\.?)+": ["1.2.3", "1.2.", "1..2", "123x"],
    r"^v?\d{1,3}(?:\.\d{2,}){2}$": ["v1.22.333", "1.22.33", "1234.22.33", "1.2.33", "1.22"],
    r"[^\W\d]\S*?|[\]\-a-c]+": ["a b", "x\u00e9", "9", "]-b", "\u00e9"],
    r"(a|ab)(c|bcd)(d*)": ["abcd", "acd", "abc", "abd"],
    r"(a*)*b|(|c){3}d": ["aab", "b", "ccd", "ccccd", "aa"],
    r".{2}": ["\U0001f600\u00e9", "\U0001f600", "abc"],
    r"a\-b\_\ c\s": ["a-b_ c ", "a-b_ c"],
}
# These would keep a backtracking engine busy for years. None matches.
SLOW = {
    r"(\w+[.-]?)+": "2.4.0-" + "0123456789abcdef0123456789abcdef01234567" + "+dirty",
    r"(\d+\.?)+": "1" * 63 + "x",
    r"(((a*)*)*)*b": "a" * 64,
    r"(a{1,30}){1,30}b": "a" * 64,
    r"\w*\w*\w*\w*\w*\w*\w*\w*\w*\w*!": "a" * 64,
}


def cell_vectors():
    definitions, cases, ages = [], [], []
    for name, (keys, values) in METRICS.items():
        header = drawn_header(2) if name == "crosstab" else HEADER_2
        schema = Schema.parse(header + metric_toml(name, **{**EXAMPLE_KEYS[keys["type"]], **keys}))
        definition, source = schema.definition(name), random.Random(name)
        definitions.append(definition.to_json())
        cases += [case(schema, name, value, source) for value in values for _ in range(2)]
        if definition.is_presence:
            ages += [
                {"definition": name, "age": age, "cells": definition.randomize(age)} for age in AGES
            ]
    return {"definitions": definitions, "cases": cases, "ages": ages}


def pattern_vectors():
    cases = [
        {"pattern": pattern, "value": text, "allowed": bool(re.fullmatch(pattern, text, re.ASCII))}
        for pattern, texts in PATTERNS.items()
        for text in texts
    ]
    slow = [{"pattern": pattern, "value": text, "allowed": False} for pattern, text in SLOW.items()]
    return {"cases": cases + slow}


def summary_vectors():
    cases = []
    for file in ("cells.json", "cells-2.json"):
        vectors = json.loads((HERE / file).read_text())
        for stored in vectors["definitions"]:
            definition, name = Definition.from_json(stored), stored["name"]
            reports = [*vectors["cases"], *vectors.get("ages", ())]
            found = [
                each["cells"] for each in reports if each["definition"] == name and each["cells"]
            ]
            by_text = {summary(definition, cells): cells for cells in found}
            for text, cells in list(by_text.items())[:4]:
                cases.append({"file": file, "definition": name, "cells": cells, "summary": text})
    return {"cases": cases}


if __name__ == "__main__":
    (HERE / "cells-2.json").write_text(as_text(cell_vectors()))
    (HERE / "patterns.json").write_text(as_text(pattern_vectors()))
    (HERE / "summaries.json").write_text(as_text(summary_vectors()))
