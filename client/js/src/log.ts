import { DeniableError, LedgerBusy } from "./core/errors.js";

const MAX_LOGGED_MESSAGES = 500;

/** Says each thing once. No message may hold a recorded value, so stacks are never logged. */
export class Log {
  readonly #said = new Set<string>();
  #held: unknown[] = [];

  constructor(
    readonly isStrict: boolean,
    readonly isDebugging: boolean,
    private readonly output: ((message: string) => void) | undefined,
  ) {}

  warn(message: string): void {
    if (this.#said.has(message) || this.#said.size >= MAX_LOGGED_MESSAGES) return;
    this.#said.add(message);
    try {
      this.output?.(`deniable: ${message}`);
    } catch {
      // The host's function is not the SDK's to mend.
    }
  }

  /** For what is normal in the field, such as being offline or out of budget. */
  debug(message: string): void {
    if (this.isDebugging) this.warn(message);
  }

  /** For work with no caller to throw to. Under `strict`, the first error waits for one. */
  background = (error: unknown): void => {
    if (this.isStrict && !(error instanceof LedgerBusy)) this.#held[0] ??= error;
    this.error(error);
  };

  throwHeld = (): void => {
    for (const error of this.#held.splice(0)) throw error;
  };

  /** Only the SDK's own messages are known to be free of recorded values. */
  error = (error: unknown): void => {
    if (error instanceof LedgerBusy) this.debug(error.message);
    else if (error instanceof DeniableError) this.warn(error.message);
    else this.warn("an unexpected error; pass strict: true to see where");
  };
}
