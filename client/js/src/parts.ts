/**
 * What a manifest can ask for, under the names that it uses: each `type`, each `mechanism`, an
 * `accounting` other than basic, and `patterns` for labels. `upgraded` opens older manifests.
 * A bundler leaves out those that are not imported.
 */

import { band, hybrid as hybridScalar } from "./core/mechanisms/band.js";
import { alone } from "./core/mechanisms/base.js";
import { gaussian as gaussianScalar } from "./core/mechanisms/gaussian.js";
import { laplace as laplaceScalar } from "./core/mechanisms/laplace.js";
import { projective as projectiveScalar } from "./core/mechanisms/projective.js";
import { levels as levelsScalar, rr as rrScalar } from "./core/mechanisms/rr.js";
import { perCoordinate } from "./core/mechanisms/vector.js";

export {
  boolean,
  category,
  crosstab,
  distribution,
  funnel,
  number,
  set,
  string,
  vector,
} from "./core/encoding.js";
export { sketch } from "./core/mechanisms/sketch.js";
export { subset } from "./core/mechanisms/subset.js";
export { patterns } from "./core/patterns.js";
export { renyi } from "./core/renyi.js";
export { upgraded } from "./upgraded.js";

export const rr = /* @__PURE__ */ alone(rrScalar);
export const levels = /* @__PURE__ */ alone(levelsScalar);
export const projective = /* @__PURE__ */ alone(projectiveScalar);
export const laplace = /* @__PURE__ */ alone(laplaceScalar);
export const mdm = /* @__PURE__ */ alone(laplaceScalar);
export const exponential = /* @__PURE__ */ alone(band);
export const hybrid = /* @__PURE__ */ alone(hybridScalar);
export const gaussian = /* @__PURE__ */ alone(gaussianScalar);
export const sampled_vector = /* @__PURE__ */ perCoordinate(hybridScalar);
export const laplace_vector = /* @__PURE__ */ perCoordinate(laplaceScalar);
export const gaussian_vector = /* @__PURE__ */ perCoordinate(gaussianScalar);
