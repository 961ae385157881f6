/** As much of HTTP/1.1 as one request on a connection of its own needs. */

import type { Socket } from "node:net";
import type { Reply } from "../host.js";

const MAX_REPLY_BYTES = 1 << 16;
// Informational replies come first, and say nothing of the request.
const HEAD = /^(?:HTTP\/1\.\d 1\d\d.*?\r\n\r\n)*HTTP\/1\.\d ([2-5]\d\d)(.*?)\r\n\r\n/s;

/** Without a body, as for CONNECT, the reply ends with its head and the socket can go on. */
export function exchange(
  socket: Socket,
  line: string,
  headers: Record<string, string>,
  body?: Uint8Array,
): Promise<Reply> {
  const fields = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const head = Buffer.from(`${line} HTTP/1.1\r\n${fields.join("")}\r\n`);
  return new Promise((resolve, reject) => {
    let received = "";
    const read = (isOver: boolean) => {
      const reply = parseReply(received, isOver || !body);
      if (reply || isOver) socket.off("data", onData);
      if (reply) resolve(reply);
      else if (isOver) reject(new Error("the connection closed with no reply"));
    };
    const onData = (piece: Buffer) => {
      received += piece.toString("latin1");
      read(received.length >= MAX_REPLY_BYTES);
    };
    socket.on("data", onData).on("error", reject);
    socket.on("end", () => read(true)).on("close", () => read(true));
    socket.write(body ? Buffer.concat([head, body]) : head);
  });
}

/** Undefined while more is to come. A cut body is given as it is: no receipt reads from one. */
function parseReply(text: string, isOver: boolean): Reply | undefined {
  const [head, status, fields = ""] = HEAD.exec(text) ?? [];
  if (!head) return undefined;
  const field = (name: string) => new RegExp(`\r\n${name}:(.*)`, "i").exec(fields)?.[1]?.trim();
  const rest = text.slice(head.length);
  const [content, isWhole] = /chunked/i.test(field("transfer-encoding") ?? "")
    ? joinChunks(rest)
    : [rest, rest.length >= Number(field("content-length"))];
  if (!isWhole && !isOver) return undefined;
  const body = Buffer.from(content, "latin1");
  return { status: Number(status), body, retryAfter: field("retry-after"), date: field("date") };
}

function joinChunks(text: string): [content: string, isWhole: boolean] {
  const sizeLine = /([\da-f]+).*\r\n/iy;
  let content = "";
  for (let found = sizeLine.exec(text); found; found = sizeLine.exec(text)) {
    const size = Number.parseInt(found[0], 16);
    if (!size) return [content, true];
    content += text.slice(sizeLine.lastIndex, sizeLine.lastIndex + size);
    sizeLine.lastIndex += size + "\r\n".length;
  }
  return [content, false];
}
