/** How the values that are recorded for one report become the one that is randomized. */

import type { Cleaned } from "./encoding.js";
import { pick } from "./entropy.js";
import { keyOf, type Labels } from "./labels.js";
import { itemAt } from "./lists.js";
import type { Metric } from "./manifest.js";

/**
 * `records` true values as one. The time and labels are the first's, or for `last` the last's.
 * They never follow the value that `max` or `random` picked, which would tell which it was.
 */
export type Gathered = [value: Cleaned, at: number, labels: Labels, records: number];

export function merge(metric: Metric, one: Gathered | null | undefined, other: Gathered): Gathered {
  if (!one) return other;
  const [first, last] = other[1] < one[1] ? [other, one] : [one, other];
  const [, at, labels] = metric.collect === "last" ? last : first;
  return [combine(metric, first, last), at, labels, one[3] + other[3]];
}

export function resultOf({ collect }: Metric, [value, , , records]: Gathered): Cleaned {
  return collect === "mean" ? pairwise(value, value, (total) => total / records) : value;
}

/** Whether a value recorded under these labels goes into a report with those. */
export function belongs(metric: Metric, report: Labels, recorded: Labels): boolean {
  if (metric.any_labels) return true;
  if (!metric.alwaysAnswers) return keyOf(report) === keyOf(recorded);
  return keyOf({ ...report, ...recorded }) === keyOf({ ...recorded, ...report });
}

function combine({ collect, encoding }: Metric, first: Gathered, last: Gathered): Cleaned {
  const [[left], [right]] = [first, last];
  if (collect === "last") return right;
  if (collect === "random") return pick(first[3] + last[3]) < last[3] ? right : left;
  if (collect === "any") return left || right;
  if (collect === "max") return pairwise(left, right, Math.max);
  if (collect === "sum" || collect === "mean") return pairwise(left, right, (a, b) => a + b);
  return encoding.combine?.(left, right) ?? left;
}

/** On two numbers, or on each coordinate of two vectors. */
function pairwise(left: Cleaned, right: Cleaned, join: (left: number, right: number) => number) {
  if (typeof left === "number") return join(left, right as number);
  return (left as number[]).map((each, at) => join(each, itemAt(right as number[], at)));
}
