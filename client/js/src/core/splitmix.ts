/** The SplitMix64 step. It is a hash, and never a source of noise. */
export function mix(state: bigint): bigint {
  let word = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
  word = BigInt.asUintN(64, (word ^ (word >> 30n)) * 0xbf58476d1ce4e5b9n);
  word = BigInt.asUintN(64, (word ^ (word >> 27n)) * 0x94d049bb133111ebn);
  return word ^ (word >> 31n);
}

export function fingerprint(symbols: (number | bigint)[]): bigint {
  return symbols.reduce<bigint>((state, symbol) => mix(state ^ BigInt(symbol)), 0n);
}
