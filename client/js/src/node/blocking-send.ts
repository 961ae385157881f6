/** Sending from an exit handler, where the event loop has stopped: a thread does it meanwhile. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  MessageChannel,
  type MessagePort,
  receiveMessageOnPort,
  Worker,
} from "node:worker_threads";
import type { Reply, Request } from "../host.js";

export interface Job {
  requests: Request[];
  /** Takes each request's result. */
  port: MessagePort;
  /** Set to 1 when all have ended. */
  done: Int32Array;
}

export interface Result {
  reply?: Reply;
  warning?: string;
}

/** False where a bundler has left the thread's script behind. */
export function canSendBlocking(): boolean {
  return URL.canParse(import.meta.url) && existsSync(script());
}

/** The results of the first requests, as far as there was time. */
export function sendBlocking(requests: Request[], timeout: number): Result[] {
  const [{ port1, port2 }, done] = [new MessageChannel(), new Int32Array(new SharedArrayBuffer(4))];
  const job: Job = { requests, port: port2, done };
  // The host's own flags, such as one that preloads its code, are not for this thread.
  const [execArgv, env] = [[], { ...process.env, NODE_OPTIONS: "" }];
  new Worker(script(), { workerData: job, transferList: [port2], execArgv, env }).unref();
  Atomics.wait(done, 0, 0, timeout * 1000);
  const results: Result[] = [];
  for (let got = receiveMessageOnPort(port1); got; got = receiveMessageOnPort(port1)) {
    results.push(got.message);
  }
  port1.close();
  return results;
}

/** Not `new URL`, for which some bundlers would copy the script without its imports. */
function script(): string {
  return join(dirname(fileURLToPath(import.meta.url)), "sending-thread.js");
}
