"""Trials of intervals and verdicts against a known truth.

A trial is a generator. Each time it draws a fleet afresh and yields whether its intervals held the
truth, or whether a finding was made where there is nothing to find.
"""

from functools import partial

import numpy as np

from deniable_server.query.pool import Pool
from support.channels import Population
from support.fleets import (
    add,
    drawn,
    once,
    readout,
    steady,
    under_draws,
    words,
)
from support.schemas import numerals


def held(rows, truths):
    """An end that is null has no bound, and a row with no number at all is no trial."""
    return [
        np.nan
        if row["estimate"] is None and not row.get("censored")
        else (row["low"] is None or row["low"] <= truth)
        and (row["high"] is None or truth <= row["high"])
        for row, truth in zip(rows, truths, strict=True)
    ]


def any_finding(rows):
    return any(row["significant"] for row in rows)


def in_units(population):
    low, high = population.kind.scale or (0, 1)
    return low + (high - low) * population.truth


def one_day(devices):
    return partial(once, devices=devices)


def whole(devices):
    return partial(once, devices=devices, joint=True)


def daily(devices, days):
    return partial(steady, devices=devices, days=days)


def by_draws(devices, days):
    return partial(drawn, devices=devices, days=days)


def estimates(make, fleet, truth=in_units, field="estimates", **query):
    population = make()
    truths, reader = truth(population), readout(population.kind, **query)
    while True:
        yield held(reader.estimates(fleet(population))[field], truths)


def differences(make, a, b, make_b=None, truth=in_units, field="estimates", **query):
    before, after = make(), (make_b or make)()
    after.random = before.random
    truths, reader = truth(after) - truth(before), readout(before.kind, **query)
    while True:
        yield held(reader.differences(a(before), b(after))[field], truths)


def equal_arms(make, a, b, make_b=None, field="estimates", **query):
    before, after = make(), (make_b or make)()
    after.random = before.random
    reader = readout(before.kind, **query)
    while True:
        yield any_finding(reader.differences(a(before), b(after))[field])


def absent_values(*parts):
    """Whether any value that nobody has is told from zero. Each part is keys and devices."""
    populations = [Population(keys, {"0": 0.9, "1": 0.1}, at) for at, (keys, _) in enumerate(parts)]
    reader = readout(populations[0].kind)
    while True:
        pool = Pool()
        for population, (_, devices) in zip(populations, parts, strict=True):
            add(pool, population, population.devices(devices))
        yield not all(row["in_noise"] for row in reader.estimates(pool)["estimates"][2:])


def launch(regulars, crowd, devices=1000, crowd_devices=100_000, crowd_days=(0,), days=28):
    """Pools of steady devices and of others that come for one day, with the truth of each."""
    reports = devices * days, crowd_devices * len(crowd_days)
    truth = np.average([regulars.truth, crowd.truth], axis=0, weights=reports)
    while True:
        each_day = np.tile(regulars.devices(devices), (days, 1))
        each_day[list(crowd_days)] += crowd.devices(crowd_devices, len(crowd_days))
        yield add(Pool(), regulars, each_day), truth


def churn(regulars, crowd, **sizes):
    regulars, crowd = regulars(), crowd()
    reader = readout(regulars.kind)
    for pool, truth in launch(regulars, crowd, **sizes):
        yield held(reader.estimates(pool)["estimates"], truth)


def daily_looks(make, a, b, returning=False, growth=1.0, looks="any", days=90):
    population = make()
    reader = readout(population.kind, looks=looks)
    while True:
        pools, is_found = (Pool(), Pool()), False
        regulars = [population.devices(devices) for devices in (a, b)]
        for day in range(days):
            for pool, devices, same in zip(pools, (a, b), regulars, strict=True):
                fresh = population.devices(int(devices * growth**day))
                add(pool, population, same if returning else fresh, day)
            is_found = is_found or any_finding(reader.differences(*pools)["estimates"])
        yield is_found


def merged(*parts):
    """Each part is keys, shares and devices, newest first."""
    populations = [Population(keys, shares, at) for at, (keys, shares, _) in enumerate(parts)]
    kind = populations[0].kind.merged_with([each.kind for each in populations[1:]])
    sizes = [devices for *_, devices in parts]
    truth = np.zeros(len(kind.names))
    for _, shares, devices in parts:
        for value, share in shares.items():
            truth[kind.encode(kind.clean(value))] += share * devices / sum(sizes)
    reader = readout(kind)
    while True:
        pool = Pool()
        for population, devices in zip(populations, sizes, strict=True):
            add(pool, population, population.devices(devices), joint=len(population.shares) < 20)
        yield held(reader.estimates(pool)["estimates"], truth)


def two_versions(often, seldom):
    """Pools from versions that report at rates ten times apart, and the whole fleet's truth."""
    flag = {"type": "boolean"}
    old = under_draws(flag, {True: 0.2, False: 0.8}, metrics=2)
    new = under_draws(flag, {True: 0.6, False: 0.4}, metrics=20, seed=2)
    reader, truth = readout(new.kind), (0.2 * often + 0.6 * seldom) / (often + seldom)
    while True:
        pool = drawn(new, seldom, 30, drawn(old, often, 30))
        yield reader.estimates(pool)["estimates"][0], truth


def unequal_rates(often, seldom):
    return (held([row], [truth]) for row, truth in two_versions(often, seldom))


def listed_strings(devices, epsilon=4):
    """For each run, the rows listed, with their true shares."""
    population = words(200, epsilon)
    truths = dict(zip(population.values, population.truth, strict=True))
    while True:
        pool = once(population, devices)
        rows = readout(population.kind, pool).estimates(pool)["estimates"]
        yield [(row, truths.get(row["name"], 0)) for row in rows]


def last_listed_strings(devices, epsilon=4):
    """The listed strings of least true share are those that luck has helped most."""
    for listed in listed_strings(devices, epsilon):
        row, truth = min(listed, key=lambda each: each[1])
        yield held([row], [truth])


def equal_string_arms(a, b, epsilon=4):
    population = words(200, epsilon)
    while True:
        pools = once(population, a), once(population, b)
        yield any_finding(readout(population.kind, *pools).differences(*pools)["estimates"])


def true_quantiles(population, levels=(0.5, 0.95)):
    return np.array(population.values)[np.searchsorted(np.cumsum(population.shares), levels)]


def quantiles(make, fleet):
    population = make()
    reader = readout(population.kind)
    truths = true_quantiles(population, (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99))
    while True:
        rows = reader.estimates(fleet(population))["quantiles"]
        yield held(rows, truths)


def filled_sets(devices):
    keys = {"type": "set", "values": numerals(10), "max_items": 3, "epsilon": 2}
    population = Population(keys, {("0",): 0.6, ("0", "1", "2"): 0.1, tuple("01234"): 0.3})
    reader = readout(population.kind)
    while True:
        yield held([reader.estimates(once(population, devices))["filled"]], [0.4])
