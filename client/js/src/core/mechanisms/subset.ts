import { below, sample } from "../entropy.js";
import { ascending, countAtMost, itemAt, range } from "../lists.js";
import { EVEN_ODDS, type Mechanism, runningTotals } from "./base.js";

type SubsetParameters = Record<"size" | "length" | "items" | "odds", number>;

/** Sends `length` of `size` values. A subset that meets the input's `items` weighs `odds`. */
export function subset(parameters: SubsetParameters): Mechanism<number | number[]> {
  const { size, length, items } = parameters;
  const totals = runningTotals(subsetWeights(parameters));
  return (encoded) => {
    const inside = [encoded].flat();
    const held = countAtMost(totals, below(itemAt(totals, -1)));
    const outside = sample(size - items, length - held).map((place) =>
      inside.reduce((cell, item) => cell + Number(cell >= item), place),
    );
    const kept = held === items ? inside : sample(items, held).map((at) => itemAt(inside, at));
    return ascending([...outside, ...kept]);
  };
}

/** The weights of the subsets that hold 0, 1, 2... of the input's items. */
export function subsetWeights({ size, length, items, odds }: SubsetParameters): bigint[] {
  return range(Math.min(items, length) + 1).map((held) => {
    const subsets = choose(items, held) * choose(size - items, length - held);
    return subsets * (held ? BigInt(odds) : EVEN_ODDS);
  });
}

function choose(total: number, count: number): bigint {
  return range(count).reduce((ways, at) => (ways * BigInt(total - at)) / BigInt(at + 1), 1n);
}
