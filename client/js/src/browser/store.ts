/** The ledger in IndexedDB, which runs one writing transaction at a time across all tabs. */

import type { Run } from "../core/device.js";
import { LedgerBusy } from "../core/errors.js";
import type { State } from "../core/state.js";
import type { Change, Notes, Store } from "../host.js";
import { newerLedger } from "../ledger.js";
import { later } from "../timers.js";
import { pageNotes } from "./notes.js";

const WAIT = 10;
const TABLE = "ledger";
const STATE = "state";
const PLAYED = "played notes";

export function doNotTrack(): boolean {
  const signals: { globalPrivacyControl?: boolean; doNotTrack?: string | null } = navigator;
  return signals.globalPrivacyControl === true || signals.doNotTrack === "1";
}

export class DatabaseStore implements Store {
  readonly name: string;
  /** A worker has none. */
  readonly notes: Notes | undefined;
  #database: IDBDatabase | undefined;
  /** The notes that format 1 had played, which it listed apart from its state. */
  #played: string[] = [];

  constructor(private readonly databaseName: string) {
    this.name = `the site data '${databaseName}'`;
    this.notes = globalThis.document && pageNotes(databaseName);
  }

  /** A worker cannot see Do Not Track, so it goes by what the latest page saw. */
  check(state: State, run: Run, isStored: boolean): void {
    state.spooled.push(...this.#played);
    if (this.notes) state.signal = doNotTrack();
    else run.isMuted = !isStored || state.signal !== false;
  }

  async transact(change: Change, create: boolean): Promise<void> {
    this.#database ??= await this.#open(create && Boolean(this.notes));
    try {
      if (this.#database) await this.#run(this.#database, change);
    } catch (error) {
      // The browser can drop a connection without a word, so the next transaction opens another.
      this.close();
      throw error;
    }
  }

  close(): void {
    this.#database?.close();
    this.#database = undefined;
  }

  #run(database: IDBDatabase, change: Change): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const transaction = database.transaction(TABLE, "readwrite", { durability: "strict" });
      const table = transaction.objectStore(TABLE);
      const abort = (error: unknown) => {
        reject(error);
        transaction.abort();
      };
      const cancelWait = later(WAIT, () => abort(this.#busy()));
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        cancelWait();
        reject(transaction.error);
      };
      const [played, state] = [table.get(PLAYED), table.get(STATE)];
      state.onsuccess = () => {
        cancelWait();
        try {
          this.#played = played.result ?? [];
          const text = change(state.result);
          if (text !== undefined) {
            table.clear();
            table.put(text, STATE);
          }
          transaction.commit(); // without waiting for the write, as the page may be closing
        } catch (error) {
          abort(error);
        }
      };
    });
  }

  #open(create: boolean): Promise<IDBDatabase | undefined> {
    return new Promise((resolve, reject) => {
      const request = indexedDB.open(this.databaseName, 1);
      const cancelWait = later(WAIT, () => {
        request.onsuccess = () => request.result.close();
        reject(this.#busy());
      });
      request.onupgradeneeded = () => {
        if (create) request.result.createObjectStore(TABLE);
        else request.transaction?.abort();
      };
      request.onsuccess = () => {
        cancelWait();
        request.result.onversionchange = request.result.onclose = () => this.close();
        resolve(request.result);
      };
      request.onerror = (event) => {
        cancelWait();
        event.preventDefault();
        const reason = request.error?.name;
        if (reason === "AbortError" && !create) resolve(undefined);
        else reject(reason === "VersionError" ? newerLedger(this.name) : request.error);
      };
    });
  }

  #busy(): LedgerBusy {
    return new LedgerBusy(`${this.name} is busy`);
  }
}
