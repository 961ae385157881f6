/** A client in a Node process, and what it does as the process ends. */

import { DeniableError, LedgerBusy } from "../core/errors.js";
import type { Queued, State } from "../core/state.js";
import type { Device } from "../device.js";
import type { Hooks, Host } from "../host.js";
import { steadyNow } from "../timers.js";
import { settle } from "../upload.js";
import { canSendBlocking, sendBlocking } from "./blocking-send.js";
import { isSet, ledgerPath } from "./environment.js";
import { FileStore } from "./store.js";

// Each CI job, build and server render would be a new ledger with a new budget.
const ROBOTS =
  "CI TF_BUILD JENKINS_URL TEAMCITY_VERSION CODEBUILD_BUILD_ID NEXT_RUNTIME NEXT_PHASE";

export const node: Host = {
  isDebugging: () => isSet("DENIABLE_DEBUG"),
  // Most runs send nothing, and need not load the HTTP code.
  post: async (...given) => (await import("./transport.js")).post(...given),
  doNotTrack: () => isSet("DO_NOT_TRACK"),
  isAutomated: () => ROBOTS.split(" ").some(isSet),
  resolve: (url) => (URL.canParse(url) ? new URL(url).href : url),
  openStore: (app, { stateDir }) => new FileStore(ledgerPath(app, stateDir), isExiting),
  attach,
};

/** One set of listeners serves all clients, so that Node never warns of too many. */
const devices = new Set<Device>();
/** Those that have sent since the process last had something to record. */
const idle = new Set<Device>();
let hasExited = false;

/** Node's own flag also covers the handlers before ours, and clients that are made in one. */
function isExiting(): boolean {
  return hasExited || Boolean((process as { _exiting?: boolean })._exiting);
}

function attach(device: Device): Hooks {
  if (!devices.size) {
    process.on("beforeExit", onIdle).on("exit", onExit).on("newListener", onNewListener);
  }
  devices.add(device);
  device.begin();
  return {
    changed() {
      idle.delete(device);
      // In an exit handler no later save will come.
      if (isExiting()) device.quietly(() => stepBlocking(device, "save"));
    },
    finish: () => (isExiting() ? (async () => exit(device, steadyNow()))() : undefined),
    closed() {
      devices.delete(device);
      idle.delete(device);
      if (devices.size) return;
      process.off("beforeExit", onIdle).off("exit", onExit).off("newListener", onNewListener);
    },
  };
}

/** The process has nothing left to do. */
function onIdle(): void {
  listenLast();
  // An exit handler of the app's may yet record, such as whether the run failed.
  const endsRun = process.listenerCount("exit") === 1 || !canSendBlocking();
  for (const device of devices) {
    if (!idle.has(device)) device.quietly(() => device.finish(endsRun ? "end" : "leave"));
    idle.add(device);
  }
}

function onExit(): void {
  hasExited = true;
  const started = steadyNow();
  for (const device of devices) device.quietly(() => exit(device, started));
}

/** A run must end after the app's own exit handlers have recorded. */
function listenLast(): void {
  if (devices.size && !isExiting()) process.off("exit", onExit).on("exit", onExit);
}

function onNewListener(event: string | symbol, listener: unknown): void {
  if (event === "exit" && listener !== onExit) queueMicrotask(listenLast);
}

/** Failures end in `process.exit`, and a user who meets one may never start another run. */
function exit(device: Device, started: number): void {
  const { recorder, sender, log } = device;
  const timeout = started + device.exitTimeout - steadyNow();
  const choose = (state: State) => {
    const done = state.outbox.filter(({ tries }) => tries && idle.has(device));
    const tried = new Map(done.map(({ id }) => [id, "not yet" as const]));
    return timeout > 0 && canSendBlocking() ? sender.parting(state, tried) : [];
  };
  const batches = stepBlocking(device, "end", choose) ?? [];
  if (!batches.length) return;
  const exchanges = batches.map((batch) => sender.prepare(batch));
  const results = sendBlocking(
    exchanges.map(({ request }) => request),
    timeout,
  );
  const replies = results.map(({ reply, warning }, at) => {
    if (warning) log.background(new DeniableError(warning));
    return reply && (exchanges[at]?.open?.(reply) ?? reply);
  });
  const isLate = steadyNow() - started > device.exitTimeout / 2;
  void recorder.transact((state) => {
    for (const [at, batch] of batches.entries())
      settle(state, batch, recorder.now(), replies[at], isLate);
  });
}

function stepBlocking(device: Device, kind: "save" | "end", work?: (state: State) => Queued[]) {
  const { recorder } = device;
  if (!device.isResting) recorder.add(kind);
  try {
    return recorder.transact(work) as Queued[] | undefined;
  } catch (error) {
    if (!(error instanceof LedgerBusy)) throw error;
    recorder.leaveNote();
    return undefined;
  }
}
