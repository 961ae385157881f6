"""Write the vectors of a device's behaviour: `cd tests && python -m vectors.device_generate`.

budget.json and draws.json hold what the Python core decides, which an independent accountant
checks. behaviour.json holds the cases below, whose reports are written out and not computed.
"""

import json
from pathlib import Path
from random import Random

from deniable import Schema
from deniable_shared.core import draws
from deniable_shared.core.manifest import Manifest
from sdk.accountant import GAUSSIAN, Accountant, random_life, random_schema, span
from sdk.kit import (
    DAY,
    FLAG,
    HOUR,
    LETTER,
    MONDAY,
    NOON,
    PRESENCE,
    WEEK,
    Account,
    drawn,
    schema_text,
)

SECRET = bytes(range(16)).hex()
JANUARY, FEBRUARY, MARCH = (MONDAY + days * DAY for days in (-6, 25, 53))
TRUE, FALSE = [0], [1]
OLD, NEW, LINUX = {"version": "2.0"}, {"version": "2.1"}, {"platform": "linux"}


def charges():
    random = Random(12)
    renyi = {"epsilon": 4, "delta": 1e-6, "accounting": "renyi", "lifetime_epsilon": 4}
    schemas = [
        Schema.parse(schema_text({**renyi, "period": "month"}, a={**GAUSSIAN, "epsilon": 0.1})),
        Schema.parse(schema_text({**renyi, "period": "day"}, b=FLAG)),
        Schema.parse(schema_text({"epsilon": 24}, "hour", a=FLAG)),
        Schema.parse(schema_text({"epsilon": 12, "draws": 12}, "hour", 2, b=FLAG)),
        *(random_schema(random) for _ in range(30)),
    ]
    lives = [
        [(0, "a", JANUARY), *((1, "b", JANUARY + day * DAY) for day in range(1, 31))],
        *(random_life(random, schemas, 50) for _ in range(60)),
        # Long enough for old entries to be merged, and then the clock goes back over them.
        *(
            [(*wish, JANUARY + day * DAY + hour * HOUR) for hour in (0, 5) for day in range(130)]
            for wish in [(2, "a"), (3, "b")]
        ),
    ]
    cases, manifests = [], [schema.manifest() for schema in schemas]
    for life in lives:
        secret = random.randbytes(16).hex()
        account, accountant, steps = Account(secret), Accountant(), []
        for index, metric, window in life:
            if is_paid := account.charge(Manifest(manifests[index]), metric, window) is None:
                accountant.check(schemas[index], metric, window)
            steps.append([index, metric, window, is_paid, str(account.lifetime())])
        cases.append({"secret": secret, "steps": steps})
    return {"manifests": manifests, "cases": cases}


def lotteries():
    random, cases = Random(3), []
    metrics = {"a": FLAG, "B": {**FLAG, "weight": 3}, "c": {**FLAG, "weight": 2}}
    shapes = [("day", "year", 4), ("month", "year", 4), ("week", "month", 2), ("hour", "week", 9)]
    manifests = [
        Schema.parse(
            schema_text({"period": period, "draws": count}, window, 2, **metrics)
        ).manifest()
        for window, period, count in shapes
    ]
    for index, manifest in enumerate(map(Manifest, manifests)):
        for _ in range(12):
            secret, moment = random.randbytes(16), random.randrange(MONDAY, MONDAY + 1500 * DAY)
            turn = draws.turn_in(manifest, secret.hex(), span(manifest.window, moment)[0])
            picks = list(drawn(manifest, secret, moment).items())
            cases.append(
                {
                    "manifest": index,
                    "secret": secret.hex(),
                    "moment": moment,
                    "drawn": picks,
                    "turn": turn,
                }
            )
    return {"manifests": manifests, "cases": cases}


