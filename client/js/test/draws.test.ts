import assert from "node:assert/strict";
import * as fs from "node:fs";
import { type TestContext, test } from "node:test";
import { drawnMetrics } from "../src/core/draws.js";
import { range } from "../src/core/lists.js";
import { newState } from "../src/core/state.js";
import { spanOf } from "../src/core/windows.js";
import { charge, manifest2Of, read } from "./manifests.js";
import { DAY, MONDAY, PATIENCE, setVariable, startWorld } from "./world.js";

const WEEKLY = { draws: 2, period: "week", epsilon: "40" };

/** By Hoeffding's inequality, a correct SDK fails this less than once in 10^9 runs. */
function assertNear(count: number, tries: number, chance: number): void {
  assert.ok(Math.abs(count - tries * chance) < Math.sqrt((tries * Math.log(2e10)) / 2), `${count}`);
}

test("windows are uniform, and metrics follow their weights", () => {
  const manifest = manifest2Of("active sum theme", WEEKLY);
  Object.assign(manifest.metrics.find(({ name }) => name === "theme") ?? {}, { weight: 3 });
  const schema = read(manifest);
  const weeks = range(3000).map(() => {
    const { secret } = newState();
    return range(7).map((day) => drawnMetrics(schema, secret, MONDAY + day * DAY)[0]?.name);
  });
  assert.ok(weeks.every((week) => week.filter(Boolean).length === 2));
  for (const day of range(7)) assertNear(weeks.filter((week) => week[day]).length, 3000, 2 / 7);
  assertNear(weeks.flat().filter((name) => name === "theme").length, 6000, 3 / 4);
  assert.ok(!weeks.flat().includes("active"));
});

test("no edit of the metrics or jump of the clock gives a year more than its draws", () => {
  const yearly = { draws: 4, epsilon: "2000" };
  const schemas = ["theme", "sum last", "theme sum crashed"].map((names) =>
    read(manifest2Of(names, yearly)),
  );
  const state = newState();
  const paid = new Map<number, number>();
  // Three years, each day twice, in an order that leaps back and forth.
  for (const step of range(2 * 1096)) {
    const window = Date.UTC(2030, 0, 1 + ((step * 389) % 1096)) / 1000;
    const [year] = spanOf("year", window);
    for (const schema of schemas) {
      for (const name of schema.metrics.keys()) {
        if (!charge(state, schema, name, window)) continue;
        paid.set(year, (paid.get(year) ?? 0) + 1);
      }
    }
  }
  assert.deepEqual([...paid.values()], [4, 4, 4]);
});

async function reportsOfAFortnight(context: TestContext, ledger: string[], records: boolean) {
  const world = await startWorld(context);
  const manifest = manifest2Of("crashed failed", WEEKLY);
  await world.client(manifest, { clock: () => 2e11 }).close();
  ledger[0] ??= world.ledgerText();
  fs.writeFileSync(world.ledgerPath, ledger[0]);
  for (const _ of range(15)) {
    const client = world.client(manifest, { exitTimeout: PATIENCE });
    if (records) for (const metric of ["crashed", "failed"]) client.record(metric, true);
    await client.close();
    world.now += DAY;
  }
  const sent = world.server.received.filter(({ window }) => window < MONDAY + 14 * DAY);
  return sent.map(({ window, cells }) => [window, Object.keys(cells)]);
}

test("a device that records nothing draws the same as one that records everything", async (t) => {
  const [ledger, seen] = [[], [] as unknown[][]];
  for (const records of [false, true]) {
    await t.test(`${records}`, async (inner) => {
      seen.push(await reportsOfAFortnight(inner, ledger, records));
    });
  }
  assert.equal(seen[0]?.length, 4);
  assert.deepEqual(seen[1], seen[0]);
});

test("a run with no draw notes only its time, keeps no value, and says why if asked", async (t) => {
  const world = await startWorld(t);
  const manifest = manifest2Of("sum crashed", WEEKLY);
  await world.client(manifest).close();
  world.now += 7 * DAY;
  await world.client(manifest, { exitTimeout: PATIENCE }).close();
  // Two days in a row without a draw, so that nothing is left over for the second.
  while (world.drawn(manifest) || world.drawn(manifest, 1)) world.now += DAY;
  await world.client(manifest, { exitTimeout: PATIENCE }).close();
  world.now += DAY;
  const before = { ...world.state(), runs: 0, spooled: 0 };
  setVariable(t, "DENIABLE_DEBUG", "1");
  const client = world.client(manifest, { exitTimeout: PATIENCE });
  client.record("sum", 1);
  assert.deepEqual(await client.pending(), []);
  client.record("sum", 1);
  await client.close();
  assert.deepEqual({ ...world.state(), runs: 0, spooled: 0 }, before);
  assert.match(String(world.logged), /'sum' was skipped: it was not drawn/);
});

test("a long-lived client notices its next drawn window by itself", async (t) => {
  const world = await startWorld(t);
  const manifest = manifest2Of("crashed", WEEKLY);
  await world.client(manifest).budget();
  do world.now += DAY;
  while (!world.drawn(manifest));
  world.fireTimers(11);
  await new Promise(setImmediate);
  assert.match(world.ledgerText(), new RegExp(`"start":${world.now - DAY / 2},`));
});

test("month windows follow the calendar", async (t) => {
  const world = await startWorld(t);
  const manifest = { ...manifest2Of("sum", {}, { window: "month" }), window: "month" };
  await world.live(world.client(manifest), [0, 24, 25, 52, 53], "sum", 1);
  assert.deepEqual(
    [world.days(), world.cells()],
    [
      [-6, 25],
      [{ sum: [2] }, { sum: [2] }],
    ],
  );
});

test("a rehearsal reports everything at its close, with no ledger and no proxy", async (t) => {
  const world = await startWorld(t);
  setVariable(t, "HTTP_PROXY", "socks5://unusable");
  const manifest = manifest2Of("theme sum crashed", { draws: 1, epsilon: "20" });
  for (const _ of range(2)) {
    const client = world.client(manifest, { rehearsal: true, exitTimeout: PATIENCE });
    client.record("theme", "dark");
    client.record("sum", 2);
    await client.close();
    assert.deepEqual(world.cells(), [{ sum: [2], theme: [1] }, { crashed: [1] }]);
    world.server.received.length = 0;
  }
  assert.equal(fs.existsSync(world.stateDir), false);
});
