import { GuardedClient } from "../client.js";
import * as parts from "../parts.js";
import { sealed } from "../sealed/index.js";
import type { RelayOptions } from "../settings.js";
import { node } from "./process.js";

export * from "../exports.js";
export { randomize } from "../randomize.js";

/** A client that seals what it sends to `url`: the manifest's mixer, or else a relay. */
export class Client extends GuardedClient {
  constructor(manifest: object, url: string, options: RelayOptions) {
    super(node, manifest, url, options, parts, sealed);
  }
}
