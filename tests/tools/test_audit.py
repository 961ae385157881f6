"""The audit passes the shipped randomizers, and catches faults planted in them."""

import re
from contextlib import contextmanager
from math import e
from unittest import mock

import pytest

from deniable_server.tools.audit import audit_metric
from deniable_shared import entropy
from deniable_shared.core import manifest
from deniable_shared.core.mechanisms.response import round_to_grid
from deniable_shared.mechanisms import CHANNELS
from deniable_shared.mechanisms.base import FULL_SCALE
from deniable_shared.mechanisms.exact import Exact
from deniable_shared.mechanisms.laplace import Laplace, Mdm
from deniable_shared.mechanisms.rr import RandomizedResponse
from deniable_shared.mechanisms.subset import Subset
from support.channels import CASES, NUMBER, category
from support.commands import deniable
from support.schemas import EXAMPLE_KEYS, HEADER_2, metric_toml, one_metric
from support.seeded import seeded_entropy

SOUND = {name: keys for name, (keys, _) in CASES.items()} | {
    "distribution": {"type": "distribution", "edges": [1, 2, 3]},
    **{name: {"type": name, **EXAMPLE_KEYS[name]} for name in ("funnel", "crosstab", "presence")},
    "norm": NUMBER | {"norm": 2},
    "string": {"type": "string", "max_length": 5, "alphabet": "abc"},
}


@pytest.mark.parametrize("name", SOUND)
def test_shipped_randomizers_pass(name):
    with seeded_entropy(1):
        result = audit_metric(one_metric(**SOUND[name]), "m", 2000)
    assert result.faults == [] and result.epsilon_bound <= 1


def audit(tmp_path, keys, samples):
    schema = tmp_path / "metrics.toml"
    schema.write_text(HEADER_2 + metric_toml(**keys))
    with seeded_entropy(2):
        return deniable("audit", schema, "--samples", samples)


@pytest.mark.slow
def test_the_bound_is_close_and_says_what_it_could_have_seen(tmp_path):
    status, out, _ = audit(tmp_path, category(16), 40_000)
    bound, excess = map(float, re.search(r"40,000 +1 +([\d.]+) +([\d.]+)", out).groups())
    assert status == 0 and 0.8 < bound < 1 and 0.05 < excess < 0.25


def test_presence_is_not_passed_off_as_private(tmp_path):
    status, out, _ = audit(tmp_path, SOUND["presence"], 100)
    assert status == 0 and "sent in the clear" in out and "fits its channel" not in out


@contextmanager
def planted(channel, fault):
    """Devices then randomize by the fault, which is written as a method of the channel."""

    def faulty(name, parameters):
        return CHANNELS[name](**parameters).randomize

    with (
        mock.patch.object(channel, "randomize", fault),
        mock.patch.object(manifest, "sampler", faulty),
    ):
        yield


def lie_that_may_be_the_truth(self, value):
    is_honest = entropy.below(10**9) < 10**9 * e / (e + self.size - 1)
    return [value if is_honest else entropy.below(self.size)]


def true_value_first(self, value, shipped=Subset.randomize):
    return sorted(shipped(self, value), key=lambda cell: cell != value)


def noise_for_half_the_range(self, position, shipped=Laplace.randomize):
    point = round_to_grid(position, self.steps)
    noise = shipped(self, 0)[0] - self.margin
    return [self.margin + point + (noise + entropy.below(2)) // 2]


def constant_c(self, position):
    return [position * self.steps // FULL_SCALE]


def right_cells_in_telling_company(self, value):
    """Each cell has its declared chance, but which cells come together depends on the value."""
    others = [cell for cell in range(self.size) if cell != value]
    holds = entropy.below(10**9) < 10**9 * self.support()[0]
    start, step = entropy.below(len(others)), 1 if value else 2
    run = [others[(start + at * step) % len(others)] for at in range(self.report_length - holds)]
    return sorted(run + [value] * holds)


@pytest.mark.parametrize(
    ("keys", "channel", "fault", "message"),
    [
        (
            category(16, mechanism="rr"),
            RandomizedResponse,
            lie_that_may_be_the_truth,
            "at least 1.",
        ),
        (category(16), Subset, true_value_first, "not in increasing order"),
        (NUMBER | {"mechanism": "laplace"}, Laplace, noise_for_half_the_range, "at least 1."),
        (NUMBER | {"mechanism": "mdm"}, Mdm, constant_c, "epsilon is at least"),
        (category(16), Subset, right_cells_in_telling_company, "epsilon is at least"),
        (SOUND["funnel"], RandomizedResponse, lambda self, value: [value], "epsilon is at least"),
        (SOUND["crosstab"], Subset, true_value_first, "not in increasing order"),
        (SOUND["presence"], Exact, lambda self, age: [age, 1], "not exactly"),
        (category(16), Subset, lambda self, value: [0, 1, 2, 3], "the channel declares"),
    ],
)
@pytest.mark.slow
def test_planted_faults(tmp_path, keys, channel, fault, message):
    with planted(channel, fault):
        # The first fault is slight, so its epsilon shows only in a larger sample.
        status, out, _ = audit(
            tmp_path, keys, 40_000 if fault is lie_that_may_be_the_truth else 10_000
        )
    assert status == 1 and "VIOLATION" in out and message in out


def test_a_leak_of_nothing_recorded_is_caught(tmp_path):
    def honest_about_nothing(self, value, shipped=RandomizedResponse.randomize):
        return [value] if value == 2 else shipped(self, value)

    path = tmp_path / "short.toml"
    path.write_text('format = 3\napp = "notes"\n[metrics.m]\ntype = "boolean"\n')
    assert deniable("audit", path, "--samples", 5000).status == 0
    with planted(RandomizedResponse, honest_about_nothing):
        status, out, _ = deniable("audit", path, "--samples", 5000)
    assert status == 1 and "VIOLATION" in out
