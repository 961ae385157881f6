/**
 * Matches a label's pattern in bounded time. RegExp can take exponential time on one such as
 * (\w+-?)+, so it gets single characters only, and every position that a match could have reached
 * is followed at once, as the bits of one integer.
 */

import { range } from "./lists.js";

const PIECE = /\(\?<?[=!:]|\[(?:\\.|.)*?\]|\\(?:u\{\w+\}|u\w{4}|x\w\w|.)|(?:[*+?]|\{.*?\})\??|./gsu;
const QUANTIFIER = /^(?:[*+?]|\{(\d+)(,?)(\d*))/;
const LONGEST_TEXT = 64;
const MOST_WAYS = 100_000;

/** From the positions at which a part of the pattern may start, those at which it may end. */
type Step = (starts: bigint) => bigint;
/** `ways` bounds how many paths backtracking could take through the part. */
type Part = [step: Step, ways: number];

/** Throws a SyntaxError on a pattern that JavaScript cannot read. */
export function patterns(pattern: string): (text: string) => boolean {
  // Python lets a backslash precede any punctuation. Other differences fail to compile here.
  const portable = pattern.replace(/\\(.)/gsu, (escaped, character: string) =>
    /[a-z\d]/i.test(character) ? escaped : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  const whole = new RegExp(`^(?:${portable})$`, "u");
  return (text) => {
    const [step, ways] = parse(portable.match(PIECE) ?? [], text);
    // What a backreference matches depends on the path, so positions cannot follow it.
    if (/\\[1-9]/.test(portable)) return ways <= MOST_WAYS && whole.test(text);
    return step(1n) >> BigInt(text.length) > 0;
  };
}

function parse(pieces: string[], text: string): Part {
  const positions = range(text.length + 1);
  const bit = (at: number) => 1n << BigInt(at);

  /** Each part is tried at most once at each position, so the time is polynomial. */
  function remembered(endsFrom: (at: number) => bigint): Step {
    const known: bigint[] = [];
    return (starts) =>
      positions.reduce((ends, at) => {
        if (!(starts & bit(at))) return ends;
        known[at] ??= endsFrom(at);
        return ends | known[at];
      }, 0n);
  }

  /** Reads up to the end of the group or of the pattern. */
  function alternatives(): Part {
    const steps: Step[] = [];
    let [piece, ways] = [pieces.shift(), 1];
    for (; piece && piece !== "|" && piece !== ")"; piece = pieces.shift()) {
      const [step, more] = repeated(piece[0] === "(" ? group(piece) : single(piece));
      steps.push(step);
      ways *= more;
    }
    const [others, more]: Part = piece === "|" ? alternatives() : [() => 0n, 0];
    const sequence: Step = (starts) => steps.reduce((reached, step) => step(reached), starts);
    return [remembered((at) => sequence(bit(at)) | others(bit(at))), ways + more];
  }

  function group(opening: string): Part {
    const [inner, ways] = alternatives();
    if (!/[=!]/.test(opening)) return [inner, ways];
    const holds = (at: number) =>
      opening.includes("<") ? inner(bit(at + 1) - 1n) & bit(at) : inner(bit(at));
    return [remembered((at) => (!holds(at) === opening.includes("!") ? bit(at) : 0n)), ways];
  }

  /** One character, or an anchor. */
  function single(piece: string): Part {
    const endsFrom = (at: number) => {
      const alone = new RegExp(piece, "uy");
      alone.lastIndex = at;
      return alone.test(text) ? bit(alone.lastIndex) : 0n;
    };
    return [remembered(endsFrom), 1];
  }

  function repeated([body, ways]: Part): Part {
    const [sign, least, comma, most] = QUANTIFIER.exec(pieces[0] ?? "") ?? [];
    if (!sign) return [body, ways];
    pieces.shift();
    const low = Number(least ?? sign === "+");
    const high = sign === "?" ? 1 : least && !comma ? low : Number(most || Infinity);
    const endsFrom = (at: number) => {
      let reached = bit(at);
      // Past one round for each character, a round must match nothing, and so changes nothing.
      for (const round of positions) if (round < low) reached = body(reached);
      for (let [round, fresh] = [low, reached]; fresh && round < high; round++) {
        fresh = body(fresh) & ~reached;
        reached |= fresh;
      }
      return reached;
    };
    const rounds = Math.min(high, low + LONGEST_TEXT);
    return [remembered(endsFrom), (rounds + 1) * ways ** rounds];
  }

  return alternatives();
}
