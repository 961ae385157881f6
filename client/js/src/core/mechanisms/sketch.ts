import { pick } from "../entropy.js";
import { itemAt } from "../lists.js";
import { fingerprint, mix } from "../splitmix.js";
import { type Mechanism, NOTHING } from "./base.js";
import { projective } from "./projective.js";
import { rr } from "./rr.js";

const SHARE_SCALE = 256;
const ORACLES = { rr, projective };

export interface SketchParameters {
  lengths: number[];
  rows: number;
  whole_rows: number;
  whole_share: number;
  oracle: { mechanism: keyof typeof ORACLES; parameters: never };
}

/** Picks a row blindly, hashes the row's prefix of the string to a slot, and randomizes that. */
export function sketch(parameters: SketchParameters): Mechanism<number[] | typeof NOTHING> {
  const { lengths, rows, oracle } = parameters;
  const { cellCount, draw } = ORACLES[oracle.mechanism](oracle.parameters);
  const prefixRows = lengths.length * rows;
  return (symbols) => {
    const isWhole = pick(SHARE_SCALE) < parameters.whole_share;
    const row = isWhole ? prefixRows + pick(parameters.whole_rows) : pick(prefixRows);
    if (symbols === NOTHING) return [row * cellCount + draw(pick(cellCount))];
    const length = itemAt(lengths, isWhole ? -1 : Math.floor(row / rows));
    const hash = mix(fingerprint(symbols.slice(0, length)) ^ (BigInt(row + 1) << 32n));
    return [row * cellCount + draw(Number(hash % BigInt(cellCount)))];
  };
}
