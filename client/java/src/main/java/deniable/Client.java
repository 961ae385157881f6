package deniable;

import deniable.core.Budget;
import deniable.host.Device;
import deniable.host.Inspection;
import deniable.host.Log;
import deniable.host.Options;
import java.io.File;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Randomizes what an app records, within the device's budget, and sends it.
 *
 * <p>Unless it is strict, nothing here throws: a mistake is logged once, and a client that cannot
 * start is inert. Under strict, the next {@code flush} or {@code close} throws a background error.
 */
public final class Client implements Telemetry {
    private final Log log;
    private final Thread atShutdown = new Thread(new Closer(), "deniable exit");
    private @Nullable Device device;
    private volatile boolean isClosed;

    /** {@code manifestJson} is what `deniable manifest SCHEMA` prints. */
    public static Builder builder(String manifestJson, String url) {
        return new Builder(manifestJson, url);
    }

    private Client(Options options) {
        log = new Log(options.isStrict);
        try {
            device = new Device(options, log);
            Runtime.getRuntime().addShutdownHook(atShutdown);
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    @Override
    public void record(String metric, @Nullable Object value) {
        try {
            if (device != null && !isClosed) device.record(metric, value);
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    @Override
    public void setLabels(Map<String, ? extends @Nullable Object> labels) {
        try {
            if (device != null) device.setLabels(labels);
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    @Override
    public boolean flush(Duration timeout) {
        return guarded(device -> device.flush(timeout.toMillis()), false);
    }

    @Override
    public void startRun() {
        try {
            if (device != null) device.startRun();
        } catch (RuntimeException error) {
            log.report(error);
        }
    }

    @Override
    public void endRun() {
        guarded(device -> device.endRun().isDone(), false);
    }

    @Override
    public boolean enable() {
        return guarded(device -> device.storeAnswer(true), false);
    }

    @Override
    public boolean disable() {
        return guarded(device -> device.storeAnswer(false), false);
    }

    @Override
    public @Nullable Boolean enabled() {
        return this.<@Nullable Boolean>guarded(Device::answer, false);
    }

    @Override
    public BudgetStatus budget() {
        return guarded(
                device -> new Budget(device.manifest, device.look()).status(device.now()), new BudgetStatus(0, 0, 0));
    }

    @Override
    public List<Report> history() {
        return guarded(device -> Inspection.history(device.look()), Collections.emptyList());
    }

    @Override
    public List<Report> pending() {
        return guarded(device -> Inspection.pending(device.look()), Collections.emptyList());
    }

    @Override
    public synchronized void close() {
        if (!isClosed) {
            isClosed = true;
            try {
                Runtime.getRuntime().removeShutdownHook(atShutdown);
            } catch (IllegalStateException error) {
                // The JVM is shutting down.
            }
            guarded(
                    device -> {
                        device.close();
                        return true;
                    },
                    false);
        }
    }

    private <T extends @Nullable Object> T guarded(Function<Device, T> action, T fallback) {
        try {
            return device == null ? fallback : action.apply(device);
        } catch (RuntimeException error) {
            log.report(error);
            return fallback;
        }
    }

    private final class Closer implements Runnable {
        @Override
        public void run() {
            close();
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
            options.isOptIn = isOptIn;
            return this;
        }

        /** The user's answer to consent, if the app stores it too. */
        public Builder answer(@Nullable Boolean answer) {
            options.answer = answer;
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
            options.isRehearsal = isRehearsal;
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
