/** Sends each batch through a relay, by Oblivious HTTP (RFC 9458), and never in the clear. */

import { gcm } from "@noble/ciphers/aes.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { fromAscii, utf8 } from "../core/bytes.js";
import { DeniableError } from "../core/errors.js";
import { encodeBatch } from "../core/wire.js";
import type { Reply } from "../host.js";
import { type MakeRoute, parseUrl } from "../route.js";
import { decodeReply, encodeRequest } from "./binary-http.js";
import { KEY_BYTES, NONCE_BYTES, seal } from "./hpke.js";
import { type GatewayKey, readGatewayKey } from "./key.js";

const NO_ANSWER =
  "the relay could not be reached, so batches are kept; if it is up, it must answer OPTIONS and " +
  "POST with Access-Control-Allow-Origin, and allow the header Content-Type";

export const relay: MakeRoute = (given, { gatewayKey }) => {
  const [key, url] = [readGatewayKey(gatewayKey), parseUrl(given, true).join("")];
  return {
    // No URL looks like this, so a client without a key never sends these batches.
    address: `sealed ${url}`,
    prepare(app, batch) {
      const { body, openReply } = sealRequest(key, encodeRequest(encodeBatch(app, batch)));
      const open = (outer: Reply): Reply => {
        if (outer.status === 400 && fromAscii(outer.body).includes("#ohttp-key")) {
          throw new DeniableError("the gateway does not know gatewayKey, so batches are kept");
        }
        try {
          return decodeReply(openReply(outer.body));
        } catch {
          // Anyone on the way could have written what does not open, so it cannot end a batch.
          return { ...outer, body: new Uint8Array() };
        }
      };
      return { request: { url, contentType: "message/ohttp-req", body, advice: NO_ANSWER }, open };
    },
  };
};

/** Seals a message afresh. `openReply` reads the reply to it, and throws on anything else. */
export function sealRequest({ header, publicKey }: GatewayKey, message: Uint8Array) {
  const info = concatBytes(utf8("message/bhttp request\0"), header);
  const { enc, sealed, exportSecret } = seal(publicKey, info, message);
  const openReply = (reply: Uint8Array) => {
    const secret = exportSecret(utf8("message/bhttp response"), KEY_BYTES);
    const salt = concatBytes(enc, reply.subarray(0, KEY_BYTES));
    const derive = (label: string, size: number) => hkdf(sha256, secret, salt, utf8(label), size);
    const cipher = gcm(derive("key", KEY_BYTES), derive("nonce", NONCE_BYTES));
    return cipher.decrypt(reply.subarray(KEY_BYTES));
  };
  return { body: concatBytes(header, sealed), openReply };
}
