/** Ledgers that each release really wrote. tests/js builds the releases, and names one here. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Lock } from "../src/node/lock.js";
import { manifest2Of, manifestOf } from "./manifests.js";
import { receipt, status } from "./server.js";
import { DAY, MONDAY, PATIENCE, startWorld } from "./world.js";

const { RELEASED_SDK, HAS_FORMAT_2 } = process.env;
const skip = !RELEASED_SDK && "run it through pytest tests/js, which builds the released SDKs";
const second = { skip: !HAS_FORMAT_2 && "the first release has no format 2" };
const Released = RELEASED_SDK && (await import(RELEASED_SDK)).Client;

test("spending, consent, history, values and the outbox carry over", { skip }, async (t) => {
  const [world, manifest] = [await startWorld(t), manifestOf("theme sum")];
  const old = world.clientOf(Released, manifest);
  await old.enable();
  await world.live(old, [0], "theme", "dark");
  world.server.answer = status(503);
  await world.live(old, [1], "theme", "light");
  old.record("sum", 1);
  await old.close();
  world.server.answer = receipt;
  const client = world.client(manifest, { consent: "opt-in" });
  client.record("theme", "dark");
  client.record("sum", 2);
  assert.deepEqual([await client.enabled(), (await client.budget()).lifetimeSpent], [true, 60]);
  await world.nextDay(client);
  const [, tried, ...rest] = world.server.received;
  assert.deepEqual(
    rest.map(({ cells }) => cells),
    [{ sum: [3] }, { theme: [0] }],
  );
  assert.deepEqual([rest[1]?.body, (await client.history()).length], [tried?.body, 3]);
});

test("a no carries over, and the release then fails closed", { skip }, async (t) => {
  const [world, manifest] = [await startWorld(t), manifestOf("theme")];
  const old = world.clientOf(Released, manifest);
  await old.disable();
  await old.close();
  assert.equal(await world.client(manifest).enabled(), false);
  const again = world.clientOf(Released, manifest, {
    strict: false,
    ...(HAS_FORMAT_2 && { log: world.log }),
  });
  assert.equal(await again.flush(PATIENCE), false);
  assert.match(String(world.logged), /newer Deniable/);
});

test("the secret, draws, age, a dead run's values and notes carry over", second, async (t) => {
  const world = await startWorld(t);
  const manifest = manifest2Of("files active", { draws: 7, period: "week", epsilon: "140" });
  const old = world.clientOf(Released, manifest);
  await world.live(old, [0], "files", 1);
  const [, secret] = /"secret":"(\w+)"/.exec(world.ledgerText()) ?? [];
  const busy = Lock.take(`${world.ledgerPath}.lock`);
  old.record("files", 1);
  const closed = old.close();
  await new Promise(setImmediate);
  world.fireTimers(1);
  await closed;
  busy?.release();
  world.now += DAY;
  await world.client(manifest, { exitTimeout: PATIENCE }).close();
  assert.deepEqual(world.cells(), [{ active: [0] }, { files: [2] }, { active: [1] }]);
  assert.deepEqual([world.state().secret, world.state().draws[0]?.[0]], [secret, MONDAY]);
});
