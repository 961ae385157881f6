/**
 * One HTTP request, with no redirect, cookie, or reused connection or TLS session.
 *
 * It is written straight to a socket that is opened here. `fetch` would keep the process alive and
 * ignore proxies. Bun's `node:http` does too, and it drops the TLS socket that it is handed.
 */

import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import tls from "node:tls";
import { DeniableError } from "../core/errors.js";
import type { Post } from "../host.js";
import { later } from "../timers.js";
import { exchange } from "./http.js";
import { proxyFor, proxyHeaders } from "./proxy.js";

// Node cannot exit while a socket connects.
const BACKGROUND_CONNECT_TIMEOUT = 2;
let context: tls.SecureContext | undefined;

export const post: Post = async ({ url, contentType, body, isLocal }, signal, isAwaited) => {
  const target = new URL(url);
  const [proxy, isSecure] = [isLocal ? undefined : proxyFor(target), target.protocol === "https:"];
  signal?.throwIfAborted();
  const plain = quiet(connect(addressOf(proxy ?? target)));
  let socket = plain;
  const stop = () => socket.destroy(new Error("the request was given up"));
  signal?.addEventListener("abort", stop);
  try {
    const cancel = later(BACKGROUND_CONNECT_TIMEOUT, () => isAwaited || stop());
    await once(plain, "connect").finally(cancel);
    if (isSecure) {
      if (proxy) await tunnel(plain, proxy, target);
      const secure = startTls(plain, target);
      socket = quiet(secure);
      await secured(secure, target);
    }
    const forwarder = isSecure ? undefined : proxy;
    const headers = {
      Host: target.host,
      "Content-Type": contentType,
      "Content-Length": String(body.length),
      // No version, platform or language: those would help to tell devices apart.
      "User-Agent": "deniable",
      Connection: "close",
      ...(forwarder && proxyHeaders(forwarder)),
    };
    const path = forwarder ? target.href : target.pathname + target.search;
    return await exchange(socket, `POST ${path}`, headers, body);
  } finally {
    signal?.removeEventListener("abort", stop);
    socket.destroy();
    plain.destroy();
  }
};

function addressOf({ hostname, port, protocol }: URL) {
  const usualPort = protocol === "https:" ? 443 : 80;
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || usualPort) };
}

/** It keeps no process alive, and its errors reach whoever waits on it, never the host. */
function quiet(socket: Socket): Socket {
  return socket.unref().on("error", () => {});
}

async function tunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  const address = `${target.hostname}:${addressOf(target).port}`;
  const headers = { Host: address, ...proxyHeaders(proxy) };
  const { status } = await exchange(socket, `CONNECT ${address}`, headers);
  if (status !== 200) throw new Error(`the proxy answered ${status}`);
}

function startTls(socket: Socket, target: URL): tls.TLSSocket {
  const { host } = addressOf(target);
  context ??= tls.createSecureContext({ ca: trustedRoots() });
  const servername = isIP(host) ? undefined : host;
  return tls.connect({ socket, host, servername, secureContext: context });
}

/** A certificate that fails now will fail for ever, so the developer must hear of it. */
function secured(socket: tls.TLSSocket, target: URL): Promise<void> {
  const explained = (error: NodeJS.ErrnoException) =>
    new DeniableError(
      `the certificate of ${target.host} is not trusted (${error.code}: ${error.message}), so ` +
        "batches are kept; for a private issuer, name its certificate in NODE_EXTRA_CA_CERTS",
    );
  return new Promise((resolve, reject) => {
    socket
      .on("secureConnect", resolve)
      .on("error", (error) => reject(socket.authorizationError ? explained(error) : error))
      .on("close", () => reject(new Error("the connection closed")));
  });
}

/** Node's own roots and, from Node 22.15, the system's, where a company puts its issuer. */
function trustedRoots(): string[] | undefined {
  const { getCACertificates } = tls as { getCACertificates?(kind: string): string[] };
  return getCACertificates && [...getCACertificates("default"), ...getCACertificates("system")];
}
