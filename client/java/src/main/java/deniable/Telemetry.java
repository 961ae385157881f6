package deniable;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What an app calls. {@link Client} is the real one, and {@link RecordingClient} is for tests. */
public interface Telemetry extends AutoCloseable {
    /** Notes a value. This never touches the disk or the network. */
    void record(String metric, @Nullable Object value);

    /** Changes these labels and keeps the others. A null value removes one. */
    void setLabels(Map<String, ? extends @Nullable Object> labels);

    /** Sends what is due, and returns true when none remains. A run that answers only saves. */
    boolean flush(Duration timeout);

    default boolean flush() {
        return flush(Duration.ofSeconds(5));
    }

    /** Begins a run, as when an Android app enters the foreground. It does not wait. */
    void startRun();

    /** Ends the run and sends its answers in the background. It does not wait. */
    void endRun();

    /** Stores the user's yes. False if it could not be stored. */
    boolean enable();

    /** Stores the user's no, and erases all that is unsent. False if it could not be stored. */
    boolean disable();

    /** The user's answer, or null if they never gave one. False if the client is inert. */
    @Nullable
    Boolean enabled();

    BudgetStatus budget();

    /** The reports in the last 100 batches that the server acknowledged, oldest first. */
    List<Report> history();

    /** The reports that are paid for and not delivered. */
    List<Report> pending();

    /** Ends the run, and sends within the exit timeout. The JVM's shutdown does this too. */
    @Override
    void close();
}
