import { sample } from "../entropy.js";
import { ascending, itemAt, range } from "../lists.js";
import type { Mechanism, Scalar } from "./base.js";

/** Randomizes `length` coordinates, chosen blindly. Each has its own run of cells. */
export function perCoordinate<Parameters>(make: (parameters: Parameters) => Scalar) {
  return (parameters: Parameters & { size: number; length?: number }): Mechanism<number[]> => {
    const [{ size, length = size }, { cellCount, draw }] = [parameters, make(parameters)];
    return (positions) => {
      const chosen = length < size ? ascending(sample(size, length)) : range(size);
      return chosen.map((at) => at * cellCount + draw(itemAt(positions, at)));
    };
  };
}
