import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHex, toHex } from "../src/core/bytes.js";
import { drawnMetrics, drawnWindows, turnIn } from "../src/core/draws.js";
import { below } from "../src/core/entropy.js";
import { labelRule } from "../src/core/labels.js";
import { range } from "../src/core/lists.js";
import { readMetric } from "../src/core/manifest.js";
import { spanOf } from "../src/core/windows.js";
import { encodeBatch } from "../src/core/wire.js";
import { randomize, UnusableValue } from "../src/node/index.js";
import * as parts from "../src/parts.js";
import { mixer } from "../src/sealed/mixer.js";
import { summary } from "../src/summary.js";
import { upgradedEntry } from "../src/upgraded.js";
import { manifestOf, read, readVectors } from "./manifests.js";

/** The SDK has no way to script its bytes, so this replaces the platform's source. */
function withBytes<Result>(bytes: Uint8Array, work: () => Result): Result {
  let used = 0;
  crypto.getRandomValues = ((target: Uint8Array) => {
    assert.ok(used + target.length <= bytes.length, "it drew too many bytes");
    target.set(bytes.subarray(used, used + target.length));
    used += target.length;
    return target;
  }) as typeof crypto.getRandomValues;
  try {
    return work();
  } finally {
    Reflect.deleteProperty(crypto, "getRandomValues");
    assert.equal(used, bytes.length, "it drew too few bytes");
  }
}

const first = readVectors("cells.json", process.env.CELL_VECTORS);
const stored = readVectors("cells.json");
const second = readVectors("cells-2.json");
const cases = [...first.cases, ...second.cases];

function definitionIn(file: string, name: string) {
  const { definitions } = file === "cells.json" ? stored : second;
  return upgradedEntry(
    definitions.find((each: { name: string }) => each.name === name),
    [],
    parts,
  );
}

for (const definition of [...first.definitions, ...second.definitions]) {
  test(`the cells of ${definition.name}`, () => {
    const manifest = { ...manifestOf(""), metrics: [definition] };
    const own = cases.filter((each: { definition: string }) => each.definition === definition.name);
    assert.ok(own.length);
    for (const { value, random, cells } of own) {
      const run = () =>
        withBytes(fromHex(random), () => randomize(manifest, definition.name, value));
      if (cells) assert.deepEqual(run(), cells, JSON.stringify([value, random]));
      else assert.throws(run, UnusableValue, JSON.stringify([value]));
    }
  });
}

const third = readVectors("cells-3.json");
for (const entry of third.metrics) {
  test(`the cells of format 3's ${entry.name}`, () => {
    const metric = readMetric(entry, parts);
    const own = third.cases.filter((each: { metric: string }) => each.metric === entry.name);
    assert.ok(own.length);
    for (const { value, random, cells, summary: words } of own) {
      const run = () =>
        withBytes(fromHex(random), () =>
          metric.randomize(value === null ? undefined : metric.encoding.clean(value)),
        );
      if (!cells) assert.throws(run, UnusableValue);
      else assert.deepEqual([run(), `${entry.name}: ${summary(entry, cells)}`], [cells, words]);
    }
  });
}

test("summaries", () => {
  const summaries = readVectors("summaries.json").cases;
  assert.ok(summaries.length);
  for (const { file, definition, cells, summary: words } of summaries) {
    assert.equal(`${definition}: ${summary(definitionIn(file, definition), cells)}`, words);
  }
});

test("draws", () => {
  const draws = readVectors("draws.json");
  assert.ok(draws.cases.length);
  for (const { manifest: index, secret, moment, drawn, turn } of draws.cases) {
    const manifest = read(draws.manifests[index]);
    const [window] = spanOf(manifest.window, moment);
    const found = drawnWindows(manifest, secret, window).map((start) => [
      start,
      drawnMetrics(manifest, secret, start)[0]?.name,
    ]);
    assert.deepEqual([new Set(found), turnIn(manifest, secret, window)], [new Set(drawn), turn]);
  }
});

test("label patterns", () => {
  const patterns = readVectors("patterns.json").cases;
  assert.ok(patterns.length);
  for (const { pattern, value, allowed } of patterns) {
    assert.equal(labelRule("any", { pattern }, parts)(value), allowed, `${pattern} on ${value}`);
  }
});

test("the bytes of batches", () => {
  const batches = readVectors("batches.json").cases;
  assert.ok(batches.length);
  for (const { app, window: start, labels, bytes, ...rest } of batches) {
    assert.equal(
      toHex(encodeBatch(app, { ...rest, start, labels: Object.fromEntries(labels) })),
      bytes,
    );
  }
});

test("the bytes of a mixer's batch, and of its seals", () => {
  const { app, gateway_key: gatewayKey, answers, batch } = readVectors("mixer.json");
  const own = batch.answers.map((at: number) => answers[at]);
  const reports = own.map(({ entry: { id, window, cells, dummies, by }, cell }: typeof own) => [
    "m",
    id,
    [cell],
    [window, cells, dummies, by],
  ]);
  const route = mixer("https://mixer.example", { gatewayKey }, read(manifestOf("")));
  const given = {
    id: batch.id,
    start: batch.window,
    labels: { ...Object.fromEntries(batch.labels), plan: "pro" },
    reports,
  };
  const random = fromHex(
    own.map((each: { ephemeral_secret: string }) => each.ephemeral_secret).join(""),
  );
  assert.equal(toHex(withBytes(random, () => route.prepare(app, given)).request.body), batch.bytes);
});

test("over all bytes, each result of a draw is equally likely", () => {
  const [bound, accepted] = [251, 251 * 261];
  const counts = new Map<bigint, number>();
  for (const draw of range(accepted)) {
    const result = withBytes(Uint8Array.of(draw >> 8, draw), () => below(BigInt(bound)));
    counts.set(result, (counts.get(result) ?? 0) + 1);
  }
  assert.deepEqual([counts.size, new Set(counts.values()).size], [bound, 1]);
  for (let draw = accepted; draw < 1 << 16; draw++) {
    const redrawn = withBytes(Uint8Array.of(draw >> 8, draw, 0, 7), () => below(BigInt(bound)));
    assert.equal(redrawn, 7n);
  }
});
