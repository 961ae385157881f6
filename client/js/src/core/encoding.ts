/** For each type of metric: which values it takes, and the integers that stand for them. */

import { utf8 } from "./bytes.js";
import { sample } from "./entropy.js";
import { UnusableValue } from "./errors.js";
import { ascending, clamp, countAtMost, itemAt, range } from "./lists.js";
import { FULL_SCALE } from "./mechanisms/base.js";
import { isNumeric, lpNorm, type Norm, toItems, toNumber, toText } from "./plain.js";

/** A checked value, not yet clipped, that `collect` can combine and JSON can hold. */
export type Cleaned = boolean | number | string | (number | string)[];

/** Which values a metric takes, and how they become its mechanism's input. */
export interface Encoding<Value extends Cleaned = Cleaned, Encoded = number | number[]> {
  clean(value: unknown): Value;
  encode(cleaned: Value): Encoded;
  /** Combines two values, for a type that takes no `collect`. */
  combine?(earlier: Value, later: Value): Value;
}

export type Bounds = [low: number, high: number];

export function position(value: number, [low, high]: Bounds): number {
  return Math.floor(((clamp(value, low, high) - low) / (high - low)) * FULL_SCALE);
}

/** Finds words in a list, in constant time. */
export function wordList(words: string[]) {
  const indexes = new Map(words.map((word, index) => [word, index]));
  return {
    has: (word: string) => indexes.has(word),
    indexOf: (word: string) => indexes.get(word) as number,
  };
}

export function boolean(): Encoding<boolean> {
  return {
    clean(value) {
      if (isNumeric(value) && [0, 1].includes(Number(value))) return Boolean(value);
      throw new UnusableValue("the value is not true or false");
    },
    encode: (cleaned) => (cleaned ? 0 : 1),
  };
}

export function category(keys: { values: string[]; other?: string }): Encoding<string, number> {
  const values = wordList(keys.values);
  return {
    clean(value) {
      const text = toText(value);
      const listed = values.has(text) ? text : keys.other;
      if (listed !== undefined) return listed;
      throw new UnusableValue("the value is not listed in `values`, and there is no `other`");
    },
    encode: values.indexOf,
  };
}

export function distribution({ edges }: { edges: number[] }): Encoding<number, number> {
  return {
    clean: toNumber,
    encode: (cleaned) => countAtMost(edges, cleaned),
  };
}

export function funnel({ steps }: { steps: string[] }): Encoding<string> {
  const encode = (step: string) => steps.indexOf(step);
  return {
    clean(value) {
      const text = toText(value);
      if (steps.includes(text)) return text;
      throw new UnusableValue("the value is not listed in `steps`");
    },
    combine: (earlier, later) => (encode(later) > encode(earlier) ? later : earlier),
    encode,
  };
}

export type Side = { name: string } & ({ values: string[]; other?: string } | { edges: number[] });
type Half = string | number;

/** A category of pairs, row by row. */
export function crosstab(keys: { rows: Side; columns: Side }): Encoding<[Half, Half]> {
  const [rows, columns] = [typeOf(keys.rows), typeOf(keys.columns)];
  const width =
    "edges" in keys.columns ? keys.columns.edges.length + 1 : keys.columns.values.length;
  const sides = [keys.rows.name, keys.columns.name];
  return {
    clean(value) {
      const pair = toPair(value, sides);
      if (pair.length === 2) return [rows.clean(pair[0]), columns.clean(pair[1])];
      throw new UnusableValue(`the value is not a pair, [${sides.join(", ")}]`);
    },
    encode: ([row, column]) => rows.encode(row) * width + columns.encode(column),
  };
}

function typeOf(side: Side): Encoding<Half, number> {
  return "edges" in side ? distribution(side) : category(side);
}

/** From a sequence, or from an object or a Map by the sides' names. A Set has no sides. */
function toPair(value: unknown, sides: string[]): unknown[] {
  if (value instanceof Map) return sides.map((name) => value.get(name));
  if (typeof value !== "object" || !value || value instanceof Set) return [];
  return Symbol.iterator in value ? toItems(value) : sides.map((name) => Reflect.get(value, name));
}

export function set(keys: { values: string[]; max_items: number }): Encoding<string[]> {
  const values = wordList(keys.values);
  return {
    clean(value) {
      const texts = [...new Set(toItems(value).map(toText))];
      const listed = texts.filter(values.has).sort();
      if (listed.length || !texts.length) return listed;
      throw new UnusableValue("the value is not listed in `values`");
    },
    combine: (earlier, later) => [...new Set([...earlier, ...later])].sort(),
    // Exactly `max_items` indexes: a random few of too many, or padded past the values.
    encode(cleaned) {
      const indexes = ascending(cleaned.map(values.indexOf));
      const missing = keys.max_items - indexes.length;
      if (missing >= 0) return [...indexes, ...range(missing).map((at) => keys.values.length + at)];
      return ascending(sample(indexes.length, keys.max_items)).map((at) => itemAt(indexes, at));
    },
  };
}

export function string(keys: { max_length: number; alphabet?: string }): Encoding<string> {
  const alphabet = keys.alphabet ? wordList([...keys.alphabet]) : undefined;
  return {
    // Cut at once, unlike other types, so that a device keeps no more than it could send.
    clean(value) {
      const whole = toText(value).normalize("NFC");
      if (/\p{Cs}/u.test(whole)) throw new UnusableValue("the value is not valid Unicode");
      const text = cut(whole, keys.max_length);
      if (!alphabet || [...text].every(alphabet.has)) return text;
      throw new UnusableValue("the value has a character that is not in `alphabet`");
    },
    encode: (cleaned) => (alphabet ? [...cleaned].map(alphabet.indexOf) : [...utf8(cleaned)]),
  };
}

/** The whole characters that fit in so many bytes. */
function cut(whole: string, room: number): string {
  let [text, used] = ["", 0];
  for (const character of whole) {
    used += utf8(character).length;
    if (used > room) break;
    text += character;
  }
  return text;
}

export function number({ range: bounds, norm }: { range: Bounds; norm?: Norm }): Encoding<number> {
  return {
    clean: (value) => (norm ? lpNorm(toItems(value).map(toNumber), norm) : toNumber(value)),
    encode: (cleaned) => position(cleaned, bounds),
  };
}

type Keys = { size: number } & ({ range: Bounds } | { norm: Norm; bound: number });

export function vector(keys: Keys): Encoding<number[]> {
  const bounds: Bounds = "range" in keys ? keys.range : [-keys.bound, keys.bound];
  return {
    clean(value) {
      const numbers = toItems(value).map(toNumber);
      if (numbers.length === keys.size) return numbers;
      throw new UnusableValue(`the value is not a sequence of ${keys.size} numbers`);
    },
    encode(cleaned) {
      const inside = "range" in keys ? cleaned : intoBall(cleaned, keys.norm, keys.bound);
      return inside.map((each) => position(each, bounds));
    },
  };
}

function intoBall(numbers: number[], norm: Norm, bound: number): number[] {
  // Measured on a shrunken copy, since lpNorm saturates on huge input.
  const largest = lpNorm(numbers, "inf") || 1;
  const shrunken = numbers.map((each) => each / largest);
  const length = lpNorm(shrunken, norm);
  return length * largest <= bound ? numbers : shrunken.map((each) => (each / length) * bound);
}
