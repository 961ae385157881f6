/** The Renyi filter. Its proof is in shared/deniable_shared/core/accounting.py. */

import { Fraction } from "./fraction.js";
import type { Budget } from "./manifest.js";
import type { Costs } from "./state.js";

// Every float below is pushed to the safe side by far more than its rounding error.
const MARGIN = 1e-9;

/** The epsilon that these reports come to, at the budget's order and delta. */
export function renyi(budget: Budget, reports: Costs): number {
  const [order, delta] = [Number(budget.renyi_order), Fraction.parse(budget.delta).toNumber()];
  let total = 0;
  for (const [cost, count] of Object.entries(reports)) total += count * divergence(order, cost);
  const conversion = Math.log1p(-1 / order) - Math.log(delta * order) / (order - 1);
  return Math.max(0, total * (1 + MARGIN) + conversion + MARGIN);
}

function divergence(order: number, cost: string): number {
  const [epsilon = 0, delta, rho] = cost.split(" ").map((it) => Fraction.parse(it).toNumber());
  if (rho) return order * rho;
  if (delta) return Infinity;
  // Binary randomized response is the worst of all channels with its epsilon.
  const rebate = Math.log1p(Math.exp(-epsilon)) - Math.log1p(Math.exp((1 - 2 * order) * epsilon));
  return epsilon - rebate / (order - 1) + 1e-13; // the subtraction loses digits at small epsilon
}
