/** Binary HTTP (RFC 9292): the one request that a device makes, and any reply. */

import { fromAscii, utf8 } from "../core/bytes.js";
import { CONTENT_TYPE, PATH } from "../core/wire.js";
import type { Reply } from "../host.js";

const [KNOWN_REQUEST, KNOWN_REPLY, STREAMED_REPLY] = [0, 1, 3];
const SMALLEST_SIZE = 1024;

/** Padded with zeros to one of a few sizes, so that its length says little. */
export function encodeRequest(body: Uint8Array): Uint8Array {
  const texts = (...words: string[]) => words.flatMap((word) => withLength([...utf8(word)]));
  const bytes = [
    KNOWN_REQUEST,
    ...texts("POST", "https", "aggregator.invalid", PATH),
    ...withLength(texts("content-type", CONTENT_TYPE)),
    ...withLength([...body]),
    0, // no trailers
  ];
  let size = SMALLEST_SIZE;
  while (size < bytes.length) size *= 4;
  const padded = new Uint8Array(size);
  padded.set(bytes);
  return padded;
}

/** Reads both framings. Throws on a malformed message. */
export function decodeReply(message: Uint8Array): Reply {
  const reader = new Reader(message);
  const framing = reader.number();
  if (framing !== KNOWN_REPLY && framing !== STREAMED_REPLY) throw malformed();
  const isStreamed = framing === STREAMED_REPLY;
  let [status, headers] = [0, new Map<string, string>()];
  // Informational replies come first, and say nothing of the batch.
  while (status < 200) {
    status = reader.number();
    if (status < 100 || status > 599) throw malformed();
    headers = reader.fields(isStreamed);
  }
  const body = reader.content(isStreamed);
  return { status, body, retryAfter: headers.get("retry-after"), date: headers.get("date") };
}

/** The length is a QUIC integer, whose top two bits give its width. */
function withLength(bytes: number[]): number[] {
  const { length } = bytes;
  if (length < 1 << 6) return [length, ...bytes];
  if (length < 1 << 14) return [0x40 | (length >> 8), length & 255, ...bytes];
  return [0x80 | (length >> 24), (length >> 16) & 255, (length >> 8) & 255, length & 255, ...bytes];
}

/** A message may end before any section, which is then empty. */
class Reader {
  #at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  number(): number {
    const first = this.bytes[this.#at] ?? 0;
    const digits = this.#take(1 << (first >> 6));
    return digits.subarray(1).reduce((total, digit) => total * 256 + digit, first & 63);
  }

  fields(isStreamed: boolean): Map<string, string> {
    const fields = new Map<string, string>();
    if (this.#isDone) return fields;
    const section = isStreamed ? this : new Reader(this.#piece());
    while (isStreamed || !section.#isDone) {
      const name = section.#piece();
      if (!name.length && isStreamed) break;
      if (!name.length) throw malformed();
      fields.set(fromAscii(name).toLowerCase(), fromAscii(section.#piece()));
    }
    return fields;
  }

  content(isStreamed: boolean): Uint8Array {
    if (this.#isDone) return new Uint8Array();
    if (!isStreamed) return this.#piece();
    const bytes: number[] = [];
    for (let piece = this.#piece(); piece.length; piece = this.#piece()) {
      for (const byte of piece) bytes.push(byte);
    }
    return Uint8Array.from(bytes);
  }

  get #isDone(): boolean {
    return this.#at === this.bytes.length;
  }

  #piece(): Uint8Array {
    return this.#take(this.number());
  }

  #take(length: number): Uint8Array {
    if (length > this.bytes.length - this.#at) throw malformed();
    this.#at += length;
    return this.bytes.subarray(this.#at - length, this.#at);
  }
}

function malformed(): Error {
  return new Error("the sealed reply is not Binary HTTP");
}
