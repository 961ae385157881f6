/**
 * What to do with the outbox: send, wait or done. This only decides, and the host does the HTTP.
 *
 * There is one backoff, and it is kept on the batch that failed. `binds` says who must wait it out:
 * the timer, exits too, or even `flush`. With `holds_all`, every batch for that server waits too.
 */

import { fromAscii } from "./core/bytes.js";
import { jitter } from "./core/entropy.js";
import type { Queued, State, Urgency } from "./core/state.js";
import type { Reply } from "./host.js";

const URGENCIES = ["timer", "exit", "flush"];
const FIRST_BACKOFF = 2;
const MAX_BACKOFF = 3600;
const STALL_BACKOFF = 600; // the least after a server held up an exit, since a person waited
const MAX_RETRY_AFTER = 86_400; // so that one bad header cannot silence a device
const MAX_FAILURES_IN_A_ROW = 3; // one can be the batch's fault, but these are the server's
const MAX_QUEUED = 1000;
const MAX_HISTORY = 100;
// The server's own ways of saying that a batch can never be stored. A proxy or a sign-in page can
// give the same statuses, but not these codes.
const NEVER_STORABLE =
  /^(400 (bad_(msgpack|version|field|window)|trailing_bytes|too_(deep|many_items))|413 too_(large|many_reports)|422 (window_too_old|future_window))$/;

export type Outcome = "delivered" | "refused" | "not yet" | "failed" | "unreached";
/** The outcome of each batch that a round has tried, in order. */
export type Tried = Map<string, Outcome>;

/** A batch to send, the seconds to wait, or Infinity when done. */
export function decide(state: State, to: string, now: number, urgency: Urgency, tried: Tried) {
  state.outbox = state.outbox.slice(-MAX_QUEUED).filter((batch) => now < batch.expires);
  const queue = state.outbox.filter((batch) => batch.to === to);
  const wait = ({ binds, due }: Queued) =>
    // No wait is ever set for longer than the limit, so the clock has gone back since.
    URGENCIES.indexOf(binds) >= URGENCIES.indexOf(urgency) && due - now <= MAX_RETRY_AFTER
      ? Math.max(due - now, 0)
      : 0;
  const latest = [...tried.values()].slice(-MAX_FAILURES_IN_A_ROW);
  const failures = latest.filter((outcome) => outcome === "failed").length;
  const isDown = latest.includes("unreached") || failures === MAX_FAILURES_IN_A_ROW;
  const pause = Math.max(0, ...queue.filter((batch) => batch.holds_all).map(wait));
  // Those tried least come first, so that none blocks the others.
  for (const batch of queue.sort((left, right) => left.tries - right.tries)) {
    if (isDown || pause || wait(batch) || tried.has(batch.id)) continue;
    // Its retry is set now, in case this process dies while it sends.
    return hold(batch, now + backoff(++batch.tries), "timer", false);
  }
  return Math.max(pause, Math.min(...queue.map(wait)));
}

export function judge(reply: Reply | undefined, { id }: Queued): Outcome {
  if (!reply) return "unreached";
  const { status } = reply;
  try {
    const content = JSON.parse(fromAscii(reply.body));
    // A captive portal says 200 too, but does not know the id.
    if (status === 200 && content.id === id) return "delivered";
    if (NEVER_STORABLE.test(`${status} ${content.error.code}`)) return "refused";
  } catch {
    // It is not the server's own reply.
  }
  return status >= 400 && status < 500 && status !== 408 && status !== 429 ? "not yet" : "failed";
}

/** `isStall` says that the request held up an exit. */
export function settle(state: State, sent: Queued, now: number, reply?: Reply, isStall?: boolean) {
  const [outcome, { to, start, labels, reports }] = [judge(reply, sent), sent];
  const queue = state.outbox.filter((each) => each.to === to);
  const [batch, asked] = [queue.find(({ id }) => id === sent.id), reply && retryAfter(reply, now)];
  if (!batch) return;
  if (outcome === "delivered") {
    state.history = [...state.history, { to, start, labels, reports, at: now }].slice(-MAX_HISTORY);
    for (const each of queue) each.holds_all &&= each.binds === "flush";
  }
  if (outcome === "delivered" || outcome === "refused") {
    state.outbox = state.outbox.filter((each) => each !== batch);
  } else if (asked) {
    // An exact or shared wait would let a gateway mark a device.
    const isSealed = to.startsWith("sealed ");
    const seconds = Math.min(isSealed ? 2 * asked : asked, MAX_RETRY_AFTER);
    hold(
      batch,
      now + (isSealed ? jittered(seconds) : seconds),
      "flush",
      outcome === "failed" && !isSealed,
    );
  } else if (isStall) {
    hold(batch, now + backoff(batch.tries, STALL_BACKOFF), "exit", true);
  } else if (outcome !== "not yet" && batch.binds === "timer") {
    hold(batch, now + backoff(queue.reduce((sum, { tries }) => sum + tries, 0)), "timer", true);
  }
}

export function backoff(tries: number, first = FIRST_BACKOFF): number {
  return jittered(Math.min(first * 2 ** (tries - 1), MAX_BACKOFF));
}

/** From half of it to all, so that a fleet does not come back at once. */
function jittered(longest: number): number {
  return longest / 2 + jitter(longest / 2);
}

function hold(batch: Queued, due: number, binds: Urgency, holds_all: boolean): Queued {
  return Object.assign(batch, { due, binds, holds_all });
}

function retryAfter({ retryAfter, date }: Reply, now: number): number {
  const seconds = (text?: string | null) =>
    /GMT/.test(String(text)) ? Date.parse(String(text)) / 1000 : 0;
  const moment = seconds(retryAfter);
  return Math.max(moment ? moment - (seconds(date) || now) : Number(retryAfter), 0) || 0;
}
