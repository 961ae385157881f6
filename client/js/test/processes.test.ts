import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, utimesSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { range } from "../src/core/lists.js";
import { ignoringErrors } from "../src/node/files.js";
import { Lock } from "../src/node/lock.js";
import { startGateway } from "./gateway.js";
import { manifest2Of, manifestOf } from "./manifests.js";
import { type Answer, receipt } from "./server.js";
import { DAY, PATIENCE, startWorld, type World } from "./world.js";

const manifest = manifestOf("theme sum");

/** Run a script that has `client`, `fs`, and the clock's seconds in `now`. */
async function run(world: World, script: string, options = {}, own = manifest) {
  const settings = JSON.stringify({ stateDir: world.stateDir, exitTimeout: PATIENCE, ...options });
  const source = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    import { ${"gatewayKey" in options ? "RelayClient as Client" : "Client"} } from "${new URL("sdk.js", import.meta.url)}";
    let now = ${world.now};
    const options = { ...${settings}, clock: () => now * 1000 };
    const client = new Client(${JSON.stringify(own)}, "${world.server.url}", options);
    ${script}`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", source]);
  const [output, errors, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "exit"),
  ]);
  return { ending: signal ?? code, printed: output + errors };
}

const CLEAN = { ending: 0, printed: "" };

test("a short script sends what is due as it ends", async (t) => {
  const world = await startWorld(t);
  assert.deepEqual(await run(world, 'client.record("theme", "dark")'), CLEAN);
  assert.deepEqual(world.cells(), [{ theme: [1] }]);
});

test("process.exit, a crash and a later exit handler all save their values", async (t) => {
  const world = await startWorld(t);
  const record = 'client.record("sum", 1)';
  assert.equal((await run(world, `${record}; process.exit(7)`)).ending, 7);
  assert.equal((await run(world, `${record}; throw new Error()`)).ending, 1);
  assert.deepEqual(await run(world, `process.on("exit", () => { ${record}; ${record} })`), CLEAN);
  await world.nextDay(world.client(manifest));
  assert.deepEqual(world.cells(), [{ sum: [4] }]);
});

const STALLS: Record<string, Answer> = {
  "never answers": () => {},
  "drips bytes": (response) => {
    const timer = setInterval(() => response.write(" "), 20);
    response.on("close", () => clearInterval(timer));
  },
};

for (const [name, answer] of Object.entries(STALLS)) {
  test(`a server that ${name} does not keep a script alive, and gets the batch later`, async (t) => {
    const world = await startWorld(t);
    world.server.answer = answer;
    // The script outlasts the linger, so a background request is under way as it ends. Were the
    // process to wait for that request's own timeout, the debug log would say so.
    const options = { exitTimeout: 200, debug: true };
    assert.deepEqual(
      await run(world, "setTimeout(() => {}, 700)", options, manifest2Of("active")),
      CLEAN,
    );
    world.server.answer = receipt;
    const client = world.client(manifest);
    assert.equal(await client.flush(PATIENCE), true);
    assert.equal((await client.history()).length, 1);
  });
}

/** The days of the distinct batches, as the aggregator would count them. */
function countedDays(world: World): number[] {
  const bodies = world.server.received.map(({ body }) => body.toString("hex"));
  return world.days().filter((_, at) => bodies.indexOf(String(bodies[at])) === at);
}

test("eight processes send one report a window, within the budget", async (t) => {
  const world = await startWorld(t);
  const script = `for (let day = 0; day < 7; day++, now += ${DAY}) {
    client.record("theme", "dark");
    while (!(await client.flush(${PATIENCE})));
  }`;
  const short = manifestOf("theme", { epsilon: "100" });
  for (const outcome of await Promise.all(range(8).map(() => run(world, script, {}, short)))) {
    assert.deepEqual(outcome, CLEAN);
  }
  assert.deepEqual(countedDays(world).sort(), range(5));
  assert.equal((await world.client(short).budget()).spent, 100);
});

test("parallel processes agree on the draws, and send no more", async (t) => {
  const world = await startWorld(t);
  const script = `for (let day = 0; day < 14; day++, now += ${DAY}) {
    client.record("theme", "dark");
    while (!(await client.flush(${PATIENCE})));
  }`;
  const drawn = manifest2Of("theme", { draws: 2, period: "week" });
  await Promise.all(range(3).map(() => run(world, script, {}, drawn)));
  const days = range(14).filter((day) => world.drawn(drawn, day));
  assert.deepEqual([days.length, new Set(countedDays(world))], [4, new Set(days)]);
  assert.equal(countedDays(world).length, 4);
});

test("kill -9 at any step of a write neither loses a charge nor repeats a report", async (t) => {
  const world = await startWorld(t);
  const killedAt = (step: number) => `
    let steps = 0;
    for (const name of ["writeFileSync", "renameSync", "unlinkSync"]) {
      const real = fs[name];
      fs[name] = (...given) => steps++ === ${step} ? process.kill(process.pid, 9) : real(...given);
    }
    syncBuiltinESMExports();
    client.record("theme", "dark");`;
  // Three writes: the charge, the claim before the request, and the receipt after it.
  const steps = range(9);
  for (const step of steps) {
    assert.equal((await run(world, killedAt(step))).ending, "SIGKILL");
    const survivor = world.client(manifest);
    survivor.record("theme", "light");
    assert.equal(await survivor.flush(PATIENCE), true);
    await survivor.close();
    world.now += DAY;
  }
  assert.deepEqual(countedDays(world), steps);
  assert.deepEqual(readdirSync(`${world.ledgerPath}.lock`), []);
  assert.equal((await world.client(manifest).budget()).lifetimeSpent, 20 * steps.length);
});

const ADDERS = Number(process.env.ADDERS ?? 6);

test("processes that each add 1 and end together lose nothing, however they end", async (t) => {
  const world = await startWorld(t);
  const own = manifestOf("sum", {}, { keys: { edges: range(5).map((at) => ADDERS - 2 + at) } });
  // A process that holds the ledger all the while is the worst that they could do to each other.
  const busy = Lock.take(`${world.ledgerPath}.lock`);
  const [name = ""] = readdirSync(`${world.ledgerPath}.lock`);
  const touch = () => utimesSync(`${world.ledgerPath}.lock/${name}`, new Date(), new Date());
  // If this process stalls for long, another takes the lock away, and that must be safe too.
  const toucher = setInterval(() => ignoringErrors(touch), 500);
  const endings = ["", "process.exit()", "await client.close()"];
  const scripts = range(ADDERS).map((at) => `client.record("sum", 1); ${endings[at % 3]}`);
  const options = { strict: true, exitTimeout: 0 };
  const start = (script: string) => run(world, script, options, own);
  const half = ADDERS >> 1;
  const outcomes = await Promise.all(scripts.slice(0, half).map(start));
  clearInterval(toucher);
  busy?.release();
  outcomes.push(...(await Promise.all(scripts.slice(half).map(start))));
  assert.deepEqual(outcomes, Array(ADDERS).fill(CLEAN));
  await world.nextDay(world.client(own));
  assert.deepEqual(world.cells(), [{ sum: [3] }]);
});

const FAILED = 'client.record("failed", true)';
const ENDINGS = {
  "reaches its end": FAILED,
  "calls process.exit": `${FAILED}; process.exit(1)`,
  throws: `${FAILED}; throw new Error()`,
  "records in its own exit handler": `process.on("exit", () => ${FAILED})`,
};

for (const [name, script] of Object.entries(ENDINGS)) {
  test(`a run with fresh state that ${name} delivers its report`, async (t) => {
    const world = await startWorld(t);
    const own = manifest2Of("failed active");
    await run(world, script, {}, own);
    assert.deepEqual(world.cells(), [{ active: [0] }, { failed: [0] }]);
    assert.equal((await world.client(own).history()).length, 2);
  });
}

test("a client that is first made in an exit handler delivers when it is closed", async (t) => {
  const world = await startWorld(t);
  const script = `process.on("exit", () => {
    const client = new Client(${JSON.stringify(manifest2Of("failed"))}, "${world.server.url}", { ...options, stateDir: options.stateDir + "/new" });
    ${FAILED};
    client.close();
  });`;
  assert.deepEqual(await run(world, `await client.close(); ${script}`), CLEAN);
  assert.deepEqual(world.cells(), [{ failed: [0] }]);
});

test("a run that calls process.exit delivers through a relay too", async (t) => {
  const [world, gateway] = [await startWorld(t), await startGateway(t)];
  world.server.url = gateway.url;
  const options = { gatewayKey: gateway.key };
  await run(world, `${FAILED}; process.exit()`, options, manifest2Of("failed"));
  assert.deepEqual(gateway.received[0]?.cells, { failed: [0] });
});

test("after an exit has waited in vain, later ones do not, but a flush still tries", async (t) => {
  const world = await startWorld(t);
  const own = manifest2Of("theme failed");
  world.server.answer = () => {};
  await run(world, 'client.record("theme", "dark")', { exitTimeout: 1000 }, own);
  world.server.answer = receipt;
  world.server.received.length = 0;
  world.now += 299;
  assert.deepEqual(await run(world, "process.exit()", {}, own), CLEAN);
  await world.client(own, { exitTimeout: PATIENCE }).close();
  assert.deepEqual(world.cells(), []);
  assert.equal(await world.client(own).flush(PATIENCE), true);
  const next = world.client(manifestOf("font"), { exitTimeout: PATIENCE });
  next.record("font", "sans");
  await next.close();
  assert.deepEqual(world.cells().at(-1), { font: [1] });
});
