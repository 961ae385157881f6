"""The parts of a reply in words, for every place that shows one."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from math import floor, log10

from deniable_server.query.estimate_types import (
    Active,
    Association,
    Conversion,
    Interval,
    Quantile,
    Retained,
)
from deniable_server.query.replies import Heading, QueryReply, Section
from deniable_server.text.tables import printable
from deniable_shared.metric_types import TYPES
from deniable_shared.number_text import counted, significant

MOST_ROWS = 30
MIN_REPORTS = 30  # below this, an estimate misleads more than it tells
QUANTILE_CAVEAT = (
    "A quantile is interpolated within its bucket. Its interval spans whole buckets, so it holds "
    "whatever their shape."
)
_VAGUE_WIDTH = 0.5
NOTHING = "Nothing to estimate yet."
ANY_LOOKS = (
    "These intervals and tests hold however often they are read, and for a year if the range "
    "moves on."
)
NOISY_BASE = "its base is in the noise"


def formatter(metric_type: str, stderr: float) -> Callable[[float], str]:
    return rounding_writer(stderr, is_share=not TYPES[metric_type].estimates_means)


def rounding_writer(stderr: float, is_share: bool) -> Callable[[float], str]:
    """Writes means as numbers and shares as percentages, to the digits that the error allows."""
    scale, suffix = (100, "%") if is_share else (1, "")
    decimals = min(max(1 - floor(log10(stderr * scale)), 0), 12) if stderr else 1
    return lambda value: f"{value * scale:z,.{decimals}f}{suffix}"


def heading(reply: QueryReply) -> str:
    if "devices" in reply:
        return f"{title(reply)}, {counted(reply['devices'], 'device')} a {reply['window']}"
    return f"{title(reply)}, {reports_text(reply['reports'])}"


def title(reply: Heading) -> str:
    unit = f" ({reply['unit']})" if reply["unit"] else ""
    name = printable(f"{reply['metric']}{unit}: {reply['type']}")
    if reply["type"] == "presence":
        return f"{name}, counted exactly"
    *lower, highest = reply["epsilons"] or [reply["epsilon"]]
    epsilon = f"{lower[0]:g} to {highest:g}" if lower else f"{highest:g}"
    rate = reply["rate"] or 1
    drawn = f", drawn in 1 {reply['window']} of {number_text(1 / rate)}" if rate < 1 else ""
    return f"{name} by {reply['mechanism']}, epsilon {epsilon}{drawn}"


def reports_text(count: int) -> str:
    return counted(count, "report")


def nothing_text(reply: QueryReply) -> str:
    # Only a metric whose values are discovered can have reports and no estimate.
    if reply["estimates"]:
        return "No estimate."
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
    is_vague = "p_value" not in conversion and not is_sound(conversion)
    return [show(estimate), f"{show(low)} to {show(high)}{', in the noise' if is_vague else ''}"]


def is_sound(conversion: Conversion) -> bool:
    estimate, low, high = conversion["estimate"], conversion["low"], conversion["high"]
    if estimate is None or low is None or high is None:
        return False
    return 0 <= estimate <= 1 and high - low <= _VAGUE_WIDTH


def weakest_step_text(section: Section) -> str:
    """Where a funnel loses the largest part of those who get there."""
    sound = sorted(filter(is_sound, section["conversions"]), key=lambda each: each["estimate"] or 0)
    if not sound:
        return "No step's loss stands out from the noise yet."
    worst, *others = sound
    is_clear = all((worst["high"] or 0) < (each["low"] or 0) for each in others)
    among = "" if len(sound) == len(section["conversions"]) else " of those that can be read"
    lost = 1 - (worst["estimate"] or 0)
    return printable(
        f"The step from {worst['from']} to {worst['to']} "
        f"{'loses' if is_clear else 'seems to lose'} "
        f"most{among}: {lost:.0%} stop there."
    )


def association_text(association: Association) -> str:
    if not any(association.values()):
        return "The two sides show no sign of going together. A weak link could hide in the noise."
    parts = [
        f"{', '.join(pairs[:3]).replace('|', ' with ')} {'is' if len(pairs) == 1 else 'are'} {how}"
        for how, pairs in (("commoner", association["together"]), ("rarer", association["apart"]))
        if pairs
    ]
    return printable(f"The two sides go together: {' and '.join(parts)} than by chance.")


def tighter_text(section: Section, window: str) -> str:
    if windows := section.get("tighter_in"):
        return f"About {counted(windows, 'more ' + window)} like these would halve the intervals."
    return "Waiting will not halve the intervals; that takes about four times the devices."


def change_text(active: Sequence[Active], window: str) -> str:
    """Between the last two windows that have ended. A day is set beside the same day a week ago."""
    ended = {datetime.fromisoformat(each["window"]): each for each in active if not each["running"]}
    if len(ended) < 2:
        return ""
    *_, previous, last = ended
    if window == "day" and last - timedelta(7) in ended:
        previous = last - timedelta(7)
    now, then = ended[last]["devices"], ended[previous]["devices"]
    size = f"{abs(now / then - 1):.1%}"
    change = "No change" if size == "0.0%" else f"{'Up' if now > then else 'Down'} {size}"
    since = {"month": "in %B %Y", "week": "in the week of %Y-%m-%d"}.get(window, "on %Y-%m-%d")
    return f"{change} from {then:,} {previous.strftime(since)}."


def retention_text(retention: Sequence[Retained], window: str) -> str:
    rows = {each["age"]: each for each in (*retention[:1], *retention[-1:])}.values()
    parts = [f"{each['share']:.0%} run {counted(each['age'], window)} later" for each in rows]
    return f"Of new devices, {' and '.join(parts)}." if parts else ""


def quantile_cells(quantile: Quantile) -> list[str]:
    """The estimate and its interval."""
    estimate = (
        "past the edges" if quantile["estimate"] is None else number_text(quantile["estimate"])
    )
    return [estimate, span_text(quantile["low"], quantile["high"])]


def quantile_text(quantile: Quantile) -> str:
    return "{} ({})".format(*quantile_cells(quantile))


def span_text(low: float | None, high: float | None) -> str:
    if low is None:
        return "anywhere" if high is None else f"up to {high:,.15g}"
    return f"{low:,.15g} or more" if high is None else f"{low:,.15g} to {high:,.15g}"


def number_text(number: float) -> str:
    return significant(number, 4)
