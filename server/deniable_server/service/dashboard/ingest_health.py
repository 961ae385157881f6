"""What ingest did for each app, and why it refused something, in words an operator can act on."""

from collections.abc import Mapping
from typing import NamedTuple

from deniable_server.service.dashboard.words import date_text, visible
from deniable_server.store.counters import BAD_FIELD, Activity, AppCounts

_KEPT = "Nothing is lost: devices keep it and retry."
_LOST = "Devices drop it, so its reports are lost."
_REGISTER = f"{_KEPT} Run deniable register with the app's schema."
_FOREIGN = (
    "No SDK sends this, so no real report is lost. If it comes from your own sender, mend that."
)
_REASONS = {
    "unknown_app": f"The app is not registered. {_REGISTER}",
    "unknown_definition": f"A metric's definition is not registered. {_REGISTER}",
    "unknown_label": f"A label or its value is not registered. {_REGISTER}",
    "window_too_old": f"Its window had closed. {_LOST} If many are, raise --late-days.",
    "future_window": (
        "Its window has not begun. Devices keep it if that is under a week away, and otherwise "
        "drop it. Check this server's clock."
    ),
    "rate_limited": f"A worker was over --rate-limit. {_KEPT} Add workers, or raise the limit.",
    "address_limited": (
        f"One address was over --address-limit. {_KEPT} If it goes on for days and you have a "
        "large office of users, raise the limit."
    ),
    "store_unavailable": f"Redis did not confirm the batch. {_KEPT} The log has the cause.",
    "incomplete_body": f"The connection broke before the batch was whole. {_KEPT} No need to act.",
    "internal": f"The aggregator failed. {_KEPT} The log has the cause.",
    "overloaded": f"Too many requests were waiting. {_KEPT} Add workers if it goes on.",
    "unknown_key": f"It was sealed to a key that `deniable keys list` lacks. {_KEPT} Restore it.",
    "bad_seal": (
        "A sealed request or a mixed answer was altered, or sealed to another key. It is not "
        "counted. Check the app's gateway_key."
    ),
    "unauthorized": "A bulk batch had the wrong DENIABLE_BULK_TOKEN. It must be sent again.",
    "bulk_disabled": "A bulk batch came, and none is taken. If yours, set DENIABLE_BULK_TOKEN.",
    "dev_only": f"It came from another host or through a proxy. {_KEPT} Serve without --dev.",
    "bad_version": f"Its wire format is newer than this server's. {_LOST} Upgrade the server.",
    "too_many_draws": (
        "It held more drawn reports than a device sends: a fake, or a rehearsal. No real report "
        "is lost. Rehearse against a server with --dev."
    ),
    "deleted": "Its app or metric was deleted, so it is dropped on purpose. No need to act.",
    "no_valid_report": "Every report in the batch was refused. The table of reports says why.",
    **{
        code: f"{cause} {_FOREIGN}"
        for code, cause in {
            "method_not_allowed": "The request was not a POST, as from a crawler.",
            "bad_content_type": "The body was not sent as plain application/msgpack.",
            "length_required": "The request had no Content-Length.",
            "too_large": "The body was over the size limit.",
            "too_many_reports": "The batch held more reports than a batch may.",
            "too_many_items": "The body held more items than a batch may.",
            "bad_msgpack": "The body was not valid msgpack.",
            "trailing_bytes": "The body had more bytes after the batch.",
            "too_deep": "The body nested arrays or maps too deeply.",
            "bad_field": "A field of the batch was missing or of the wrong type.",
            "bad_window": "The window's start or length did not fit the definitions.",
            "bad_inner_request": "A sealed request held something other than a device batch.",
            "bad_report": "The report was not a metric name, a definition id and cells.",
            "wrong_metric": "The definition id belongs to another metric.",
            "repeated_metric": "A device batch held a second report of one metric.",
            "wrong_cell_count": "The report had too many or too few cells.",
            "cell_out_of_range": "The report had a cell that its mechanism never sends.",
            "cells_not_increasing": "The report's cells were repeated or out of order.",
        }.items()
    },
}


