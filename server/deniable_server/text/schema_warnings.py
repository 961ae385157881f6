"""What a schema's author should think about again."""

from collections.abc import Iterator

from deniable_server.text.metric_wording import epsilon_text
from deniable_shared import patterns
from deniable_shared.calendar_costs import most_in_months
from deniable_shared.labels import unportable_part, unportable_text
from deniable_shared.lifetime import silent_day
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
    if (yearly := most_in_months(schema, 12)) > WEAK_YEARLY_EPSILON:
        yield (
            f"A year can cost epsilon {epsilon_text(yearly)}, which promises little: a value that "
            "does not change is learnt in the end, even without linking a device's reports if few "
            'devices hold it. Use format 2 with period = "year" and `draws`; '
            "`deniable plan --yearly-epsilon 8` recommends how."
        )
    if day := silent_day(schema):
        about = "about " if schema.budget.draws or schema.budget.when_short else ""
        yield (
            f"A device that runs every day reaches lifetime_epsilon and goes silent on {about}day "
            f"{day:,}. From then on, estimates leave out the most loyal users and can show trends "
            "that are not there."
        )


def _metric_warnings(schema: Schema) -> Iterator[str]:
    delayed = []
    for name, metric in schema.metrics.items():
        definition = metric.definition
        if definition.if_unrecorded is None and (unusable := definition.type.unusable_text()):
            yield f"{name}: {unusable}"
        if definition.if_unrecorded is None and definition.collect == "any":
            yield (
                f"{name}: if the app records it only when it is true, any report reveals that. "
                "Set if_unrecorded = false."
            )
        is_kept = definition.collect != "first" or definition.if_unrecorded is not None
        if is_kept and definition.scope == "window":
            delayed.append(name)
    if delayed:
        yield (
            f"{', '.join(delayed)}: kept on the device and sent after the {schema.window} ends. "
            f"A device that never returns never sends its last {schema.window}, so estimates lean "
            'towards those that come back. In format 2, scope = "run" sends at the end of the run.'
        )
