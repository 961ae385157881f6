/** A page's notes go to localStorage, which is written at once. IndexedDB may not get the time. */

import type { Notes } from "../host.js";

export function pageNotes(name: string): Notes {
  return {
    add: (key, note) => localStorage.setItem(`${name}:${key}`, note),
    all() {
      const timeOf = (key: string) => Number.parseInt(key.slice(name.length + 1), 10);
      try {
        return Object.entries(localStorage)
          .filter(([key]) => key.startsWith(`${name}:`) || key.startsWith(`${name}/`))
          .sort(([left], [right]) => timeOf(left) - timeOf(right));
      } catch {
        return []; // a browser may refuse localStorage
      }
    },
    erase(key) {
      try {
        localStorage.removeItem(key);
      } catch {
        // The ledger knows that it was played.
      }
    },
  };
}
