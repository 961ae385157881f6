/** The SDK's public face, and the one guard that keeps its errors from the host. */

import { type BudgetStatus, status } from "./core/budget.js";
import { token } from "./core/entropy.js";
import { DeniableError } from "./core/errors.js";
import { type LabelChanges, updatedLabels } from "./core/labels.js";
import { type Parts, readManifest } from "./core/manifest.js";
import type { State } from "./core/state.js";
import { Device } from "./device.js";
import type { Host } from "./host.js";
import { throwawayStore } from "./ledger.js";
import { Log } from "./log.js";
import { Recorder } from "./recorder.js";
import { direct, isLoopback, type MakeRoute } from "./route.js";
import { Sender } from "./sender.js";
import { checkOptions, checkTimeout, LONGEST_TIMEOUT, type Options } from "./settings.js";
import { type PendingReport, pendingReports, type SentReport, sentReports } from "./statuses.js";
import { within } from "./timers.js";

/** What a client does. Unless `strict`, nothing here throws or rejects. */
export interface Telemetry<Metrics = Record<string, unknown>, Labels = LabelChanges> {
  /** Note a value. This never waits. */
  record<Name extends keyof Metrics & string>(metric: Name, value: Metrics[Name]): void;
  /** Change these labels and keep the others. Null removes one. */
  setLabels(labels: Labels): void;
  /** Send what is due now, within `timeout` milliseconds. A run that answers only saves. */
  flush(timeout?: number): Promise<boolean>;
  /** The epsilon spent and left. A client that cannot read its ledger has none left. */
  budget(): Promise<BudgetStatus>;
  /** The reports in the latest batches that the server acknowledged, oldest first. */
  history(): Promise<SentReport[]>;
  /** The reports that are queued, then those that are still gathering. */
  pending(): Promise<PendingReport[]>;
  /** The user's answer, or null if they never gave one. False if inert or told not to track. */
  enabled(): Promise<boolean | null>;
  /** Store the user's yes. False if it could not be stored. */
  enable(): Promise<boolean>;
  /** Store the user's no, and erase everything that has not been sent. False if it was not stored. */
  disable(): Promise<boolean>;
  /** End the run: save, send what is due within `exitTimeout`, and stop. */
  close(): Promise<void>;
}

/** Makes the function that a generated module calls. */
export function creator(hostHere: () => Host | undefined) {
  return (
    manifest: object,
    url: string,
    options: object | undefined,
    parts: Parts,
    route = direct,
  ): Telemetry => new GuardedClient(hostHere(), manifest, url, options, parts, route);
}

export class GuardedClient implements Telemetry {
  readonly #log: Log;
  #device: Device | undefined;
  #closing: Promise<void> | undefined;

  /** With no host, it is inert. */
  constructor(
    host: Host | undefined,
    json: object,
    given: string,
    givenOptions: Options | undefined,
    parts: Parts,
    makeRoute: MakeRoute,
  ) {
    const options = givenOptions ?? {};
    const { strict, debug = host?.isDebugging?.() } = options;
    const toConsole = (message: string) => console.warn(message);
    const output = options.log ?? (strict || debug || host?.showsWarnings ? toConsole : undefined);
    const log = new Log(Boolean(strict), Boolean(debug), output);
    this.#log = log;
    if (!host) return;
    try {
      const { exitTimeout, now, countsRobots, ...consent } = checkOptions(options);
      const [manifest, url] = [readManifest(json, parts), host.resolve?.(given) ?? given];
      const route = makeRoute(url, options, manifest);
      if (consent.isRehearsal && !isLoopback(url)) {
        throw new DeniableError("a rehearsal has no budget, so its URL must be on localhost");
      }
      const isBlocked = host.doNotTrack() || (!countsRobots && host.isAutomated());
      const run = { ...consent, id: token(8), to: route.address, isBlocked, start: 0, stop: 0 };
      const store = run.isRehearsal ? throwawayStore() : host.openStore(manifest.app, options);
      const recorder = new Recorder(manifest, store, run, now, log);
      recorder.labels = updatedLabels(manifest.labels, {}, options.labels ?? {}, this.#report);
      const device = new Device(
        recorder,
        new Sender(recorder, route, host.post, log),
        exitTimeout,
        log,
      );
      device.hooks = host.attach(device, options, countsRobots);
      this.#device = device;
    } catch (error) {
      if (strict) throw error;
      // No value has been recorded yet, so any message is safe to log.
      log.warn(`telemetry is off: ${error}`);
    }
  }

  record(metric: string, value: unknown): void {
    this.#ifOpen((device) => device.record(metric, value));
  }

  setLabels(labels: LabelChanges): void {
    this.#ifOpen((device) => {
      const { manifest, labels: before } = device.recorder;
      device.setLabels(updatedLabels(manifest.labels, before, labels, this.#report));
    });
  }

  flush(timeout = 5000): Promise<boolean> {
    const flush = async (device: Device) =>
      !this.#closing &&
      device.flush("flush", checkTimeout("timeout", timeout)).finally(this.#log.throwHeld);
    return this.#guarded(flush, false);
  }

  budget(): Promise<BudgetStatus> {
    const view = (state: State, { manifest, now }: Recorder) => status(manifest, state, now());
    return this.#view(view, { spent: 0, remaining: 0, lifetimeSpent: 0 });
  }

  history(): Promise<SentReport[]> {
    return this.#view(sentReports, []);
  }

  pending(): Promise<PendingReport[]> {
    return this.#view(pendingReports, []);
  }

  enabled(): Promise<boolean | null> {
    return this.#view((_, { shownAnswer }) => shownAnswer, false);
  }

  enable(): Promise<boolean> {
    return this.#storeAnswer(true);
  }

  disable(): Promise<boolean> {
    return this.#storeAnswer(false);
  }

  close(): Promise<void> {
    if (this.#closing) return this.#closing;
    const close = (device: Device) => device.close().finally(this.#log.throwHeld);
    const closed = this.#guarded(close, undefined);
    this.#closing = closed.catch(() => {}); // an error is for the first caller alone
    return closed;
  }

  #view<View>(view: (state: State, recorder: Recorder) => View, fallback: View) {
    return this.#guarded(async (device) => {
      await device.step("save");
      const { recorder } = device;
      return recorder.latest ? view(recorder.latest, recorder) : fallback;
    }, fallback);
  }

  #storeAnswer(answer: boolean): Promise<boolean> {
    return this.#guarded((device) => device.storeAnswer(answer), false);
  }

  #ifOpen(action: (device: Device) => void): void {
    try {
      if (this.#device && !this.#closing) action(this.#device);
    } catch (error) {
      this.#report(error);
    }
  }

  async #guarded<Result>(action: (device: Device) => Promise<Result>, fallback: Result) {
    try {
      // The SDK's own timers and sockets would let Node exit while the app awaits this.
      return this.#device
        ? await within(LONGEST_TIMEOUT, action(this.#device), fallback)
        : fallback;
    } catch (error) {
      this.#report(error);
      return fallback;
    }
  }

  #report = (error: unknown): void => {
    if (this.#log.isStrict) throw error;
    this.#log.error(error);
  };
}
