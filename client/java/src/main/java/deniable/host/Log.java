package deniable.host;

import deniable.DeniableException;
import java.util.*;
import java.util.concurrent.TimeoutException;
import java.util.logging.Logger;

/** Keeps the SDK's errors from the host, unless it is strict. */
public final class Log {
    private static final int MOST_SAID = 100;

    public boolean isStrict;
    private final Set<String> said = new HashSet<>();
    private String fromBackground;

    public void report(RuntimeException error) {
        if (isStrict) throw error;
        reportLater(error);
    }

    /** For work with no caller to throw to. A busy ledger is no error. */
    synchronized void reportLater(Throwable error) {
        if (error instanceof TimeoutException) return;
        // Another exception's message could quote a value.
        String cause = error instanceof DeniableException ? error.getMessage() : "an internal " + error.getClass();
        if (isStrict && fromBackground == null) fromBackground = cause;
        if (said.size() < MOST_SAID && said.add(cause))
            Logger.getLogger("deniable").warning("deniable: " + cause);
    }

    synchronized void throwFromBackground() {
        String cause = fromBackground;
        fromBackground = null;
        if (cause != null) throw new DeniableException(cause);
    }
}
