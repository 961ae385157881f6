import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { range } from "../src/core/lists.js";
import { finish, openReport } from "../src/core/reports.js";
import { newState } from "../src/core/state.js";
import { backoff, decide } from "../src/upload.js";
import { manifest2Of, manifestOf, read } from "./manifests.js";
import { type Answer, receipt, refusal, startServer, status } from "./server.js";
import { DAY, MONDAY, PATIENCE, setVariable, startWorld } from "./world.js";

const manifest = manifestOf("theme font");

async function withOneQueued(context: TestContext, answer: Answer) {
  const world = await startWorld(context);
  const client = world.client(manifest);
  world.server.answer = answer;
  client.record("theme", "dark");
  await client.budget();
  return { world, client, received: world.server.received };
}

const endless: Answer = (response) => {
  const write = () => response.write("x".repeat(10_000), (error) => error || write());
  write();
};

const page =
  (code: number): Answer =>
  (response) =>
    response.writeHead(code).end("<html>Sign in</html>");

const RETRIED: Record<string, Answer> = {
  "a captive portal's 200": (response) => response.end("<html>Sign in</html>"),
  "another batch's receipt": (response, batch) => receipt(response, { ...batch, id: "00" }),
  "a reply that never ends": endless,
  "a broken connection": (response) => response.destroy(),
  "a redirect": status(307, { Location: "/elsewhere" }),
  "a wrong base path": refusal(404, "not_found"),
  "a code under another status": refusal(409, "future_window"),
  "another service's error": refusal(400, "bad_request"),
  ...Object.fromEntries([401, 403, 404, 405, 407].map((code) => [`an HTML ${code}`, page(code)])),
  ...Object.fromEntries(
    [202, 400, 408, 409, 413, 422, 429, 500].map((code) => [code, status(code)]),
  ),
};

for (const [name, answer] of Object.entries(RETRIED)) {
  test(`after ${name}, a later run sends the same bytes`, async (t) => {
    const { world, client, received } = await withOneQueued(t, answer);
    assert.equal(await client.flush(PATIENCE), false);
    assert.deepEqual(await client.history(), []);
    world.server.answer = receipt;
    assert.equal(await world.client(manifest).flush(PATIENCE), true);
    assert.deepEqual([received.length, received[1]?.body], [2, received[0]?.body]);
    assert.deepEqual(world.logged, []);
  });
}

test("the aggregator's own word that it can never be stored drops a batch", async (t) => {
  const { client, received } = await withOneQueued(t, refusal(422, "window_too_old"));
  assert.equal(await client.flush(PATIENCE), true);
  await client.flush(PATIENCE);
  assert.deepEqual([received.length, await client.history()], [1, []]);
});

for (const code of [403, 409])
  test(`a batch that meets a ${code} never blocks those behind it`, async (t) => {
    const { client } = await withOneQueued(t, (response, batch) =>
      (batch.cells.theme ? status(code, { "Retry-After": "60" }) : receipt)(response, batch),
    );
    await client.flush(PATIENCE);
    client.record("font", "sans");
    assert.equal(await client.flush(PATIENCE), false);
    assert.deepEqual(
      (await client.history()).map(({ metric }) => metric),
      ["font"],
    );
  });

const IN_TWO_MINUTES = {
  seconds: { "Retry-After": "120" },
  date: { "Retry-After": new Date(1_120_000).toUTCString(), Date: new Date(1e6).toUTCString() },
};

for (const [form, headers] of Object.entries(IN_TWO_MINUTES)) {
  test(`Retry-After as ${form} holds all batches, across restarts`, async (t) => {
    const { world, client, received } = await withOneQueued(t, status(429, headers));
    await client.flush(PATIENCE);
    world.server.answer = receipt;
    world.now += 119;
    const restarted = world.client(manifest);
    restarted.record("font", "sans");
    assert.deepEqual([await restarted.flush(PATIENCE), received.length], [false, 1]);
    world.now += 1;
    assert.deepEqual([await restarted.flush(PATIENCE), received.length], [true, 3]);
  });
}

