"""The parts of a reply in words, for every place that shows one."""

from collections.abc import Callable
from math import floor, log10

from deniable_server.query.estimate_types import Conversion, Interval, Quantile
from deniable_server.query.replies import Heading, QueryReply
from deniable_server.text.tables import printable
from deniable_shared.metric_types import TYPES
from deniable_shared.number_text import counted, significant

MOST_ROWS = 30
MIN_REPORTS = 30  # below this, an estimate misleads more than it tells
QUANTILE_CAVEAT = (
    "A quantile is interpolated within its bucket. Its interval spans whole buckets, so it holds "
    "whatever their shape."
)
NOTHING = "Nothing to estimate yet."
NOISY_BASE = "its base is in the noise"


def formatter(metric_type: str, stderr: float) -> Callable[[float], str]:
    return rounding_writer(stderr, is_share=not TYPES[metric_type].estimates_means)


def rounding_writer(stderr: float, is_share: bool) -> Callable[[float], str]:
    """Writes means as numbers and shares as percentages, to the digits that the error allows."""
    scale, suffix = (100, "%") if is_share else (1, "")
    decimals = min(max(1 - floor(log10(stderr * scale)), 0), 12) if stderr else 1
    return lambda value: f"{value * scale:z,.{decimals}f}{suffix}"


def heading(reply: QueryReply) -> str:
    return f"{title(reply)}, {reports_text(reply['reports'])}"


def title(reply: Heading) -> str:
    unit = f" ({reply['unit']})" if reply["unit"] else ""
    name = printable(f"{reply['metric']}{unit}: {reply['type']}")
    if reply["type"] == "presence":
        return f"{name}, counted exactly"
    # An older aggregator sends neither `epsilons` nor `rate`.
    *lower, highest = reply.get("epsilons") or [reply["epsilon"]]
    epsilon = f"{lower[0]:g} to {highest:g}" if lower else f"{highest:g}"
    rate = reply.get("rate") or 1
    drawn = f", drawn in 1 {reply['window']} of {number_text(1 / rate)}" if rate < 1 else ""
    return f"{name} by {reply['mechanism']}, epsilon {epsilon}{drawn}"


def reports_text(count: int) -> str:
    return counted(count, "report")


def nothing_text(reply: QueryReply) -> str:
    # Only a metric whose values are discovered can have reports and no estimate.
    return "No string stands out from the noise yet." if reply["reports"] else NOTHING


def name_header(reply: Heading) -> str:
    return "value" if reply["type"] != "presence" else f"age in {reply['window']}s"


def interval_header(reply: Heading) -> list[str]:
    return ["estimate", "stderr", f"{reply['confidence'] * 100:g}% interval"]


def interval_cells(metric_type: str, estimate: Interval) -> list[str]:
    show = formatter(metric_type, estimate["stderr"])
    span = f"{show(estimate['low'])} to {show(estimate['high'])}"
    return [show(estimate["estimate"]), show(estimate["stderr"]), span]


def conversion_cells(metric_type: str, conversion: Conversion) -> list[str]:
    """The estimate and its interval."""
    estimate, low, high = conversion["estimate"], conversion["low"], conversion["high"]
    if estimate is None or low is None or high is None:
        return ["-", NOISY_BASE]
    show = formatter(metric_type, (high - low) / 4)
    return [show(estimate), f"{show(low)} to {show(high)}"]


def quantile_cells(quantile: Quantile) -> list[str]:
    """The estimate and its interval. In an open bucket, the estimate is that bucket's edge."""
    low, high = quantile["low_edge"], quantile["high_edge"]
    if not quantile["censored"]:
        return [number_text(quantile["estimate"]), span_text(low, high)]
    if low is None and high is None:
        return ["unknown", span_text(low, high)]
    side = "below" if low is None else "at least"
    if quantile["estimate"] not in (low, high):
        side = f"perhaps {side}"
    return [f"{side} {quantile['estimate']:,.15g}", span_text(low, high)]


def quantile_text(quantile: Quantile) -> str:
    return "{} ({})".format(*quantile_cells(quantile))


def span_text(low: float | None, high: float | None) -> str:
    if low is None:
        return "anywhere" if high is None else f"up to {high:,.15g}"
    return f"{low:,.15g} or more" if high is None else f"{low:,.15g} to {high:,.15g}"


def number_text(number: float) -> str:
    return significant(number, 4)