_ALL_LABEL_SETS = "*"


class HealthRow(NamedTuple):
    """`counts` are for the last hour, the last day and all time. None was not kept."""

    name: str
    counts: tuple[int, int, int | None]
    reason: str = ""


class AppHealth(NamedTuple):
    """`app` is empty for what belongs to no registered app."""

    app: str
    warnings: list[str]
    last_accepted: str
    totals: list[HealthRow]
    details: dict[str, list[HealthRow]]


def app_health(activity: Activity, app: str) -> AppHealth:
    spans = (activity.last_hour, activity.last_day, activity.total)
    hour, day, total = (each.get(app, AppCounts.none()) for each in spans)
    last = activity.last_accepted.get(app)
    totals = [
        HealthRow(name, (count, _totals(day)[name], _totals(total)[name]))
        for name, count in _totals(hour).items()
        if app or name == "Refused batches"
    ]
    unknown = [
        HealthRow(visible(each.name), (each.last_hour, each.last_day, None), f"Unknown {each.kind}")
        for each in activity.unknown
        if app == ("" if each.kind == "app" else each.app) and each.kind != BAD_FIELD
    ]
    fields = [
        HealthRow(each.name, (each.last_hour, each.last_day, None), "Missing, or of the wrong type")
        for each in activity.unknown
        if (each.app, each.kind) == (app, BAD_FIELD)
    ]
    caps = [
        row._replace(
            name="label sets" if row.name == _ALL_LABEL_SETS else row.name,
            reason=_cap_text(row.name),
        )
        for row in _rows(hour.capped_labels, day.capped_labels, total.capped_labels)
    ]
    details = {
        "Why batches were refused": explained(
            hour.refused_batches, day.refused_batches, total.refused_batches
        ),
        "Why reports were refused": explained(
            hour.refused_reports, day.refused_reports, total.refused_reports
        ),
        "Names that are not registered": unknown,
        "Fields at fault": fields,
        "Caps that were hit": caps,
    }
    when = date_text(last, "hour") if last else ""
    return AppHealth(app, _warnings(app, hour, day), when, totals, details)


def explained(
    hour: Mapping[str, int], day: Mapping[str, int], total: Mapping[str, int]
) -> list[HealthRow]:
    rows = _rows(hour, day, total)
    return [row._replace(reason=_REASONS.get(row.name, "")) for row in rows]


def _rows(
    hour: Mapping[str, int], day: Mapping[str, int], total: Mapping[str, int]
) -> list[HealthRow]:
    """What is happening now comes first."""
    rows = (HealthRow(key, (hour.get(key, 0), day.get(key, 0), n)) for key, n in total.items())
    return sorted(rows, key=lambda row: row.counts, reverse=True)


def _totals(counts: AppCounts) -> dict[str, int]:
    return {
        "Accepted reports": counts.accepted_reports,
        "Accepted batches": counts.accepted_batches,
        "Duplicate batches": counts.duplicate_batches,
        "Refused batches": sum(counts.refused_batches.values()),
        "Refused reports": sum(counts.refused_reports.values()),
    }


def _warnings(app: str, hour: AppCounts, day: AppCounts) -> list[str]:
    found = {
        "Silent for a day": app and not day.accepted_reports,
        "Silent for an hour": day.accepted_reports and not hour.accepted_reports,
        "Refusals in the last hour": hour.refused_batches or hour.refused_reports,
        "A cap was hit in the last day": day.capped_labels,
    }
    return [text for text, holds in found.items() if holds]


def _cap_text(label: str) -> str:
    if label == _ALL_LABEL_SETS:
        return "Past --max-label-sets, reports were filed with their unlisted labels as (capped)."
    return (
        "Past the label's max_values, reports were filed under (capped). Raise it if they are real."
    )
