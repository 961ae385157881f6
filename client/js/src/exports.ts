/** The public names that every host has, beside its own `Client` or `create`. */

export type { Telemetry } from "./client.js";
export type { BudgetStatus } from "./core/budget.js";
export { DeniableError, SchemaError, UnknownMetric, UnusableValue } from "./core/errors.js";
export type { Options, RelayOptions } from "./settings.js";
export type { PendingReport, SentReport } from "./statuses.js";
