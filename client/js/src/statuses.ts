/** What a device can show its user: what left, and what is going to. */

import { byName } from "./core/lists.js";
import type { MetricEntry } from "./core/manifest.js";
import type { OpenReport, State } from "./core/state.js";
import type { Report } from "./core/wire.js";
import { summary } from "./summary.js";

interface ShownReport {
  metric: string;
  window: Date;
  labels: Record<string, string>;
  url: string;
  /** What it says, in words for the device's user. */
  summary: string;
}

/** One report, as the server acknowledged it. */
export interface SentReport extends ShownReport {
  cells: number[];
  sentAt: Date;
}

/** One that is paid for and has not left. It has no cells until it is randomized. */
export interface PendingReport extends ShownReport {
  state: "queued" | "gathering";
  cells: number[] | null;
}

type Header = Pick<OpenReport, "to" | "start" | "labels">;

export function sentReports(state: State): SentReport[] {
  return state.history.flatMap((batch) =>
    reportsOf(state, batch).map(
      (each) => ({ ...each, sentAt: new Date(batch.at * 1000) }) as SentReport,
    ),
  );
}

export function pendingReports(state: State): PendingReport[] {
  const isPaid = ({ id, gathered, cells }: OpenReport) =>
    cells || gathered || (state.definitions[id] as MetricEntry).unrecorded !== null;
  const open = state.open.filter(isPaid).map((it) => shown(state, it, it.metric, it.id, it.cells));
  return [...state.outbox.flatMap((batch) => reportsOf(state, batch)), ...open]
    .sort((left, right) => Number(!left.cells) - Number(!right.cells))
    .map((each) => ({ ...each, state: each.cells ? "queued" : "gathering" }));
}

function reportsOf(state: State, batch: Header & { reports: Report[] }) {
  return byName(batch.reports).map(([metric, id, cells]) => shown(state, batch, metric, id, cells));
}

function shown(state: State, header: Header, metric: string, id: string, cells: number[] | null) {
  const entry = state.definitions[id];
  let words = "still gathering; it is randomized before it leaves";
  if (cells) words = entry ? summary(entry, cells) : "made by another version of the app";
  return {
    metric,
    window: new Date(header.start * 1000),
    labels: { ...header.labels },
    url: header.to.replace(/^\w+ /, ""),
    summary: `${metric}: ${words}`,
    cells: cells && [...cells],
  };
}
