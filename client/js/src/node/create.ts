/** What a generated module imports for a Node program. */

import { creator } from "../client.js";
import { node } from "./process.js";

export * from "../exports.js";

export const create = creator(() => node);
