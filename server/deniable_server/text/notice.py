"""A short notice for an app's users: 150 to 250 plain words, whatever the schema holds."""

from collections.abc import Sequence

from deniable_server.text.metric_wording import epsilon_text, guess_text, mixed_guarantee
from deniable_server.text.schema_warnings import WEAK_YEARLY_EPSILON
from deniable_server.text.statement import Section
from deniable_shared.calendar_costs import most_in_months
from deniable_shared.errors import DeniableError
from deniable_shared.number_text import counted
from deniable_shared.schema import Schema

MOST_WORDS = 250
MOST_OPT_OUT_WORDS = 12
_TITLE_WORDS = 6


def notice(schema: Schema, *, relay: bool = False, opt_out: str | None = None) -> Section:
    """`opt_out` is the app's own way, in words that follow "To opt out,"."""
    if opt_out and len(opt_out.split()) > MOST_OPT_OUT_WORDS:
        raise DeniableError(f"--opt-out takes up to {MOST_OPT_OUT_WORDS} words; shorten it")
    rest = [_noise(schema), _in_the_clear(schema, relay), _cost(schema), _opt_out(opt_out)]
    spare = MOST_WORDS - _TITLE_WORDS - _words(rest)
    return Section(f"What {schema.app} reports", [_collected(schema, spare), *rest])


def _words(texts: Sequence[str]) -> int:
    return sum(len(text.split()) for text in texts)


def _collected(schema: Schema, most_words: int) -> str:
    """Descriptions if they all fit, else names, and as many of those as fit."""
    opening, metrics = f"{schema.app} collects usage statistics", schema.metrics
    if not metrics:
        return f"{opening} only to count how many devices use it, and how long they stay with it."
    described = [each.description.rstrip(".") or name for name, each in metrics.items()]
    if _words([opening, *described]) < most_words:
        return f"{opening}: {'; '.join(described)}."
    names = list(metrics)[: max(most_words - _words([opening, "and some more"]), 1)]
    more = f", and {len(metrics) - len(names)} more" if len(names) < len(metrics) else ""
    return f"{opening}: {', '.join(names)}{more}."


def _noise(schema: Schema) -> str:
    definitions = [metric.definition for metric in schema.metrics.values()]
    if not definitions:
        return (
            "It sends nothing about what you do in it, what you choose, or what your files hold. "
            "Each report says only that one more device has run the app, so there is no private "
            "answer in it that random noise would need to hide."
        )
    if schema.mixer:
        return "Your device adds random noise to each answer and seals it. A mixer adds dummies."
    dearest = max((each.cost for each in definitions), key=lambda cost: cost.epsilon)
    return (
        "Your device adds random noise to each answer before sending it. An answer may still be "
        f"true: {guess_text(dearest)}. Over many people, the noise cancels out, so the developers "
        "learn what is common without needing to know your own answer."
    )


def _in_the_clear(schema: Schema, relay: bool) -> str:
    facts = ["when the app runs", "which questions it answers"]
    if schema.presence:
        facts.append("roughly when you started using it")
    if any(each.definition.scope == "run" for each in schema.entries.values()):
        facts.append("when a run ends")
    if schema.labels:
        facts.append(f"these labels: {', '.join(schema.labels)}")
    address = "The server also sees your network address, but does not store it."
    if schema.mixer:
        address = "The mixer also sees your network address, but does not store it."
    elif relay:
        address = "A separate relay hides your network address, and cannot read what it passes on."
    return (
        f"Some facts travel with no noise: {'; '.join(facts)}. {address} No name, account or "
        "device identifier is added."
    )


def _cost(schema: Schema) -> str:
    if schema.mixer:
        return " ".join(
            ["Privacy loss is measured in epsilon; less is safer.", *mixed_guarantee(schema)]
        )
    budget, yearly = schema.budget, most_in_months(schema, 12)
    limit = "Your device itself enforces this limit"
    if budget.draws:
        answers = counted(budget.draws, "noisy answer")
        limit += f", sending at most {answers} a {budget.period}"
    weak = ""
    if yearly > WEAK_YEARLY_EPSILON:
        weak = " That is weak: an unchanging answer can be learnt."
    return (
        "Privacy loss is measured in epsilon, where less is safer. Any twelve months cost you at "
        f"most {epsilon_text(yearly)}.{weak} {limit}. Clearing the app's data restarts the count."
    )


def _opt_out(own_way: str | None) -> str:
    ways = "set DO_NOT_TRACK=1 in your environment, or a browser's Global Privacy Control"
    if own_way:
        ways = f"{own_way.rstrip('.')}, or set DO_NOT_TRACK=1"
    return f"To opt out, {ways}. Nothing more is then sent, but earlier reports stay in the totals."
