import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { decode } from "@msgpack/msgpack";
import { toHex } from "../src/core/bytes.js";

export interface Received {
  id: string;
  window: number;
  labels: Record<string, string>;
  cells: Record<string, number[]>;
  definitionIds: string[];
  body: Buffer;
  request: IncomingMessage;
}

export type Answer = (response: ServerResponse, batch: Received) => void;

export const receipt: Answer = (response, { id }) => response.end(JSON.stringify({ id }));

export function status(code: number, headers = {}): Answer {
  return (response) => response.writeHead(code, headers).end("{}");
}

export function refusal(status: number, code: string): Answer {
  return (response) => response.writeHead(status).end(JSON.stringify({ error: { code } }));
}

/** A real HTTP server that notes each batch, and answers as the test says. */
export async function startServer(context: TestContext) {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const batch = { ...decodeBatch(body), body, request };
    received.push(batch);
    server.emit("batch");
    control.answer(response, batch);
  });
  const url = await listen(context, server);
  const control = { url, received, answer: receipt, nextBatch: () => once(server, "batch") };
  return control;
}

export function decodeBatch(body: Buffer) {
  const { id, window, labels, reports } = decode(body) as Pick<Received, "window" | "labels"> & {
    id: Uint8Array;
    reports: [string, Uint8Array, number[]][];
  };
  const cells = Object.fromEntries(reports.map(([name, , each]) => [name, each]));
  const definitionIds = reports.map((report) => toHex(report[1]));
  return { id: toHex(id), window, labels, cells, definitionIds };
}

export async function listen(context: TestContext, server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
