/** Opens a ledger of format 1, with or without what was added to it, and that format's notes. */

import type { Gathered } from "./core/collect.js";
import type { Event, Run } from "./core/device.js";
import { token } from "./core/entropy.js";
import type { MetricEntry, Parts } from "./core/manifest.js";
import { newState, type OpenReport, type Queued, type Spending, type State } from "./core/state.js";
import { DAY, overlap, type Span } from "./core/windows.js";
import type { Note } from "./notes.js";
import { upgradedEntry, waitDays } from "./upgraded.js";

// biome-ignore lint/suspicious/noExplicitAny: the old layout is read here alone
type Old = any;

export function migrated(old: Old, parts: Parts): State {
  const { account, added = { firstRun: { at: 0, metrics: [] } }, optOuts } = old;
  const book = (entries: Old[] = []): Spending[] =>
    entries.map(({ span, share, reports }) => [...(span as Span), share, reports]);
  const [spent, first] = [book(account.spending), added.firstRun];
  const entries: MetricEntry[] = [...old.definitions, ...(added.definitions ?? [])];
  const kept: Old[] = [...old.kept, ...(added.optOuts === optOuts ? added.kept : [])];
  return {
    ...newState(),
    ...{ secret: account.secret, answer: old.answer, opt_outs: optOuts, spent },
    first_run: first ? [first.at, first.metrics] : null,
    asked: Object.fromEntries(account.runs),
    definitions: Object.fromEntries(entries.map((it) => [it.id, upgradedEntry(it, [], parts)])),
    drawn: book(added.drawn?.spending),
    // A draw was also entered in the main book, over its window alone.
    draws: spent
      .filter((entry) => added.drawn?.windows.some((span: Span) => overlap(span, entry)))
      .flatMap(([start, end, , reports]) =>
        Object.entries(reports).flatMap(([cost, count]) => Array(count).fill([start, end, cost])),
      ),
    open: kept.map(
      ({ metric, definitionId: id, gathered, owner, ...each }): OpenReport => ({
        ...{ ...header(each), metric, id, due: each.stop, cells: null, pool: null },
        gathered: gathered ? gatheredOf(gathered) : null,
        run: owner?.run ?? null,
        batch: owner?.batchId ?? token(16),
        volatile: owner?.leavesNotes && Boolean(globalThis.indexedDB),
      }),
    ),
    outbox: old.outbox.map(queued),
    history: old.history.map((it: Old) => ({ ...header(it), reports: it.reports, at: it.sentAt })),
    spooled: old.playedNotes ?? [],
  };
}

export function migratedNote(old: Old, reader: Run, now: number): Note {
  const events = old.stretches.map(
    ({ answer, visits: [visit], entries }: Old): Event => ({
      kind: answer === undefined ? "save" : answer ? "enable" : "disable",
      now: visit?.at ?? entries[0]?.gathered.at ?? now,
      labels: Object.fromEntries(visit?.labels ?? []),
      optOuts: old.optOuts,
      values: entries.map((it: Old) => ({
        ...it,
        id: it.definitionId,
        gathered: gatheredOf(it.gathered),
      })),
    }),
  );
  // Its run counts as begun, so that playing the note opens no report for a client that is gone.
  const run = { ...reader, id: old.run ?? "", to: old.url, start: 0, stop: now + DAY };
  return { run, events, batches: old.lastBatches?.map(queued) };
}

function header({ url, window, stop, labels }: Old) {
  return { to: url, start: window, stop, labels: Object.fromEntries(labels) };
}

function gatheredOf({ value, at, labels, count }: Old): Gathered {
  return [value, at, Object.fromEntries(labels), count];
}

function queued({ id, reports, attempts, due, held, ...rest }: Old): Queued {
  const days = waitDays(rest.stop - rest.window > 7 * DAY ? "month" : "day");
  return {
    ...{ ...header(rest), id, reports, tries: attempts, expires: rest.stop + days * DAY },
    ...{ due: held?.until ?? due, binds: held ? "flush" : "timer", holds_all: Boolean(held?.all) },
  };
}
