/** The sequences that every SDK must answer alike. */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { payMixer, shareOf } from "../src/core/budget.js";
import { Fraction } from "../src/core/fraction.js";
import { newState } from "../src/core/state.js";
import type { Client } from "../src/node/index.js";
import { charge, read, readVectors } from "./manifests.js";
import { receipt } from "./server.js";
import { PATIENCE, startWorld } from "./world.js";

test("charges under random edits and clock moves", () => {
  const { manifests, cases } = readVectors("budget.json");
  assert.ok(cases.length);
  for (const [number, { secret, steps }] of cases.entries()) {
    const state = { ...newState(), secret };
    for (const [at, [manifest, metric, window, isPaid, lifetime]] of steps.entries()) {
      const found = [
        charge(state, read(manifests[manifest]), metric, window),
        String(shareOf(state.spent)),
      ];
      assert.deepEqual(
        found,
        [isPaid, String(Fraction.parse(lifetime))],
        `case ${number}, step ${at}`,
      );
    }
  }
});

test("a mixer's charges in any twelve months", () => {
  for (const { window, charged, charge, limit, paid } of readVectors("mixer.json").charges) {
    const state = { ...newState(), mixed: Object.fromEntries(charged) };
    assert.equal(payMixer(state, window, charge, limit), paid);
  }
});

const { secret, manifests, cases } = readVectors("behaviour.json");
assert.ok(cases.length);

for (const { name, steps } of cases) {
  test(name, async (t) => {
    const world = await startWorld(t);
    world.giveSecret(secret);
    const clients = new Map<string, Client>();
    for (const [action, subject, first, second] of steps) {
      if (action === "at") world.now = subject;
      if (action === "start") {
        clients.set(subject, world.client(manifests[first], { ...second, exitTimeout: PATIENCE }));
      }
      if (action === "expect") {
        const arrived = world.server.received
          .splice(0)
          .flatMap(({ window, labels, cells }) =>
            Object.entries(cells).map(([metric, each]) => [window, metric, labels, each]),
          );
        assert.deepEqual(new Set(arrived), new Set(subject));
      }
      const client = clients.get(subject);
      if (action === "record") client?.record(first, second);
      if (action === "labels") client?.setLabels(first);
      if (action === "flush") await client?.flush(PATIENCE);
      if (["close", "enable", "disable"].includes(action)) await client?.[action as "close"]();
      if (action === "kill") {
        const ledger = world.ledgerText();
        world.server.answer = (response) => response.destroy();
        const arrived = world.server.received.length;
        await client?.close();
        [world.server.answer, world.server.received.length] = [receipt, arrived];
        writeFileSync(world.ledgerPath, ledger);
      }
      // A step is over once the storage work that it started is.
      await new Promise(setImmediate);
    }
  });
}
