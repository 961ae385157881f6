/** A run is a visit: it goes on while one of the site's pages gives way to another. */

import type { Run } from "../core/device.js";

// A click that has not taken the page away within this many milliseconds did not navigate.
const NAVIGATION_WAIT = 10_000;

/** Gives a function that tells, as the page goes, whether the next is the same site's. */
export function watchNavigation(signal: AbortSignal): () => boolean {
  let stayedAt = 0;
  const note = (address: unknown) => {
    stayedAt = String(address).startsWith(`${location.origin}/`) ? Date.now() : 0;
  };
  const follow = ({ target, submitter }: Event & { submitter?: HTMLButtonElement }) => {
    const link = (target as Element).closest?.<HTMLAnchorElement>("a[href]");
    note(submitter?.formAction ?? link?.href ?? (target as HTMLFormElement).action);
  };
  // The browser has the last word where it sends this event. Elsewhere, links and forms must do.
  addEventListener("pageswap", (event) => note(event.activation?.entry.url), { signal });
  for (const type of ["click", "submit"]) addEventListener(type, follow, { signal });
  return () => Date.now() - stayedAt < NAVIGATION_WAIT;
}

/** False if the tab's storage is refused. */
export function handOver(key: string, { id, start, stop, isQuiet }: Run): boolean {
  try {
    sessionStorage.setItem(key, JSON.stringify({ id, start, stop, isQuiet }));
    return true;
  } catch {
    return false;
  }
}

/** The run that the tab's last page handed over, if it did. Only one page can take it. */
export function takeOver(key: string): Partial<Run> | undefined {
  try {
    const run = JSON.parse(sessionStorage.getItem(key) ?? "");
    sessionStorage.removeItem(key);
    return run;
  } catch {
    return undefined;
  }
}
