import { pick } from "../entropy.js";
import { EVEN_ODDS, roundToGrid, type Scalar, twoLevelDraw } from "./base.js";

const BAND_SHARE_SCALE = 1 << 16;

export interface BandParameters {
  steps: number;
  width: number;
  odds: number;
}

/** The `width` cells from the value's grid point weigh `odds`, and the rest EVEN_ODDS. */
export function band({ steps, width, odds }: BandParameters): Scalar {
  return {
    cellCount: steps + width,
    draw(position) {
      const [isFavoured, draw] = twoLevelDraw(steps + width, width, odds);
      if (!isFavoured) return Number(draw / EVEN_ODDS);
      return roundToGrid(position, steps) + Number(draw % BigInt(width));
    },
  };
}

/** Uses a band, or else reports one end of the range. The choice does not depend on the value. */
export function hybrid(parameters: BandParameters & { band_share: number }): Scalar {
  const ends = band({ steps: 1, width: 1, odds: parameters.odds });
  const inner = band(parameters);
  return {
    cellCount: ends.cellCount + inner.cellCount,
    draw: (position) =>
      pick(BAND_SHARE_SCALE) < parameters.band_share
        ? ends.cellCount + inner.draw(position)
        : ends.draw(position),
  };
}
