/** Exact rationals, so that a budget of 0.3 pays for three reports of 0.1. */
export class Fraction {
  readonly #top: bigint;
  readonly #bottom: bigint;

  constructor(top: bigint, bottom = 1n) {
    let [divisor, rest] = [bottom, top < 0n ? -top : top];
    while (rest) [divisor, rest] = [rest, divisor % rest];
    this.#top = top / divisor;
    this.#bottom = bottom / divisor;
  }

  /** From text such as "21" or "1/10". */
  static parse(text: string): Fraction {
    const [, top, bottom = "1"] = /^(\d+)(?:\/([1-9]\d*))?$/.exec(text) ?? [];
    if (top === undefined) throw new RangeError(text);
    return new Fraction(BigInt(top), BigInt(bottom));
  }

  plus(other: Fraction, times = 1): Fraction {
    const top = this.#top * other.#bottom + BigInt(times) * other.#top * this.#bottom;
    return new Fraction(top, this.#bottom * other.#bottom);
  }

  minus(other: Fraction): Fraction {
    return this.plus(other, -1);
  }

  exceeds(other: Fraction): boolean {
    return this.#top * other.#bottom > other.#top * this.#bottom;
  }

  toNumber(): number {
    return Number(this.#top) / Number(this.#bottom);
  }

  toString(): string {
    return `${this.#top}/${this.#bottom}`;
  }
}

export const ZERO = new Fraction(0n);
