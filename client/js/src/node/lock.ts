/**
 * A lock between processes that survives `kill -9`. Node has no `flock`.
 *
 * A process puts a file with a fresh name in the lock's folder, and holds the lock if it then finds
 * no other there. Of two that overlap, at least one sees the other. The holder commits by writing
 * the new ledger into that very file and renaming it into place. So removing another's file is
 * always safe: if its owner was only slow, its rename fails and it has changed nothing.
 */

import * as fs from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { token } from "../core/entropy.js";
import { LedgerBusy } from "../core/errors.js";
import { codeOf, ignoringErrors, makeFile } from "./files.js";

export const ABANDONED_LOCK_AGE = 5; // seconds

export class Lock {
  readonly #path: string;
  readonly #file: number;

  /** The lock, or undefined if another process wants it too. */
  static take(folder: string): Lock | undefined {
    const name = `${process.pid}-${token(8)}-${machine()}`;
    const lock = new Lock(join(folder, name));
    let isHeld = false;
    try {
      const others = fs.readdirSync(folder).filter((other) => other !== name);
      isHeld = others.every((other) => clearIfAbandoned(folder, other));
      return isHeld ? lock : undefined;
    } finally {
      if (!isHeld) lock.release();
    }
  }

  private constructor(path: string) {
    this.#path = path;
    this.#file = makeFile(path);
  }

  /** Replace a file whole, durably, unless the lock was taken away. */
  commit(target: string, text: string): void {
    fs.writeFileSync(this.#file, text);
    fs.fsyncSync(this.#file);
    try {
      fs.renameSync(this.#path, target);
    } catch (error) {
      throw codeOf(error) === "ENOENT" ? new LedgerBusy(`${target} is busy`) : error;
    }
    // The change is made now, so nothing may report it as failed. Windows cannot sync a folder.
    ignoringErrors(() => {
      const folder = fs.openSync(dirname(target), "r");
      ignoringErrors(() => fs.fsyncSync(folder));
      fs.closeSync(folder);
    });
  }

  release(): void {
    ignoringErrors(() => fs.closeSync(this.#file));
    ignoringErrors(() => fs.unlinkSync(this.#path));
  }
}

/** True if the file is gone. */
function clearIfAbandoned(folder: string, name: string): boolean {
  const path = join(folder, name);
  const written = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  if (written === undefined) return true;
  const isOld = Math.abs(Date.now() - written) > ABANDONED_LOCK_AGE * 1000;
  const isDead = name.endsWith(`-${machine()}`) && !isRunning(Number.parseInt(name, 10));
  if (isOld || isDead) fs.rmSync(path, { force: true });
  return isOld || isDead;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

/** Process ids mean nothing across containers that share a folder. */
function machine(): string {
  return hostname().replace(/\W/g, "_");
}
