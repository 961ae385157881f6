"""What a mixed fleet can tell, and that its intervals hold."""

import numpy as np
import pytest

from support.surveys import MONTHS, Fleet, half_width, holds, mixed, sampled

TEN = {"type": "category", "values": [str(each) for each in range(10)]}
FLAG = {"type": "boolean", "if_unrecorded": False}
HALVES = {"boolean": {True: 0.5, False: 0.5}, "category": {"0": 0.5, "1": 0.5}}


@pytest.mark.parametrize(("devices", "most"), [(20_000, 0.85), (2000, 3.3)])
@pytest.mark.parametrize("keys", [{"type": "boolean"}, TEN], ids=["yes or no", "ten values"])
def test_half_widths_of_a_month_with_twenty_metrics(keys, devices, most):
    schema, rng = mixed(**keys), np.random.default_rng(1)
    shares = (
        HALVES["boolean"]
        if keys["type"] == "boolean"
        else {"0": 0.3, **dict.fromkeys("1234567", 0.1)}
    )
    replies = [Fleet(schema, rng).report(sampled(rng, shares, devices)).ask() for _ in range(20)]
    widest = 100 * np.mean([max(map(half_width, each["estimates"])) for each in replies])
    print(f"{keys['type']}, {devices:,} devices: {widest:.2f} points")
    assert widest <= most and replies[0]["reports"] == devices


CASES = {
    "yes or no": ({"type": "boolean"}, {True: 0.1, False: 0.9}, 0.1),
    "ten values": (TEN, {"0": 0.02, "1": 0.98}, 0.02),
    "300 values": (
        {"type": "category", "values": list(map(str, range(300)))},
        {"0": 0.3, "7": 0.7},
        0.3,
    ),
    "mean": ({"type": "number", "range": [0, 10], "collect": "last"}, {2: 0.5, 3: 0.5}, 2.5),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("sets", "shuffles", "recording", "months"),
    [(1, 1, 1, 1), (2, 1, 1, 1), (1, 4, 1, 1), (1, 1, 0.5, 1), (2, 2, 0.5, 12)],
    ids=["plain", "labels", "four shuffles", "half record", "twelve months of the same devices"],
)
def test_intervals_cover(case, sets, shuffles, recording, months):
    keys, shares, truth = CASES[case]
    schema, rng, held = mixed(**keys, by=["arm"]), np.random.default_rng(2), []
    for _ in range(1200 if months == 1 else 200):
        fleet = Fleet(schema, rng)
        for arm in "ab"[:sets] * shuffles:
            devices = sampled(rng, shares, 6000 // sets // shuffles, recording)
            for month in MONTHS[:months]:
                fleet.report(devices, month, arm=arm)
        held.append(holds(fleet.ask()["estimates"][0], truth))
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize(
    ("keys", "value", "truth"),
    [
        ({"type": "set", "values": list("abcd"), "max_items": 2}, ("a", "b"), 1),
        (
            {
                "type": "vector",
                "size": 2,
                "range": [0, 1],
                "collect": "last",
                "if_unrecorded": [0, 0],
            },
            (0.9, 0.1),
            0.9,
        ),
    ],
    ids=["set", "vector"],
)
def test_sets_and_vectors_cover_too(keys, value, truth):
    schema, rng = mixed(**keys), np.random.default_rng(3)
    replies = (Fleet(schema, rng).report({value: 2000}).ask() for _ in range(600))
    assert 0.93 <= np.mean([holds(each["estimates"][0], truth) for each in replies]) <= 0.99


def test_three_percent_is_told_from_four_between_two_versions():
    schema, rng, found = mixed(5, **FLAG, by=["version"]), np.random.default_rng(4), []
    for _ in range(600):
        fleet = Fleet(schema, rng)
        for version, share in (("1.0", 0.03), ("1.1", 0.04)):
            fleet.report(sampled(rng, {True: share, False: 1 - share}, 10_000), version=version)
        row = fleet.compare("label.version:1.0", "label.version:1.1")["estimates"][0]
        found.append(row["significant"] and row["estimate"] > 0)
    print(f"found in {np.mean(found):.0%}")
    assert np.mean(found) >= 0.75


@pytest.mark.parametrize(("share", "least", "most"), [(0.005, 0.9, 1), (0, 0, 0.05)])
def test_half_a_percent_is_told_from_zero(share, least, most):
    schema, rng = mixed(**FLAG), np.random.default_rng(5)
    fleets = (
        Fleet(schema, rng).report(sampled(rng, {True: share, False: 1 - share}, 20_000))
        for _ in range(600)
    )
    told = np.mean([not each.ask()["estimates"][0]["in_noise"] for each in fleets])
    print(f"{share:.1%} told from zero in {told:.0%}")
    assert least <= told <= most


def test_a_public_reply_has_as_much_noise_again_and_always_the_same():
    fleet = Fleet(mixed(**FLAG), np.random.default_rng(6)).report({False: 500})
    own, public, again = (
        fleet.ask(audience=each)["estimates"][0] for each in ("own", "public", "public")
    )
    assert public == again and public["estimate"] != own["estimate"]
    assert public["stderr"] == pytest.approx(own["stderr"] * 2**0.5, rel=0.1)


def test_a_filter_says_how_many_answers_lost_the_label():
    fleet = Fleet(mixed(**FLAG, by=["version"]), np.random.default_rng(7))
    fleet.report({True: 2000}, version="1.0").report({True: 70}, version="(few)")
    reply = fleet.ask(("label.version", "1.1"))
    assert reply["unlabelled"] == {"(few)": 70} and "misses 70 reports marked (few)" in str(
        reply["notes"]
    )
    assert "travels without the label arm" in str(fleet.ask(by="label.arm")["notes"])
