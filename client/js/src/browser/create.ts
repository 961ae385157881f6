/** What a generated module imports for a web app. Outside a page, as in a server render, it is inert. */

import { creator } from "../client.js";
import { browser } from "./page.js";

export * from "../exports.js";

export const create = /* @__PURE__ */ creator(() => (globalThis.document ? browser : undefined));
