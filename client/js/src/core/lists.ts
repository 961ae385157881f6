export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function ascending(numbers: Iterable<number>): number[] {
  return [...numbers].sort((left, right) => left - right);
}

/** Orders text by code unit, which for names is ASCII order in every locale. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

export function byName<Item extends [string, ...unknown[]]>(items: Iterable<Item>): Item[] {
  return [...items].sort((left, right) => compareText(left[0], right[0]));
}

/** How many items of an increasing list are at most `limit`. */
export function countAtMost<Item extends number | bigint>(items: Item[], limit: Item): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (itemAt(items, middle) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** An item that must exist. A negative index counts from the end. */
export function itemAt<Item>(items: readonly Item[], index: number): Item {
  return items.at(index) as Item;
}

export function clamp(number: number, low: number, high: number): number {
  return Math.min(Math.max(number, low), high);
}
