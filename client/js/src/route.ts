/** The way that batches take to the aggregator. The sealed ways are in sealed/. */

import { DeniableError } from "./core/errors.js";
import type { Manifest } from "./core/manifest.js";
import { type Batch, CONTENT_TYPE, encodeBatch, PATH } from "./core/wire.js";
import type { Reply, Request } from "./host.js";

// Not with `URL`, which a phone's engine has only in part.
const ADDRESS = /^(https?:\/\/[^\s/?#@\\]+)(\/[^\s?#]*)?(\?[^\s#]*)?$/i;

export interface Route {
  /** What its batches are queued under, so that no other route sends them. */
  address: string;
  /** Never waits, so that a closing page can use it. */
  prepare(app: string, batch: Batch): Exchange;
}

export interface Exchange {
  request: Request;
  /** Gives a reply that has a body only if it may be the aggregator's own. */
  open?(reply: Reply): Reply;
}

export type MakeRoute = (
  url: string,
  options: { gatewayKey?: unknown; rehearsal?: boolean },
  manifest: Manifest,
) => Route;

export const direct: MakeRoute = (url, options, { mixer }) => {
  if (mixer ? !options.rehearsal : "gatewayKey" in options) {
    throw new DeniableError('a mixer or a gatewayKey needs the Client of "deniable/relay"');
  }
  const address = baseOf(url, PATH);
  return {
    address,
    prepare: (app, batch) => ({
      request: { url: address + PATH, contentType: CONTENT_TYPE, body: encodeBatch(app, batch) },
    }),
  };
};

/** Its origin, path and query. The message does not quote the URL, as it may hold a password. */
export function parseUrl(url: string, mayHaveQuery?: boolean): [string, string, string] {
  const [, origin, path = "/", query = ""] = ADDRESS.exec(url) ?? [];
  if (origin && (mayHaveQuery || !query)) return [origin, path, query];
  throw new DeniableError(
    "the URL must look like https://telemetry.example.com, with no user name or query",
  );
}

/** The URL without `path`, which it may or may not end in. */
export function baseOf(url: string, path: string): string {
  return parseUrl(url)
    .join("")
    .replace(new RegExp(`(${path})?/*$`), "");
}

export function isLoopback(url: string): boolean {
  return /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/i.test(parseUrl(url, true)[0]);
}
