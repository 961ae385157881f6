import { below } from "../entropy.js";
import { clamp } from "../lists.js";
import { FULL_SCALE, type Scalar } from "./base.js";

/** Adds discrete Gaussian noise to the position, and sends the nearest multiple of `width`. */
export function gaussian(parameters: { sigma: number; width: number; margin: number }): Scalar {
  const [sigma, width] = [BigInt(parameters.sigma), BigInt(parameters.width)];
  const cellCount = Math.ceil(FULL_SCALE / parameters.width) + 2 * parameters.margin + 1;
  return {
    cellCount,
    draw(position) {
      const noisy = BigInt(position) + discreteGaussian(sigma);
      // With the margin added first, a quotient that BigInt rounds upward is clamped anyway.
      const cell = (noisy + width / 2n + BigInt(parameters.margin) * width) / width;
      return clamp(Number(cell), 0, cellCount - 1);
    },
  };
}

/** Exact, by rejection from Laplace noise (Canonne, Kamath and Steinke 2020). */
function discreteGaussian(sigma: bigint): bigint {
  for (;;) {
    let size = below(sigma);
    if (!chanceOfExp(size, sigma)) continue;
    while (chanceOfExp(1n, 1n)) size += sigma;
    const negative = below(2n);
    if ((size || !negative) && chanceOfExp((size - sigma) ** 2n, 2n * sigma ** 2n)) {
      return negative ? -size : size;
    }
  }
}

/** True with probability exp(-top / bottom). */
function chanceOfExp(top: bigint, bottom: bigint): boolean {
  let rest = top;
  for (; rest > bottom; rest -= bottom) {
    if (!chanceOfExp(1n, 1n)) return false;
  }
  let rounds = 1n;
  while (below(bottom * rounds) < rest) rounds++;
  return rounds % 2n === 1n;
}
