/**
 * The device's rules: `step` takes the ledger's state and one event, and says what to do. It reads
 * no clock and no storage. The host stores the state, and only then acts.
 */

import { pay, wasAsked } from "./budget.js";
import { arrive, drawnMetrics, turnIn } from "./draws.js";
import type { Labels } from "./labels.js";
import { clamp } from "./lists.js";
import { hasExpired, type Manifest, type Metric, type MetricEntry } from "./manifest.js";
import {
  type Answers,
  addValues,
  cellsOf,
  finish,
  fits,
  openReport,
  storedMetric,
  type Unsaved,
} from "./reports.js";
import type { OpenReport, State, Urgency } from "./state.js";
import { DAY, spanOf, windowsBetween } from "./windows.js";

const GRACE = 30; // lets other tabs and processes save their last values of a closed window
const CLOCK_SLACK = 60; // a clock that is put back by less does not end a run
const EARLIEST_SANE_TIME = 1_704_067_200; // 2024

/** Who a client is, and the run that it is in. Its first step begins one. */
export interface Run {
  id: string;
  /** Where its reports go. */
  to: string;
  isOptIn: boolean;
  /** The host's copy of the user's answer. */
  answer: boolean | null;
  /** By a privacy signal, or as a robot. */
  isBlocked: boolean;
  /** A worker, while no page has said that it may report. */
  isMuted?: boolean;
  isRehearsal: boolean;
  isPage?: boolean;
  start: number;
  /** 0 until it has begun. */
  stop: number;
  /** It makes contact only as it ends. */
  isQuiet?: boolean;
}

export interface Event {
  /** A page stores its answer at `pause`, and takes it back at `resume`. */
  kind: "save" | "timer" | "flush" | "end" | "leave" | "enable" | "disable" | "pause" | "resume";
  now: number;
  labels: Labels;
  values: Unsaved[];
  /** The first and last values since the client was made. */
  held?: Unsaved[];
  /** The opt-outs that its client knew of. */
  optOuts?: number;
  /** Paused runs whose pages are no more. */
  gone?: string[];
}

export interface Actions {
  send?: Urgency;
  collecting: string[];
  skipped: string[];
}

/** A no from the ledger or from the host wins. */
export function answerOf(state: Pick<State, "answer">, run: Run): boolean | null {
  return run.isBlocked || run.isMuted || run.answer === false
    ? false
    : (state.answer ?? run.answer);
}

export function hasConsent(state: Pick<State, "answer">, run: Run): boolean {
  return answerOf(state, run) ?? !run.isOptIn;
}

/**
 * Changes `state` and `run`. With `isUnstored`, as in a closing page, the state will be thrown
 * away: nothing is paid for, and nothing is queued that another client could queue differently.
 */
