/** What a report says, in words that the device's user can read. */

import { itemAt, range } from "./core/lists.js";
import type { MetricEntry, PresenceEntry } from "./core/manifest.js";
import { EVEN_ODDS, FULL_SCALE } from "./core/mechanisms/base.js";

const NOTHING = "(nothing recorded)";
const MOST_NAMED = 3;

type Parameters = Record<
  "size" | "odds" | "prime" | "dimension" | "length" | "items" | "steps" | "width" | "margin",
  number
>;
type Channel = { mechanism: string; parameters: object };
type Keys = { values?: string[]; steps?: string[]; edges?: number[]; rows?: Keys; columns?: Keys };

export function summary(entry: MetricEntry | PresenceEntry, cells: number[]): string {
  return "max_age" in entry ? ageWords(entry, itemAt(cells, 0)) : words(entry, cells);
}

function ageWords({ max_age: oldest }: PresenceEntry, cell: number): string {
  const age = cell > oldest ? "earlier" : cell < oldest ? cell : `${cell}+`;
  return `the app ran, age ${age}; sent as it is`;
}

function words(entry: MetricEntry, cells: number[]): string {
  const [{ mechanism }, cell, names] = [entry, itemAt(cells, 0), namesOf(entry.keys)];
  const parameters = entry.parameters as Parameters & { oracle: Channel };
  const { size, steps, width, margin } = parameters;
  switch (mechanism) {
    case "rr":
      return `perhaps ${names[cell] ?? NOTHING}; true ${howOftenTrue(entry)}`;
    case "projective":
      return `a code that fits about 1 value in ${parameters.prime}; it fits the true one ${howOftenTrue(entry)}`;
    case "sketch":
      return `a code for a hash of the text; it fits ${howOftenTrue(parameters.oracle)}`;
    case "subset":
      if (entry.type !== "set") names.push(NOTHING); // a set's other cells are its pads
      return subsetWords(
        parameters,
        cells.flatMap((each) => names[each] ?? []),
      );
    case "levels":
      return numberWords(cell / steps);
  }
  if (entry.type === "vector") return `${cells.length} of ${size} numbers, with noise added`;
  // A hybrid's first two cells are the ends of the range, and the rest span it again.
  if (mechanism === "hybrid")
    return numberWords(cell < 2 ? cell : (cell - 2) / (steps + width - 1));
  const grid = steps ?? Math.ceil(FULL_SCALE / width);
  return numberWords(cell / (grid + (margin === undefined ? width - 1 : 2 * margin)));
}

function namesOf({ values, steps, edges, rows, columns }: Keys): string[] {
  if (rows && columns) {
    return namesOf(rows).flatMap((row) => namesOf(columns).map((column) => `${row}|${column}`));
  }
  const lows = edges && ["(-inf", ...edges.map((edge) => `[${edge}`)];
  const bins = lows?.map((low, at) => `${low},${edges?.[at] ?? "inf"})`);
  return [...(values ?? steps ?? bins ?? ["true", "false"])];
}

/** `place` is 0 at the low end of the range, and 1 at the high. */
function numberWords(place: number): string {
  const guess = place > 1 ? NOTHING : place < 1 / 3 ? "low" : place < 2 / 3 ? "middling" : "high";
  return `perhaps ${guess}; a number with noise added`;
}

function subsetWords(parameters: Parameters, named: string[]): string {
  const shown = named.slice(0, MOST_NAMED).join(", ") || "nothing";
  const more = named.length > MOST_NAMED ? ` or ${named.length - MOST_NAMED} more` : "";
  const { size, length, items, odds } = parameters;
  const missing = range(items).reduce((part, at) => (part * (size - length - at)) / (size - at), 1);
  const chance = ((length / size) * odds) / ((1 - missing) * odds + missing * Number(EVEN_ODDS));
  return `perhaps ${shown}${more}; a true value is named ${howOften(chance)}`;
}

/** How often the cell of `rr` or `projective` fits the true value. */
function howOftenTrue({ parameters }: Channel): string {
  const { size, odds, prime, dimension } = parameters as Parameters;
  const points = (digits: number) => range(digits).reduce((count) => count * prime + 1, 0);
  const part = prime ? points(dimension - 1) / points(dimension) : 1 / size;
  return howOften((part * odds) / (part * odds + (1 - part) * Number(EVEN_ODDS)));
}

/** The plainest ratio that is within a tenth of both the chance and its complement. */
function howOften(chance: number): string {
  for (const tries of [2, 3, 4, 5, 10, 20, 50, 100, 1000]) {
    const times = Math.round(chance * tries);
    if (Math.abs(times / tries - chance) <= Math.min(chance, 1 - chance) / 10) {
      return `about ${times} time${times === 1 ? "" : "s"} in ${tries}`;
    }
  }
  return chance > 0.5 ? "almost always" : "almost never";
}
