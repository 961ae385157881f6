import { createCipheriv, hkdfSync, randomBytes } from "node:crypto";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { Aes128Gcm, CipherSuite, DhkemX25519HkdfSha256, HkdfSha256 } from "@hpke/core";
import { BHttpDecoder, BHttpEncoder } from "bhttp-js";
import { toHex, utf8 } from "../src/core/bytes.js";
import { decodeBatch, listen, type Received } from "./server.js";

/** What a relay does with the gateway's sealed reply to the batch with this id. */
export type Forward = (response: ServerResponse, sealed: Uint8Array, id: string) => void;

/** A relay and its gateway in one, on other libraries than the SDK's. */
export async function startGateway(context: TestContext) {
  const [kem, kdf, aead] = [new DhkemX25519HkdfSha256(), new HkdfSha256(), new Aes128Gcm()];
  const [suite, pair] = [new CipherSuite({ kem, kdf, aead }), await kem.generateKeyPair()];
  const publicKey = toHex(new Uint8Array(await kem.serializePublicKey(pair.publicKey)));
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    control.requests.push({ path: request.url, headers: request.headers, body });
    const [header, enc] = [body.subarray(0, 7), Uint8Array.from(body.subarray(7, 39))];
    const info = Uint8Array.from([...Buffer.from("message/bhttp request\0"), ...header]);
    const opener = await suite.createRecipientContext({ recipientKey: pair, enc, info });
    const message = await opener.open(Uint8Array.from(body.subarray(39)));
    const inner = Buffer.from(await new BHttpDecoder().decodeRequest(message).arrayBuffer());
    const batch = { ...decodeBatch(inner), body: inner };
    control.received.push(batch);

    const reply = control.reply?.() ?? new Response(JSON.stringify({ id: batch.id }));
    const secret = Buffer.from(await opener.export(utf8("message/bhttp response"), 16));
    const nonce = randomBytes(16);
    const derive = (label: string, length: number) =>
      Buffer.from(hkdfSync("sha256", secret, Buffer.concat([enc, nonce]), label, length));
    const cipher = createCipheriv("aes-128-gcm", derive("key", 16), derive("nonce", 12));
    const text = [cipher.update(await new BHttpEncoder().encodeResponse(reply)), cipher.final()];
    const sealed = Buffer.concat([nonce, ...text, cipher.getAuthTag()]);
    if (control.forward) control.forward(response, sealed, batch.id);
    else response.end(sealed);
  });
  const control = {
    url: `${await listen(context, server)}/relay/`,
    key: Buffer.from(`070020${publicKey}000400010001`, "hex").toString("base64url"),
    requests: [] as { path?: string; headers: IncomingHttpHeaders; body: Buffer }[],
    received: [] as Omit<Received, "request">[],
    reply: undefined as (() => Response) | undefined,
    forward: undefined as Forward | undefined,
  };
  return control;
}
