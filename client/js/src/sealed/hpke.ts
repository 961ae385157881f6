/**
 * The sender of HPKE's base mode (RFC 9180), with X25519, HKDF-SHA256 and AES-128-GCM.
 *
 * A closing page must seal without waiting, and the HPKE libraries for JavaScript all give
 * promises. So the primitives are @noble's, and only the RFC's key schedule is written here.
 */

import { gcm } from "@noble/ciphers/aes.js";
import { x25519 } from "@noble/curves/ed25519.js";
import { expand, extract } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { fromHex, utf8 } from "../core/bytes.js";
import { token } from "../core/entropy.js";

export const [KEY_BYTES, NONCE_BYTES] = [16, 12];
const SECRET_BYTES = 32;
const EMPTY = new Uint8Array();
const KEM = utf8("KEM\0\x20");
const SUITE = utf8("HPKE\0\x20\0\x01\0\x01");
// `getPublicKey` gives the same, but first fills a table, which takes as long as twenty seals.
const BASE_POINT = fromHex("09".padEnd(64, "0"));

/** Seals one message under a fresh ephemeral key. `sealed` is that key, then the ciphertext. */
export function seal(publicKey: Uint8Array, info: Uint8Array, message: Uint8Array) {
  const ephemeral = fromHex(token(SECRET_BYTES));
  const enc = x25519.getSharedSecret(ephemeral, BASE_POINT);
  const agreed = labeledExtract(
    KEM,
    EMPTY,
    "eae_prk",
    x25519.getSharedSecret(ephemeral, publicKey),
  );
  const parties = concatBytes(enc, publicKey);
  const shared = labeledExpand(KEM, agreed, "shared_secret", parties, SECRET_BYTES);

  const context = concatBytes(
    Uint8Array.of(0), // the base mode
    labeledExtract(SUITE, EMPTY, "psk_id_hash", EMPTY),
    labeledExtract(SUITE, EMPTY, "info_hash", info),
  );
  const secret = labeledExtract(SUITE, shared, "secret", EMPTY);
  const derive = (label: string, size: number) =>
    labeledExpand(SUITE, secret, label, context, size);
  const cipher = gcm(derive("key", KEY_BYTES), derive("base_nonce", NONCE_BYTES));
  return {
    enc,
    sealed: concatBytes(enc, cipher.encrypt(message)),
    exportSecret: (purpose: Uint8Array, size: number) =>
      labeledExpand(SUITE, derive("exp", SECRET_BYTES), "sec", purpose, size),
  };
}

function labeledExtract(suite: Uint8Array, salt: Uint8Array, label: string, input: Uint8Array) {
  return extract(sha256, concatBytes(utf8("HPKE-v1"), suite, utf8(label), input), salt);
}

function labeledExpand(
  suite: Uint8Array,
  key: Uint8Array,
  label: string,
  info: Uint8Array,
  size: number,
) {
  const labeled = concatBytes(Uint8Array.of(0, size), utf8("HPKE-v1"), suite, utf8(label), info);
  return expand(sha256, key, labeled, size);
}
