import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { labelRule } from "../src/core/labels.js";
import { patterns as matcher } from "../src/core/patterns.js";
import { type Client, type Options, UnknownMetric, UnusableValue } from "../src/node/index.js";
import { Lock } from "../src/node/lock.js";
import { RecordingClient } from "../src/testing.js";
import { manifestOf } from "./manifests.js";
import { PATIENCE, setVariable, startWorld } from "./world.js";

const manifest = manifestOf("theme sum point");

const hostile = {
  [Symbol.iterator]() {
    throw new Error("s3cret");
  },
};
const BAD_RECORDS: [unknown, unknown][] = [
  ["thme", "s3cret"],
  ["s3cret", "theme"],
  [{ s3cret: 1 }, 1],
  ["constructor", 1],
  ["theme", "s3cret"],
  ["theme", Symbol("s3cret")],
  ["sum", "s3cret"],
  ["sum", Number.NaN],
  ["sum", undefined],
  ["point", ["s3cret", 1]],
  ["point", hostile],
];

function record(client: Client, [metric, value]: [unknown, unknown]): void {
  client.record(metric as string, value);
}

test("a bad record is logged once, without its value, and counts as not recorded", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest, { strict: false, debug: true });
  for (const bad of [...BAD_RECORDS, ...BAD_RECORDS]) record(client, bad);
  assert.equal((await client.budget()).spent, 0);
  assert.equal(world.logged.length, 8);
  assert.match(String(world.logged), /no metric 'thme'; choose from: point, sum, theme/);
  assert.doesNotMatch(String(world.logged), /s3cret/);
});

test("under strict a bad record throws, without its value", async (t) => {
  const client = (await startWorld(t)).client(manifest);
  for (const bad of BAD_RECORDS) {
    assert.throws(
      () => record(client, bad),
      (error) =>
        (error instanceof UnknownMetric || error instanceof UnusableValue) &&
        !inspect(error).includes("s3cret"),
    );
  }
  await assert.rejects(client.flush(-1), /timeout must be a number of milliseconds/);
});

test("huge numbers are clipped, and their sum stays a number", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest);
  for (const value of [10n ** 400n, -Infinity]) client.record("sum", value);
  await client.budget();
  client.record("sum", 3n);
  await world.nextDay(client);
  assert.deepEqual(world.cells(), [{ sum: [3] }]);
});

const BAD_STARTS: [RegExp, unknown, unknown?, string?][] = [
  [/parsed JSON/, "metrics.toml"],
  [/parsed JSON/, undefined],
  [/parsed JSON/, manifestOf("theme", { epsilon: "lots" })],
  [/parsed JSON/, manifestOf("theme", { accounting: "renyi" })],
  [/parsed JSON/, { ...manifest, app: "../notes" }],
  [/format 4 needs a newer/, { ...manifest, format: 4 }],
  [/answer must be true or false/, manifest, { answer: "false" }],
  [/must be on localhost/, manifest, { rehearsal: true }, "http://localhost.invalid"],
  [/Client of "deniable\/relay"/, manifest, { gatewayKey: undefined }],
  [/'novel' needs a newer/, manifestOf("theme", {}, { mechanism: "novel" })],
  [/label 'v' has syntax/, { ...manifest, labels: { v: { pattern: "(?P<v>\\d)\\Z" } } }],
  [/no option 'concent'/, manifest, { concent: "opt-in" }],
  [/consent must be/, manifest, { consent: "optin" }],
  [/Unix milliseconds/, manifest, { clock: () => Date.now() / 1000 }],
  [/exitTimeout must be/, manifest, { exitTimeout: "1s" }],
  [/stateDir must be/, manifest, { stateDir: 7 }],
  [/labels must be an object/, manifest, { labels: ["linux"] }],
  [/URL must look like/, manifest, {}, "127.0.0.1:1"],
  [/URL must look like/, manifest, {}, "http://me:s3cret@127.0.0.1:1"],
];

test("a client that cannot start says why, and is inert", async (t) => {
  const world = await startWorld(t);
  for (const [reason, given, options = {}, url] of BAD_STARTS) {
    const start = (strict: boolean) =>
      world.client(given as object, { ...(options as Options), strict, log: world.log }, url);
    assert.throws(() => start(true), reason);
    const client = start(false);
    assert.match(String(world.logged.at(-1)), reason);
    client.record("theme", "dark");
    client.setLabels({ platform: "web" });
    const answers = await Promise.all([client.flush(), client.enabled(), client.budget()]);
    assert.deepEqual(answers, [false, false, { spent: 0, remaining: 0, lifetimeSpent: 0 }]);
  }
  assert.doesNotMatch(String(world.logged), /s3cret/);
});

