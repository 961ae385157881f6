"""What the query routes answer with. The OpenAPI document is derived from these types."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from deniable_server.query.estimate_types import Differences, Estimates

Rate = Annotated[
    float | None,
    "The chance that a window of a device is drawn to report: 1 without draws, and null under "
    "`when_short`.",
]


class AppName(TypedDict):
    name: str


class Apps(TypedDict):
    """The registered apps, in name order."""

    apps: list[AppName]


class About(TypedDict):
    """What a reader must know about a metric before reading its numbers."""

    app: str
    metric: str
    type: str
    description: str
    unit: str | None
    window: str
    collect: str | None
    mechanism: str
    epsilon: Annotated[float, "For one report."]
    delta: float
    rate: Rate


class ListedMetric(About):
    name: str


class ListedLabel(TypedDict):
    name: str
    values: list[str]
    pattern: str | None


class Listing(TypedDict):
    """The labels and metrics of every schema that an app has registered."""

    app: str
    labels: list[ListedLabel]
    metrics: list[ListedMetric]


class Manifests(TypedDict):
    """Every schema that an app has registered, with its mechanisms resolved, oldest first."""

    app: str
    schemas: list[dict[str, Any]]


class DefinitionRow(TypedDict):
    """One of a metric's definitions, and its reports among those selected."""

    id: str
    reports: int
    included: Annotated[bool, "Whether the estimates count its reports."]
    mechanism: str
    epsilon: float
    first_window: str | None
    last_window: str | None
    since: Annotated[str | None, "Its first window with reports, whatever the filters."]
    delta: float
    rate: Rate
    description: str
    differences: Annotated[list[str], "How its meaning and the one on view differ, in words."]


class Section(Estimates):
    """Some reports, and what is estimated from them."""

    reports: int
    windows: Annotated[int, "How many have reports."]
    complete: Annotated[bool, "No more reports can arrive."]


class Group(Section):
    key: Annotated[dict[str, str], "For each `by`, the label's value or the start of the span."]


class Side(Section):
    """All the reports that a query, or one side of a comparison, selects."""

    definitions: Annotated[list[DefinitionRow], "Newest first."]
    unlabelled: Annotated[
        dict[str, int], "Reports that the label filter misses, as `(few)` or `(capped)`."
    ]
    unusual: Annotated[list[str], "The windows whose reports may be fake. `notes` say why."]


class Heading(About):
    """What both kinds of reply say of the metric and of the request."""

    confidence: float
    epsilons: Annotated[list[float], "Those of the reports that are counted, ascending."]
    is_newest: Annotated[bool, "Whether the meaning on view is the metric's newest."]
    changes: Annotated[list[str], "What differs among the definitions that are merged, in words."]


class QueryReply(Heading, Side):
    """A metric's estimates."""

    groups: NotRequired[list[Group]]


class Comparison(Heading, Differences):
    """The difference b - a, with each side's own estimates."""

    looks: Literal["one", "any"]
    compares: Annotated[
        Literal["labels", "periods"], "Labels are compared within each window that both sides have."
    ]
    notes: list[str]
    a: Side
    b: Side


class AppEstimates(TypedDict):
    """The estimates of all of an app's metrics, by name."""

    app: str
    metrics: dict[str, QueryReply]
