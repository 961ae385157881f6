/** A running client's parts, wired together. Its host says when its runs start and end. */

import type { Event } from "./core/device.js";
import { LedgerBusy } from "./core/errors.js";
import { keyOf, type Labels } from "./core/labels.js";
import type { Hooks } from "./host.js";
import type { Log } from "./log.js";
import type { Recorder } from "./recorder.js";
import type { Sender } from "./sender.js";
import { steadyNow, Ticker, within } from "./timers.js";
import { settle } from "./upload.js";

// Even with no time left to send, values get this many seconds to be saved.
const SAVE_WAIT = 0.2;

export class Device {
  hooks: Hooks = {};
  /** Between runs, as in a page that is not shown yet, no event starts by itself. */
  isResting = true;
  readonly #ticker = new Ticker(() => this.#tick());

  constructor(
    readonly recorder: Recorder,
    readonly sender: Sender,
    readonly exitTimeout: number,
    readonly log: Log,
  ) {}

  begin(kind: Event["kind"] = "save"): void {
    this.isResting = false;
    this.#ticker.soon();
    this.quietly(() => this.step(kind));
  }

  record(metric: string, value: unknown): void {
    if (this.recorder.record(metric, value)) this.quietly(() => this.step("save"));
    this.hooks.changed?.();
  }

  setLabels(labels: Labels): void {
    if (keyOf(labels) === keyOf(this.recorder.labels)) return;
    if (!this.isResting) this.recorder.add("save"); // a run may have begun under the old ones
    this.recorder.labels = labels;
    this.quietly(() => this.step("save"));
    this.hooks.changed?.();
  }

  /** Gives how urgently to send, if at all. */
  async step(kind: Event["kind"], gone?: string[]) {
    const event = this.isResting ? undefined : this.recorder.add(kind, gone);
    await this.recorder.update();
    this.hooks.stepped?.();
    return event?.actions?.send;
  }

  /** True if nothing that is due remains. */
  flush(kind: Event["kind"], timeout: number): Promise<boolean> {
    const deadline = steadyNow() + timeout;
    const work = this.step(kind).then(
      async (urgency) => !urgency || (await this.sender.send(urgency, deadline)) === Infinity,
    );
    const unlessBusy = (error: unknown) =>
      error instanceof LedgerBusy ? false : Promise.reject(error);
    return within(Math.max(timeout, SAVE_WAIT), work.catch(unlessBusy), false);
  }

  /** Send for at most `exitTimeout`. A server that holds this up is spared the next times. */
  async finish(kind: "end" | "leave"): Promise<void> {
    const [{ exitTimeout, recorder, sender }, started] = [this, steadyNow()];
    await this.flush(kind, exitTimeout);
    const batch = exitTimeout && steadyNow() - started > exitTimeout / 2 && sender.unanswered;
    if (!batch) return;
    const noted = recorder.update((state) => settle(state, batch, recorder.now(), undefined, true));
    await within(SAVE_WAIT, noted.catch(this.log.background), undefined);
  }

  async close(): Promise<void> {
    const finished = this.hooks.finish?.() ?? this.finish("end");
    this.isResting = true;
    this.#ticker.stop();
    await finished.finally(() => {
      this.quietly(() => this.recorder.leaveNote()); // with whatever a busy ledger did not take
      this.sender.abort();
      this.hooks.closed?.();
    });
  }

  async storeAnswer(isYes: boolean): Promise<boolean> {
    this.recorder.add(isYes ? "enable" : "disable");
    if (!isYes) this.sender.abort();
    this.hooks.changed?.();
    await this.recorder.update();
    this.hooks.answered?.();
    this.hooks.stepped?.();
    this.#ticker.soon();
    return true;
  }

  /** For work with no caller to throw to. It starts at once. */
  quietly(work: () => unknown): void {
    (async () => work())().catch(this.log.background);
  }

  /** Its pace follows the clock and the outbox, and never what was gathered. */
  async #tick(): Promise<number> {
    try {
      if (this.isResting) return Infinity;
      await this.hooks.ticked?.();
      const urgency = await this.step("timer");
      const wait = urgency ? await this.sender.send(urgency) : Infinity;
      const { run, now } = this.recorder;
      return Math.min(wait, run.stop ? run.stop - now() : Infinity);
    } catch (error) {
      this.log.background(error);
      return Infinity;
    }
  }
}
