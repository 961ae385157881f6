/** The aggregator's public key, as `deniable keys new` prints it: RFC 9458's key configuration. */

import { fromHex, toHex } from "../core/bytes.js";
import { DeniableError } from "../core/errors.js";

// In hexadecimal: a key id, X25519 and its key, and the pairs of a KDF and an AEAD with their length.
const CONFIGURATION = /^(..0020)(.{64})(.{4})((?:.{8})+)$/;
const KDF_AND_AEAD = "00010001";

export interface GatewayKey {
  /** What starts each request to a relay: the key's id and the suite. */
  header: Uint8Array;
  publicKey: Uint8Array;
}

export function readGatewayKey(text: unknown): GatewayKey {
  const [, start, key = "", length = "", pairs = ""] = CONFIGURATION.exec(asHex(text)) ?? [];
  const isWhole = Number.parseInt(length, 16) * 2 === pairs.length;
  if (isWhole && pairs.match(/.{8}/g)?.includes(KDF_AND_AEAD)) {
    return { header: fromHex(start + KDF_AND_AEAD), publicKey: fromHex(key) };
  }
  throw new DeniableError("gatewayKey must be the whole text that `deniable keys new` printed");
}

function asHex(text: unknown): string {
  if (typeof text !== "string") return "";
  try {
    const characters = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
    return toHex(Uint8Array.from(characters, (character) => character.charCodeAt(0)));
  } catch {
    return "";
  }
}
