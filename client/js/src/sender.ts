/** Does what `upload` decides, never inside a transaction. */

import { fromAscii } from "./core/bytes.js";
import { hasConsent } from "./core/device.js";
import { DeniableError } from "./core/errors.js";
import type { Queued, State, Urgency } from "./core/state.js";
import type { Post, Reply } from "./host.js";
import type { Log } from "./log.js";
import type { Recorder } from "./recorder.js";
import type { Exchange, Route } from "./route.js";
import { later, steadyNow } from "./timers.js";
import { decide, judge, settle, type Tried } from "./upload.js";

const REQUEST_TIMEOUT = 10;
const MAX_PARTING_BATCHES = 16; // browsers allow a closing page 64 KiB in all

export class Sender {
  /** The last batch that was sent, unless that ended it. */
  unanswered: Queued | undefined;
  #request: AbortController | undefined;
  #rounds: Promise<unknown> = Promise.resolve();
  #callers = 0;

  constructor(
    private readonly recorder: Recorder,
    private readonly route: Route,
    private readonly post: Post,
    private readonly log: Log,
  ) {}

  /** One round. Gives the seconds until a batch may go, or Infinity if none is left. */
  send(urgency: Urgency, deadline = Infinity): Promise<number> {
    const caller = Number(urgency !== "timer");
    this.#callers += caller;
    const round = this.#rounds.then(() => this.#round(urgency, deadline));
    this.#rounds = round.catch(() => {}).then(() => (this.#callers -= caller));
    return round;
  }

  /** The batches that an exit would try, for a host that must start them all at once. */
  parting(state: State, tried: Tried = new Map()): Queued[] {
    const batches: Queued[] = [];
    while (batches.length < MAX_PARTING_BATCHES) {
      const batch = this.#decide(state, "exit", tried);
      if (typeof batch === "number") break;
      tried.set(batch.id, "not yet");
      batches.push(batch);
    }
    return batches;
  }

  prepare(batch: Queued): Exchange {
    const { manifest, run } = this.recorder;
    const exchange = this.route.prepare(manifest.app, batch);
    exchange.request.isLocal = run.isRehearsal;
    return exchange;
  }

  abort(): void {
    this.#request?.abort();
  }

  #decide(state: State, urgency: Urgency, tried: Tried): Queued | number {
    const { run, now, mayGather } = this.recorder;
    return mayGather && hasConsent(state, run)
      ? decide(state, run.to, now(), urgency, tried)
      : Infinity;
  }

  /** The timer's round gives way to one that somebody waits for. */
  async #round(urgency: Urgency, deadline: number): Promise<number> {
    const [{ recorder }, tried]: [Sender, Tried] = [this, new Map()];
    while (recorder.latest?.outbox.some(({ to }) => to === recorder.run.to) ?? true) {
      if (steadyNow() >= deadline || (urgency === "timer" && this.#callers)) return 0;
      const batch =
        (await recorder.update((state) => this.#decide(state, urgency, tried))) ?? Infinity;
      if (typeof batch === "number") return batch;
      this.unanswered = batch;
      const reply = await this.#exchange(batch, deadline, urgency !== "timer");
      const outcome = judge(reply, batch);
      if (outcome === "delivered" || outcome === "refused") this.unanswered = undefined;
      if (reply && outcome !== "delivered") {
        this.log.debug(
          `a batch was not taken: ${reply.status} ${fromAscii(reply.body.slice(0, 300))}`,
        );
      }
      tried.set(batch.id, outcome);
      await recorder.update((state) => settle(state, batch, recorder.now(), reply));
    }
    return Infinity;
  }

  async #exchange(batch: Queued, deadline: number, isAwaited: boolean): Promise<Reply | undefined> {
    const request = new AbortController();
    const cancel = later(Math.min(deadline - steadyNow(), REQUEST_TIMEOUT), () => request.abort());
    this.#request = request;
    try {
      if (!this.recorder.mayGather) return undefined;
      const exchange = this.prepare(batch);
      const reply = await this.post(exchange.request, request.signal, isAwaited);
      return exchange.open?.(reply) ?? reply;
    } catch (error) {
      if (error instanceof DeniableError) this.log.background(error);
      else this.log.debug(`sending failed, and will be retried: ${error}`);
      return undefined;
    } finally {
      cancel();
    }
  }
}
