package deniable;

import deniable.core.Budget;
import deniable.core.Gathered;
import deniable.core.Manifest;
import deniable.core.Metric;
import deniable.ledger.Ledger;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * For an app's tests. It keeps true values in memory, with no file, thread or connection, and is
 * always strict, so a misspelt metric fails the test. Its whole life is one run.
 */
public final class RecordingClient implements Telemetry {
    private final Manifest manifest;
    private final Map<String, List<Gathered>> values = new HashMap<>();
    private final Map<String, String> firstLabels = new HashMap<>();
    private Map<String, String> labels = Collections.emptyMap();
    private @Nullable Boolean answer;

    public RecordingClient(String manifestJson) {
        manifest = Manifest.parse(manifestJson);
    }

    /** Every value recorded for a metric, in order. Numbers are doubles. */
    public synchronized List<Object> recorded(String metric) {
        List<Object> all = new ArrayList<>();
        valuesOf(manifest.metric(metric, null)).forEach(each -> all.add(each.value));
        return all;
    }

    /** The value that would be clipped and randomized, or null for nothing recorded. */
    public synchronized @Nullable Object collected(String name) {
        Metric metric = manifest.metric(name, null);
        Gathered report = null;
        for (Gathered each : valuesOf(metric)) {
            Map<String, String> own = metric.alwaysAnswers ? firstLabels : (report == null ? each : report).labels;
            report = metric.belongs(own, each.labels) ? Gathered.merge(metric, report, each) : report;
        }
        return report == null ? metric.json.get("if_unrecorded") : report.result(metric);
    }

    public synchronized Map<String, String> getLabels() {
        return labels;
    }

    @Override
    public synchronized void record(String name, @Nullable Object value) {
        Metric metric = manifest.metric(name, value);
        Gathered fresh = new Gathered(metric.encoding.check(name, value), 0, labels, 1);
        if (!Boolean.FALSE.equals(answer)) valuesOf(metric).add(fresh);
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
    public void startRun() {}

    @Override
    public void endRun() {}

    @Override
    public synchronized boolean enable() {
        answer = true;
        return true;
    }

    @Override
    public synchronized boolean disable() {
        answer = false;
        values.clear();
        return true;
    }

    @Override
    public synchronized @Nullable Boolean enabled() {
        return answer;
    }

    @Override
    public BudgetStatus budget() {
        return new Budget(manifest, Ledger.newState()).status(0);
    }

    @Override
    public List<Report> history() {
        return Collections.emptyList();
    }

    @Override
    public List<Report> pending() {
        return Collections.emptyList();
    }

    @Override
    public void close() {}

    private List<Gathered> valuesOf(Metric metric) {
        return values.computeIfAbsent(metric.name, any -> new ArrayList<>());
    }
}
