// Runs an app on an engine that has only what React Native gives: no DOM, URL or Web Crypto.
import { json } from "node:stream/consumers";
import { runInNewContext } from "node:vm";

const { bundle, url, now, hasRandom } = await json(process.stdin);
const given = { setTimeout, clearTimeout, AbortController, fetch, console, url, now };
if (hasRandom) given.crypto = { getRandomValues: (bytes) => crypto.getRandomValues(bytes) };

const app = `(async () => {
  const [items, pause] = [new Map(), () => new Promise((resolve) => setTimeout(resolve, 50))];
  const storage = { getItem: async (key) => items.get(key), setItem: async (key, text) => items.set(key, text) };
  let setActive = () => {};
  const options = { storage, log: console.log, exitTimeout: 60000, clock: () => now * 1000 };
  const client = metrics.createClient(url, { ...options, onActive: (listener) => (setActive = listener) });
  client.record("signup", "paid");
  await pause();
  setActive(false);
  do await pause();
  while ((await client.pending()).length);
  now += 86400;
  setActive(true);
  await pause();
  await client.close();
})()`;
await runInNewContext(bundle + app, given);
