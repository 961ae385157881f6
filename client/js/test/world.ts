import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { drawnMetrics } from "../src/core/draws.js";
import { newState } from "../src/core/state.js";
import { spanOf } from "../src/core/windows.js";
import { readState, writeState } from "../src/ledger.js";
import { Client, type Options } from "../src/node/index.js";
import { read } from "./manifests.js";
import { startServer } from "./server.js";

type ClientClass = new (manifest: object, url: string, options: never) => Client;

export const DAY = 86_400;
export const MONDAY = Date.UTC(2030, 0, 7) / 1000;
/** Milliseconds that no test should come near, even on a loaded machine. */
export const PATIENCE = 120_000;

for (const name of Object.keys(process.env)) {
  if (/^(CI|DO_NOT_TRACK|DENIABLE_DEBUG|\w+_PROXY)$/i.test(name)) delete process.env[name];
}

export function scratchFolder(context: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "deniable-"));
  context.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function setVariable(context: TestContext, name: string, value: string): void {
  process.env[name] = value;
  context.after(() => delete process.env[name]);
}

/** One device and its server. The clock and the SDK's timers move only when the test says. */
export async function startWorld(context: TestContext) {
  const clients: Client[] = [];
  // A strict client's close rejects with any error of its background, which fails the test.
  context.after(() => Promise.all(clients.map((client) => client.close())));
  const server = await startServer(context);
  const stateDir = join(scratchFolder(context), "state");
  const logged: string[] = [];
  context.mock.method(console, "warn", (message: string) => logged.push(message));
  const world = {
    server,
    stateDir,
    logged,
    log: (message: string) => void logged.push(message),
    ledgerPath: join(stateDir, "notes.ledger"),
    now: MONDAY + DAY / 2,
    fireTimers: holdTimers(context),
    ledgerText: () => readFileSync(world.ledgerPath, "utf8"),
    cells: () => server.received.map((batch) => batch.cells),
    labelled: () => server.received.map(({ labels, cells }) => [labels, cells]),
    client: (manifest: object, options: Options = {}, url = server.url): Client =>
      world.clientOf(Client, manifest, options, url),
    /** A client of another entry point or version. */
    clientOf(Sdk: ClientClass, manifest: object, options = {}, url = server.url): Client {
      const usual = { stateDir, strict: true, exitTimeout: 0, clock: () => world.now * 1000 };
      const client = new Sdk(manifest, url, { ...usual, ...options } as never);
      clients.push(client);
      return client;
    },
    /** The metric that this device draws so many days from now. */
    drawn(manifest: object, days = 0): string | undefined {
      const [window] = spanOf("day", world.now + days * DAY);
      return drawnMetrics(read(manifest), world.state().secret, window)[0]?.name;
    },
    state: () => readState(world.ledgerText(), "the ledger", {}),
    giveSecret(secret: string) {
      mkdirSync(stateDir);
      writeFileSync(world.ledgerPath, writeState({ ...newState(), secret }));
    },
    /** Record a value on each of these days from the first Monday, and flush. */
    async live(client: Client, days: number[], metric: string, value: unknown) {
      for (const day of days) {
        world.now = MONDAY + (day + 0.5) * DAY;
        client.record(metric, value);
        await client.flush(PATIENCE);
      }
    },
    days: () => server.received.map((batch) => (batch.window - MONDAY) / DAY),
    nextDay(client: Client) {
      world.now += DAY;
      return client.flush(PATIENCE);
    },
  };
  return world;
}

export type World = Awaited<ReturnType<typeof startWorld>>;

/** Returns a function that fires the timers that were set for less than so many seconds. */
function holdTimers(context: TestContext) {
  const timers = new Set<{ fire(): void; delay: number }>();
  const { setTimeout, clearTimeout } = globalThis;
  Object.assign(globalThis, {
    setTimeout(callback: (argument: unknown) => void, delay: number, argument: unknown) {
      const timer = { fire: () => callback(argument), delay };
      timers.add(timer);
      return timer;
    },
    clearTimeout: (timer: never) => timers.delete(timer) || clearTimeout(timer),
  });
  context.after(() => Object.assign(globalThis, { setTimeout, clearTimeout }));
  return (seconds: number) => {
    for (const timer of [...timers]) {
      if (timer.delay < seconds * 1000 && timers.delete(timer)) timer.fire();
    }
  };
}
