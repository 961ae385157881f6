/** What a generated module imports for a React Native or Capacitor app. */

import { creator } from "../client.js";
import { token } from "../core/entropy.js";
import { DeniableError } from "../core/errors.js";
import type { LabelChanges } from "../core/labels.js";
import type { Device } from "../device.js";
import { post } from "../fetch.js";
import type { Hooks, Host, Store } from "../host.js";
import type { Options } from "../settings.js";

export * from "../exports.js";

export interface NativeOptions<Labels = LabelChanges> extends Options<Labels> {
  /** Such as AsyncStorage. `setItem` must have stored the text by the time that it resolves. */
  storage: {
    getItem(key: string): Promise<string | null> | string | null;
    setItem(key: string, text: string): unknown;
  };
  /** Is given a function, to call as the app enters and leaves the foreground. */
  onActive(listener: (isActive: boolean) => void): void;
}

// An app has one JavaScript engine, so taking turns within it is all the locking that it needs.
let turns: Promise<unknown> = Promise.resolve();

const native: Host = {
  showsWarnings: true,
  post,
  doNotTrack: () => false,
  isAutomated: () => false,
  openStore,
  attach,
};

export const create = /* @__PURE__ */ creator(() => native);

function openStore(app: string, options: Options): Store {
  const [{ storage }, key] = [options as NativeOptions, `deniable/${app}`];
  if (!storage?.getItem || !storage.setItem) {
    throw new DeniableError("storage must have getItem and setItem, as AsyncStorage does");
  }
  return {
    name: `the stored item '${key}'`,
    transact(change, create) {
      const done = turns.then(async () => {
        const stored = (await storage.getItem(key)) ?? undefined;
        const text = stored === undefined && !create ? undefined : change(stored);
        if (text !== undefined) await storage.setItem(key, text);
      });
      turns = done.catch(() => {});
      return done;
    },
  };
}

function attach(device: Device, options: Options): Hooks {
  const [{ onActive }, { recorder }] = [options as NativeOptions, device];
  if (!onActive) throw new DeniableError("onActive is missing, and without it no run would end");
  let isClosed = false;
  let ended: Promise<unknown> = Promise.resolve();
  let isInFront = true;
  onActive((isActive) => {
    if (isClosed || isActive === isInFront) return;
    isInFront = isActive;
    ended = ended.then(async () => {
      if (isActive) {
        recorder.restart({ ...recorder.run, id: token(8), stop: 0 });
        return isClosed || device.begin();
      }
      const finished = device.finish("end");
      device.isResting = true;
      return finished.catch(device.log.background);
    });
  });
  device.begin();
  return { closed: () => (isClosed = true) };
}
