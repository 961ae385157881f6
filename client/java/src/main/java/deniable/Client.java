package deniable;

import deniable.host.*;
import java.io.File;
import java.time.*;
import java.util.*;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Randomizes what an app records, within the device's budget, and sends it.
 *
 * <p>Unless it is strict, nothing here throws: a mistake is logged once, and a client that cannot
 * start is inert. Under strict, the next {@code flush} or {@code close} throws a background error.
 */
public class Client implements AutoCloseable {
    private final Log log = new Log();
    private @Nullable Device device;
    private @Nullable Thread atShutdown;

    /** {@code manifestJson} is what `deniable manifest SCHEMA` prints. */
    public static Builder builder(String manifestJson, String url) {
        return new Builder(manifestJson, url);
    }

    /** It is inert. */
    Client() {}

    private Client(Options options) {
        log.isStrict = options.isStrict;
        try {
            device = new Device(options, log);
            atShutdown = new Thread("deniable exit") {
                @Override
                public void run() {
                    close();
                }
            };
            Runtime.getRuntime().addShutdownHook(atShutdown);
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    /** Notes a value. This never touches the disk or the network. */
    public void record(String metric, @Nullable Object value) {
        try {
            if (device != null) device.record(metric, value);
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    /** Changes these labels and keeps the others. A null value removes one. */
    public void setLabels(Map<String, ? extends @Nullable Object> labels) {
        guarded(device -> device.setLabels(labels), false);
    }

    /** Sends what is due, and returns true when none remains. A run that answers only saves. */
    public boolean flush(Duration timeout) {
        return guarded(device -> device.flush(timeout.toMillis()), false);
    }

    public boolean flush() {
        return flush(Duration.ofSeconds(5));
    }

    /** Begins a run, as when an Android app enters the foreground. It does not wait. */
    public void startRun() {
        guarded(device -> device.setInRun(true), false);
    }

    /** Ends the run and sends its answers in the background. It does not wait. */
    public void endRun() {
        guarded(device -> device.setInRun(false), false);
    }

    /** Stores the user's yes. False if it could not be stored. */
    public boolean enable() {
        return storeAnswer(true);
    }

    /** Stores the user's no, and erases all that is unsent. False if it could not be stored. */
    public boolean disable() {
        return storeAnswer(false);
    }

    /** The user's answer, or null if they never gave one. False if the client is inert. */
    public @Nullable Boolean enabled() {
        return this.<@Nullable Boolean>guarded(Device::answer, false);
    }

    public BudgetStatus budget() {
        return guarded(Device::budget, new BudgetStatus(0, 0, 0));
    }

    /** The reports in the last 100 batches that the server acknowledged, oldest first. */
    public List<Report> history() {
        return guarded(device -> Report.in(device.look(), true), Collections.emptyList());
    }

    /** The reports that are paid for and not delivered: the queued, then those still gathering. */
    public List<Report> pending() {
        return guarded(device -> Report.in(device.look(), false), Collections.emptyList());
    }

    /** Ends the run, and sends within the exit timeout. The JVM's shutdown does this too. */
    @Override
    public synchronized void close() {
        try {
            if (atShutdown != null) Runtime.getRuntime().removeShutdownHook(atShutdown);
        } catch (IllegalStateException error) {
            // The JVM is shutting down.
        }
        guarded(Device::close, false);
    }

    boolean storeAnswer(boolean isYes) {
        return guarded(device -> device.storeAnswer(isYes), false);
    }

    private <T extends @Nullable Object> T guarded(Function<Device, T> action, T fallback) {
        try {
            return device == null ? fallback : action.apply(device);
        } catch (RuntimeException error) {
            log.report(error);
            return fallback;
        }
    }

    /** A client's options. */
    public static final class Builder {
        private final Options options = new Options();

        private Builder(String manifestJson, String url) {
            options.manifest = manifestJson;
            options.url = url;
        }

        /** The folder of the ledger. Android needs one; elsewhere the user's state folder is the default. */
        public Builder stateDir(File folder) {
            options.stateDir = folder;
            return this;
        }

        /** The labels that the first run begins with. */
        public Builder labels(Map<String, ? extends @Nullable Object> labels) {
            options.labels.putAll(labels);
            return this;
        }

        /** With true, nothing is collected or stored until the user says yes. */
        public Builder optIn(boolean isOptIn) {
            options.run.isOptIn = isOptIn;
            return this;
        }

        /** The user's answer to consent, if the app stores it too. */
        public Builder answer(@Nullable Boolean answer) {
            options.run.answer = answer;
            return this;
        }

        /** With true, mistakes throw a {@link DeniableException}. */
        public Builder strict(boolean isStrict) {
            options.isStrict = isStrict;
            return this;
        }

        /** The longest that closing waits for the server. The default is 1.5 seconds. */
        public Builder exitTimeout(Duration timeout) {
            options.exitTimeoutMillis = timeout.toMillis();
            return this;
        }

        /** For tests. It is read on several threads. */
        public Builder clock(Clock clock) {
            options.clock = clock;
            return this;
        }

        /** What `deniable keys new` printed. The URL is then a relay's or a mixer's. */
        public Builder gatewayKey(@Nullable String key) {
            options.gatewayKey = key;
            return this;
        }

        /** With true, every metric is sent to a loopback URL, whatever the budget. */
        public Builder rehearsal(boolean isRehearsal) {
            options.run.isRehearsal = isRehearsal;
            return this;
        }

        /** With true, the client also reports under CI. */
        public Builder countAutomation(boolean counts) {
            options.countsAutomation = counts;
            return this;
        }

        /** With true, no run begins until {@link Client#startRun}, as Android needs. */
        public Builder manualRuns(boolean isManual) {
            options.hasManualRuns = isManual;
            return this;
        }

        public Client build() {
            return new Client(options);
        }
    }
}
