import { DeniableError } from "./core/errors.js";
import type { Post } from "./host.js";

const MAX_KEEPALIVE_BYTES = 32_768; // browsers allow a page 64 KiB in all

/** Not `sendBeacon`, which always sends cookies and tells nothing of the reply. */
export const post: Post = async ({ url, contentType, body, advice }, signal) => {
  const response = await fetch(url, {
    method: "POST",
    headers: { "Content-Type": contentType },
    body: body as BodyInit,
    credentials: "omit",
    referrerPolicy: "no-referrer",
    redirect: "manual",
    keepalive: body.length <= MAX_KEEPALIVE_BYTES,
    signal,
  }).catch((error) => {
    // A browser tells a page only that the request failed, and not that CORS was why.
    throw advice && globalThis.navigator?.onLine && !signal?.aborted
      ? new DeniableError(advice)
      : error;
  });
  const { status, headers } = response;
  const [retryAfter, date] = [headers.get("retry-after"), headers.get("date")];
  return { status, body: new Uint8Array(await response.arrayBuffer()), retryAfter, date };
};
