/** All that is particular to a platform: storage, HTTP, privacy signals, and how programs end. */

import type { Run } from "./core/device.js";
import type { State } from "./core/state.js";
import type { Device } from "./device.js";
import type { Options } from "./settings.js";

export interface Host {
  /** Whether mistakes reach the console unasked. */
  showsWarnings?: boolean;
  isDebugging?(): boolean;
  doNotTrack(): boolean;
  /** Under CI, or in a crawler. */
  isAutomated(): boolean;
  /** Gives the whole URL, for one such as `/stats`. */
  resolve?(url: string): string;
  openStore(app: string, options: Options): Store;
  post: Post;
  /** Tells the device when its runs start and end, from now until `close`. */
  attach(device: Device, options: Options, countsRobots: boolean): Hooks;
}

export interface Hooks {
  /** After `record` and `setLabels`. It must send nothing. */
  changed?(): void;
  /** After an event was stored. */
  stepped?(): void;
  /** Before the timer's own event. */
  ticked?(): Promise<void>;
  /** After the user's answer was stored. */
  answered?(): void;
  /** May take the place of `device.finish` in `close`. */
  finish?(): Promise<void> | undefined;
  closed?(): void;
}

/** From the ledger's text, if it has any, to new text, or to none if it stays. It may run again. */
export type Change = (stored: string | undefined) => string | undefined;

export interface Store {
  /** Where it is, for messages. */
  name: string;
  /**
   * Apply `change` as if nobody else had the ledger, durably and all or nothing. Unless `create`,
   * a ledger that does not exist is not made, and `change` is not called. It gives no promise
   * if it is done already.
   */
  transact(change: Change, create: boolean): Promise<void> | undefined;
  /** Is shown each state as it is read. */
  check?(state: State, run: Run, isStored: boolean): void;
  /** Absent where nothing can be written without waiting, as in a web worker. */
  notes?: Notes;
  close?(): void;
}

/** What a page or process leaves for the next transaction, when it cannot wait for one. */
export interface Notes {
  add(key: string, note: string): void;
  /** Oldest first. */
  all(): [key: string, note: string][];
  erase(key: string): void;
}

export interface Request {
  url: string;
  contentType: string;
  body: Uint8Array;
  /** No proxy may carry it. */
  isLocal?: boolean;
  /** What to tell the developer if a browser that is online cannot make it. */
  advice?: string;
}

export interface Reply {
  status: number;
  body: Uint8Array;
  retryAfter?: string | null;
  date?: string | null;
}

/**
 * Starts the request before it returns. Rejects with a DeniableError if the developer must hear of
 * the cause. A request that is not awaited must not delay an exit.
 */
export type Post = (request: Request, signal?: AbortSignal, isAwaited?: boolean) => Promise<Reply>;
