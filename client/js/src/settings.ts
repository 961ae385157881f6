/** A client's options, checked. Callers give milliseconds; the SDK counts in seconds. */

import { choices, DeniableError } from "./core/errors.js";
import type { LabelChanges } from "./core/labels.js";

export interface Options<Labels = LabelChanges> {
  /** Public facts, sent as they are. */
  labels?: Labels;
  /** Whether to collect from a user who was never asked. The default, "opt-out", does. */
  consent?: "opt-out" | "opt-in";
  /** The user's answer, if the app stores it too. A no from either place wins. */
  answer?: boolean | null;
  /** Throw errors instead of logging them. */
  strict?: boolean;
  /** Log why a record was skipped or a send failed. */
  debug?: boolean;
  /** Takes the log's messages in place of the console. */
  log?: (message: string) => void;
  /** Report every metric in every window, with no budget. The URL must be on localhost. */
  rehearsal?: boolean;
  /** Count CI jobs, automated browsers and pages that were never shown as devices. */
  countAutomation?: boolean;
  /** Browsers only: false keeps it from asking for persistent storage after a yes. */
  persist?: boolean;
  /** Node only: the ledger's folder. */
  stateDir?: string;
  /** Milliseconds that `close`, and the end of a Node process, may spend on sending. */
  exitTimeout?: number;
  /** Gives Unix milliseconds, as `Date.now` does. */
  clock?: () => number;
}

export type RelayOptions = Options & { gatewayKey: string };

export const LONGEST_TIMEOUT = 86_400;
const OPTIONS =
  "labels consent answer strict debug log rehearsal countAutomation stateDir persist exitTimeout clock gatewayKey storage onActive";

export function checkOptions(options: Options) {
  const known = OPTIONS.split(" ");
  for (const key of Object.keys(options)) {
    // A misspelt `consent` would collect from users who were never asked.
    if (!known.includes(key)) throw new DeniableError(`no option '${key}'; ${choices(known)}`);
  }
  const { consent = "opt-out", exitTimeout = 1500 } = options;
  if (consent !== "opt-in" && consent !== "opt-out") {
    throw new DeniableError('consent must be "opt-in" or "opt-out"');
  }
  const isRehearsal = Boolean(checkFlag("rehearsal", options.rehearsal));
  return {
    isOptIn: consent === "opt-in",
    answer: checkFlag("answer", options.answer),
    isRehearsal,
    countsRobots: Boolean(
      checkFlag("countAutomation", options.countAutomation) || options.strict || isRehearsal,
    ),
    exitTimeout: checkTimeout("exitTimeout", exitTimeout),
    now: checkClock(options.clock),
  };
}

/** Text such as "false", from storage or the environment, must not pass for a yes. */
function checkFlag(name: string, flag: unknown = null): boolean | null {
  if (flag === null || typeof flag === "boolean") return flag;
  throw new DeniableError(`${name} must be true or false`);
}

export function checkTimeout(name: string, milliseconds: number): number {
  if (typeof milliseconds === "number" && milliseconds >= 0) {
    return Math.min(milliseconds / 1000, LONGEST_TIMEOUT);
  }
  throw new DeniableError(`${name} must be a number of milliseconds, 0 or more`);
}

export function checkClock(clock = () => Date.now()): () => number {
  const now = () => {
    const moment = typeof clock === "function" ? clock() : Number.NaN;
    // From 1973 to the year 5138. Unix seconds, passed by mistake, fall below.
    if (moment > 1e11 && moment < 1e14) return moment / 1000;
    throw new DeniableError("clock must be a function that returns Unix milliseconds");
  };
  now();
  return now;
}
