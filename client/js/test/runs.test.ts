/** Format 2: whose values a report holds, under which labels, and the types that came with it. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { UnusableValue } from "../src/core/errors.js";
import { RecordingClient } from "../src/testing.js";
import { manifest2Of, manifestOf } from "./manifests.js";
import { receipt, status } from "./server.js";
import { DAY, PATIENCE, startWorld } from "./world.js";

const SENDS = { exitTimeout: PATIENCE };

test("a run's reports hold its own values, and leave when it closes", async (t) => {
  const world = await startWorld(t);
  const manifest = manifest2Of("failed files");
  const [first, second] = [world.client(manifest, SENDS), world.client(manifest, SENDS)];
  first.record("files", 1);
  await first.flush(PATIENCE);
  second.record("files", 2);
  second.record("failed", true);
  await second.close();
  assert.deepEqual(world.cells(), []);
  first.record("files", 1);
  await first.close();
  assert.deepEqual(world.cells(), [{ files: [2] }, { failed: [1] }]);
});

test("what a run saved before it died leaves after the window", async (t) => {
  const world = await startWorld(t);
  const dead = world.client(manifest2Of("failed"));
  dead.record("failed", true);
  await dead.budget();
  await world.nextDay(world.client(manifest2Of("theme")));
  assert.deepEqual(world.cells(), [{ failed: [0] }]);
});

test("a failure is filed under the version that failed, not the one that fixed it", async (t) => {
  const world = await startWorld(t);
  const manifest = manifest2Of("crashed sum last signup");
  for (const [version, crashed, step] of [
    ["2.0", true, "opened"],
    ["2.1", false, "paid"],
  ] as const) {
    const client = world.client(manifest, { labels: { version } });
    client.record("crashed", crashed);
    client.record("sum", 1);
    client.record("last", Number(crashed));
    client.record("signup", step);
    await client.close();
  }
  await world.nextDay(world.client(manifest2Of("theme")));
  assert.deepEqual(world.labelled(), [
    [{ version: "2.1" }, { last: [0] }],
    [{ version: "2.0" }, { signup: [2], sum: [1] }],
    [{ version: "2.0" }, { crashed: [0] }],
  ]);
});

test("with if_unrecorded each label has its first value, whatever is recorded", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest2Of("crashed"), { labels: { version: "1" } });
  client.setLabels({ platform: "web" });
  client.setLabels({ version: "2" });
  client.record("crashed", true);
  await world.nextDay(client);
  client.setLabels({ platform: null });
  client.record("crashed", true);
  await world.nextDay(client);
  assert.deepEqual(world.labelled(), [
    [{ platform: "web", version: "1" }, { crashed: [1] }],
    [{ platform: "web", version: "2" }, { crashed: [0] }],
  ]);
});

test("last is the last record, even when labels come back within a millisecond", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest2Of("last"));
  for (const [value, version] of ["a", "b", "a"].entries()) {
    client.setLabels({ version });
    client.record("last", value);
  }
  await world.nextDay(client);
  assert.deepEqual(world.labelled(), [[{ version: "a" }, { last: [2] }]]);
});

test("presence travels alone, once in its own window, with its age, and costs nothing", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest2Of("active monthly theme", { lifetime_epsilon: "1" }));
  await world.live(client, [0, 0, 2, 25, 400], "theme", "dark");
  assert.deepEqual(world.days(), [-6, 0, 2, 25, 25, 390, 400]);
  assert.deepEqual(world.cells(), [
    ...[{ monthly: [0] }, { active: [0] }, { active: [2] }],
    ...[{ active: [3] }, { monthly: [1] }, { monthly: [12] }, { active: [3] }],
  ]);
  assert.equal((await client.budget()).lifetimeSpent, 0);
  assert.throws(() => client.record("active", true), UnusableValue);
});

test("a ledger that is older than a presence metric says so", async (t) => {
  const world = await startWorld(t);
  await world.client(manifestOf("theme")).close();
  await world.client(manifest2Of("active"), SENDS).close();
  assert.deepEqual(world.cells(), [{ active: [4] }]);
});

test("presence counts from the first run with consent", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest2Of("active"), { consent: "opt-in" });
  await client.disable();
  world.now += 2 * DAY;
  await client.enable();
  await client.flush(PATIENCE);
  assert.deepEqual(world.cells(), [{ active: [0] }]);
});

test("presence has the labels that were set by its first try", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest2Of("active"));
  await client.budget();
  client.setLabels({ version: "1" });
  world.server.answer = status(503);
  await client.flush(PATIENCE);
  client.setLabels({ version: "2" });
  world.server.answer = receipt;
  await client.flush(PATIENCE);
  const sent = [{ version: "1" }, { active: [0] }];
  assert.deepEqual(world.labelled(), [sent, sent]);
});

test("a funnel keeps its furthest step, and a crosstab takes a pair in any usual form", () => {
  const client = new RecordingClient(manifest2Of("signup start"));
  for (const step of ["opened", "paid", "joined"]) client.record("signup", step);
  assert.equal(client.collected("signup"), "paid");
  const named = { ms: 300, plan: "pro" };
  for (const pair of [["pro", 300], named, new Map(Object.entries(named))]) {
    client.record("start", pair);
    assert.deepEqual(client.collected("start"), ["pro", 300]);
  }
  for (const bad of ["pro", null, ["pro"], ["pro", 1, 2], { plan: "pro" }, new Set(["pro", 1])]) {
    assert.throws(() => client.record("start", bad), UnusableValue);
  }
  assert.throws(() => client.record("signup", "left"), UnusableValue);
});
