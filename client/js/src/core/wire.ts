/** The batch that a request carries. */

import { fromHex, type Packable, pack } from "./bytes.js";
import type { Labels } from "./labels.js";
import { byName } from "./lists.js";

export const PATH = "/v1/reports";
export const CONTENT_TYPE = "application/msgpack";
const VERSION = 1;

/** What a mixer was told of a metric, as it was when the report was charged. */
export type Pool = [window: string, cells: number, dummies: number, by: string[]];
export type Report = [metric: string, definitionId: string, cells: number[], pool?: Pool | null];

/** Ids are in hexadecimal. */
export interface Batch {
  id: string;
  start: number;
  labels: Labels;
  reports: Report[];
}

/** Labels and reports go in name order, so the bytes do not tell the order of recording. */
export function encodeBatch(app: string, batch: Batch): Uint8Array {
  const reports = byName(batch.reports).map(([name, id, cells]) => [name, fromHex(id), cells]);
  return encodeWith(app, batch, { reports });
}

export function encodeWith(app: string, batch: Batch, content: Record<string, Packable>) {
  const { id, start: window, labels } = batch;
  const fields = {
    v: VERSION,
    app,
    id: fromHex(id),
    window,
    labels: new Map(byName(Object.entries(labels))),
  };
  return Uint8Array.from(pack(new Map(Object.entries<Packable>({ ...fields, ...content }))));
}
