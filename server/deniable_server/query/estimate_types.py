"""The estimates in a reply. Readers import these types without numpy."""

from collections.abc import Iterable
from typing import Annotated, Literal, NotRequired, TypedDict, cast

_UNBIASED = "Unbiased, so a share can be below 0 or above 1."
_COUNT = "The device-windows that the share stands for."
_CONSISTENT = "The nearest share that is possible."
PARTS = ("estimates", "quantiles", "conversions", "active", "retention", "cohorts")
_IN_NOISE = "The share cannot be told from zero."
_P_VALUE = "Two-sided, for this value alone."
_SIGNIFICANT = "Allows for the number of values."


class Share(TypedDict):
    estimate: Annotated[float, _UNBIASED]
    stderr: float
    low: float
    high: float


class Interval(Share):
    name: str


class Estimate(Interval):
    """A MaybeEstimate that has its numbers."""

    count: NotRequired[float]
    consistent: NotRequired[float]
    in_noise: NotRequired[bool]


class Difference(Interval):
    """A MaybeDifference that has its numbers."""

    p_value: float
    significant: bool


class MaybeInterval(TypedDict):
    name: str
    estimate: Annotated[float | None, _UNBIASED]
    stderr: float | None
    low: float | None
    high: float | None


class MaybeEstimate(MaybeInterval):
    """A share or a mean. The numbers are null when `recorded` or `base` is in the noise."""

    count: NotRequired[Annotated[float | None, _COUNT]]
    consistent: NotRequired[Annotated[float | None, _CONSISTENT]]
    in_noise: NotRequired[Annotated[bool, _IN_NOISE]]


class MaybeDifference(MaybeInterval):
    """b - a. The numbers are null when a side's `recorded` or `base` is in the noise."""

    p_value: Annotated[float | None, _P_VALUE]
    significant: Annotated[bool, _SIGNIFICANT]


class Quantile(TypedDict):
    """An end of an interval that has no bound is null."""

    name: str
    q: float
    estimate: Annotated[float | None, "Interpolated within its bucket."]
    low: Annotated[float | None, "The interval is made of whole buckets, so it assumes no shape."]
    high: float | None
    censored: Annotated[bool, "It lies in an open bucket, so it has no estimate."]


class QuantileDifference(TypedDict):
    """b - a. The interval is made of whole buckets, and an end that has no bound is null."""

    name: str
    q: float
    estimate: Annotated[float | None, "Of the sides' estimates, which are interpolated."]
    low: float | None
    high: float | None
    censored: Annotated[bool, "A side's lies in an open bucket, so there is no estimate."]
    significant: Annotated[bool, "An edge lies between the two sides' intervals."]


# The share of the devices at one step that reached the next; null if the base is in the noise.
Conversion = TypedDict(
    "Conversion",
    {"from": str, "to": str, "estimate": float | None, "low": float | None, "high": float | None},
)


class ConversionDifference(Conversion):
    """b - a."""

    p_value: Annotated[float | None, _P_VALUE]
    significant: Annotated[bool, _SIGNIFICANT]


class Active(TypedDict):
    """The devices that ran in one window."""

    window: str
    devices: int
    new: Annotated[int | None, "Those that first ran in it; null with a `max_age` of 0."]
    running: Annotated[bool, "The window has not ended."]


class Retained(TypedDict):
    """Of some new devices, those that ran again `age` windows later."""

    age: int
    devices: int
    returned: int
    share: float


class Cohort(Retained):
    cohort: Annotated[str, "The window in which they first ran."]
    running: Annotated[bool, "More can still return."]


class Association(TypedDict):
    """The pairs that are clearly commoner, or rarer, than if the two sides were unrelated."""

    together: list[str]
    apart: list[str]


class Estimates(TypedDict):
    """What one pool of reports gives."""

    estimates: list[MaybeEstimate]
    detectable: NotRequired[
        Annotated[float, "About the smallest share that can be told from zero."]
    ]
    quantiles: NotRequired[list[Quantile]]
    conversions: NotRequired[Annotated[list[Conversion], "For a funnel, each step to the next."]]
    filled: NotRequired[Annotated[Share, "For a set, the devices with `max_items` or more."]]
    recorded: NotRequired[
        Annotated[Share, "The runs that recorded a value. The estimates are among those."]
    ]
    base: NotRequired[Annotated[Share, "Under `given`, the devices that have the given value."]]
    association: NotRequired[Association]
    devices: NotRequired[Annotated[int, "For presence, the mean over the windows that have ended."]]
    active: NotRequired[list[Active]]
    retention: NotRequired[
        Annotated[list[Retained], "Over the cohorts that have reached each age."]
    ]
    cohorts: NotRequired[list[Cohort]]
    tighter_in: NotRequired[
        Annotated[int | None, "The windows until the intervals halve; null if that takes devices."]
    ]
    notes: NotRequired[Annotated[list[str], "What to know when reading these estimates."]]


class Differences(TypedDict):
    """What two pools give when they are compared."""

    estimates: list[MaybeDifference]
    headline: NotRequired[Annotated[str, "The name that stands for the whole metric."]]
    quantiles: NotRequired[list[QuantileDifference]]
    below: NotRequired[Annotated[list[MaybeDifference], "In the share below each edge."]]
    shift: NotRequired[
        Annotated[
            Literal["higher", "lower", "mixed"] | None,
            "Which way b's values lie from a's, by the findings in `below`.",
        ]
    ]
    conversions: NotRequired[list[ConversionDifference]]


def known(rows: Iterable[MaybeEstimate]) -> list[Estimate]:
    return [cast(Estimate, row) for row in rows if row["estimate"] is not None]


def known_differences(rows: Iterable[MaybeDifference]) -> list[Difference]:
    return [cast(Difference, row) for row in rows if row["estimate"] is not None]
