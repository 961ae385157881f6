/** The manifest: a schema as a device needs it, with every default and mechanism worked out. */

import type { Cleaned, Encoding } from "./encoding.js";
import { choices, SchemaError, UnknownMetric, UnusableValue } from "./errors.js";
import { Fraction } from "./fraction.js";
import { type LabelEntry, type LabelRule, labelRule } from "./labels.js";
import { byName } from "./lists.js";
import type { Mechanism } from "./mechanisms/base.js";
import { DAY, type Period, spanOf, type WindowName } from "./windows.js";

export const FORMAT = 3;
const APP = /^\w[\w.-]{0,63}$/;

/** Types, mechanisms and the like, under the manifest's names for them. See parts.ts. */
export type Parts = Record<string, unknown>;

/** What metrics and presence have in common. docs/specification.md explains each key. */
export interface Entry {
  id: string;
  name: string;
  window: WindowName;
  by: string[];
  wait_days: number;
  expires: string | null;
  cells?: number;
  dummies?: number;
}

export interface PresenceEntry extends Entry {
  max_age: number;
}

export interface MetricEntry extends Entry {
  type: string;
  keys: object;
  mechanism: string;
  parameters: object;
  epsilon: string;
  delta: string;
  rho: string | null;
  scope: "run" | "window";
  collect: "first" | "last" | "random" | "sum" | "mean" | "max" | "any" | null;
  /** The mechanism's input when nothing was recorded, or null if nothing is sent then. */
  unrecorded: number | number[] | null;
  unit?: string;
  any_labels: boolean;
  weight: number;
  charge?: number;
  if_unrecorded?: Cleaned;
}

export interface Budget {
  epsilon: string;
  delta: string;
  period: Period;
  draws: number | null;
  lifetime_epsilon: string | null;
  accounting: "basic" | "renyi";
  renyi_order: number | null;
}

export interface ManifestJson {
  format: number;
  app: string;
  window: WindowName;
  budget: Budget;
  mixer: { limit: number } | null;
  labels: Record<string, LabelEntry>;
  metrics: MetricEntry[];
  presence: PresenceEntry[];
}

export interface Metric extends MetricEntry {
  entry: MetricEntry;
  encoding: Encoding;
  alwaysAnswers: boolean;
  /** Its first value is its report, so no true value need be stored. */
  isFinalAtOnce: boolean;
  /** The cells of one report, of a cleaned value or of nothing recorded. */
  randomize(cleaned: Cleaned | undefined): number[];
}

export interface Manifest extends Omit<ManifestJson, "labels" | "metrics"> {
  parts: Parts;
  labels: Map<string, LabelRule>;
  /** In name order. */
  metrics: Map<string, Metric>;
}

export function readManifest(given: object, parts: Parts): Manifest {
  try {
    // A copy, so that an app that edits its object later cannot change a mechanism.
    let json: ManifestJson = JSON.parse(JSON.stringify(given));
    if (json.format > FORMAT) {
      throw new SchemaError(`manifest format ${json.format} needs a newer Deniable`);
    }
    if (json.format < FORMAT) json = partOf<Upgrade>(parts, "upgraded")(json, parts);
    check(json);
    if (json.budget.accounting !== "basic") partOf(parts, "renyi");
    const labels = Object.entries(json.labels);
    return {
      ...json,
      parts,
      labels: new Map(labels.map(([name, entry]) => [name, labelRule(name, entry, parts)])),
      metrics: new Map(byName(json.metrics.map((entry) => [entry.name, readMetric(entry, parts)]))),
    };
  } catch (error) {
    if (error instanceof SchemaError) throw error;
    throw new SchemaError("the manifest must be the parsed JSON that `deniable manifest` prints");
  }
}

export type Upgrade = (json: ManifestJson, parts: Parts) => ManifestJson;

export function readMetric(entry: MetricEntry, parts: Parts): Metric {
  const encoding = partOf<(keys: object) => Encoding>(parts, entry.type)(entry.keys);
  const sample = partOf<(given: object) => Mechanism>(parts, entry.mechanism)(entry.parameters);
  const randomize = (cleaned: Cleaned | undefined) =>
    sample((cleaned === undefined ? entry.unrecorded : encoding.encode(cleaned)) as never);
  const alwaysAnswers = entry.unrecorded !== null;
  const isFinalAtOnce = entry.collect === "first" && !alwaysAnswers;
  return { ...entry, entry, encoding, randomize, alwaysAnswers, isFinalAtOnce };
}

export function partOf<Part>(parts: Parts, name: string): Part {
  if (Object.hasOwn(parts, name)) return parts[name] as Part;
  throw new SchemaError(`'${name}' needs a newer Deniable`);
}

export function hasExpired({ expires }: Entry, now: number): boolean {
  return now >= Date.parse(expires ?? "") / 1000 + DAY;
}

export function metricOf(manifest: Manifest, name: string): Metric {
  const metric = manifest.metrics.get(name);
  if (metric) return metric;
  if (manifest.presence.some((entry) => entry.name === name)) {
    throw new UnusableValue(`'${name}' is presence, which is counted without a record`);
  }
  const known = choices(manifest.metrics.keys());
  throw new UnknownMetric(`app '${manifest.app}' has no metric '${name}'; ${known}`);
}

/** Check what `record` was given, without letting the value into an error. */
export function checkRecord(manifest: Manifest, name: string, value: unknown): [Metric, Cleaned] {
  const { metrics } = manifest;
  if (typeof name !== "string" || (!metrics.has(name) && metrics.has(value as string))) {
    // Swapped arguments put the value where a name would be quoted.
    throw new UnknownMetric("record takes a metric's name first, and then the value");
  }
  const metric = metricOf(manifest, name);
  try {
    return [metric, metric.encoding.clean(value)];
  } catch (error) {
    // The value's own methods may have run, and their message may quote it.
    const reason = error instanceof UnusableValue ? error.message : "reading the value threw";
    throw new UnusableValue(`metric '${name}' was not recorded: ${reason}`);
  }
}

/** An edit by hand must fail now, and not months later at a charge. */
function check({ format, app, window, budget, metrics }: ManifestJson): void {
  for (const { epsilon, delta } of [budget, ...metrics]) [epsilon, delta].map(Fraction.parse);
  const isSound =
    format === FORMAT &&
    APP.test(app ?? "") &&
    spanOf(window, 0)[1] + spanOf(budget.period, 0)[1] > 0 &&
    (budget.accounting === "basic" || Number(budget.renyi_order) > 1);
  if (!isSound) throw new RangeError();
}