export function step(
  manifest: Manifest,
  state: State,
  run: Run,
  event: Event,
  answers: Answers,
  isUnstored?: boolean,
): Actions {
  const [{ kind, now, labels }, skipped] = [event, [] as string[]];
  const [window, windowEnd] = spanOf(manifest.window, now);
  // Windows far ahead count too: a clock that jumped must not leave values here for years.
  const isDue = (report: OpenReport, by = now) => report.due <= by || report.start > by + 30 * DAY;
  if (kind === "enable" || kind === "disable") {
    [state.answer, run.answer] = [kind === "enable", null];
    state.opt_outs += Number(kind === "disable");
  }
  if (state.answer === false || run.answer === false) [state.open, state.outbox] = [[], []];
  if (!hasConsent(state, run)) {
    state.open = state.open.filter((report) => report.cells || !isDue(report));
    run.stop = 0;
    return { collecting: [], skipped };
  }

  const own = () => state.open.filter((report) => report.run === run.id);
  const isOpenToRun = (report: OpenReport) =>
    report.to === run.to && (report.run ?? run.id) === run.id;
  const entryOf = (report: OpenReport) => state.definitions[report.id] as MetricEntry;
  const isPresence = (report: OpenReport) => "max_age" in entryOf(report);

  /** The metrics that are drawn in a window, and have no report in it yet. */
  function unasked(moment = now): Metric[] {
    const span = spanOf(manifest.window, moment);
    const all = [...manifest.metrics.values()];
    return (run.isRehearsal ? all : drawnMetrics(manifest, state.secret, span[0])).filter(
      (metric) => !(isUnstored || hasExpired(metric, moment) || wasAsked(state, metric.name, span)),
    );
  }

  function pays(metric: MetricEntry, start: number): boolean {
    const refusal = !isUnstored && !run.isRehearsal && pay(manifest, state, metric, start);
    if (refusal) skipped.push(`'${metric.name}' was skipped: ${refusal}`);
    return !(refusal || isUnstored);
  }

  function open(metric: Metric, start: number, isFree?: boolean): OpenReport | undefined {
    if (!isFree && !pays(metric, start)) return undefined;
    return openReport(state, metric.entry, start, run.to, labels);
  }

  /** Returns the held values that the run takes with it. */
  function beginRun(): Unsaved[] {
    const [metrics, { runs }] = [unasked(), state];
    const waiting = metrics.filter(({ scope }) => scope === "run");
    const turn = waiting.length ? turnIn(manifest, state.secret, window) : undefined;
    const moment = turn?.[1] ?? Infinity;
    const sawMoment = !isLaunch && run.start < moment && moment <= now;
    const isAnswering = arrive(runs, now, turn) || sawMoment || run.isRehearsal;
    const stop = Math.min(now + DAY, windowEnd, isAnswering || moment <= now ? Infinity : moment);
    const asked = isAnswering ? waiting : [];
    for (const metric of asked) {
      const report = open(metric, window, !metric.alwaysAnswers);
      if (report) Object.assign(report, { run: run.id, due: stop, volatile: run.isPage });
    }
    const mayQueue = metrics.some((metric) => metric.isFinalAtOnce && metric.scope !== "run");
    // A device whose runs all die would never be heard from, so the third speaks at launch.
    const isQuiet = isLaunch && (own().length > 0 || mayQueue) && runs.unended++ < 2;
    Object.assign(run, { start: now, stop, isQuiet });
    const held = event.held?.filter((each) => asked.some(({ name }) => name === each.metric));
    return held?.map((each) => ({ ...each, window })) ?? [];
  }

  /** Of all that reports because the app runs, whatever it records. */
  function openReports(): void {
    state.first_run ??= [now, manifest.presence.map(({ name }) => name)];
    const first = state.first_run;
    if (now >= EARLIEST_SANE_TIME && (first[0] < EARLIEST_SANE_TIME || first[0] > now))
      first[0] = now;
    for (const entry of isUnstored ? [] : manifest.presence) {
      const { name, max_age: oldest } = entry;
      if (hasExpired(entry, now) || wasAsked(state, name, spanOf(entry.window, now))) continue;
      const age = clamp(windowsBetween(entry.window, first[0], now), 0, oldest);
      const cells = [first[1].includes(name) ? age : oldest + 1];
      const report = openReport(state, entry, now, run.to, labels);
      Object.assign(report, { cells, run: run.id, due: run.isQuiet ? run.stop : now });
    }
    for (const metric of unasked()) {
      if (metric.alwaysAnswers && metric.scope === "window") open(metric, window);
    }
    for (const report of state.open.filter(isOpenToRun)) {
      if (report.parting) continue;
      if (isPresence(report)) report.labels = labels;
      else if (report.start === window && entryOf(report).unrecorded !== null) {
        report.labels = { ...labels, ...report.labels };
      }
    }
  }

  function save(values: Unsaved): boolean {
    const current = manifest.metrics.get(values.metric);
    const metric = current?.id === values.id ? current : storedMetric(manifest, state, values.id);
    let report = state.open.find((it) => it.metric === values.metric && it.start === values.window);
    if (!metric) return false;
    // Never opened here if it always answers: that must not depend on its being recorded.
    if (!report && metric.scope === "window" && !metric.alwaysAnswers) {
      if (unasked(values.window).includes(metric)) report = open(metric, values.window);
    }
    if (!report || !isOpenToRun(report) || !fits(state, report, metric, values)) return false;
    const isUnpaid = metric.scope === "run" && !metric.alwaysAnswers && !report.gathered;
    if (isUnpaid && !pays(entryOf(report), values.window)) return false;
    addValues(report, metric, values);
    if (report.cells && !report.run) report.due = Math.min(report.due, run.stop);
    return true;
  }

  const isLaunch = !run.stop;
  const hasEnded = !isLaunch && (now < run.start - CLOCK_SLACK || now >= run.stop);
  let ended = own().filter((report) => hasEnded && report.due <= run.stop);
  const carried = isLaunch || hasEnded ? beginRun() : [];
  if (kind === "resume") for (const report of own()) report.parting = undefined;
  openReports();
  const given =
    (event.optOuts ?? state.opt_outs) === state.opt_outs ? [...event.values, ...carried] : [];
  for (const values of given.sort((left, right) => left.gathered[1] - right.gathered[1])) {
    const said = skipped.length;
    if (!save(values) && skipped.length === said)
      skipped.push(`'${values.metric}' was skipped: no report is open`);
  }
  const cellsFor = (report: OpenReport) =>
    cellsOf(manifest, state, report, report.run === run.id ? answers : undefined);
  if (kind === "pause") for (const report of own()) report.parting = cellsFor(report);

  // A flush in an error handler would tell of the error, so it only saves in a run that answers.
  const isAnswering = !own().every(isPresence);
  const sends: Partial<Record<Event["kind"], Urgency | false>> = {
    end: "exit",
    leave: !(run.isQuiet || isAnswering) && "exit",
    flush: (hasEnded || !isAnswering) && "flush",
    timer: !run.isQuiet && "timer",
  };
  const send = sends[kind] || undefined;
  run.isQuiet &&= send !== "flush"; // it has spoken, so its retries tell nothing more
  if (kind === "end") ended = run.isRehearsal ? state.open : own();
  if (kind === "end" || hasEnded) state.runs.unended = 0;
  const grace = (kind === "save" || kind === "timer") && !isLaunch ? GRACE : 0;
  const isDone = (report: OpenReport) => {
    if (isUnstored && !(report.cells || report.parting || report.run === run.id)) return false;
    if (ended.includes(report) || (report.parting && event.gone?.includes(String(report.run))))
      return true;
    if (!report.cells) return isDue(report, now - grace);
    const isFree = !report.run || (isPresence(report) && report.run === run.id);
    return send && (isDue(report) || (isFree && send !== "timer"));
  };
  finish(state, state.open.filter(isDone), now, cellsFor);

  const reports = state.open.filter((it) => isOpenToRun(it) && it.start === window && !it.cells);
  const unopened = unasked().filter(({ scope }) => scope === "window");
  const collecting = [...reports.map(({ metric }) => metric), ...unopened.map(({ name }) => name)];
  return { send, collecting, skipped };
}
