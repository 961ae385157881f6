import { below } from "../entropy.js";
import { clamp, countAtMost, itemAt } from "../lists.js";
import { roundToGrid, runningTotals, type Scalar } from "./base.js";

const DECAY_SCALE = 1n << 48n;
const PEAK_WEIGHT = 1n << 128n;

/** Discrete Laplace noise on a grid, folded `margin` cells beyond each end. `mdm` has no margin. */
export function laplace(parameters: { steps: number; margin: number; decay: number }): Scalar {
  const { steps, margin, decay } = parameters;
  const cellCount = steps + 2 * margin + 1;
  let totals: bigint[] | undefined;
  return {
    cellCount,
    draw(position) {
      totals ??= runningTotals(weights(steps + margin, BigInt(decay)));
      const point = roundToGrid(position, steps);
      const cell = point - steps + countAtMost(totals, below(itemAt(totals, -1)));
      return clamp(cell, 0, cellCount - 1);
    },
  };
}

/** The weights of the noise from -reach to reach. Each end holds its whole tail. */
function weights(reach: number, decay: bigint): bigint[] {
  const side: bigint[] = [];
  let weight = PEAK_WEIGHT;
  for (let step = 1; step <= reach; step++) {
    weight = divideUp(weight * decay, DECAY_SCALE);
    side.push(step < reach ? weight : divideUp(weight * DECAY_SCALE, DECAY_SCALE - decay));
  }
  return [...[...side].reverse(), PEAK_WEIGHT, ...side];
}

function divideUp(top: bigint, bottom: bigint): bigint {
  return (top + bottom - 1n) / bottom;
}