FAILED = {**FLAG, "epsilon": 20, "collect": "any", "if_unrecorded": False}
COUNT = {"type": "distribution", "edges": [1, 2, 3, 4], "epsilon": 20, "mechanism": "rr"}
STEPS = {"type": "funnel", "steps": list("abc"), "epsilon": 20, "mechanism": "rr"}
SCHEMAS = {
    "format 1": {"format": 1, "failed": FAILED},
    "failed": {"failed": FAILED},
    "count": {"count": {**COUNT, "collect": "sum"}},
    "last": {"last": {**LETTER, "collect": "last"}},
    "hidden first": {"letter": {**LETTER, "if_unrecorded": "a"}},
    "hidden last": {"letter": {**LETTER, "collect": "last", "if_unrecorded": "a"}},
    "funnel": {"step": STEPS},
    "hidden funnel": {"step": {**STEPS, "if_unrecorded": "a"}},
    "run": {
        "failed": {**FAILED, "scope": "run"},
        "count": {**COUNT, "collect": "sum", "scope": "run"},
    },
    "monthly run": {
        "window": "month",
        "budget": {"period": "year"},
        "last": {**LETTER, "collect": "last", "if_unrecorded": "a", "scope": "run"},
    },
    "run and presence": {"failed": {**FAILED, "scope": "run"}, "active": PRESENCE},
    "month": {
        "window": "month",
        "budget": {"period": "year"},
        "count": {**COUNT, "collect": "sum"},
    },
    "letter": {"letter": LETTER},
    "format 3": {"format": 3, "letter": {**LETTER, "collect": None}},
    "presence": {"letter": LETTER, "active": PRESENCE},
    "monthly presence": {"active": {**PRESENCE, "window": "month"}},
    "capped": {"budget": {"lifetime_epsilon": 20}, "letter": LETTER, "active": PRESENCE},
    "crosstab": {
        "pair": {
            "type": "crosstab",
            "rows": {"name": "plan", "values": ["free", "pro"]},
            "columns": {"name": "ms", "edges": [250, 500]},
            "epsilon": 20,
            "mechanism": "rr",
        }
    },
}


def run(schema, *steps, client="app", **options):
    """One client's whole life. Its steps leave out its name."""
    named = [[action, client, *rest] for action, *rest in steps]
    return [["start", client, schema, options], *named, ["close", client]]


def next_day(schema, *reports):
    """A run on the next day, and the reports of the first that have arrived by its end."""
    expected = [[MONDAY, *report] for report in reports]
    return [["at", NOON + DAY], *run(schema, client="later"), ["expect", expected]]


def present(schema, moment, window, age):
    return [["at", moment], *run(schema), ["expect", [[window, "active", {}, [age]]]]]


