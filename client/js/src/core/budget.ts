/**
 * What a device has spent, and on which windows. Nothing is forgotten because of what the clock
 * says, since a clock can be wrong. Old entries are merged, in ways that can only refuse more.
 */

import { Fraction, ZERO } from "./fraction.js";
import { itemAt, range } from "./lists.js";
import type { Manifest, MetricEntry } from "./manifest.js";
import type { renyi } from "./renyi.js";
import type { Costs, Spending, State } from "./state.js";
import { monthOf, overlap, type Span, shortestStretch, spanOf } from "./windows.js";

const MAX_SPANS = 32;
const MAX_RECENT_PERIODS = 40;
const MAX_RECENT_DRAWS = 256;
const { parse } = Fraction;

export function wasAsked(state: State, name: string, span: Span): boolean {
  return askedOf(state, name).some((each) => overlap(each, span));
}

export function noteAsked(state: State, name: string, fresh: Span): void {
  const spans: Span[] = [];
  for (const [start, end] of [...askedOf(state, name), fresh].sort((a, b) => a[0] - b[0])) {
    const last = spans.at(-1);
    if (last?.[1] === start) last[1] = end;
    else spans.push([start, end]);
  }
  if (spans.length > MAX_SPANS) {
    // Give up the shortest old gap. A clock that jumped ahead comes back to a long or new one.
    const gaps = range(spans.length >> 1).map(
      (at) => itemAt(spans, at + 1)[0] - itemAt(spans, at)[1],
    );
    const at = gaps.indexOf(Math.min(...gaps));
    spans.splice(at, 2, [itemAt(spans, at)[0], itemAt(spans, at + 1)[1]]);
  }
  state.asked = { ...state.asked, [name]: spans };
}

/** Pay for one report, or return why not. */
export function pay(manifest: Manifest, state: State, metric: MetricEntry, start: number) {
  const [{ budget, mixer }, window] = [manifest, spanOf(metric.window, start)];
  const refusal = `this ${budget.period}'s budget is spent`;
  if (mixer) return payMixer(state, window, Number(metric.charge), mixer.limit) ? "" : refusal;
  const cost = [metric.epsilon, metric.delta, metric.rho ?? []].flat().join(" ");
  const fresh: Spending = [...spanOf(budget.period, start), metric.epsilon, { [cost]: 1 }];
  const [limiting, own] = periodEntries(manifest, state, start);
  if (budget.draws && state.draws.some((draw) => overlap(draw, window))) return refusal;
  for (const book of [limiting, ...stretches(manifest, state, start)]) {
    const reports = joined([...book, fresh])[3];
    const count = Object.values(reports).reduce((total, each) => total + each);
    if (count > (budget.draws ?? count) || !affords(manifest, reports)) return refusal;
  }
  if (budget.renyi_order) {
    // A filter vouches only for its whole budget, never for a running total.
    const [[epsilon, delta], all] = [sums(joined([...own, fresh])[3]), parse(budget.epsilon)];
    const growth = (delta.exceeds(ZERO) || epsilon.exceeds(all) ? all : epsilon).minus(
      shareOf(own),
    );
    fresh[2] = String(growth.exceeds(ZERO) ? growth : ZERO);
  }
  const cap = budget.lifetime_epsilon;
  if (cap && shareOf([...state.spent, fresh]).exceeds(parse(cap)))
    return "the lifetime budget is spent";
  if (budget.draws) {
    state.drawn = withEntry(state.drawn, fresh);
    const kept = Math.max(MAX_RECENT_DRAWS, 2 * budget.draws);
    state.draws = [...state.draws.slice(-kept), [...window, cost]];
  }
  // A draw is entered over its window alone, so that a budget with none is not silenced for a year.
  state.spent = withEntry(state.spent, budget.draws ? [...window, fresh[2], fresh[3]] : fresh);
  return "";
}

/** Epsilons. `remaining` is what this period still allows, within the lifetime cap. */
export interface BudgetStatus {
  spent: number;
  remaining: number;
  lifetimeSpent: number;
}

export function status(manifest: Manifest, state: State, now: number): BudgetStatus {
  const [{ budget, mixer }, [window]] = [manifest, spanOf(manifest.window, now)];
  const [limiting, own] = periodEntries(manifest, state, window);
  const [epsilon, lifetime] = [parse(budget.epsilon).toNumber(), shareOf(state.spent)];
  const mixed = (months: (string | number)[]) =>
    mixer ? (epsilon * chargedIn(state, months.map(Number))) / mixer.limit : 0;
  const books = mixer ? [] : [limiting, ...stretches(manifest, state, window).slice(0, 1)];
  const spent = Math.max(
    mixed(range(12).map((ago) => monthOf(now) - ago)),
    ...books.map((book) => spentOn(manifest, joined(book)[3])),
  );
  const cap = budget.lifetime_epsilon;
  const paidAhead = Math.max(shareOf(own).toNumber() - spent, 0);
  const ofLifetime = cap ? parse(cap).minus(lifetime).toNumber() + paidAhead : Infinity;
  const lifetimeSpent = lifetime.toNumber() + mixed(Object.keys(state.mixed));
  return { spent, remaining: Math.max(Math.min(epsilon - spent, ofLifetime), 0), lifetimeSpent };
}

