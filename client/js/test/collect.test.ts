import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { range } from "../src/core/lists.js";
import { RecordingClient } from "../src/testing.js";
import { manifestOf } from "./manifests.js";
import { DAY, MONDAY, PATIENCE, startWorld } from "./world.js";

test("first is due at once, once a window, and records of one moment share a batch", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("theme font"), { labels: { platform: "linux" } });
  client.record("theme", "dark");
  client.record("theme", "light");
  client.record("font", "serif");
  assert.equal(await client.flush(PATIENCE), true);
  assert.deepEqual(world.cells(), [{ font: [0], theme: [1] }]);
  assert.deepEqual((await client.history())[1], {
    metric: "theme",
    window: new Date(MONDAY * 1000),
    labels: { platform: "linux" },
    cells: [1],
    url: world.server.url,
    summary: "theme: perhaps dark; true almost always",
    sentAt: new Date(world.now * 1000),
  });
});

test("the other modes merge across clients, and are due after the window", async (t) => {
  const world = await startWorld(t);
  const manifest = manifestOf("last sum mean max crashed");
  const [early, late] = [world.client(manifest), world.client(manifest)];
  for (const [client, value] of [
    [early, 9],
    [early, -5],
    [late, 0.5],
  ] as const) {
    for (const metric of ["last", "sum", "mean", "max"]) client.record(metric, value);
    client.record("crashed", value === 9);
    world.now++;
  }
  await late.flush(PATIENCE);
  await early.close();
  assert.deepEqual(world.cells(), []);
  await world.nextDay(late);
  assert.deepEqual(world.cells(), [{ last: [0], max: [5], mean: [1], sum: [4] }, { crashed: [0] }]);
});

test("vectors fold by coordinate, and sets by union", () => {
  const client = new RecordingClient(manifestOf("point tools"));
  client.record("point", [1, 20]);
  client.record("point", Float32Array.of(2, 0));
  client.record("tools", new Set(["ruler", "unlisted"]));
  client.record("tools", "pen");
  assert.deepEqual(client.collected("point"), [1.5, 10]);
  assert.deepEqual(client.collected("tools"), ["pen", "ruler"]);
});

test("random picks each value equally often", () => {
  const client = new RecordingClient(manifestOf("random"));
  for (const value of range(4)) client.record("random", value);
  const picks = range(4000).map(() => client.collected("random"));
  // By Hoeffding's inequality, a correct SDK fails this less than once in 10^9 runs.
  const tolerance = Math.sqrt((picks.length * Math.log(8e9)) / 2);
  for (const value of range(4)) {
    assert.ok(Math.abs(picks.filter((each) => each === value).length - 1000) < tolerance);
  }
});

test("labels follow the first record, or the last for last, and never the value", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("last max crashed"));
  for (const [version, value] of [
    ["1.0", 1],
    ["2.0", 4],
    ["3.0", 2],
  ] as const) {
    client.setLabels({ version });
    client.record("max", value);
    client.record("last", value);
  }
  client.setLabels({ version: "4.0" });
  await world.nextDay(client);
  const sent = world.server.received.map(({ cells, labels }) => [cells, labels.version]);
  assert.deepEqual(sent, [
    [{ last: [2] }, "3.0"],
    [{ max: [1] }, "1.0"],
    [{ crashed: [1] }, "1.0"],
  ]);
});

test("a true value is stored only until its window closes, and never for first", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("query title"));
  client.record("query", "first-secret");
  client.record("title", "kept-secret");
  await client.budget();
  assert.doesNotMatch(world.ledgerText(), /first-secret/);
  assert.match(world.ledgerText(), /kept-secret/);
  await world.nextDay(client);
  assert.doesNotMatch(world.ledgerText(), /secret"[,}]|-secret/);
  assert.deepEqual(world.cells().flatMap(Object.keys), ["query", "title"]);
  for (const { body } of world.server.received) assert.ok(!body.includes("secret"));
});

test("a metric is collected through its expires date, and not after", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("theme crashed", {}, { expires: "2030-01-08" }));
  await world.live(client, range(5), "theme", "dark");
  assert.deepEqual(world.days(), [0, 0, 1, 1]);
});

/** All that can be seen of a week, but the cells. The lifetime budget runs out on its third day. */
async function visibleWeek(context: TestContext, events: number) {
  const world = await startWorld(context);
  const client = world.client(manifestOf("theme crashed opened", { lifetime_epsilon: "140" }));
  const seen: unknown[] = [];
  for (const _ of range(7)) {
    for (const event of range(events)) {
      client.record("opened", true);
      client.record("crashed", event === 500);
    }
    client.record("theme", "dark");
    await client.flush(PATIENCE);
    seen.push(await client.budget(), world.server.received.length);
    world.now += DAY;
  }
  await client.close();
  const { received } = world.server;
  const batches = received.map(({ window, cells, body }) => [
    window,
    Object.keys(cells),
    body.length,
  ]);
  return { seen, batches };
}

test("with if_unrecorded, 0, 1 and 1,000 events look the same as the budget runs out", async (t) => {
  const weeks: Awaited<ReturnType<typeof visibleWeek>>[] = [];
  for (const events of [0, 1, 1000]) {
    await t.test(`${events}`, async (inner) => void weeks.push(await visibleWeek(inner, events)));
  }
  assert.deepEqual(weeks[1], weeks[0]);
  assert.deepEqual(weeks[2], weeks[0]);
  const names = weeks[0]?.batches.map((batch) => String(batch[1]));
  assert.deepEqual(names, ["theme", "crashed,opened", "theme", "crashed,opened", "crashed"]);
});

test("recording a hidden metric neither opens a window nor touches the ledger", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("crashed"));
  await client.budget();
  const before = world.ledgerText();
  world.now += DAY;
  client.record("crashed", true);
  await new Promise(setImmediate);
  assert.equal(world.ledgerText(), before);
  await world.nextDay(client);
  await world.nextDay(client);
  assert.deepEqual(world.days(), [0, 2]);
});

test("a window that ends before the ledger answers still gets its hidden value", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("crashed"));
  client.record("crashed", true);
  await world.nextDay(client);
  assert.deepEqual(world.cells(), [{ crashed: [0] }]);
});
