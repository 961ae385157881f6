"""What a site shows of a presence metric, worked out from its published counts alone."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from deniable_server.query.estimate_types import Retained
from deniable_server.query.flat import Rows
from deniable_server.tools.publish.figures import Figure
from deniable_shared.windows import index_of

PARTS = ("active", "retention", "labels")
# The noise of a smaller cohort's counts would show in its share.
_LEAST_COHORT = 30


def retention(figures: Iterable[Figure]) -> list[Retained]:
    ages = {
        index_of(figure["window"], datetime.fromisoformat(each["window"]).timestamp()): each["ages"]
        for figure in figures
        for each in figure["windows"]
    }
    started, returned = Counter[int](), Counter[int]()
    for window, counts in ages.items():
        for age, back in enumerate(counts):
            if age and (first := ages.get(window - age)):
                started[age] += first[0]
                returned[age] += back
    return [
        {
            "age": age,
            "devices": size,
            "returned": returned[age],
            "share": min(returned[age] / size, 1),
        }
        for age, size in sorted(started.items())
        if size >= _LEAST_COHORT
    ]


def shares(figure: Figure) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    """For each label, its values by their share of devices, the largest first."""
    for label, devices in figure["labels"].items():
        if total := sum(devices.values()):
            yield label, [(value, n / total) for value, n in Counter(devices).most_common() if n]


def csv_rows(figures: dict[str, Figure], part: str) -> Rows:
    if part == "retention":
        return Rows(("age", "devices", "returned", "share"), iter(retention(figures.values())))
    if part == "active":
        windows = (each for figure in figures.values() for each in figure["windows"])
        return Rows(
            ("window", "devices", "new"),
            ({**each, "new": next(iter(each["ages"]), None)} for each in windows),
        )
    return Rows(
        ("month", "label", "value", "share"),
        (
            {"month": month, "label": label, "value": value, "share": share}
            for month, figure in figures.items()
            for label, values in shares(figure)
            for value, share in values
        ),
    )
