/**
 * A report's life in the ledger: opened and paid for, given values, then randomized and queued.
 * Finishing it erases its true values as it queues its cells, so one charge gives one report.
 */

import { noteAsked } from "./budget.js";
import { belongs, type Gathered, merge, resultOf } from "./collect.js";
import { pick, token } from "./entropy.js";
import { keyOf, type Labels } from "./labels.js";
import { compareText, itemAt } from "./lists.js";
import {
  type Manifest,
  type Metric,
  type MetricEntry,
  type PresenceEntry,
  readMetric,
} from "./manifest.js";
import type { OpenReport, Queued, State } from "./state.js";
import { DAY, spanOf } from "./windows.js";

// Apps that run all the time would all send at a window's edge, so they spread over this long.
const SPREAD = 600;

/** What one client gathered for a metric in a window. If it is final at once, the value is cells. */
export interface Unsaved {
  metric: string;
  id: string;
  window: number;
  gathered: Gathered;
}

/** The cells that this page made for each of its reports, and has not durably taken back. */
export type Answers = Map<string, number[]>;

/** Due when its window ends and open to every run, unless the caller says otherwise. */
export function openReport(
  state: State,
  entry: MetricEntry | PresenceEntry,
  moment: number,
  to: string,
  labels: Labels,
): OpenReport {
  const { name: metric, id, window, cells = 0, dummies, by } = entry;
  const [start, stop] = spanOf(window, moment);
  noteAsked(state, metric, [start, stop]);
  state.definitions[id] = entry;
  const report: OpenReport = {
    ...{ metric, id, to, start, stop, labels, due: stop, run: null, gathered: null, cells: null },
    pool: dummies === undefined ? null : [window, cells, dummies, by],
    batch: token(16),
  };
  state.open.push(report);
  return report;
}

/** The metric as it was paid for. Undefined if this build of the app lacks its mechanism. */
export function storedMetric({ parts }: Manifest, state: State, id: string): Metric | undefined {
  try {
    return readMetric(state.definitions[id] as MetricEntry, parts);
  } catch {
    return undefined;
  }
}

export function fits(state: State, report: OpenReport, metric: Metric, values: Unsaved): boolean {
  const [, at, labels] = values.gathered;
  const isSame = metric.isFinalAtOnce
    ? report.id === metric.id
    : meaningOf(state.definitions[report.id] as MetricEntry) === meaningOf(metric);
  const hasLabels = metric.alwaysAnswers || report.gathered;
  const fitsLabels = !hasLabels || belongs(metric, report.labels, labels);
  return !report.cells && at < report.due && isSame && fitsLabels;
}

export function addValues(report: OpenReport, metric: Metric, values: Unsaved): void {
  const gathered = merge(metric, report.gathered, values.gathered);
  if (!metric.alwaysAnswers) report.labels = gathered[2];
  if (metric.isFinalAtOnce) report.cells = gathered[0] as number[];
  else report.gathered = gathered;
}

/** `answers` is given only by the client that may randomize a volatile report: its own page. */
export function cellsOf(manifest: Manifest, state: State, report: OpenReport, answers?: Answers) {
  const { gathered, batch, volatile } = report;
  let cells = report.cells ?? report.parting ?? answers?.get(batch);
  const metric = !cells && (answers || !volatile) && storedMetric(manifest, state, report.id);
  if (metric && (gathered || metric.alwaysAnswers)) {
    cells = metric.randomize(gathered ? resultOf(metric, gathered) : undefined);
    if (volatile) answers?.set(batch, cells);
  }
  return cells;
}

/** Queue them. Neither the batches nor their order follow what was recorded. */
export function finish(
  state: State,
  reports: OpenReport[],
  now: number,
  cellsFor: (report: OpenReport) => number[] | undefined,
): void {
  const batches = new Map<string, Queued>();
  state.open = state.open.filter((report) => !reports.includes(report));
  for (const report of reports) {
    const { metric, id, to, start, stop, labels, pool } = report;
    const [entry, cells] = [state.definitions[id], cellsFor(report)];
    if (!entry || !cells) continue;
    // Presence travels alone, and a report that tells of an event never with one that hides it.
    const kind = "max_age" in entry ? metric : entry.unrecorded === null;
    const key = JSON.stringify([kind, to, start, stop, keyOf(labels)]);
    const batch = batches.get(key) ?? {
      ...{ id: report.batch, to, start, stop, labels, reports: [], tries: 0, holds_all: false },
      expires: stop + entry.wait_days * DAY,
      due: (stop <= now ? stop : Math.min(start, now)) + pick(SPREAD),
      binds: "timer",
    };
    batch.reports.push([metric, id, cells, pool]);
    batches.set(key, batch);
  }
  const isHiding = ({ reports }: Queued) =>
    Number(((state.definitions[itemAt(reports, 0)[1]] as MetricEntry).unrecorded ?? null) !== null);
  const nameOf = ({ reports }: Queued) => String(reports.map(([name]) => name).sort()[0]);
  const inOrder = (a: Queued, b: Queued) =>
    a.start - b.start || isHiding(a) - isHiding(b) || compareText(nameOf(a), nameOf(b));
  state.outbox.push(...[...batches.values()].sort(inOrder));
}

/** Each key that a value means the same under, whatever its mechanism. */
function meaningOf({ type, window, keys, unit, collect, scope, unrecorded }: MetricEntry): string {
  return JSON.stringify([type, window, keys, unit, collect, scope, unrecorded]);
}
