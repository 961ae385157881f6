/** Turn whatever an app records into plain numbers and text. */

import { UnusableValue } from "./errors.js";
import { clamp } from "./lists.js";

// Far outside any allowed range, yet sums and squares of it stay finite.
const HUGE = 1e150;

export function isNumeric(value: unknown): value is number | bigint | boolean {
  return typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
}

export function toNumber(value: unknown): number {
  if (!isNumeric(value) || Number.isNaN(value)) {
    throw new UnusableValue("the value is not a number");
  }
  return clamp(Number(value), -HUGE, HUGE);
}

/** The items of an array, a typed array or any other iterable; anything else is one item. */
export function toItems(value: unknown): unknown[] {
  const isSequence = typeof value === "object" && value && Symbol.iterator in value;
  return isSequence ? [...(value as Iterable<unknown>)] : [value];
}

/** Text as it is; booleans and whole numbers as TOML spells them. */
export function toText(value: unknown): string {
  if (typeof value === "string" || typeof value === "boolean") return String(value);
  if (isNumeric(value) && Number.isInteger(Number(value)) && Math.abs(Number(value)) < 2 ** 63) {
    return String(BigInt(value));
  }
  throw new UnusableValue("the value is neither text nor a whole number");
}

export type Norm = number | "inf";

export function lpNorm(numbers: number[], power: Norm): number {
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  if (power === "inf" || largest === 0) return largest;
  // Dividing by the largest first keeps the powers from overflowing.
  const total = numbers.reduce((sum, number) => sum + (Math.abs(number) / largest) ** power, 0);
  return Math.min(largest * total ** (1 / power), HUGE);
}
