/** Opens a manifest of version 1 or 2, by spelling out what it left implied. */

import type { Encoding } from "./core/encoding.js";
import { SchemaError } from "./core/errors.js";
import {
  FORMAT,
  type MetricEntry,
  type Parts,
  type PresenceEntry,
  type Upgrade,
} from "./core/manifest.js";

export const upgraded: Upgrade = (json, parts) => {
  if ((json.budget as { when_short?: string }).when_short) {
    throw new SchemaError(
      "when_short is retired; remove it and set draws, or run deniable upgrade",
    );
  }
  const { renyi_order = null } = json as { renyi_order?: number };
  const entries = json.metrics.map((it) => upgradedEntry(it, Object.keys(json.labels), parts));
  return {
    ...json,
    format: FORMAT,
    budget: { ...json.budget, draws: json.budget.draws ?? null, renyi_order },
    mixer: null,
    metrics: entries.flatMap((entry) => ("max_age" in entry ? [] : [entry])),
    presence: entries.flatMap((entry) => ("max_age" in entry ? [entry as PresenceEntry] : [])),
  };
};

/** Also for a definition that a ledger of version 1 holds. */
export function upgradedEntry(old: MetricEntry, by: string[], parts: Parts) {
  const { type, keys, scope = "window", collect = null, weight = 1, if_unrecorded } = old;
  const entry = { ...old, by, wait_days: waitDays(old.window) };
  if (type === "presence") return { ...entry, ...(keys as { max_age: number }) };
  const { sigma, distance = 0 } = old.parameters as { sigma?: number; distance?: number };
  const rho = sigma ? `${BigInt(distance) ** 2n}/${2n * BigInt(sigma) ** 2n}` : null;
  // A build that lacks the type cannot finish the report, so then any input will do.
  const encoding = (parts[type] as ((keys: object) => Encoding) | undefined)?.(keys);
  const unrecorded = if_unrecorded === undefined ? null : (encoding?.encode(if_unrecorded) ?? 0);
  const any_labels = (collect === "last" && unrecorded === null) || type === "funnel";
  const spelt = { scope, collect, weight, rho, unrecorded, any_labels } as const;
  return { ...entry, ...spelt } as MetricEntry;
}

export function waitDays(window: string): number {
  return window === "month" ? 120 : 30;
}
