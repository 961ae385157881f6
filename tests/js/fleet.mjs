// Randomizes each device's values with the SDK, and posts them in bulk with the SDK's encoder.
import { createCipheriv } from "node:crypto";
import { json } from "node:stream/consumers";
import { randomize } from "../../client/js/dist/node/index.js";
import { pack } from "../../client/js/dist/core/bytes.js";

const { manifest, url, window, values, devices } = await json(process.stdin);

// A fixed key stream in place of the platform's source, so that the test never fails by chance.
const stream = createCipheriv("aes-128-ctr", Buffer.alloc(16, 1), Buffer.alloc(16));
crypto.getRandomValues = (target) => {
  target.set(stream.update(Buffer.alloc(target.length)));
  return target;
};

for (const { name, id } of manifest.metrics) {
  const cycle = values[name];
  const cells = Array.from({ length: devices }, (_, device) =>
    randomize(manifest, name, cycle[device % cycle.length]),
  );
  const reports = [[name, Buffer.from(id, "hex"), new Uint8Array(Uint32Array.from(cells.flat()).buffer)]];
  const batchId = crypto.getRandomValues(new Uint8Array(16));
  const batch = { v: 1, app: manifest.app, id: batchId, window, labels: new Map(), reports };
  const response = await fetch(`${url}/v1/reports`, {
    method: "POST",
    headers: { "Content-Type": "application/msgpack" },
    body: Uint8Array.from(pack(new Map(Object.entries(batch)))),
  });
  if (!response.ok) throw new Error(await response.text());
}
console.log("null");
