/** The routes that seal. Nothing else in the SDK loads the cryptography. */

import type { MakeRoute } from "../route.js";
import { mixer } from "./mixer.js";
import { relay } from "./relay.js";

export { mixer, relay };

export const sealed: MakeRoute = (url, options, manifest) =>
  (manifest.mixer ? mixer : relay)(url, options, manifest);
