/** The ledger's layout, which every SDK has. docs/specification.md describes each key. */

import type { Gathered } from "./collect.js";
import { token } from "./entropy.js";
import type { Labels } from "./labels.js";
import type { MetricEntry, PresenceEntry } from "./manifest.js";
import type { Span } from "./windows.js";
import type { Batch, Pool } from "./wire.js";

/** How many reports there are at each cost: epsilon, delta and perhaps rho, as text. */
export type Costs = Record<string, number>;
export type Spending = [start: number, end: number, share: string, reports: Costs];
export type Urgency = "timer" | "exit" | "flush";

/** A report that has not been queued. It alone holds true values. */
export interface OpenReport {
  metric: string;
  id: string;
  to: string;
  start: number;
  stop: number;
  labels: Labels;
  due: number;
  run: string | null;
  gathered: Gathered | null;
  cells: number[] | null;
  pool: Pool | null;
  /** Its batch's id is chosen now, so that it counts once if a closing page sends it too. */
  batch: string;
  /** A page opened it, and may have sent it without a trace. Nobody else may randomize it. */
  volatile?: boolean;
  /** What its page will send, should that close before it takes this back. */
  parting?: number[];
}

export interface Queued extends Batch {
  to: string;
  stop: number;
  expires: number;
  tries: number;
  due: number;
  binds: Urgency;
  holds_all: boolean;
}

export interface State {
  secret: string;
  answer: boolean | null;
  opt_outs: number;
  first_run: [at: number, presence: string[]] | null;
  runs: Record<"last" | "today" | "before" | "ready_in" | "skip" | "unended", number>;
  asked: Record<string, Span[]>;
  mixed: Record<number, number>;
  definitions: Record<string, MetricEntry | PresenceEntry>;
  spent: Spending[];
  drawn: Spending[];
  draws: [start: number, end: number, cost: string][];
  open: OpenReport[];
  outbox: Queued[];
  history: (Omit<Batch, "id"> & { to: string; at: number })[];
  /** The latest events that were stored, so that one in a note too is not played twice. */
  spooled: string[];
  /** What the latest page saw of Do Not Track, for workers, which cannot see it. */
  signal?: boolean;
}

export function newState(): State {
  return {
    ...{ secret: token(16), answer: null, opt_outs: 0, first_run: null },
    runs: { last: 0, today: 0, before: 0, ready_in: 0, skip: 0, unended: 0 },
    ...{ asked: {}, mixed: {}, definitions: {}, spent: [], drawn: [], draws: [] },
    ...{ open: [], outbox: [], history: [], spooled: [] },
  };
}
