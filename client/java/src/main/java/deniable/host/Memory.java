package deniable.host;

import deniable.core.Event;
import deniable.core.Gathered;
import deniable.core.Metric;
import deniable.core.Unsaved;
import deniable.core.Windows;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The true values that wait for the ledger. This is all that {@code record} touches. */
final class Memory {
    private final String span;
    private final Map<List<Object>, Unsaved> values = new LinkedHashMap<>();
    private final Map<Metric, Gathered> held = new HashMap<>();
    private final Set<Metric> started = new HashSet<>();
    private long window;
    private long windowEnd;
    private long runStop = Long.MAX_VALUE;
    private boolean isCollecting = true;

    Memory(String span) {
        this.span = span;
    }

    /** True if it starts a report, which should be paid for now. Between runs it is only held. */
    synchronized boolean add(Metric metric, Gathered fresh, boolean isInRun) {
        if (!isCollecting || fresh.at >= metric.expiry) return false;
        if (metric.collect.equals("last") || (metric.collect.equals("first") && !held.containsKey(metric)))
            held.put(metric, fresh);
        if (!isInRun) return false;
        if (fresh.at < window || fresh.at >= windowEnd) {
            window = Windows.start(span, fresh.at);
            windowEnd = Windows.end(span, fresh.at);
            started.clear();
        }
        put(new Unsaved(metric, window, fresh));
        return !metric.alwaysAnswers && started.add(metric);
    }

    synchronized void put(Unsaved fresh) {
        Metric metric = fresh.metric;
        List<Object> key = Arrays.asList(
                metric,
                fresh.window,
                fresh.gathered.at < runStop,
                metric.takesAnyLabels ? null : fresh.gathered.labels);
        Unsaved earlier = values.get(key);
        values.put(
                key,
                earlier == null
                        ? fresh
                        : new Unsaved(metric, fresh.window, Gathered.merge(metric, earlier.gathered, fresh.gathered)));
    }

    synchronized Event moveTo(Event event) {
        event.values.addAll(values.values());
        event.held.putAll(held);
        values.clear();
        if (event.kind == Event.Kind.END) held.clear();
        return event;
    }

    /** Without consent, it forgets all that it has and takes no more. */
    synchronized void follow(boolean hasConsent, long stop) {
        isCollecting = hasConsent;
        runStop = stop;
        if (!hasConsent) {
            values.clear();
            held.clear();
            started.clear();
        }
    }
}
