/** The ledger as one file. Its work is synchronous, to be brief under the lock and to run at exit. */

import { lstatSync, readFileSync } from "node:fs";
import { jitter } from "../core/entropy.js";
import { LedgerBusy } from "../core/errors.js";
import type { Change, Store } from "../host.js";
import { later, steadyNow } from "../timers.js";
import { ABANDONED_LOCK_AGE, Lock } from "./lock.js";
import { FileNotes } from "./notes.js";

const [WAIT, EXIT_WAIT, LONGEST_PAUSE] = [2, 0.2, 0.02];

export class FileStore implements Store {
  readonly notes: FileNotes;

  constructor(
    readonly name: string,
    private readonly isExiting = () => false,
  ) {
    this.notes = new FileNotes(`${name}.notes`);
  }

  transact(change: Change, create: boolean): Promise<void> | undefined {
    const deadline = steadyNow() + (this.isExiting() ? EXIT_WAIT : WAIT);
    const attempts = (): Promise<void> | undefined => {
      while (!this.#attempt(change, create)) {
        if (steadyNow() >= deadline) throw new LedgerBusy(`${this.name} is busy`);
        // Random, so that two processes that saw each other do not meet again.
        const pause = jitter(LONGEST_PAUSE);
        if (!this.isExiting()) return new Promise<void>((go) => later(pause, go)).then(attempts);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause * 1000);
      }
      return undefined;
    };
    return attempts();
  }

  /** The file is replaced whole, so reading needs no lock. False if another process got between. */
  #attempt(change: Change, create: boolean): boolean {
    const stored = this.#read();
    const text = stored === undefined && !create ? undefined : change(stored);
    if (text === undefined) return true;
    const lock = Lock.take(`${this.name}.lock`);
    try {
      if (!lock || this.#read() !== stored) return false;
      this.notes.eraseDraftsBefore(Date.now() - ABANDONED_LOCK_AGE * 1000);
      lock.commit(this.name, text);
      return true;
    } finally {
      lock?.release();
    }
  }

  #read(): string | undefined {
    // Not `existsSync`: a link to a missing volume must fail, and not start a new budget.
    return lstatSync(this.name, { throwIfNoEntry: false }) && readFileSync(this.name, "utf8");
  }
}
