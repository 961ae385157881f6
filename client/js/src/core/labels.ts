/** Labels: public facts about a device, sent as they are. */

import { choices, DeniableError, SchemaError } from "./errors.js";
import { byName } from "./lists.js";
import type { Parts } from "./manifest.js";
import type { patterns } from "./patterns.js";

const PRINTABLE = /^(?: |[^\p{C}\p{Z}]){1,64}$/u;

/** Never changed in place. */
export type Labels = Record<string, string>;
/** Null or undefined removes a label. */
export type LabelChanges = Record<string, string | number | boolean | null | undefined>;
export type LabelRule = (value: string) => boolean;

export interface LabelEntry {
  values?: string[];
  pattern?: string;
}

export function labelRule(name: string, { values, pattern }: LabelEntry, parts: Parts): LabelRule {
  if (values) return (value) => values.includes(value);
  try {
    const matches = (parts.patterns as typeof patterns)(pattern as string);
    return (value) => PRINTABLE.test(value) && matches(value);
  } catch {
    throw new SchemaError(`the pattern of label '${name}' has syntax that JavaScript lacks`);
  }
}

export function updatedLabels(
  rules: Map<string, LabelRule>,
  labels: Labels,
  changes: LabelChanges,
  onError: (error: Error) => void,
): Labels {
  if (typeof changes !== "object" || !changes || Symbol.iterator in changes) {
    throw new DeniableError('labels must be an object, such as { platform: "web" }');
  }
  const updated = new Map(Object.entries(labels));
  for (const [name, value] of Object.entries(changes)) {
    const [allows, text] = [rules.get(name), String(value)];
    if (!allows)
      onError(new DeniableError(`there is no label '${name}'; ${choices(rules.keys())}`));
    else if (value === null || value === undefined) updated.delete(name);
    else updated.set(name, allows(text) ? text : "(other)");
  }
  return Object.fromEntries(updated);
}

/** Equal labels give equal text. */
export function keyOf(labels: Labels): string {
  return JSON.stringify(byName(Object.entries(labels)));
}
