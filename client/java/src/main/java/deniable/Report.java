package deniable;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** One report that was sent or will be. */
public final class Report {
    /** How far it has come. */
    public enum State {
        SENT,
        QUEUED,
        GATHERING
    }

    private final String metric;
    private final Instant window;
    private final Map<String, String> labels;
    private final List<Integer> cells;
    private final String url;
    private final State state;
    private final String summary;

    public Report(
            String metric,
            Instant window,
            Map<String, String> labels,
            List<Integer> cells,
            String url,
            State state,
            String summary) {
        this.metric = metric;
        this.window = window;
        this.labels = labels;
        this.cells = cells;
        this.url = url;
        this.state = state;
        this.summary = summary;
    }

    public String getMetric() {
        return metric;
    }

    public Instant getWindow() {
        return window;
    }

    public Map<String, String> getLabels() {
        return labels;
    }

    /** The randomized answer. It is empty while the report is gathering. */
    public List<Integer> getCells() {
        return cells;
    }

    public String getUrl() {
        return url;
    }

    public State getState() {
        return state;
    }

    /** What it says, in words for the user. */
    public String getSummary() {
        return summary;
    }
}
