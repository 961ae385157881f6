/**
 * A client in a page, which may be gone at any moment and cannot wait for its storage. So it stores
 * a randomized answer whenever it is hidden, sends those cells if it then closes, and takes them
 * back durably before it makes others. A worker has no page, and gets the rest.
 */

import { token } from "../core/entropy.js";
import type { Queued } from "../core/state.js";
import type { Device } from "../device.js";
import { post } from "../fetch.js";
import type { Hooks, Host } from "../host.js";
import type { Options } from "../settings.js";
import { later } from "../timers.js";
import { DatabaseStore, doNotTrack } from "./store.js";
import { handOver, takeOver, watchNavigation } from "./visit.js";

const ROBOTS = /(?<!cu)bot\b|crawl|spider|headless|lighthouse/i;
const ROLL_CALL_WAIT = 0.4;

export const browser: Host = {
  // Only developers see a browser's console.
  showsWarnings: true,
  post,
  doNotTrack,
  isAutomated: () => navigator.webdriver || ROBOTS.test(navigator.userAgent),
  // Only a path is relative: "example.com" is a mistake, and not a page of this site.
  resolve: (url) => (/^([./]|https?:)/i.test(url) ? new URL(url, location.href).href : url),
  openStore: (app) => new DatabaseStore(`deniable/${app}`),
  attach,
};

function attach(device: Device, options: Options, countsRobots: boolean): Hooks {
  const { recorder, sender } = device;
  const [name, listening] = [`deniable/${recorder.manifest.app}`, new AbortController()];
  const [{ signal }, tabs, page] = [listening, new BroadcastChannel(name), globalThis.document];
  const staysOnSite = watchNavigation(signal);
  /** The paused runs that were called, and have not answered. */
  const silent = new Set<string>();
  let [hasLeft, hasChanged, asksToPersist] = [false, false, options.persist !== false];

  const catchUp = (gone?: string[]) =>
    device.quietly(async () => {
      if (!device.isResting && (await device.step("timer", gone))) await sender.send("exit");
    });

  function show(): void {
    if (!device.isResting) {
      if (!page?.hidden) device.quietly(() => device.step("resume"));
    } else if (!hasLeft && (!page?.hidden || countsRobots)) {
      const fresh = { id: token(8), stop: 0, isPage: Boolean(page) };
      recorder.restart({ ...recorder.run, ...fresh, ...(page && takeOver(name)) });
      device.begin("resume");
    }
  }

  /** Only what starts at once is sure to happen. No transaction does: it could outlast the page. */
  function leave(): void {
    if (device.isResting) return;
    const goesOn = staysOnSite() && recorder.mayGather && handOver(name, recorder.run);
    [device.isResting, hasLeft] = [true, true];
    recorder.add(goesOn ? "pause" : "end");
    const state = goesOn ? undefined : recorder.preview();
    const isNew = (batch: Queued) => !recorder.latest?.outbox.some(({ id }) => id === batch.id);
    const batches = state ? sender.parting(state) : [];
    device.quietly(() => recorder.leaveNote(state?.outbox.filter(isNew)));
    for (const batch of batches) post(sender.prepare(batch).request).catch(() => {});
  }

  /** The run must end after the app's own handlers for the event have recorded. */
  function listenLast(): void {
    // A listener that is moved during its event would miss it.
    if (globalThis.event?.type === "pagehide") return;
    removeEventListener("pagehide", onPageHide);
    addEventListener("pagehide", onPageHide, { signal });
  }

  const onPageHide = () => device.quietly(leave);
  const onPageShow = () => {
    hasLeft = false;
    if (device.isResting) show();
  };
  const onVisibility = () => {
    if (page.hidden && !device.isResting) device.quietly(() => device.step("pause"));
    else show();
  };
  tabs.onmessage = ({ data: [kind, run] }) => {
    if (kind === "who" && run === recorder.run.id && !hasLeft) tabs.postMessage(["here", run]);
    if (kind === "here") silent.delete(run);
    if (kind === "answer") catchUp();
  };
  addEventListener("online", () => catchUp(), { signal });
  addEventListener("pageshow", onPageShow, { signal });
  page?.addEventListener("visibilitychange", onVisibility, { signal });
  listenLast();
  show();

  const called = new Set<string>();
  return {
    changed() {
      hasChanged = true;
      listenLast();
      // A handler that ran after the SDK's own. Its values can only wait for a later visit.
      if (hasLeft) device.quietly(() => recorder.leaveNote(undefined, "save"));
    },
    /** A phone discards a hidden page without a word, so others ask whether it is still there. */
    stepped() {
      listenLast();
      for (const { run, parting } of signal.aborted ? [] : (recorder.latest?.open ?? [])) {
        if (!run || !parting || run === recorder.run.id || called.has(run)) continue;
        for (const runs of [called, silent]) runs.add(run);
        tabs.postMessage(["who", run]);
        later(ROLL_CALL_WAIT, () => silent.has(run) && catchUp([run]));
      }
      // An evicted ledger forgets the answer. Firefox asks the user, so this waits for their yes.
      if (asksToPersist && recorder.shownAnswer) {
        asksToPersist = false;
        navigator.storage?.persist?.().catch(() => {});
      }
    },
    async ticked() {
      if (!page?.hidden || !hasChanged) return;
      hasChanged = false;
      await device.step("resume");
      await device.step("pause");
    },
    answered() {
      if (!signal.aborted) tabs.postMessage(["answer"]);
    },
    closed() {
      listening.abort();
      tabs.close();
      recorder.store.close?.();
    },
  };
}