test("DENIABLE_DEBUG logs why a record was skipped", async (t) => {
  const world = await startWorld(t);
  setVariable(t, "DENIABLE_DEBUG", "1");
  const client = world.client(manifestOf("theme", { epsilon: "1" }));
  client.record("theme", "dark");
  await client.flush(PATIENCE);
  assert.deepEqual(world.logged, ["deniable: 'theme' was skipped: this week's budget is spent"]);
});

test("a label that the schema does not allow is sent as (other)", () => {
  const client = new RecordingClient(manifest, undefined, { labels: { platform: "amiga" } });
  client.setLabels({ version: "1.2-beta" });
  assert.deepEqual(client.labels, { platform: "(other)", version: "1.2-beta" });
  client.setLabels({ platform: null, version: "1.2\n" });
  assert.deepEqual(client.labels, { version: "(other)" });
  assert.throws(() => client.setLabels({ os: "linux" }), /no label 'os'/);
  const texts = ["a b", "😀".repeat(64), "", "a".repeat(65), "a\u00a0b", "a\u200b"];
  assert.deepEqual(
    texts.filter(labelRule("any", { pattern: ".*" }, { patterns: matcher })),
    texts.slice(0, 2),
  );
});

test("RecordingClient follows consent and if_unrecorded", async () => {
  const client = new RecordingClient(manifestOf("sum crashed"), undefined, { consent: "opt-in" });
  client.record("sum", 1);
  assert.equal(client.collected("crashed"), undefined);
  await client.enable();
  for (const value of [5, 7]) client.record("sum", value);
  assert.deepEqual([client.recorded("sum"), client.collected("sum")], [[5, 7], 12]);
  assert.equal(client.collected("crashed"), false);
  assert.throws(() => client.recorded("total"), UnknownMetric);
});

for (const method of ["flush", "close"] as const) {
  test(`under strict, the next ${method} rejects with an error of the background`, async (t) => {
    const world = await startWorld(t);
    const full = t.mock.method(Lock.prototype, "commit", () => assert.fail("no space left"));
    const client = world.client(manifest, { exitTimeout: PATIENCE });
    client.record("theme", "dark");
    await new Promise(setImmediate);
    full.mock.restore();
    await assert.rejects(client[method](), /no space left/);
    assert.deepEqual(world.cells(), [{ theme: [1] }]);
    await client.close();
  });
}

test("the console hears nothing unless it is asked to", async (t) => {
  const world = await startWorld(t);
  world.client(manifest, { strict: false }).record("theme", "unlisted");
  world.client({}, { strict: false });
  assert.deepEqual(world.logged, []);
  world.client(manifest, { strict: false, log: world.log }).record("theme", "unlisted");
  assert.match(String(world.logged), /'theme' was not recorded/);
});

test("patterns that only format 1 allows match as they do in a RegExp", () => {
  const patterns = String.raw`(?=a)\w+ (?!ab)\w+ \w+(?<=b) .+(?<!a) a\b.* (a|b)\1 a{2}|b{1,}?
    [^a]{0,2} \x61\u0062 (|a)+b ^a$ (?:a*)*😀? [\]a-]+ \w{3,100}`.split(/\s+/);
  const texts = "a b aa ab ba bb aab abab a-] a😀 😀😀 aaaaab".split(" ");
  for (const pattern of patterns) {
    const whole = new RegExp(`^(?:${pattern})$`, "u");
    const expected = texts.filter((text) => whole.test(text));
    assert.deepEqual(
      texts.filter(labelRule("any", { pattern }, { patterns: matcher })),
      expected,
      pattern,
    );
  }
});

test("a pattern that would backtrack for ages holds up no client", async (t) => {
  const world = await startWorld(t);
  const version = `2.4.0-${"0123456789".repeat(4)}+dirty`;
  for (const pattern of [String.raw`(\w+[.-]?)+`, String.raw`(\w+[.-]?)+\1`]) {
    const own = { ...manifest, labels: { version: { pattern } } };
    assert.deepEqual(new RecordingClient(own, world.server.url, { labels: { version } }).labels, {
      version: "(other)",
    });
  }
});
