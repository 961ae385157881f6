package deniable.host;

import deniable.DeniableException;
import deniable.ledger.Ledger;
import java.util.HashSet;
import java.util.Set;
import java.util.logging.Logger;

/** Keeps the SDK's errors from the host, unless it is strict. */
public final class Log {
    private static final int MOST_WARNINGS = 100;

    private final boolean isStrict;
    private final Set<String> said = new HashSet<>();
    private RuntimeException fromBackground;

    public Log(boolean isStrict) {
        this.isStrict = isStrict;
    }

    public void report(RuntimeException error) {
        if (isStrict) throw error;
        warn(error);
    }

    /** For work with no caller to throw to. */
    synchronized void reportLater(Throwable error) {
        if (!(error instanceof Ledger.Busy)) {
            fromBackground =
                    isStrict && fromBackground == null ? new DeniableException(describe(error)) : fromBackground;
            warn(error);
        }
    }

    synchronized void throwFromBackground() {
        RuntimeException error = fromBackground;
        fromBackground = null;
        if (error != null) throw error;
    }

    private synchronized void warn(Throwable error) {
        if (said.size() < MOST_WARNINGS && said.add(describe(error)))
            Logger.getLogger("deniable").warning("deniable: " + describe(error));
    }

    /** Another exception's message could quote a value. */
    private static String describe(Throwable error) {
        return error instanceof DeniableException
                ? error.getMessage()
                : "an internal error, " + error.getClass().getName();
    }
}
