/**
 * What the mechanisms share. docs/specification.md gives each one's steps, down to the order of
 * its draws; the proofs are beside the Python versions.
 */

import { below } from "../entropy.js";

/** A number reaches its mechanism as a position: 0 at the low end of its range, this at the high. */
export const FULL_SCALE = 2 ** 32;
/** Odds are integers over this. */
export const EVEN_ODDS = 1n << 24n;
/** The input of a number or a string when nothing was recorded. */
export const NOTHING = -1;

/** From what an encoding gave to a report's cells. The manifest pairs the two, so types cannot. */
export type Mechanism<Encoded = never> = (encoded: Encoded) => number[];

/** A mechanism that turns one integer into one cell out of `cellCount`. */
export interface Scalar {
  cellCount: number;
  draw(encoded: number): number;
}

/** Makes a scalar into a mechanism of its own. */
export function alone<Parameters>(make: (parameters: Parameters) => Scalar) {
  return (parameters: Parameters): Mechanism<number> => {
    const { draw } = make(parameters);
    return (encoded) => [draw(encoded)];
  };
}

/** Round to one of steps + 1 grid points without bias. */
export function roundToGrid(position: number, steps: number): number {
  const scale = BigInt(FULL_SCALE);
  return Number((BigInt(position) * BigInt(steps) + below(scale)) / scale);
}

export function runningTotals(weights: bigint[]): bigint[] {
  let total = 0n;
  return weights.map((weight) => {
    total += weight;
    return total;
  });
}

/** A uniform draw over `cells` cells that weigh EVEN_ODDS, of which `favoured` weigh `odds`. */
export function twoLevelDraw(cells: number, favoured: number, odds: number) {
  const uniform = BigInt(cells) * EVEN_ODDS;
  const draw = below(uniform + BigInt(favoured) * (BigInt(odds) - EVEN_ODDS));
  const isFavoured = draw >= uniform;
  return [isFavoured, isFavoured ? draw - uniform : draw] as const;
}
