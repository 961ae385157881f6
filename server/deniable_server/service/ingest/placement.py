"""Where a batch counts: its window and its labels, checked against the app's schemas."""

import time
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from deniable_server.service.api_error import ApiError
from deniable_server.service.ingest import limits
from deniable_server.service.ingest.reports import Unregistered
from deniable_server.store.registry import App
from deniable_shared.labels import ABSENT, OTHER
from deniable_shared.windows import end_of, start_of

_LONGER_THAN_ANY_WINDOW = 366 * 86_400


def window_end(spans: Collection[str], window: int, closed_until: Callable[[str], int]) -> int:
    """The end of a window that takes reports. `spans` are those of the batch's definitions."""
    if len(spans) > 1:
        raise ApiError(400, "bad_window", "a batch's definitions must share a window length")
    (span,) = spans
    ahead, oldest_accepted = window - time.time(), closed_until(span)
    if ahead > limits.ACCEPTED_AHEAD_SECONDS:
        # With a 409 the device keeps the batch, and it counts once its window is near.
        status = 409 if ahead <= limits.RETRIED_AHEAD_SECONDS else 422
        message = f"the window starts {ahead / 3600:,.0f} hours in the future; check the clock"
        raise ApiError(status, "future_window", message)
    if window < oldest_accepted - _LONGER_THAN_ANY_WINDOW:  # and perhaps outside the calendar
        raise too_old()
    start, end = _bounds(span, window)
    if end <= oldest_accepted:
        raise too_old()
    if start != window:
        raise ApiError(400, "bad_window", f"'window' must be the start of a UTC {span}")
    return end


def too_old() -> ApiError:
    return ApiError(422, "window_too_old", "the window is too old to take more reports")


def checked_labels(
    app: App, sent: tuple[tuple[str, str], ...]
) -> tuple[Mapping[str, str], Mapping[str, int]]:
    """The labels that are set, and the `max_values` of those that only a pattern allows."""
    caps = {}
    for name, value in sent:
        if name not in app.labels:
            raise Unregistered("label", name)
        if value in (ABSENT, OTHER):
            continue
        allowing = [rule.max_values for rule in app.labels[name] if rule.allows(value)]
        if not allowing:
            # A device sends (other) for what its own schema lacks, so its schema is newer.
            raise Unregistered("label", f"{name}={value}")
        if None not in allowing and allowing[0]:
            caps[name] = allowing[0]
    return {name: value for name, value in sent if value != ABSENT}, caps


@lru_cache(4096)
def _bounds(span: str, moment: int) -> tuple[int, int]:
    return start_of(span, moment), end_of(span, moment)
