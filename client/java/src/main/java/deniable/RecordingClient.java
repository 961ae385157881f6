package deniable;

import deniable.core.*;
import deniable.ledger.Ledger;
import java.time.Duration;
import java.util.*;
import org.jspecify.annotations.Nullable;

/**
 * For an app's tests. It keeps true values in memory, with no file, thread or connection, and is
 * always strict, so a misspelt metric fails the test. Its whole life is one run.
 */
public final class RecordingClient extends Client {
    private final Manifest manifest;
    private final List<Gathered> values = new ArrayList<>();
    private final Map<String, String> firstLabels = new HashMap<>();
    private Map<String, String> labels = Collections.emptyMap();
    private @Nullable Boolean answer;

    public RecordingClient(String manifestJson) {
        manifest = Manifest.parse(manifestJson);
    }

    /** Every value recorded for a metric, in order. Numbers are doubles. */
    public synchronized List<Object> recorded(String name) {
        return Json.map(valuesOf(manifest.metric(name, null)), each -> each.value);
    }

    /** The value that would be clipped and randomized, or null for nothing recorded. */
    public synchronized @Nullable Object collected(String name) {
        Metric metric = manifest.metric(name, null);
        Gathered report = null;
        for (Gathered each : valuesOf(metric)) {
            Map<String, String> own = metric.alwaysAnswers ? firstLabels : (report == null ? each : report).labels;
            if (metric.belongs(own, each.labels)) report = each.after(report);
        }
        return report == null ? metric.json.get("if_unrecorded") : report.result();
    }

    public synchronized Map<String, String> getLabels() {
        return labels;
    }

    @Override
    public synchronized void record(String name, @Nullable Object value) {
        Gathered fresh = manifest.metric(name, value).gather(value, 0, labels);
        if (!Boolean.FALSE.equals(answer)) values.add(fresh);
    }

    @Override
    public synchronized void setLabels(Map<String, ? extends @Nullable Object> changes) {
        changes.forEach((name, value) -> labels = manifest.withLabel(labels, name, value));
        labels.forEach(firstLabels::putIfAbsent);
    }

    @Override
    public boolean flush(Duration timeout) {
        return true;
    }

    @Override
    public synchronized @Nullable Boolean enabled() {
        return answer;
    }

    @Override
    public BudgetStatus budget() {
        return new Budget(manifest, Ledger.newState(), 0).status(0);
    }

    @Override
    synchronized boolean storeAnswer(boolean isYes) {
        answer = isYes;
        if (!isYes) values.clear();
        return true;
    }

    private List<Gathered> valuesOf(Metric metric) {
        return Json.where(values, each -> each.metric.equals(metric));
    }
}
