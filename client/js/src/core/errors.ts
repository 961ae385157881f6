/** A mistake that its message explains. No message ever holds a recorded value. */
export class DeniableError extends Error {
  override name = "DeniableError";
}

/** A manifest that cannot be used. */
export class SchemaError extends DeniableError {
  override name = "SchemaError";
}

/** A metric name that the schema does not declare. */
export class UnknownMetric extends DeniableError {
  override name = "UnknownMetric";
}

/** A value that its metric cannot take. It counts as not recorded. */
export class UnusableValue extends DeniableError {
  override name = "UnusableValue";
}

/** Another process or tab holds the ledger. That is normal, and passes. */
export class LedgerBusy extends DeniableError {}

export function choices(known: Iterable<string>): string {
  return `choose from: ${[...known].slice(0, 20).join(", ")}`;
}
