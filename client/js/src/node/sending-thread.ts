/** The thread of blocking-send.ts. */

import { workerData } from "node:worker_threads";
import { DeniableError } from "../core/errors.js";
import type { Job, Result } from "./blocking-send.js";
import { post } from "./transport.js";

const { requests, port, done }: Job = workerData;

port.on("message", () => {}); // keeps the thread alive, and the process ends it when time is up
for (const request of requests) {
  const result: Result = await post(request, undefined, true).then(
    (reply) => ({ reply }),
    (error) => (error instanceof DeniableError ? { warning: error.message } : {}),
  );
  port.postMessage(result);
  if (!result.reply || result.reply.status === 429 || result.reply.status >= 500) break;
}
Atomics.store(done, 0, 1);
Atomics.notify(done, 0);
