/** Sends each report to a mixer, sealed on its own to the aggregator's key. */

import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { fromHex, pack, toHex, utf8 } from "../core/bytes.js";
import { byName, itemAt } from "../core/lists.js";
import { CONTENT_TYPE, encodeWith, type Pool } from "../core/wire.js";
import { baseOf, direct, type MakeRoute } from "../route.js";
import { seal } from "./hpke.js";
import { readGatewayKey } from "./key.js";

const PATH = "/v1/answers";

export const mixer: MakeRoute = (url, options, manifest) => {
  if (options.rehearsal) return direct(url, options, manifest);
  const [base, { publicKey }] = [baseOf(url, PATH), readGatewayKey(options.gatewayKey)];
  return {
    address: `mixed ${base}`,
    prepare(app, batch) {
      const sealed = batch.reports.map(([, id, cells, pool]): [string, Uint8Array] => {
        // The mixer computes this too, so an operator that asks for fewer dummies matches no device.
        const poolId = sha256(
          Uint8Array.from(pack([app, publicKey, fromHex(id), ...(pool as Pool)])),
        );
        const info = concatBytes(utf8("deniable answer 1\0"), poolId, bigEndian(batch.start, 8));
        return [toHex(poolId), seal(publicKey, info, bigEndian(itemAt(cells, 0), 2)).sealed];
      });
      const answers = byName(sealed).map(([poolId, answer]) => [fromHex(poolId), answer]);
      const by = batch.reports.flatMap(([, , , pool]) => pool?.[3] ?? []);
      const labels = Object.fromEntries(
        Object.entries(batch.labels).filter(([name]) => by.includes(name)),
      );
      const body = encodeWith(app, { ...batch, labels }, { answers });
      return { request: { url: base + PATH, contentType: CONTENT_TYPE, body } };
    },
  };
};

function bigEndian(number: number, length: number): Uint8Array {
  return fromHex(number.toString(16).padStart(2 * length, "0"));
}
