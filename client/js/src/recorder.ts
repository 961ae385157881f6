/**
 * Gives the core its events. Storage answers later than `record` and `disable` return, so events
 * wait here in order, and the next transaction plays them all.
 */

import { type Gathered, merge } from "./core/collect.js";
import { type Actions, answerOf, type Event, hasConsent, type Run, step } from "./core/device.js";
import { token } from "./core/entropy.js";
import { DeniableError, LedgerBusy } from "./core/errors.js";
import { keyOf, type Labels } from "./core/labels.js";
import { checkRecord, hasExpired, type Manifest } from "./core/manifest.js";
import type { Answers, Unsaved } from "./core/reports.js";
import type { Queued, State } from "./core/state.js";
import { spanOf } from "./core/windows.js";
import type { Store } from "./host.js";
import { fromStored, readState, toStored, writeState } from "./ledger.js";
import type { Log } from "./log.js";
import { migratedNote } from "./migration.js";
import { isFresh, type Note, playNote } from "./notes.js";

export type Waiting = Note["events"][number] & { actions?: Actions };
type Work<Result> = (state: State) => Result;

export class Recorder {
  labels: Labels = {};
  /** The state as this client's last transaction left it. */
  latest: State | undefined;
  /** The user's answer as last heard; undefined until the ledger has been read. */
  answer: boolean | null | undefined;
  readonly #answers: Answers = new Map();
  readonly #held = new Map<string, Unsaved>();
  readonly #firstIn = new Map<string, number>();
  #values = new Map<string, Unsaved>();
  #events: Waiting[] = [];
  #collecting: string[] = [];
  #optOuts: number | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly manifest: Manifest,
    readonly store: Store,
    public run: Run,
    readonly now: () => number,
    private readonly log: Log,
  ) {}

  /** Until the ledger has been read, values wait in memory for its verdict. */
  get mayGather(): boolean {
    return hasConsent({ answer: this.answer === undefined ? true : this.answer }, this.run);
  }

  get shownAnswer(): boolean | null {
    return answerOf({ answer: this.answer ?? null }, this.run);
  }

  /** True if it starts a report, which should be paid for now. */
  record(name: string, value: unknown): boolean {
    const [metric, cleaned] = checkRecord(this.manifest, name, value);
    const at = this.now();
    const { run, labels } = this;
    const [window] = spanOf(metric.window, at);
    const [isFirst, isInRun] = [
      this.#firstIn.get(name) !== window,
      run.start <= at && at < run.stop,
    ];
    if (!this.mayGather) return this.#skip(name, "telemetry is not enabled");
    if (hasExpired(metric, at)) return this.#skip(name, "it has expired");
    if (metric.isFinalAtOnce && !isFirst) return this.#skip(name, "this window has its value");
    // Such a value is randomized now, so that it reaches no note.
    const fresh: Gathered = [
      metric.isFinalAtOnce ? metric.randomize(cleaned) : cleaned,
      at,
      labels,
      1,
    ];
    const values = { metric: name, id: metric.id, window, gathered: fresh };
    const isHeld =
      metric.collect === "last" || (metric.collect === "first" && !this.#held.has(name));
    if (isHeld && metric.scope === "run") this.#held.set(name, values);
    if (isInRun && !this.#collecting.includes(name) && !this.#events.length) {
      return this.#skip(name, "it was not drawn, or another run answers");
    }
    const key = [name, window, isInRun, metric.any_labels || keyOf(labels)].join();
    this.#values.set(key, {
      ...values,
      gathered: merge(metric, this.#values.get(key)?.gathered, fresh),
    });
    this.#firstIn.set(name, window);
    return isFirst && !metric.alwaysAnswers;
  }

  /** Put an event in line, with all that was recorded before it. */
  add(kind: Event["kind"], gone?: string[]): Waiting {
    const [last, isAnswer] = [this.#events.at(-1), kind === "enable" || kind === "disable"];
    if (kind === "timer" && last?.kind === kind && !gone) return last;
    if (kind === "disable") [this.#events, this.#optOuts] = [this.#forget(), undefined];
    else if (isAnswer) this.add("save"); // what came before a yes is judged without it
    if (isAnswer) this.#firstIn.clear();
    if (isAnswer) [this.answer, this.run.answer] = [kind === "enable", null];
    const [values, held] = [[...this.#values.values()], [...this.#held.values()]];
    const id = values.length || isAnswer ? token(5) : undefined;
    const event = { id, kind, now: this.now(), labels: this.labels, values, held, gone };
    this.#values = new Map();
    this.#events.push({ ...event, optOuts: this.#optOuts });
    return this.#events.at(-1) as Waiting;
  }

  /** A transaction, in its turn. */
  update<Result>(work?: Work<Result>): Promise<Result | undefined> {
    const result = this.#queue.then(async () => {
      try {
        return await this.transact(work);
      } catch (error) {
        // Values that do not fit on the disk must not change what is charged or sent.
        const hasValues = this.#events.some(({ values }) => values.length);
        if (error instanceof LedgerBusy || !hasValues) throw error;
        this.log.background(error);
        return this.transact(work, false);
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Done as it returns, if the store can be. Nothing that `work` does counts unless it is stored. */
  transact<Result>(work?: Work<Result>, withValues = true) {
    const { store, manifest } = this;
    let commit: (() => Result | undefined) | undefined;
    const change = (stored: string | undefined, isStored = true) => {
      const [state, run] = [readState(stored, store.name, manifest.parts), { ...this.run }];
      const [notes, events] = [store.notes?.all() ?? [], [...this.#events]];
      store.check?.(state, run, isStored);
      for (const [key, text] of notes) {
        const [note, isOld] = fromStored<Note>(text, store.name);
        if (isFresh(state, key))
          playNote(manifest, state, isOld ? migratedNote(note, run, this.now()) : note);
      }
      const actions = events.map((event) => {
        if (withValues && event.id) isFresh(state, event.id);
        return step(
          manifest,
          state,
          run,
          withValues ? event : { ...event, values: [] },
          this.#answers,
        );
      });
      const [result, text] = [work?.(state), writeState(state)];
      commit = () => {
        for (const [key] of notes) store.notes?.erase(key);
        this.#stored(state, run, events, actions, withValues);
        return result;
      };
      return text === stored ? undefined : text;
    };
    const finish = () => {
      if (!commit) change(undefined, false);
      return commit?.();
    };
    const fail = (error: unknown): never => {
      this.latest = undefined;
      if (error instanceof DeniableError) throw error;
      throw new DeniableError(`${store.name} cannot be used, so nothing is sent: ${error}`);
    };
    const hasNews =
      this.#events.some(({ kind }) => kind.endsWith("able")) || store.notes?.all().length;
    try {
      const wait = store.transact(
        change,
        Boolean(hasNews) || hasConsent({ answer: null }, this.run),
      );
      return wait ? wait.then(finish, fail) : finish();
    } catch (error) {
      return fail(error);
    }
  }

  /** The state as the waiting events would leave it, for a page that cannot wait for them. */
  preview(): State | undefined {
    const [state, run] = [this.latest && JSON.parse(JSON.stringify(this.latest)), { ...this.run }];
    for (const event of state ? this.#events : []) {
      step(this.manifest, state, run, event, this.#answers, true);
    }
    return state;
  }

  /** Hand the waiting events to the next transaction, whoever runs it. */
  leaveNote(batches?: Queued[], kind?: Event["kind"]): void {
    if (kind) this.add(kind);
    // Until the ledger has been read, only a default of opt-out lets values be stored. A no always may.
    const isAllowed =
      hasConsent({ answer: this.answer ?? null }, this.run) || this.#events[0]?.kind === "disable";
    const events = this.#events.map((event) => ({ ...event, held: undefined }));
    if (!this.store.notes || !isAllowed || !events.length) return;
    this.store.notes.add(`${Date.now()}-${token(8)}`, toStored({ run: this.run, events, batches }));
    this.#events = [];
  }

  /** For a page that comes back from the cache, and knows nothing of the ledger any more. */
  restart(run: Run): void {
    [this.run, this.latest] = [run, undefined];
    this.#answers.clear();
    this.#firstIn.clear();
  }

  #stored(
    state: State,
    run: Run,
    events: Waiting[],
    actions: Actions[],
    withValues: boolean,
  ): void {
    const later = this.#events.filter((event) => !events.includes(event));
    const isWithdrawn = (this.#optOuts ?? state.opt_outs) !== state.opt_outs;
    for (const [at, event] of events.entries()) event.actions = actions[at];
    for (const message of actions.flatMap(({ skipped }) => skipped)) this.log.debug(message);
    const turns = events.filter(({ kind }) => kind === "pause" || kind === "resume");
    if (turns.at(-1)?.kind === "resume") this.#answers.clear();
    const unsaved = withValues ? [] : events.filter(({ values }) => values.length);
    this.#events = [
      ...unsaved.map((event) => ({ ...event, kind: "save" as const, now: this.now() })),
      ...later,
    ];
    this.#collecting = actions.at(-1)?.collecting ?? this.#collecting;
    if (run.id === this.run.id) this.run = { ...run, answer: this.run.answer };
    this.latest = state;
    if (later.some(({ kind }) => kind.endsWith("able"))) return;
    [this.answer, this.#optOuts] = [state.answer, state.opt_outs];
    if (isWithdrawn || !this.mayGather) this.#forget();
  }

  #forget(): [] {
    for (const map of [this.#values, this.#held, this.#firstIn]) map.clear();
    return [];
  }

  #skip(metric: string, reason: string): false {
    this.log.debug(`'${metric}' was skipped: ${reason}`);
    return false;
  }
}
