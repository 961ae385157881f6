import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { noteAsked, pay, wasAsked } from "../src/core/budget.js";
import { drawnMetrics } from "../src/core/draws.js";
import { metricOf, type Manifest as Read, readManifest } from "../src/core/manifest.js";
import type { State } from "../src/core/state.js";
import { spanOf } from "../src/core/windows.js";
import * as parts from "../src/parts.js";

export const read = (manifest: object) => readManifest(manifest, parts);

/** The core's budget alone, with no client around it. True if the report is paid for. */
export function charge(state: State, manifest: Read, name: string, window: number): boolean {
  const [metric, span] = [metricOf(manifest, name), spanOf(manifest.window, window)];
  const isDrawn = drawnMetrics(manifest, state.secret, window).includes(metric);
  if (wasAsked(state, name, span) || !isDrawn || pay(manifest, state, metric, window)) return false;
  noteAsked(state, name, span);
  return true;
}

/** Tests run from dist/test. */
export function fixturePath(name: string): string {
  return fileURLToPath(new URL(`../../test/fixtures/${name}`, import.meta.url));
}

export function readVectors(name: string, path?: string) {
  const file = path ?? new URL(`../../../../tests/vectors/${name}`, import.meta.url);
  return JSON.parse(readFileSync(file, "utf8"), (_, value) =>
    typeof value?.number === "string" ? Number(value.number) : value,
  );
}

export interface Manifest {
  budget: object;
  metrics: { name: string }[];
}

/** The fixtures are manifests as the releases printed them. Each of these gives one with only these metrics, and edits to its budget and to them. */
export const manifestOf = partsOf("manifest.json");
export const manifest2Of = partsOf("format-2/manifest.json");

function partsOf(file: string) {
  const whole: Manifest = JSON.parse(readFileSync(fixturePath(file), "utf8"));
  return (names: string, budget = {}, metric = {}): Manifest => {
    const metrics = whole.metrics.filter(({ name }) => names.split(" ").includes(name));
    return {
      ...whole,
      budget: { ...whole.budget, ...budget },
      metrics: metrics.map((each) => ({ ...each, ...metric })),
    };
  };
}
