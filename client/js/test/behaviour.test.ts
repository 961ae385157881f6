/** The sequences that both SDKs must answer alike. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { charge } from "../src/account.js";
import { Fraction, ZERO } from "../src/fraction.js";
import type { Client } from "../src/node/index.js";
import { metricOf, readSchema } from "../src/schema.js";
import { newState } from "../src/state.js";
import { readVectors } from "./manifests.js";
import { PATIENCE, startWorld } from "./world.js";

test("charges under random edits and clock moves", () => {
  const { manifests, cases } = readVectors("ledger.json");
  assert.ok(cases.length);
  for (const [number, { secret, steps }] of cases.entries()) {
    const { account, added } = newState();
    account.secret = secret;
    for (const [at, [manifest, metric, window, isPaid, lifetime]] of steps.entries()) {
      const read = readSchema(manifests[manifest]);
      // Each SDK samples windows by a hash of its own, so there the vectors say which are picked.
      if (read.budget.samplesWindows && !isPaid) continue;
      const schema = { ...read, budget: { ...read.budget, samplesWindows: false } };
      const { definition } = metricOf(schema, metric);
      const refusal = charge(account, added.drawn, schema, definition, window);
      const spent = account.spending.reduce((sum, it) => sum.plus(Fraction.parse(it.share)), ZERO);
      const expected = [isPaid, String(Fraction.parse(lifetime))];
      assert.deepEqual([!refusal, String(spent)], expected, `case ${number}, step ${at}`);
    }
  }
});

const { manifests, cases } = readVectors("ledger-runs.json");
assert.ok(cases.length);

for (const { name, steps } of cases) {
  test(name, async (t) => {
    const world = await startWorld(t);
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
      // A step is over once the storage work that it started is.
      await new Promise(setImmediate);
    }
  });
}
