import { checkRecord, type Manifest, readManifest } from "./core/manifest.js";
import * as parts from "./parts.js";

const read = new WeakMap<object, Manifest>();

/** The cells of one report. This charges no budget: each call spends epsilon anew. */
export function randomize(manifest: object, name: string, value: unknown): number[] {
  const known = read.get(manifest) ?? readManifest(manifest, parts);
  read.set(manifest, known);
  const [metric, cleaned] = checkRecord(known, name, value);
  return metric.randomize(cleaned);
}
