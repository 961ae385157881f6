/** Bytes as text, as hexadecimal and as msgpack. */

/** Not with TextEncoder or TextDecoder, which a phone's engine may lack. */
export function utf8(text: string): Uint8Array {
  const pieces = encodeURI(text).match(/%..|./g) ?? [];
  return Uint8Array.from(pieces, (it) => (it[1] ? Number(`0x${it.slice(1)}`) : it.charCodeAt(0)));
}

/** One character for each byte. All that a device reads from a reply is ASCII. */
export function fromAscii(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes.subarray(0, 50_000));
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromHex(text: string): Uint8Array {
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

/** Numbers are whole and not negative. A map keeps the order of its entries. */
export type Packable = number | string | Uint8Array | Packable[] | Map<string, Packable>;

/**
 * Writes the five msgpack types that a batch uses, each in its shortest form. A library would add
 * a fifth to the bundle, and reorder map keys such as "9" and "10".
 */
export function pack(value: Packable): number[] {
  if (typeof value === "number") return sized(value, 0x00, 128, 0xcc, 1);
  if (typeof value === "string") {
    const bytes = utf8(value);
    return [...sized(bytes.length, 0xa0, 32, 0xd9, 1), ...bytes];
  }
  if (value instanceof Uint8Array) return [...sized(value.length, 0, 0, 0xc4, 1), ...value];
  if (Array.isArray(value))
    return sized(value.length, 0x90, 16, 0xdc, 2).concat(value.flatMap(pack));
  return sized(value.size, 0x80, 16, 0xde, 2).concat(
    [...value].flatMap((pair) => pair.flatMap(pack)),
  );
}

/** A small size is added to `smallTag`. Others follow a tag, whose successors double the width. */
function sized(
  size: number,
  smallTag: number,
  small: number,
  tag: number,
  width: number,
): number[] {
  if (size < small) return [smallTag + size];
  if (size >= 256 ** width) return sized(size, smallTag, small, tag + 1, width * 2);
  const byteAt = (place: number) => Math.floor(size / 256 ** (width - 1 - place)) % 256;
  return [tag, ...Array.from({ length: width }, (_, place) => byteAt(place))];
}
