"""A query's or a comparison's reply, for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from deniable_server.query.estimate_types import (
    Active,
    ConversionDifference,
    MaybeDifference,
    MaybeEstimate,
    QuantileDifference,
    known,
    known_differences,
)
from deniable_server.query.recorded import recorded_note
from deniable_server.query.replies import Comparison, Heading, QueryReply, Section, Side
from deniable_server.text.reply_text import (
    ANY_LOOKS,
    MIN_REPORTS,
    MOST_ROWS,
    NOISY_BASE,
    NOTHING,
    QUANTILE_CAVEAT,
    association_text,
    change_text,
    conversion_cells,
    formatter,
    heading,
    interval_cells,
    interval_header,
    name_header,
    nothing_text,
    number_text,
    quantile_cells,
    quantile_text,
    reports_text,
    retention_text,
    span_text,
    tighter_text,
    title,
    weakest_step_text,
)
from deniable_server.text.tables import printable, text_table

_Row = TypeVar("_Row", MaybeEstimate, MaybeDifference)
# A section, after the cells that name it.
_Keyed = Sequence[tuple[list[str], Section]]

_SHIFTS = {
    "higher": "The values are higher in b.",
    "lower": "The values are lower in b.",
    "mixed": "The values moved both ways.",
}


def query_table(reply: QueryReply) -> str:
    groups = reply.get("groups", [])
    keys = [*groups[0]["key"], "reports"] if groups else []
    sections: _Keyed = [
        ([*map(_short, group["key"].values()), f"{group['reports']:,}"], group) for group in groups
    ] or [([], reply)]
    if reply["type"] == "presence":
        lines = [heading(reply), *_presence_lines(reply, keys, sections)]
        return "\n".join([*lines, *_caveats(reply, reply["notes"], [reply])])
    lines, notes = [heading(reply)], reply["notes"]
    if any(recorded_note(reply)):
        lines, notes = [*lines, notes[0]], notes[1:]
    lines.append(_estimates_table(reply, keys, sections) or nothing_text(reply))
    if 0 < reply["reports"] < MIN_REPORTS:
        lines.append(f"With fewer than {MIN_REPORTS} reports, this is almost all noise.")
    if (recorded := reply.get("recorded")) and notes is reply["notes"]:
        lines.append(
            f"Among the runs that recorded a value, {min(recorded['estimate'], 1):.0%} of all."
        )
    lines += _cut_note(len(reply["estimates"]))
    if base := reply.get("base"):
        show = formatter(reply["type"], base["stderr"])
        span = f"{show(base['low'])} to {show(base['high'])}"
        lines.append(
            f"The devices with the given value are {show(base['estimate'])} of all ({span})."
        )
    lines += _conversion_lines(reply, keys, sections)
    lines += _quantile_lines(reply, keys, sections)
    if reply.get("conversions"):
        lines.append(weakest_step_text(reply))
    if "association" in reply:
        lines.append(association_text(reply["association"]))
    if known(reply["estimates"]):
        lines.append(tighter_text(reply, reply["window"]))
    lines += _caveats(reply, notes, [reply])
    return "\n".join(lines)


def comparison_table(reply: Comparison) -> str:
    header, kind = interval_header(reply), reply["type"]
    rows = [[each["name"], *_difference_cells(kind, each)] for each in _largest(reply["estimates"])]
    lines = [
        title(reply),
        f"b - a, from {reply['b']['reports']:,} and {reply['a']['reports']:,} reports",
        text_table([name_header(reply), *header, ""], rows) if rows else NOTHING,
        *_cut_note(len(reply["estimates"])),
    ]
    if conversions := reply.get("conversions"):
        rows = [
            [each["from"], each["to"], *conversion_cells(kind, each), _test_remark(each)]
            for each in conversions
        ]
        lines += ["", text_table(["from", "to", "conversion", header[-1], ""], rows)]
    lines += map(_quantile_difference_text, reply.get("quantiles", ()))
    if shift := reply.get("shift"):
        lines.append(_SHIFTS[shift])
    if reply["looks"] == "any" and reply["estimates"]:
        lines.append(ANY_LOOKS)
    lines += _caveats(reply, reply.get("notes", ()), [reply["a"], reply["b"]])
    return "\n".join(lines)


def _presence_lines(reply: QueryReply, keys: Sequence[str], sections: _Keyed) -> Iterator[str]:
    window, keys = reply["window"], keys[:-1]
    rows = [
        [
            *key[:-1],
            _short(each["window"]),
            f"{each['devices']:,}",
            _new(each),
            "so far" * each["running"],
        ]
        for key, section in sections
        for each in section["active"][-MOST_ROWS:]
    ]
    yield text_table([*keys, f"{window} from", "devices", "new", ""], rows) if rows else NOTHING
    if any(len(section["active"]) > MOST_ROWS for _, section in sections):
        yield f"The last {MOST_ROWS} {window}s; --format csv --part active has all."
    yield from filter(None, [change_text(reply["active"], window)])
    rows = [
        [*key[:-1], str(each["age"]), f"{each['share']:.1%}", f"{each['devices']:,}"]
        for key, section in sections
        for each in section["retention"][:MOST_ROWS]
    ]
    if rows:
        yield from ("", text_table([*keys, f"{window}s later", "retained", "of new devices"], rows))
        yield from filter(None, [retention_text(reply["retention"], window)])


def _new(active: Active) -> str:
    return "-" if active["new"] is None else f"{active['new']:,}"


def _estimates_table(reply: QueryReply, keys: Sequence[str], sections: _Keyed) -> str | None:
    kind, header = reply["type"], [*interval_header(reply), ""]
    rows = [
        [*key, each["name"], *_estimate_cells(kind, each)]
        for key, section in sections
        for each in _largest(section["estimates"])
    ]
    return text_table([*keys, name_header(reply), *header], rows) if rows else None


def _conversion_lines(reply: QueryReply, keys: Sequence[str], sections: _Keyed) -> list[str]:
    rows = [
        [*key, each["from"], each["to"], *conversion_cells(reply["type"], each)]
        for key, section in sections
        for each in section.get("conversions", ())
    ]
    header = [*keys, "from", "to", "conversion", interval_header(reply)[-1]]
    return ["", text_table(header, rows)] if rows else []


def _quantile_lines(reply: QueryReply, keys: Sequence[str], sections: _Keyed) -> Iterator[str]:
    if not (quantiles := reply.get("quantiles")):
        return
    if keys:
        rows = [
            [*key, each["name"], *quantile_cells(each)]
            for key, section in sections
            for each in section.get("quantiles", ())
        ]
        header = [*keys, "quantile", "estimate", interval_header(reply)[-1]]
        yield from ("", text_table(header, rows), "", "Of all the reports:")
    yield from (f"{each['name']}: {quantile_text(each)}" for each in quantiles)
    yield QUANTILE_CAVEAT


def _caveats(reply: Heading, notes: Sequence[str], sides: Sequence[Side]) -> Iterator[str]:
    if not reply["is_newest"]:
        yield "An older definition is on view."
    yield from map(printable, (*reply["changes"], *notes))
    for rows in zip(*(side["definitions"] for side in sides), strict=True):
        row, count = rows[0], sum(each["reports"] for each in rows)
        if count and not row["included"]:
            reasons = list(row["differences"])
            if (row["rate"] is None) != (reply["rate"] is None):
                reasons.append("only one was under when_short")
            why = printable(f" ({'; '.join(reasons)})") if reasons else ""
            yield f"Left out: {reports_text(count)} of definition {row['id']}{why}."


def _short(key_part: str) -> str:
    return key_part.removesuffix("T00:00:00Z")


def _largest(rows: Sequence[_Row]) -> list[_Row]:
    """All the rows in their own order, or the largest of too many."""
    if len(rows) <= MOST_ROWS:
        return list(rows)
    return sorted(rows, key=lambda row: -abs(row["estimate"] or 0))[:MOST_ROWS]


def _cut_note(count: int) -> list[str]:
    if count <= MOST_ROWS:
        return []
    return [f"The {MOST_ROWS} largest of {count:,}; --format csv has all."]


def _estimate_cells(kind: str, row: MaybeEstimate) -> list[str]:
    for estimate in known([row]):
        remark = "cannot be told from zero" if estimate.get("in_noise") else ""
        return [*interval_cells(kind, estimate), remark]
    return ["-", "-", "-", NOISY_BASE]


def _difference_cells(kind: str, row: MaybeDifference) -> list[str]:
    for difference in known_differences([row]):
        return [*interval_cells(kind, difference), _test_remark(row)]
    return ["-", "-", "-", NOISY_BASE]


def _test_remark(row: MaybeDifference | ConversionDifference) -> str:
    return "" if row["p_value"] is None else f"p = {row['p_value']:.2g}, {_verdict(row)}"


def _quantile_difference_text(row: QuantileDifference) -> str:
    estimate = "unknown" if row["estimate"] is None else number_text(row["estimate"])
    return f"{row['name']}: {estimate} ({span_text(row['low'], row['high'])}), {_verdict(row)}"


def _verdict(row: MaybeDifference | ConversionDifference | QuantileDifference) -> str:
    return "significant" if row["significant"] else "not significant"