MONTHLY = Manifest(Schema.parse(schema_text(format=2, **SCHEMAS["monthly run"])).manifest())
MOMENT = draws.turn_in(MONTHLY, SECRET, FEBRUARY)[1]
NOTHING = ["expect", []]
RUNS = {
    "a failure stays with the version that failed": [
        *run("failed", ["record", "failed", True], labels=OLD),
        *run("failed", labels=NEW),
        *next_day("failed", ["failed", OLD, TRUE]),
    ],
    "a failure after an upgrade is not filed under the old version": [
        *run("failed", labels=OLD),
        *run("failed", ["record", "failed", True], labels=NEW),
        *next_day("failed", ["failed", OLD, FALSE]),
    ],
    "format 1 follows the same rule": [
        *run("format 1", ["record", "failed", True], labels=OLD),
        *run("format 1", labels=NEW),
        *next_day("format 1", ["failed", OLD, TRUE]),
    ],
    "the upgrade that brings format 2 keeps the old labels": [
        *run("format 1", ["record", "failed", True], labels=OLD),
        *run("failed", labels=NEW),
        *next_day("failed", ["failed", OLD, TRUE]),
    ],
    "setting an absent label is no change": [
        *run("failed", ["record", "failed", True], ["labels", LINUX], labels=OLD),
        *next_day("failed", ["failed", OLD | LINUX, TRUE]),
    ],
    "a later run that lacks a label still counts": [
        *run("failed", labels=OLD | LINUX),
        *run("failed", ["record", "failed", True], labels=OLD),
        *next_day("failed", ["failed", OLD | LINUX, TRUE]),
    ],
    "a window's first labels are those that it began with": [
        ["at", NOON - DAY],
        ["start", "app", "failed", {"labels": OLD}],
        ["at", NOON],
        ["record", "app", "failed", True],
        ["labels", "app", NEW],
        ["close", "app"],
        ["expect", [[MONDAY - DAY, "failed", OLD, FALSE]]],
        *next_day("failed", ["failed", OLD, TRUE]),
    ],
    "labels from before consent do not count": [
        *run(
            "failed",
            ["labels", NEW],
            ["enable"],
            ["record", "failed", True],
            labels=OLD,
            consent="opt-in",
        ),
        *next_day("failed", ["failed", NEW, TRUE]),
    ],
    "a sum holds only what was recorded under its first labels": [
        *run(
            "count",
            ["labels", OLD],
            ["record", "count", 1],
            ["labels", NEW],
            ["record", "count", 10],
            ["labels", OLD],
            ["record", "count", 1],
            ["labels", LINUX],
            ["record", "count", 10],
        ),
        *next_day("count", ["count", OLD, [2]]),
    ],
    "last brings its own labels": [
        *run("last", ["record", "last", "b"], ["labels", NEW], ["record", "last", "c"], labels=OLD),
        *next_day("last", ["last", NEW, [2]]),
    ],
    "with if_unrecorded, first is the first under the window's labels": [
        *run(
            "hidden first",
            ["labels", NEW],
            ["record", "letter", "b"],
            ["labels", OLD],
            ["record", "letter", "c"],
            ["record", "letter", "d"],
            labels=OLD,
        ),
        *next_day("hidden first", ["letter", OLD, [2]]),
    ],
    "with if_unrecorded, last does not move the labels": [
        *run(
            "hidden last",
            ["record", "letter", "b"],
            ["labels", NEW],
            ["record", "letter", "c"],
            labels=OLD,
        ),
        *next_day("hidden last", ["letter", OLD, [1]]),
    ],
    **{
        f"a {schema} takes its furthest step under any labels": [
            *run(
                schema,
                ["record", "step", "b"],
                ["labels", NEW],
                ["record", "step", "c"],
                ["record", "step", "a"],
                labels=OLD,
            ),
            *next_day(schema, ["step", OLD, [2]]),
        ]
        for schema in ("funnel", "hidden funnel")
    },
    "a run's reports leave when it ends, and not at a flush": [
        ["start", "app", "run", {}],
        *(["record", "app", "count", 1] for _ in range(3)),
        ["flush", "app"],
        NOTHING,
        ["close", "app"],
        ["expect", [[MONDAY, "failed", {}, FALSE], [MONDAY, "count", {}, [3]]]],
        *run("run", ["record", "failed", True], ["record", "count", 1]),
        *next_day("letter"),
    ],
    "one run answers for all of a window's metrics": [
        ["start", "first", "run", {"labels": OLD}],
        *run("run", ["record", "failed", True], ["record", "count", 2], labels=OLD | LINUX),
        NOTHING,
        ["record", "first", "count", 1],
        ["close", "first"],
        ["expect", [[MONDAY, "failed", OLD, FALSE], [MONDAY, "count", OLD, [1]]]],
    ],
    "presence waits for the run that answers, whoever else sends": [
        ["start", "first", "run and presence", {}],
        ["flush", "first"],
        *run("run and presence", ["flush"]),
        NOTHING,
        ["close", "first"],
        ["expect", [[MONDAY, "failed", {}, FALSE], [MONDAY, "active", {}, [0]]]],
    ],
    "a daily user answers in the run before the window's moment": [
        ["at", FEBRUARY - DAY],
        *run("monthly run", ["record", "last", "b"]),
        ["expect", [[JANUARY, "last", {}, [1]]]],
        *(
            step
            for day in range(FEBRUARY, MOMENT - DAY, DAY)
            for step in [["at", day], *run("monthly run")]
        ),
        NOTHING,
        ["at", MOMENT - MOMENT % DAY],
        *run("monthly run", ["record", "last", "c"]),
        ["expect", [[FEBRUARY, "last", {}, [2]]]],
    ],
    "an open client answers at its moment, for a day, with the last value that it held": [
        ["at", FEBRUARY - 2],
        *run("monthly run"),
        ["expect", [[JANUARY, "last", {}, [0]]]],
        ["at", FEBRUARY],
        ["start", "app", "monthly run", {}],
        ["record", "app", "last", "d"],
        ["at", MOMENT],
        ["flush", "app"],
        ["at", MOMENT + DAY - 1],
        ["flush", "app"],
        NOTHING,
        ["at", MOMENT + DAY],
        ["flush", "app"],
        ["expect", [[FEBRUARY, "last", {}, [3]]]],
    ],
    "a month's report outlives an absence of three months": [
        *run("month", ["record", "count", 1]),
        ["at", FEBRUARY + 119 * DAY],
        *run("month"),
        ["expect", [[JANUARY, "count", {}, [1]]]],
    ],
    "a month's report is dropped after 120 days, and a day's after 30": [
        *run("month", ["record", "count", 1]),
        *run("failed"),
        ["at", NOON + 31 * DAY],
        *run("letter", client="early"),
        ["expect", [[JANUARY, "count", {}, [1]]]],
        *run("month", ["record", "count", 1]),
        ["at", MARCH + 120 * DAY],
        *run("month"),
        NOTHING,
    ],
    **{
        f"age is corrected after a first run {when}": [
            *present("presence", wrong, wrong - 12 * HOUR, 0),
            *(
                step
                for age in range(3)
                for step in present("presence", NOON + age * DAY, MONDAY + age * DAY, age)
            ),
        ]
        for when, wrong in [("a year ahead", NOON + 365 * DAY), ("in 2000", 946_728_000)]
    },
    "a run that outlasts its window is two runs": [
        ["start", "app", "run", {}],
        ["record", "app", "failed", True],
        ["at", NOON + DAY],
        ["flush", "app"],
        ["expect", [[MONDAY, "failed", {}, TRUE]]],
        ["close", "app"],
        ["expect", [[MONDAY + DAY, "failed", {}, FALSE]]],
    ],
    "what a run saved goes after the window if it never ends": [
        ["start", "dead", "run", {}],
        ["record", "dead", "failed", True],
        ["flush", "dead"],
        ["kill", "dead"],
        *run("run"),
        NOTHING,
        *next_day("letter", ["failed", {}, TRUE]),
    ],
    "a month gathers until its last second": [
        ["at", JANUARY],
        *run("month", ["record", "count", 1]),
        ["at", FEBRUARY - 1],
        *run("month", ["record", "count", 1]),
        NOTHING,
        ["at", FEBRUARY],
        *run("month", ["record", "count", 3]),
        ["expect", [[JANUARY, "count", {}, [2]]]],
        ["at", MARCH],
        *run("month"),
        ["expect", [[FEBRUARY, "count", {}, [3]]]],
    ],
    "presence counts windows since the first run, once in each": [
        *present("presence", NOON, MONDAY, 0),
        *run("presence"),
        NOTHING,
        *present("presence", NOON + 2 * DAY, MONDAY + 2 * DAY, 2),
        *present("presence", NOON + WEEK, MONDAY + WEEK, 3),
        *present("presence", NOON - DAY, MONDAY - DAY, 0),
    ],
    "presence has a window of its own": [
        *present("monthly presence", FEBRUARY - 1, JANUARY, 0),
        *present("monthly presence", FEBRUARY, FEBRUARY, 1),
        ["at", MARCH - 1],
        *run("monthly presence"),
        NOTHING,
    ],
    "a ledger older than the metric reports earlier": [
        *run("letter"),
        *present("presence", NOON + DAY, MONDAY + DAY, 4),
    ],
    "age starts with consent": [
        *run("presence", ["disable"], consent="opt-in"),
        ["at", NOON + DAY],
        *run("presence", ["enable"], consent="opt-in"),
        ["expect", [[MONDAY + DAY, "active", {}, [0]]]],
    ],
    "presence takes the labels that are set by its first try": [
        *run("presence", ["record", "letter", "b"], ["labels", LINUX], ["flush"], ["labels", NEW]),
        ["expect", [[MONDAY, "active", LINUX, [0]], [MONDAY, "letter", {}, [1]]]],
    ],
    "presence goes on past the lifetime cap": [
        *run("capped", ["record", "letter", "b"]),
        ["expect", [[MONDAY, "active", {}, [0]], [MONDAY, "letter", {}, [1]]]],
        ["at", NOON + DAY],
        *run("capped", ["record", "letter", "b"]),
        ["expect", [[MONDAY + DAY, "active", {}, [1]]]],
    ],
    "a crosstab sends its pair": [
        *run("crosstab", ["record", "pair", {"plan": "pro", "ms": 300}]),
        ["expect", [[MONDAY, "pair", {}, [4]]]],
    ],
    "the host's no holds with no ledger": [
        *run("presence", ["record", "letter", "b"], answer=False),
        NOTHING,
    ],
    "the host's no erases what is unsent, and is not stored": [
        *run("failed", ["enable"], ["record", "failed", True]),
        *run("failed", answer=False),
        ["at", NOON + DAY],
        *run("letter", ["record", "letter", "b"], answer=True, consent="opt-in"),
        ["expect", [[MONDAY + DAY, "letter", {}, [1]]]],
    ],
    "the host's yes stands in for a missing answer, but not over a no": [
        *run("letter", ["record", "letter", "b"], answer=True, consent="opt-in"),
        ["expect", [[MONDAY, "letter", {}, [1]]]],
        ["at", NOON + DAY],
        *run("letter", ["record", "letter", "b"], ["disable"], consent="opt-in"),
        *run("letter", ["record", "letter", "b"], answer=True),
        NOTHING,
    ],
    "format 3 answers as the run ends, though nothing was recorded": [
        *run("format 3", ["flush"], labels=OLD),
        ["expect", [[MONDAY, "letter", OLD, [4]]]],
    ],
    "format 3 sends the last value under the run's first labels": [
        *run(
            "format 3",
            ["record", "letter", "a"],
            ["record", "letter", "b"],
            ["labels", NEW | LINUX],
            ["record", "letter", "c"],
            labels=OLD,
        ),
        ["expect", [[MONDAY, "letter", OLD | LINUX, [1]]]],
    ],
    "enable replaces the host's no": [
        *run("letter", ["enable"], ["record", "letter", "b"], answer=False),
        ["expect", [[MONDAY, "letter", {}, [1]]]],
    ],
}


def runs():
    schemas = {name: schema_text(**{"format": 2, **keys}) for name, keys in SCHEMAS.items()}
    return {
        "secret": SECRET,
        "schemas": schemas,
        "manifests": {name: Schema.parse(text).manifest() for name, text in schemas.items()},
        "cases": [{"name": name, "steps": [["at", NOON], *steps]} for name, steps in RUNS.items()],
    }


def write(name, content):
    """A line for each case."""
    cases = ",\n".join(json.dumps(case, separators=(",", ":")) for case in content.pop("cases"))
    Path(__file__).with_name(name).write_text(
        f'{json.dumps(content)[:-1]},\n"cases":[\n{cases}\n]}}\n'
    )


if __name__ == "__main__":
    write("budget.json", charges())
    write("draws.json", lotteries())
    write("behaviour.json", runs())
