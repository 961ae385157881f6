/** Help for an app's own tests. */

import type { Telemetry } from "./client.js";
import { type BudgetStatus, status } from "./core/budget.js";
import { type Gathered, merge, resultOf } from "./core/collect.js";
import type { Cleaned } from "./core/encoding.js";
import { type LabelChanges, type Labels, updatedLabels } from "./core/labels.js";
import { checkRecord, type Manifest, metricOf, readManifest } from "./core/manifest.js";
import { newState } from "./core/state.js";
import * as parts from "./parts.js";
import { parseUrl } from "./route.js";
import { checkOptions, type Options } from "./settings.js";
import type { PendingReport, SentReport } from "./statuses.js";

/**
 * Stands in for `Client`, and keeps true values in memory, with no storage, timer or connection.
 *
 * It is always strict, so a misspelt metric fails the test. Its whole life is one window, and it
 * ignores do-not-track signals, `expires`, draws, the budget, and labels when it collects.
 */
export class RecordingClient implements Telemetry {
  readonly #settings: ReturnType<typeof checkOptions>;
  readonly #manifest: Manifest;
  readonly #values = new Map<string, Cleaned[]>();
  #labels: Labels = {};
  #answer: boolean | null;
  #isClosed = false;

  constructor(
    manifest: object,
    url = "http://localhost",
    options: Options & { gatewayKey?: string } = {},
  ) {
    [this.#settings, this.#manifest] = [checkOptions(options), readManifest(manifest, parts)];
    if (!/^[./]/.test(url)) parseUrl(url, "gatewayKey" in options);
    this.#answer = this.#settings.answer;
    this.setLabels(options.labels ?? {});
  }

  /** The labels, as they would be sent. */
  get labels(): Record<string, string> {
    return { ...this.#labels };
  }

  /** Every value recorded for a metric, in order. */
  recorded(metric: string): Cleaned[] {
    metricOf(this.#manifest, metric);
    return [...(this.#values.get(metric) ?? [])];
  }

  /** The value that `collect` would give to be clipped and randomized; undefined if no report. */
  collected(metric: string): Cleaned | undefined {
    const entry = metricOf(this.#manifest, metric);
    const values = this.recorded(metric).map((value): Gathered => [value, 0, {}, 1]);
    if (!values.length) return this.#collects ? entry.if_unrecorded : undefined;
    return resultOf(
      entry,
      values.reduce((earlier, later) => merge(entry, earlier, later)),
    );
  }

  record(metric: string, value: unknown): void {
    const [, cleaned] = checkRecord(this.#manifest, metric, value);
    if (!this.#collects || this.#isClosed) return;
    const values = this.#values.get(metric) ?? [];
    values.push(cleaned);
    this.#values.set(metric, values);
  }

  setLabels(labels: LabelChanges): void {
    this.#labels = updatedLabels(this.#manifest.labels, this.#labels, labels, (error) => {
      throw error;
    });
  }

  async flush(): Promise<boolean> {
    return true;
  }

  async budget(): Promise<BudgetStatus> {
    return status(this.#manifest, newState(), this.#settings.now());
  }

  async history(): Promise<SentReport[]> {
    return [];
  }

  async pending(): Promise<PendingReport[]> {
    return [];
  }

  async enabled(): Promise<boolean | null> {
    return this.#answer;
  }

  async enable(): Promise<boolean> {
    this.#answer = true;
    return true;
  }

  async disable(): Promise<boolean> {
    this.#answer = false;
    this.#values.clear();
    return true;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
  }

  get #collects(): boolean {
    return this.#answer ?? !this.#settings.isOptIn;
  }
}
