import { countAtMost, itemAt, range } from "../lists.js";
import { EVEN_ODDS, type Scalar, twoLevelDraw } from "./base.js";

/** Sends a point of a projective space. The points orthogonal to the value's weigh `odds`. */
export function projective(parameters: { prime: number; dimension: number; odds: number }): Scalar {
  const { prime, dimension, odds } = parameters;
  // For each place, the index of the first point whose top digit is there.
  const starts = [0];
  for (const place of range(dimension)) starts.push(itemAt(starts, place) * prime + 1);
  const [cellCount, orthogonal] = [itemAt(starts, -1), itemAt(starts, -2)];

  /** The digits of the `free`-th vector that is orthogonal to a point, lowest first. */
  function orthogonalVector(point: number, free: number): number[] {
    const top = countAtMost(starts, point) - 1;
    const lower = digitsOf(point - itemAt(starts, top), prime, dimension - 1);
    const digits = digitsOf(free, prime, dimension - 1);
    const product = digits.reduce((sum, digit, place) => sum + digit * itemAt(lower, place), 0);
    digits.splice(top, 0, (prime - (product % prime)) % prime);
    return digits;
  }

  function pointOf(digits: number[]): number {
    let top = dimension - 1;
    while (!itemAt(digits, top)) top--;
    const scale = range(prime).findIndex((each) => (each * itemAt(digits, top)) % prime === 1);
    const scaled = digits.slice(0, top).map((digit) => (digit * scale) % prime);
    return itemAt(starts, top) + scaled.reduceRight((sum, digit) => sum * prime + digit, 0);
  }

  return {
    cellCount,
    draw(encoded) {
      // Counted in vectors: each point has prime - 1 multiples.
      const multiples = prime - 1;
      const [isFavoured, draw] = twoLevelDraw(cellCount * multiples, orthogonal * multiples, odds);
      if (!isFavoured) return Number(draw % BigInt(cellCount));
      return pointOf(orthogonalVector(encoded, 1 + Number(draw / (BigInt(odds) - EVEN_ODDS))));
    },
  };
}

function digitsOf(number: number, base: number, count: number): number[] {
  let rest = number;
  return range(count).map(() => {
    const digit = rest % base;
    rest = (rest - digit) / base;
    return digit;
  });
}
