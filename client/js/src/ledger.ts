/** The ledger's text: a line with its format and a checksum, then the state as JSON. */

import { DeniableError } from "./core/errors.js";
import type { Parts } from "./core/manifest.js";
import { newState, type State } from "./core/state.js";
import type { Store } from "./host.js";
import { migrated } from "./migration.js";

const FORMAT = 2;

export function readState(stored: string | undefined, where: string, parts: Parts): State {
  if (stored === undefined) return newState();
  const [content, isOld] = fromStored<never>(stored, where);
  return isOld ? migrated(content, parts) : content;
}

/** Only definitions that are in use are kept. */
export function writeState(state: State): string {
  const reports = [...state.outbox, ...state.history].flatMap((batch) => batch.reports);
  const used = [...state.open.map(({ id }) => id), ...reports.map(([, id]) => id)];
  const definitions = Object.entries(state.definitions).filter(([id]) => used.includes(id));
  return toStored({ ...state, definitions: Object.fromEntries(definitions) });
}

export function toStored(content: unknown): string {
  const json = JSON.stringify(content);
  return `deniable ${FORMAT} ${checksum(json)}\n${json}`;
}

/** Never starts afresh on bad text, as that would renew the budget. */
export function fromStored<Content>(stored: string, where: string): [Content, isOld: boolean] {
  const [, format, sum, json = ""] = /^deniable (\d+) (.*?)\n(.*)$/s.exec(stored) ?? [];
  if (Number(format) > FORMAT) throw newerLedger(where);
  if (sum === checksum(json)) return [JSON.parse(json), Number(format) < FORMAT];
  throw new DeniableError(
    `${where} is damaged, so nothing is collected; deleting it starts a new budget`,
  );
}

export function newerLedger(where: string): DeniableError {
  return new DeniableError(`${where} was written by a newer Deniable; upgrade this one`);
}

/** For a rehearsal: a ledger that ends with its client. */
export function throwawayStore(): Store {
  let text: string | undefined;
  return {
    name: "the ledger",
    transact(change) {
      text = change(text) ?? text;
      return undefined;
    },
  };
}

/** FNV-1a, over UTF-16 code units. One changed digit could renew a budget. */
function checksum(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16);
}
