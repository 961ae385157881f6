import { clamp } from "./core/lists.js";

const LINGER = 0.5; // lets the app set its labels before presence leaves
const SAVE_INTERVAL = 10;

/** Call back later, without keeping a Node process alive. Returns a function that cancels. */
export function later(seconds: number, callback: () => void): () => void {
  const timer = setTimeout(callback, seconds * 1000);
  (timer as { unref?(): void }).unref?.();
  return () => clearTimeout(timer);
}

/** The work's result, or `fallback` once time is up. A Node process stays alive for the caller. */
export function within<Result>(seconds: number, work: Promise<Result>, fallback: Result) {
  return new Promise<Result>((resolve, reject) => {
    const timer = setTimeout(resolve, seconds * 1000, fallback);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Seconds on a clock that never jumps. */
export function steadyNow(): number {
  return (globalThis.performance ?? Date).now() / 1000;
}

/** Calls `tick`, which never rejects and gives the seconds until its next call. */
export class Ticker {
  #cancel: (() => void) | undefined;
  #isRunning = false;
  #isWantedSoon = false;
  #isStopped = false;

  constructor(private readonly tick: () => Promise<number>) {}

  soon(): void {
    if (!this.#isWantedSoon && !this.#isRunning) this.#schedule(LINGER);
    this.#isWantedSoon = true;
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel?.();
  }

  #schedule(seconds: number): void {
    this.#cancel?.();
    if (!this.#isStopped) this.#cancel = later(seconds, () => void this.#run());
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    this.#isWantedSoon = false;
    const pause = await this.tick();
    this.#isRunning = false;
    this.#schedule(this.#isWantedSoon ? LINGER : clamp(pause, LINGER, SAVE_INTERVAL));
  }
}
