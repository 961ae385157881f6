/** What a page or process leaves for the next transaction, when it cannot wait for one. */

import { type Event, type Run, step } from "./core/device.js";
import type { Manifest } from "./core/manifest.js";
import type { Queued, State } from "./core/state.js";

const MAX_REMEMBERED = 256;

export interface Note {
  run: Run;
  /** Those that a transaction under way may have stored have an id. */
  events: (Event & { id?: string })[];
  /** What its page made and sent as it closed. */
  batches?: Queued[];
}

export function playNote(manifest: Manifest, state: State, { run, events, batches }: Note): void {
  for (const batch of batches ?? []) {
    const rest = state.open.filter(
      ({ metric, start }) =>
        start !== batch.start || !batch.reports.some(([name]) => name === metric),
    );
    if (rest.length < state.open.length) state.outbox.push(batch);
    state.open = rest;
  }
  for (const event of events) {
    if (!event.id || isFresh(state, event.id)) step(manifest, state, run, event, new Map());
  }
}

/** True only the first time that the ledger meets this note or event. */
export function isFresh(state: State, id: string): boolean {
  if (state.spooled.includes(id)) return false;
  state.spooled = [...state.spooled.slice(-MAX_REMEMBERED), id];
  return true;
}
