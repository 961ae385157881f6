import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { LedgerBusy } from "../src/core/errors.js";
import { Lock } from "../src/node/lock.js";
import { FileNotes } from "../src/node/notes.js";
import { FileStore } from "../src/node/store.js";
import { fixturePath, manifestOf } from "./manifests.js";
import { startServer } from "./server.js";
import { DAY, PATIENCE, scratchFolder, setVariable, startWorld } from "./world.js";

const manifest = manifestOf("theme font sum");

test("the ledger is in the user's state folder, for its owner alone", async (t) => {
  const world = await startWorld(t);
  for (const name of ["XDG_STATE_HOME", "LOCALAPPDATA"]) setVariable(t, name, world.stateDir);
  await world.client(manifest, { stateDir: undefined }).budget();
  const modeOf = (path: string) => fs.statSync(join(world.stateDir, path)).mode & 0o777;
  assert.deepEqual([modeOf("deniable"), modeOf("deniable/notes.ledger")], [0o700, 0o600]);
});

const DAMAGE: [RegExp, (text: string) => string][] = [
  [/is damaged/, () => ""],
  [/is damaged/, (text) => text.slice(0, -1)],
  [/is damaged/, (text) => text.replace('"20/1"', '"10/1"')],
  [/newer Deniable/, (text) => text.replace("deniable 2", "deniable 3")],
];

test("a damaged or newer ledger is left alone, and nothing is sent", async (t) => {
  const world = await startWorld(t);
  const first = world.client(manifest);
  first.record("theme", "dark");
  await first.close();
  const whole = world.ledgerText();
  for (const [reason, damage] of DAMAGE) {
    fs.writeFileSync(world.ledgerPath, damage(whole));
    const client = world.client(manifest, { strict: false, log: world.log });
    client.record("font", "sans");
    await client.enable();
    assert.deepEqual([await client.flush(PATIENCE), await client.enabled()], [false, false]);
    assert.match(String(world.logged.splice(0)), reason);
    assert.deepEqual([world.ledgerText(), world.cells()], [damage(whole), []]);
    await client.close();
  }
});

test("a ledger of format 1 keeps its consent, spending, values and outbox", async (t) => {
  const world = await startWorld(t);
  fs.mkdirSync(world.stateDir);
  fs.copyFileSync(fixturePath("format-1.ledger"), world.ledgerPath);
  // Its batches are for a fixed URL, so a proxy stands in for that server.
  const proxy = await startServer(t);
  setVariable(t, "HTTP_PROXY", proxy.url);
  const client = world.client(
    manifest,
    { consent: "opt-in", labels: { platform: "linux" } },
    "http://127.0.0.1:1",
  );
  client.record("theme", "light");
  client.record("sum", 1);
  assert.deepEqual([await client.enabled(), (await client.budget()).spent], [true, 60]);
  await world.nextDay(client);
  assert.deepEqual(
    proxy.received.map(({ cells }) => cells),
    [{ theme: [1] }, { sum: [3] }],
  );
  assert.deepEqual(
    (await client.history()).map(({ metric }) => metric),
    ["font", "theme", "sum"],
  );
});

test("with no storage nothing is sent, and values wait until there is some", async (t) => {
  const world = await startWorld(t);
  fs.writeFileSync(world.stateDir, "a file where the folder should be");
  const client = world.client(manifest, { strict: false, log: world.log });
  client.record("theme", "dark");
  assert.deepEqual([await client.flush(PATIENCE), world.cells()], [false, []]);
  assert.match(String(world.logged), /notes.ledger cannot be used/);
  fs.rmSync(world.stateDir);
  assert.deepEqual([await client.flush(PATIENCE), world.cells()], [true, [{ theme: [1] }]]);
});

test("a write that fails loses nothing, and counts nothing twice", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest);
  const full = t.mock.method(Lock.prototype, "commit", () => assert.fail("no space left"));
  client.record("theme", "dark");
  for (const value of [1, 2]) {
    client.record("sum", value);
    await assert.rejects(client.flush(PATIENCE), /cannot be used/);
  }
  assert.deepEqual(world.cells(), []);
  full.mock.restore();
  await world.nextDay(client);
  assert.deepEqual(world.cells(), [{ theme: [1] }, { sum: [3] }]);
});

test("a value that does not fit on the disk does not change what is charged or sent", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifestOf("crashed"), { strict: false, log: world.log });
  const { commit } = Lock.prototype;
  t.mock.method(Lock.prototype, "commit", function (this: Lock, target: string, text: string) {
    assert.doesNotMatch(text, /"gathered":\[/);
    commit.call(this, target, text);
  });
  client.record("crashed", true);
  await client.flush(PATIENCE);
  world.now += DAY;
  await client.flush(PATIENCE);
  assert.deepEqual(world.days(), [0]);
});

test("a lock is exclusive, and one that is taken from a slow holder cannot commit", async (t) => {
  const path = join(scratchFolder(t), "notes.ledger");
  const folder = `${path}.lock`;
  const slow = Lock.take(folder);
  const held = join(folder, String(fs.readdirSync(folder)));
  const now = t.mock.method(Date, "now", () => fs.statSync(held).mtimeMs + 4000);
  assert.equal(Lock.take(folder), undefined);
  now.mock.restore();
  fs.utimesSync(held, 0, 0);
  await new FileStore(path).transact(() => "newer", true);
  assert.throws(() => slow?.commit(path, "stale"), LedgerBusy);
  slow?.release();
  assert.deepEqual([fs.readFileSync(path, "utf8"), fs.readdirSync(folder)], ["newer", []]);
});

test("a note counts once, even if its reader dies before erasing it", async (t) => {
  const world = await startWorld(t);
  const client = world.client(manifest);
  await client.budget();
  const busy = Lock.take(`${world.ledgerPath}.lock`);
  client.record("sum", 2);
  const closed = client.close();
  await new Promise(setImmediate);
  world.fireTimers(1);
  await closed;
  busy?.release();
  const erase = t.mock.method(FileNotes.prototype, "erase", () => {});
  await world.client(manifest).close();
  assert.equal(fs.readdirSync(`${world.ledgerPath}.notes`).length, 1);
  erase.mock.restore();
  await world.nextDay(world.client(manifest));
  assert.deepEqual(
    [world.cells(), fs.readdirSync(`${world.ledgerPath}.notes`)],
    [[{ sum: [2] }], []],
  );
});

const skip = process.geteuid?.() !== 0 && "only root can give files away";

test("what root makes in a user's folder stays that user's", { skip }, async (t) => {
  const world = await startWorld(t);
  fs.chownSync(dirname(world.stateDir), 1234, 4321);
  await world.client(manifest, { stateDir: join(world.stateDir, "inner") }).disable();
  const made = ["", ...fs.readdirSync(world.stateDir, { recursive: true, encoding: "utf8" })];
  const owners = made.map((path) => fs.statSync(join(world.stateDir, path)));
  assert.deepEqual(
    owners.map(({ uid, gid }) => [uid, gid]),
    Array(4).fill([1234, 4321]),
  );
});
