import assert from "node:assert/strict";
import { test } from "node:test";
import { status } from "../src/core/budget.js";
import { range } from "../src/core/lists.js";
import { newState } from "../src/core/state.js";
import { spanOf } from "../src/core/windows.js";
import { charge, manifestOf, read } from "./manifests.js";
import { DAY, MONDAY, PATIENCE, startWorld } from "./world.js";

/** The days, of those given, on which an account pays for the metric `tenth`. */
function paidDays(budget: object, days: number[], state = newState()): number[] {
  const manifest = read(manifestOf("tenth", budget));
  return days.filter((day) => charge(state, manifest, "tenth", MONDAY + day * DAY));
}

test("a lifetime budget of 0.3 pays for exactly three reports of 0.1", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("tenth", { lifetime_epsilon: "3/10" }));
  await world.live(client, range(5), "tenth", true);
  assert.deepEqual(world.days(), [0, 1, 2]);
  assert.deepEqual(await client.budget(), { spent: 0.3, remaining: 0, lifetimeSpent: 0.3 });
});

test("the period and lifetime caps hold over 365 days", () => {
  const paid = paidDays({ epsilon: "1/5", lifetime_epsilon: "10" }, range(365));
  assert.deepEqual(
    paid,
    range(50).flatMap((week) => [7 * week, 7 * week + 1]),
  );
});

test("an account stays small over ten patchy years, and forgets no charge", () => {
  const state = newState();
  const days = range(3650).filter((day) => day % 5 < 2);
  assert.deepEqual(paidDays({ period: "day" }, days, state), days);
  assert.ok(JSON.stringify(state).length < 16_000);
  assert.deepEqual(paidDays({ period: "day" }, days, state), []);
  assert.equal(status(read(manifestOf("tenth")), state, MONDAY).lifetimeSpent, 146);
});

test("editing the period renews nothing", () => {
  const state = newState();
  assert.deepEqual(paidDays({ epsilon: "1/5" }, [0, 1, 2], state), [0, 1]);
  assert.deepEqual(paidDays({ epsilon: "1/5", period: "day" }, [2, 7], state), [7]);
  assert.deepEqual(paidDays({ epsilon: "3/10", period: "month" }, [8, 25], state), [25]);
});

test("when_short is refused with the remedy", () => {
  assert.throws(() => read(manifestOf("tenth", { when_short: "sample" })), /retired; .* set draws/);
});

test("spans are those of UTC, with weeks from Monday", () => {
  const at = (text: string) => Date.parse(text) / 1000;
  const moment = at("2032-02-29T23:59:59.5Z");
  assert.deepEqual(spanOf("hour", moment), [at("2032-02-29T23:00Z"), at("2032-03-01")]);
  assert.deepEqual(spanOf("week", moment), [at("2032-02-23"), at("2032-03-01")]);
  assert.deepEqual(spanOf("month", moment), [at("2032-02-01"), at("2032-03-01")]);
  assert.deepEqual(spanOf("year", moment), [at("2032-01-01"), at("2033-01-01")]);
});

test("a clock set back renews nothing, and one corrected after a jump still reports", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("theme"));
  await world.live(client, [0, 1, 0, 1, 4000, 2, 1], "theme", "dark");
  assert.deepEqual(world.days(), [0, 1, 4000, 2]);
});

test("a value kept under a clock far ahead is erased once it is corrected", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("title"));
  await world.live(client, [4000], "title", "kept-secret");
  await world.live(client, [0], "title", "");
  assert.doesNotMatch(world.ledgerText(), /kept-secret/);
});

test("a metric edited mid-window is reported once, as it was paid for", async (t) => {
  const world = await startWorld(t);
  const edits = [{}, { id: "1".repeat(16), epsilon: "30" }, { id: "2".repeat(16), unit: "s" }];
  for (const edit of edits) {
    const client = world.client(manifestOf("sum", {}, edit));
    client.record("sum", 2);
    await client.close();
  }
  const updated = world.client(manifestOf("theme"));
  await world.nextDay(updated);
  assert.deepEqual(world.cells(), [{ sum: [4] }]);
  assert.doesNotMatch(String(world.server.received[0]?.definitionIds), /1{16}|2{16}/);
  assert.equal((await updated.budget()).spent, 20);
});

test("restarts send one report a window", async (t) => {
  const world = await startWorld(t);
  for (const theme of ["dark", "light", "light"]) {
    const client = world.client(manifestOf("theme"), { exitTimeout: PATIENCE });
    client.record("theme", theme);
    await client.close();
  }
  assert.deepEqual(world.cells(), [{ theme: [1] }]);
});
