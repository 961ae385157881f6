import { GuardedClient } from "../client.js";
import * as parts from "../parts.js";
import { direct } from "../route.js";
import type { Options } from "../settings.js";
import { node } from "./process.js";

export * from "../exports.js";
export { randomize } from "../randomize.js";

/** Randomizes what a program records, within the device's budget, and sends it to `url`. */
export class Client extends GuardedClient {
  /** `manifest` is the parsed JSON that `deniable manifest` prints. */
  constructor(manifest: object, url: string, options?: Options) {
    super(node, manifest, url, options, parts, direct);
  }
}
