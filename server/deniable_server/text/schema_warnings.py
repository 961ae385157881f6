"""What a schema's author should think about again."""

from collections.abc import Iterator

from deniable_server.text.metric_wording import epsilon_text
from deniable_shared import patterns
from deniable_shared.calendar_costs import most_in_months
from deniable_shared.labels import unportable_part, unportable_text
from deniable_shared.lifetime import silent_day
from deniable_shared.manifest_upgrade import WHEN_SHORT_RETIRED
from deniable_shared.schema import Schema

WEAK_YEARLY_EPSILON = 16


def warnings(schema: Schema) -> Iterator[str]:
    yield from _budget_warnings(schema)
    yield from _metric_warnings(schema)
    for name, label in schema.labels.items():
        if label.pattern and patterns.is_too_slow(label.pattern):
            yield (
                f"The label {name}: its pattern cannot be matched in bounded time, so every value "
                "counts as (other). Remove its backreference or its nested repeats."
            )
        elif label.pattern and (part := unportable_part(label.pattern)):
            yield (
                f"The label {name}: {unportable_text(part)}, so the TypeScript SDK may not start. "
                "Spell the pattern out with classes and counts, as format 2 requires."
            )


def _budget_warnings(schema: Schema) -> Iterator[str]:
    if schema.budget.when_short:
        yield f"Devices refuse this schema: {WHEN_SHORT_RETIRED}."
    yearly = schema.budget.epsilon if schema.mixer else most_in_months(schema, 12)
    if yearly > WEAK_YEARLY_EPSILON:
        yield (
            f"A year can cost epsilon {epsilon_text(yearly)}, which promises little: a value that "
            "does not change is learnt in the end, even without linking a device's reports if few "
            "devices hold it. Format 3 with no [budget] costs 8."
        )
    if day := silent_day(schema):
        about = "about " if schema.budget.draws else ""
        yield (
            f"A device that runs every day reaches lifetime_epsilon and goes silent on {about}day "
            f"{day:,}. From then on, estimates leave out the most loyal users and can show trends "
            "that are not there."
        )


def _metric_warnings(schema: Schema) -> Iterator[str]:
    definitions = [metric.definition for metric in schema.metrics.values()]
    if revealed := [each.name for each in definitions if not each.always_answers]:
        yield (
            f"{', '.join(revealed)}: a device that records nothing, or an unusable value, "
            "sends no report. So a report shows that something was recorded, such as a failure. "
            "`deniable upgrade` mends that."
        )
    delayed = [
        each.name
        for each in definitions
        if each.scope == "window" and (each.collect != "first" or each.always_answers)
    ]
    if delayed:
        remedy = '`deniable upgrade` mends that, unless the schema sets scope = "window".'
        yield (
            f"{', '.join(delayed)}: kept on the device and sent after the {schema.window} ends. "
            f"A device that never returns never sends its last {schema.window}, so estimates lean "
            f"towards those that come back. {remedy if schema.format < 3 else 'Remove `scope`.'}"
        )
