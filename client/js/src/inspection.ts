/** Read a ledger without starting a client. */

import { type BudgetStatus, status } from "./core/budget.js";
import { readManifest } from "./core/manifest.js";
import { newState } from "./core/state.js";
import type { Host } from "./host.js";
import { fromStored, readState } from "./ledger.js";
import type { Note } from "./notes.js";
import * as parts from "./parts.js";
import { checkClock, type Options } from "./settings.js";
import { type PendingReport, pendingReports, type SentReport, sentReports } from "./statuses.js";

export type InspectOptions = Pick<Options, "stateDir" | "clock">;

/** What a client's methods of these names would give. */
export interface Inspection {
  enabled: boolean | null;
  budget: BudgetStatus;
  pending: PendingReport[];
  history: SentReport[];
}

export async function inspectLedger(
  host: Host,
  given: object,
  options: InspectOptions,
): Promise<Inspection> {
  const manifest = readManifest(given, parts);
  const store = host.openStore(manifest.app, options);
  let state = newState();
  try {
    await store.transact((stored) => {
      state = readState(stored, store.name, parts);
      return undefined;
    }, false);
  } finally {
    store.close?.();
  }
  for (const [, note] of store.notes?.all() ?? []) {
    for (const { kind } of fromStored<Note>(note, store.name)[0].events ?? []) {
      if (kind === "enable") state.answer = true;
      if (kind === "disable") Object.assign(state, { answer: false, open: [], outbox: [] });
    }
  }
  return {
    enabled: !host.doNotTrack() && state.answer,
    budget: status(manifest, state, checkClock(options.clock)()),
    pending: pendingReports(state),
    history: sentReports(state),
  };
}
