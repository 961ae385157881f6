import { EVEN_ODDS, NOTHING, roundToGrid, type Scalar, twoLevelDraw } from "./base.js";

/** Randomized response: the true value weighs `odds`, and each of the others EVEN_ODDS. */
export function rr({ size, odds }: { size: number; odds: number }): Scalar {
  return {
    cellCount: size,
    draw(encoded) {
      const [isFavoured, draw] = twoLevelDraw(size, 1, odds);
      return isFavoured ? encoded : Number(draw / EVEN_ODDS);
    },
  };
}

/** Randomized response over a number's grid points, and one more value for nothing recorded. */
export function levels(parameters: { steps: number; size: number; odds: number }): Scalar {
  const [{ steps }, { cellCount, draw }] = [parameters, rr(parameters)];
  return {
    cellCount,
    draw: (position) => draw(position === NOTHING ? steps + 1 : roundToGrid(position, steps)),
  };
}
