/**
 * Which windows a device reports in, which metric in each, and which run. All follow from its
 * secret and the times of earlier runs, so nothing recorded can move them.
 */

import { itemAt, range } from "./lists.js";
import type { Manifest, Metric } from "./manifest.js";
import { fingerprint } from "./splitmix.js";
import type { State } from "./state.js";
import { DAY, fewestWindows, spanOf, windowStarts } from "./windows.js";

export type Turn = [window: number, moment: number, ticket: number];

/** A device has the same places in every period, so no stretch of that length holds more. */
export function drawnWindows({ window: length, budget }: Manifest, secret: string, window: number) {
  const starts = windowStarts(length, budget.period, window);
  const count = fewestWindows(length, budget.period);
  const [places, offset] = [range(count), scaled(word(secret, 1, 0), starts.length)];
  // The first steps of a Fisher-Yates shuffle, so raising `draws` keeps the earlier picks.
  return range(budget.draws ?? 0).map((step) => {
    const at = step + Number(word(secret, 1, step + 1) % BigInt(count - step));
    const place = itemAt(places.splice(at, 1, itemAt(places, step)), 0);
    return itemAt(starts, Math.floor((place * starts.length + offset) / count));
  });
}

/** Those that may report in the window: all of them, unless the budget has draws. */
export function drawnMetrics(manifest: Manifest, secret: string, window: number): Metric[] {
  const metrics = [...manifest.metrics.values()];
  if (!manifest.budget.draws) return metrics;
  if (!drawnWindows(manifest, secret, window).includes(window)) return [];
  const total = metrics.reduce((sum, { weight }) => sum + weight, 0);
  let ticket = scaled(word(secret, window, 0), total);
  return metrics.filter(({ weight }) => {
    ticket -= weight;
    return ticket < 0 && ticket >= -weight;
  });
}

export function turnIn(manifest: Manifest, secret: string, window: number): Turn {
  const moment = scaled(word(secret, window, 1), spanOf(manifest.window, window)[1] - window);
  return [window, window + moment, scaled(word(secret, window, 2), 2 ** 32)];
}

/**
 * Count a run that begins now, and tell whether it answers. The device is ready at the first run
 * after which it would not expect to be back by the moment, and then skips a few of a burst.
 */
export function arrive(runs: State["runs"], now: number, turn: Turn | undefined): boolean {
  const { last } = runs;
  runs.last = Math.floor(now);
  if (Math.floor(last / DAY) !== Math.floor(now / DAY)) [runs.today, runs.before] = [0, runs.today];
  runs.today++;
  if (!turn) return false;
  const [window, moment, ticket] = turn;
  if (runs.ready_in === window) runs.skip--;
  else if (now + Math.max(now - last, 0) >= moment) {
    [runs.ready_in, runs.skip] = [window, Math.floor((ticket * runs.before) / 2 ** 32)];
  }
  return runs.ready_in === window && runs.skip <= 0;
}

function word(secret: string, moment: number, counter: number): bigint {
  const key = BigInt(`0x${secret}`);
  return fingerprint([(key >> 64n) ^ BigInt(moment), counter, key]);
}

function scaled(bits: bigint, bound: number): number {
  return Number((bits * BigInt(bound)) >> 64n);
}