test("the background sends without a flush, and retries once its backoff has passed", async (t) => {
  const world = await startWorld(t);
  const [client, { received }] = [world.client(manifest2Of("active")), world.server];
  world.server.answer = status(503);
  const ticks = async (count: number, until = () => false) => {
    for (let tick = 0; tick < count && !until(); tick++) {
      world.fireTimers(2);
      await new Promise(setImmediate);
    }
  };
  await ticks(Infinity, () => received.length === 1);
  await ticks(50);
  assert.equal(received.length, 1);
  world.server.answer = receipt;
  await ticks(Infinity, () => {
    world.now += 0.01;
    return received.length === 2;
  });
  await client.flush(PATIENCE);
  assert.deepEqual([received.length, (await client.history()).length], [2, 1]);
});

test("flush gives up at its timeout, and the batch stays", async (t) => {
  const { world, client } = await withOneQueued(t, () => {});
  const flushed = client.flush(PATIENCE);
  await world.server.nextBatch();
  world.fireTimers(PATIENCE / 1000 + 1);
  assert.equal(await flushed, false);
  world.server.answer = receipt;
  assert.equal(await client.flush(PATIENCE), true);
  assert.equal((await client.history()).length, 1);
});

test("a flush stops knocking on a server that is down", async (t) => {
  const { world, client, received } = await withOneQueued(t, status(503));
  await world.live(client, range(6), "theme", "dark");
  received.length = 0;
  await client.flush(PATIENCE);
  assert.equal(received.length, 3);
});

test("a batch goes only to the URL it was queued for, and only for 30 days", async (t) => {
  const { world, client, received } = await withOneQueued(t, receipt);
  const other = await startServer(t);
  assert.equal(await world.client(manifest, {}, other.url).flush(PATIENCE), true);
  world.now += 31 * DAY;
  assert.equal(await client.flush(PATIENCE), true);
  assert.deepEqual([received, other.received], [[], []]);
});

test("the outbox keeps its newest batches, spread out after their window", () => {
  const [state, stop] = [newState(), MONDAY + DAY];
  const [entry = assert.fail()] = read(manifestOf("theme")).metrics.values();
  for (const index of range(1005)) {
    finish(state, [openReport(state, entry, MONDAY, "u", {})], stop, () => [index]);
  }
  const minutes = state.outbox.map(({ due }) => Math.floor((due - stop) / 60));
  assert.deepEqual(new Set(minutes), new Set(range(10)));
  assert.equal(decide(state, "u", stop, "exit", new Map()), state.outbox[0]);
  assert.deepEqual([state.outbox.length, state.outbox[0]?.reports[0]?.[2]], [1000, [5]]);
});

test("backoff doubles up to an hour, with jitter", () => {
  for (const [failures, longest] of [
    [1, 2],
    [4, 16],
    [5000, 3600],
  ] as const) {
    const draws = range(20).map(() => backoff(failures));
    assert.ok(draws.every((wait) => wait >= longest / 2 && wait <= longest));
    assert.ok(new Set(draws).size > 1);
  }
});

test("a request says nothing of the device", async (t) => {
  const { world, client, received } = await withOneQueued(t, receipt);
  await client.flush(PATIENCE);
  assert.deepEqual(received[0]?.request.headers, {
    host: new URL(world.server.url).host,
    "content-type": "application/msgpack",
    "content-length": String(received[0]?.body.length),
    "user-agent": "deniable",
    connection: "close",
  });
});

test("proxy variables are obeyed", async (t) => {
  const { world, client, received } = await withOneQueued(t, receipt);
  const proxy = await startServer(t);
  setVariable(t, "ALL_PROXY", proxy.url.replace("http", "socks5"));
  assert.equal(await client.flush(PATIENCE), false);
  setVariable(t, "HTTP_PROXY", proxy.url.replace("//", "//me:p%40ss@"));
  await client.flush(PATIENCE);
  const { url, headers } = proxy.received[0]?.request ?? {};
  assert.equal(url, `${world.server.url}/v1/reports`);
  assert.equal(headers?.["proxy-authorization"], `Basic ${btoa("me:p@ss")}`);
  setVariable(t, "NO_PROXY", "example.com, 127.0.0.1");
  client.record("font", "sans");
  await client.flush(PATIENCE);
  assert.deepEqual([proxy.received.length, received.length], [1, 1]);
});
