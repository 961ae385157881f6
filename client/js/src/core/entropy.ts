/** The only source of randomness. Every draw reads the platform afresh: no seed and no buffer. */

import { toHex } from "./bytes.js";
import { DeniableError } from "./errors.js";

/** Random bytes, in hexadecimal. */
export function token(length: number): string {
  if (!globalThis.crypto?.getRandomValues) {
    throw new DeniableError("no secure random source; add crypto.getRandomValues");
  }
  return toHex(crypto.getRandomValues(new Uint8Array(length)));
}

/** An exactly uniform integer in [0, bound). */
export function below(bound: bigint): bigint {
  // A spare byte makes a rejection rarer than 1 in 256.
  const length = (bound.toString(2).length + 15) >> 3;
  const span = 1n << BigInt(length << 3);
  const limit = span - (span % bound);
  for (;;) {
    const draw = BigInt(`0x${token(length)}`);
    if (draw < limit) return draw % bound;
  }
}

/** `below`, for a bound that fits a number. */
export function pick(bound: number): number {
  return Number(below(BigInt(bound)));
}

/** A uniform subset of [0, population), by Floyd's algorithm on the digits of one draw. */
export function sample(population: number, count: number): number[] {
  const sizes = Array.from({ length: count }, (_, index) => population - count + 1 + index);
  let digits = count ? below(sizes.reduce((product, size) => product * BigInt(size), 1n)) : 0n;
  const chosen = new Set<number>();
  for (const size of sizes) {
    const digit = Number(digits % BigInt(size));
    digits /= BigInt(size);
    chosen.add(chosen.has(digit) ? size - 1 : digit);
  }
  return [...chosen];
}

export function jitter(length: number): number {
  return (length * pick(2 ** 32)) / 2 ** 32;
}
