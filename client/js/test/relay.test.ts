import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { type TestContext, test } from "node:test";
import { BHttpDecoder } from "bhttp-js";
import { fromAscii, fromHex, toHex } from "../src/core/bytes.js";
import { range } from "../src/core/lists.js";
import { Client } from "../src/node/relay.js";
import { decodeReply, encodeRequest } from "../src/sealed/binary-http.js";
import { readGatewayKey } from "../src/sealed/key.js";
import { sealRequest } from "../src/sealed/relay.js";
import { type Forward, startGateway } from "./gateway.js";
import { manifestOf, readVectors } from "./manifests.js";
import { PATIENCE, startWorld } from "./world.js";

const manifest = manifestOf("theme font");
const rfc = readVectors("rfc9458.json");
const base64 = (hex: string) => Buffer.from(hex, "hex").toString("base64url");

test("RFC 9458's example, in both directions", (t) => {
  t.mock.method(crypto, "getRandomValues", () => fromHex(rfc.client_secret));
  const { body, openReply } = sealRequest(
    readGatewayKey(base64(rfc.key_config)),
    fromHex(rfc.request),
  );
  assert.equal(toHex(body), rfc.sealed_request);
  const reply = openReply(fromHex(rfc.sealed_response));
  assert.deepEqual([toHex(reply), decodeReply(reply).status], [rfc.response, 200]);
});

test("another implementation reads requests, which fall in a few sizes", async () => {
  const sizes = [];
  for (const length of [0, 63, 64, 900, 1000, 16_383, 16_384, 393_216]) {
    const body = Uint8Array.from(range(length), (at) => at % 251);
    const message = encodeRequest(body);
    const request = new BHttpDecoder().decodeRequest(message);
    assert.equal(`${request.method} ${request.url}`, "POST https://aggregator.invalid/v1/reports");
    assert.deepEqual([...request.headers], [["content-type", "application/msgpack"]]);
    assert.ok(Buffer.from(await request.arrayBuffer()).equals(body));
    sizes.push(message.length);
  }
  assert.deepEqual(sizes, [1024, 1024, 1024, 1024, 4096, 65_536, 65_536, 1_048_576]);
});

const FIELD = `0b${Buffer.from("Retry-After").toString("hex")}0137`;
// An informational 103 with no fields, then a 429 with Retry-After: 7 and the content "{}".
const FRAMINGS = [`0140670041ad0e${FIELD}027b7d000000`, `0340670041ad${FIELD}00017b017d00000000`];

test("a reply reads the same in both framings", () => {
  for (const hex of FRAMINGS) {
    const { status, retryAfter, body } = decodeReply(fromHex(hex));
    assert.deepEqual([status, retryAfter, fromAscii(body)], [429, "7", "{}"]);
  }
});

test("a cut or altered reply is read or plainly refused", () => {
  let refused = 0;
  for (const whole of FRAMINGS.map(fromHex)) {
    for (const step of range(3000)) {
      const [length = 0, at = 0, byte = 0] = createHash("md5").update(`${step}`).digest();
      const message = whole.slice(0, 1 + (length % whole.length));
      message[at % message.length] = byte;
      try {
        const { status, body } = decodeReply(message);
        assert.ok(status >= 200 && status < 600 && body.length < message.length);
      } catch (error) {
        assert.match(String(error), /not Binary HTTP/);
        refused++;
      }
    }
  }
  assert.ok(refused > 0 && refused < 6000);
});

async function withOneQueued(context: TestContext, forward?: Forward) {
  const [world, gateway] = [await startWorld(context), await startGateway(context)];
  const options = { gatewayKey: gateway.key, labels: { platform: "linux" } };
  const client = world.clientOf(Client, manifest, options, gateway.url);
  gateway.forward = forward;
  client.record("theme", "dark");
  await client.budget();
  return { world, gateway, client };
}