export function shareOf(book: Spending[]): Fraction {
  return book.reduce((sum, entry) => sum.plus(parse(entry[2])), ZERO);
}

function askedOf({ asked }: State, name: string): Span[] {
  return Object.hasOwn(asked, name) ? (asked[name] as Span[]) : [];
}

function affords(manifest: Manifest, reports: Costs): boolean {
  const [{ budget }, [epsilon, delta]] = [manifest, sums(reports)];
  const all = parse(budget.epsilon);
  if (!epsilon.exceeds(all) && !delta.exceeds(budget.renyi_order ? ZERO : parse(budget.delta))) {
    return true;
  }
  return Boolean(budget.renyi_order) && spentOn(manifest, reports) <= all.toNumber();
}

function spentOn({ budget, parts }: Manifest, reports: Costs): number {
  const [epsilon, delta] = sums(reports);
  if (!budget.renyi_order) return epsilon.toNumber();
  const bySum = delta.exceeds(ZERO) ? Infinity : epsilon.toNumber();
  return Math.min(bySum, (parts.renyi as typeof renyi)(budget, reports));
}

function sums(reports: Costs) {
  const total = (part: number) =>
    Object.entries(reports).reduce(
      (sum, [cost, count]) => sum.plus(parse(itemAt(cost.split(" "), part)), count),
      ZERO,
    );
  return [total(0), total(1)] as const;
}

/**
 * All spending that overlaps the period, so that editing `period` renews nothing; and the period's
 * own, which alone can have paid ahead for it.
 */
function periodEntries({ budget }: Manifest, state: State, window: number) {
  const period = spanOf(budget.period, window);
  const within = (book: Spending[]) => book.filter((entry) => overlap(entry, period));
  const limiting = within(budget.draws ? state.drawn : state.spent);
  const isMixed = !budget.draws && within(state.drawn).length;
  return [limiting, limiting.filter((entry) => isSame(entry, period) && !isMixed)] as const;
}

/** The draws in each fullest stretch of a period's length that holds this window. */
function stretches({ window, budget }: Manifest, state: State, start: number): Spending[][] {
  const length = shortestStretch(window, budget.period);
  const draws = state.draws.map(([low, high, cost]): Spending => [low, high, "0", { [cost]: 1 }]);
  const ends = [
    start,
    ...draws.map(([at]) => at).filter((at) => start < at && at < start + length),
  ];
  return budget.draws
    ? ends.map((end) => draws.filter(([at]) => end - length < at && at <= end))
    : [];
}

/** Any twelve months stay within the limit. Later ones count too: a clock can be put back. */
export function payMixer(state: State, [start, end]: Span, charge: number, limit: number): boolean {
  const [first, last, mixed] = [monthOf(start), monthOf(end - 1), { ...state.mixed }];
  for (let month = first; month <= last; month++) mixed[month] = (mixed[month] ?? 0) + charge;
  const totalFrom = (month: number) =>
    chargedIn(
      { mixed },
      range(12).map((at) => month + at),
    );
  if (range(last - first + 12).some((ago) => totalFrom(last - ago) > limit)) return false;
  state.mixed = mixed;
  return true;
}

function chargedIn({ mixed }: Pick<State, "mixed">, months: number[]): number {
  return months.reduce((sum, month) => sum + (mixed[month] ?? 0), 0);
}

function withEntry(book: Spending[], fresh: Spending): Spending[] {
  const others = book.filter((entry) => !isSame(entry, fresh));
  others.push(joined([...book.filter((entry) => isSame(entry, fresh)), fresh]));
  const recent = others.splice(-MAX_RECENT_PERIODS);
  const months = [...new Set(others.map(([start]) => monthOf(start)))];
  const of = (month: number) => joined(others.filter(([start]) => monthOf(start) === month));
  return [...months.map(of), ...recent];
}

function joined(book: Spending[]): Spending {
  const reports: Costs = {};
  for (const [cost, count] of book.flatMap((entry) => Object.entries(entry[3]))) {
    reports[cost] = (reports[cost] ?? 0) + count;
  }
  const edges = book.flatMap((entry) => [entry[0], entry[1]]);
  return [Math.min(...edges), Math.max(...edges), String(shareOf(book)), reports];
}

function isSame([start, end]: Spending, other: Span | Spending): boolean {
  return start === other[0] && end === other[1];
}
