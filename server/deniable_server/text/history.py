"""What a new schema does to each metric's history, for `register` and `check --against`."""

from collections.abc import Sequence

from deniable_server.query.merging import MergeRules, differences
from deniable_server.text.tables import printable
from deniable_shared.definition import Definition
from deniable_shared.number_text import counted
from deniable_shared.schema import Schema


def history_changes(old_schemas: Sequence[Schema], new_schema: Schema) -> list[str]:
    """A line for each metric: it keeps, merges or splits its history. Oldest schema first."""
    if not old_schemas:
        return []
    previous = old_schemas[-1]
    if previous.app != new_schema.app:
        return [
            f"every metric splits its history: the app '{previous.app}' is renamed "
            f"'{new_schema.app}', and apps share no reports"
        ]
    before, after = MergeRules(old_schemas), MergeRules([*old_schemas, new_schema])
    lines = [f"{name}: {_outcome(name, before, after)}" for name in new_schema.entries]
    lines += [
        f"{name}: keeps its history: it is retired, and older app versions can still report it"
        for name in previous.entries
        if name not in new_schema.entries
    ]
    return list(map(printable, lines))


def _outcome(metric: str, before: MergeRules, after: MergeRules) -> str:
    if not (earlier := before.definitions(metric)):
        return "is new, with no history yet"
    old, new = earlier[0], after.definitions(metric)[0]
    was_read, is_read = (
        {each.id: each for each in rules.families(metric)[0]} for rules in (before, after)
    )
    lost = [each for key, each in was_read.items() if key not in is_read]
    joined = [each for each in earlier if each.id in is_read and each.id not in was_read]
    if lost:
        kept = len(lost) < len(was_read) or joined
        return (
            f"splits its history: {_split_reason(lost[0], new, after)}. "
            f"{'Some earlier' if kept else 'Earlier'} reports are left out, and "
            f"{'&'.join(f'definition={each.id.hex()}' for each in lost)} reads them"
        )
    if changed := differences(old, new):
        return f"merges its history: {'; '.join(changed)}"
    if joined:
        more = counted(len(joined), "earlier definition")
        return (
            f"merges its history: format 2 also reads {more}, "
            f"since which {'; '.join(differences(joined[0], new))}"
        )
    return f"keeps its history: {_channel_change(old, new)}"


def _split_reason(old: Definition, new: Definition, rules: MergeRules) -> str:
    if rules.rates_clash([old, new]) and rules.meanings_merge([new, old]):
        return "reports under when_short have no known rate, so they cannot join drawn ones"
    changed = "; ".join(differences(old, new))
    if new.merged_type([old]) is None:
        return changed + (
            ", and no edge is left in common" if _has_no_common_edge(old, new) else ""
        )
    if not rules.meanings_merge([new, old]):
        return f"{changed}; with format = 2 they would be read together"
    return "its definitions cannot all be read together, for their edges or their rates"


def _has_no_common_edge(old: Definition, new: Definition) -> bool:
    olds, news = (each.meaning["keys"].get("edges") for each in (old, new))
    return bool(olds and news) and set(olds).isdisjoint(news)


def _channel_change(old: Definition, new: Definition) -> str:
    if old.id == new.id:
        return "its definition is the same"
    parts = {
        "epsilon": (old.cost.epsilon, new.cost.epsilon),
        "delta": (old.cost.delta, new.cost.delta),
        "rate": (old.draw, new.draw),
        "mechanism": (old.mechanism.name, new.mechanism.name),
    }
    changed = [name for name, (earlier, later) in parts.items() if earlier != later]
    return f"its meaning is the same, with another {' and '.join(changed or ['mechanism'])}"