test("a gateway made of other libraries opens a batch, and the relay sees nothing", async (t) => {
  const { gateway, client } = await withOneQueued(t);
  assert.equal(await client.flush(PATIENCE), true);
  assert.deepEqual(gateway.received[0]?.cells, { theme: [1] });
  const [{ path, headers, body } = assert.fail()] = gateway.requests;
  assert.deepEqual([path, headers["content-type"]], ["/relay/", "message/ohttp-req"]);
  assert.doesNotMatch(body.toString("latin1"), /notes|theme|linux/);
  assert.equal((await client.history())[0]?.url, gateway.url);
});

let earlier: Uint8Array | undefined;
const MEDDLING: Record<string, Forward> = {
  "drops the reply": (response) => response.destroy(),
  "alters the reply": (response, sealed) => response.end(sealed.map((byte) => byte ^ 1)),
  "cuts the reply": (response, sealed) => response.end(sealed.subarray(0, 9)),
  "forges a receipt": (response, _, id) => response.end(JSON.stringify({ id })),
  "forges a refusal": (response) => response.writeHead(413).end('{"error":{"code":"too_large"}}'),
  "replays the reply to an earlier try": (response, sealed) => {
    response.end(earlier);
    earlier = sealed;
  },
};

for (const [name, forward] of Object.entries(MEDDLING)) {
  test(`after a relay ${name}, the same batch is sealed afresh`, async (t) => {
    const { gateway, client } = await withOneQueued(t, forward);
    assert.deepEqual([await client.flush(PATIENCE), await client.flush(PATIENCE)], [false, false]);
    gateway.forward = undefined;
    assert.equal(await client.flush(PATIENCE), true);
    const distinct = (bodies: { body: Buffer }[]) =>
      new Set(bodies.map((it) => toHex(it.body))).size;
    assert.deepEqual([distinct(gateway.requests), distinct(gateway.received)], [3, 1]);
  });
}

test("a sealed Retry-After holds only its batch, for one to two times its length", async (t) => {
  const { world, gateway, client } = await withOneQueued(t);
  gateway.reply = () => new Response("{}", { status: 429, headers: { "Retry-After": "1000" } });
  await client.flush(PATIENCE);
  const wait = Number(world.state().outbox[0]?.due) - world.now;
  assert.ok(wait > 1000 && wait < 2000);
  gateway.reply = undefined;
  client.record("font", "sans");
  assert.equal(await client.flush(PATIENCE), false);
  assert.deepEqual(
    (await client.history()).map(({ metric }) => metric),
    ["font"],
  );
});

test("a batch never changes ways, even at the same URL", async (t) => {
  const { world, gateway, client } = await withOneQueued(t);
  const plain = world.client(manifest, {}, gateway.url);
  assert.equal(await plain.flush(PATIENCE), true);
  plain.record("font", "sans");
  await plain.close();
  assert.equal(await client.flush(PATIENCE), true);
  assert.deepEqual([gateway.requests.length, gateway.received[0]?.cells], [1, { theme: [1] }]);
});

test("a removed key keeps the batch, and the developer is told", async (t) => {
  const problem = '{"type":"https://iana.org/assignments/http-problem-types#ohttp-key"}';
  const { client } = await withOneQueued(t, (response) => response.writeHead(400).end(problem));
  await assert.rejects(client.flush(PATIENCE), /does not know gatewayKey/);
  assert.equal((await client.pending()).length, 1);
});

test("without a usable key there is no client", async (t) => {
  const world = await startWorld(t);
  const otherSuite = rfc.key_config.replace(/00010001(?=.{8}$)/, "00010002");
  const keys = [rfc.key_config.slice(0, -8), `${rfc.key_config}00`, otherSuite].map(base64);
  for (const gatewayKey of [undefined, "", "not base64!", 7, ...keys]) {
    assert.throws(() => world.clientOf(Client, manifest, { gatewayKey }), /gatewayKey must be/);
  }
});
