"""No sequence of schema edits, clock moves and records gets round a budget."""

import json
from collections import Counter
from fractions import Fraction
from random import Random

import pytest

from deniable_shared.core import budget
from deniable_shared.core.manifest import Manifest
from sdk.accountant import GAUSSIAN, Accountant, random_life, random_schema, span
from sdk.kit import DAY, DRAWS, FLAG, MONDAY, NOON, Account, manifest_of
from support.data import ROOT

RENYI = {"epsilon": 4, "delta": 1e-6, "accounting": "renyi", "lifetime_epsilon": 4}
FAINT = {**GAUSSIAN, "epsilon": 0.1}


def live_at_random(lives):
    """Counts each reason for a refusal, and None for the reports that left."""
    random, outcomes = Random(1), Counter()
    schemas = [random_schema(random) for _ in range(50)]
    manifests = [Manifest(schema.manifest()) for schema in schemas]
    for _ in range(lives):
        account, accountant = Account(random.randbytes(16).hex()), Accountant()
        for index, metric, window in random_life(random, schemas, 40):
            refusal = account.charge(manifests[index], metric, window)
            outcomes[refusal] += 1
            if refusal is None:
                accountant.check(schemas[index], metric, window)
                account.state = json.loads(json.dumps(account.state))
        assert accountant.lifetime() <= account.lifetime()
    return outcomes


@pytest.mark.parametrize("lives", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_an_independent_accountant_agrees_with_every_charge(lives):
    outcomes = live_at_random(lives)
    assert outcomes[None] > 8 * lives and outcomes["the lifetime budget is spent"] > 2 * lives
    for limit in ("budget is spent", "draws are spent", "paid for its draw", "already asked"):
        assert any(limit in str(reason) and "lifetime" not in reason for reason in outcomes)


def test_the_accountant_notices_a_period_that_uses_anothers_payment(monkeypatch):
    entries = budget.period_entries
    monkeypatch.setattr(budget, "period_entries", lambda *given: [entries(*given)[0]] * 2)
    with pytest.raises(AssertionError):
        live_at_random(100)


def test_the_shared_sequences():
    vectors = json.loads((ROOT / "tests/vectors/budget.json").read_text())
    manifests = list(map(Manifest, vectors["manifests"]))
    for case in vectors["cases"]:
        account = Account(case["secret"])
        for index, metric, window, is_paid, lifetime in case["steps"]:
            assert (account.charge(manifests[index], metric, window) is None) == is_paid
            assert account.lifetime() == Fraction(lifetime)


def test_new_year_renews_nothing_even_across_an_edit():
    once = manifest_of({**DRAWS, "draws": 1}, "month", 2, a={**FLAG, "epsilon": 8})
    often = manifest_of({**DRAWS, "draws": 4}, "month", 2, b={**FLAG, "epsilon": 2})
    months = [span("month", MONDAY + days * DAY)[0] for days in range(0, 1095, 30)]
    for secret in range(20):
        account = Account(f"{secret:032x}")
        paid = [
            0
            if account.charge(*((once, "a") if at < 12 else (often, "b")), month)
            else 8 - 6 * (at > 11)
            for at, month in enumerate(sorted(set(months)))
        ]
        assert max(sum(paid[at : at + 12]) for at in range(24)) == 8
        assert sum(paid[-12:]) == 8


@pytest.mark.parametrize("accounting", ["renyi", "basic"])
def test_a_shorter_period_cannot_use_what_a_month_paid_ahead(start, server, clock, accounting):
    start(budget={**RENYI, "period": "month"}, g=FAINT).record("g", 1)
    client = start(budget={**RENYI, "accounting": accounting}, m=FLAG)
    for day in range(-6, 25):
        clock.now = NOON + day * DAY
        client.record("m", True)
    assert client.flush(60)
    assert server.reports() == {(MONDAY, "g"): 1}
    assert client.budget()[1:] == (0, 4)


def test_a_day_cannot_use_what_a_year_of_draws_paid_ahead():
    drawn = manifest_of({**RENYI, "period": "week", "draws": 7}, format=2, g=FAINT)
    daily = manifest_of(RENYI, m=FLAG)
    account = Account()
    assert account.charge(drawn, "g", MONDAY) is None
    assert account.charge(daily, "m", MONDAY) == "the lifetime budget is spent"
    assert account.charge(drawn, "g", MONDAY + DAY) is None
