package deniable.host;

import deniable.core.*;
import java.util.*;

/** The true values that wait for the ledger. This is all that {@code record} touches. */
final class Memory {
    private final Map<List<Object>, Gathered> values = new LinkedHashMap<>();
    private final Map<Metric, Gathered> held = new HashMap<>();
    private final Map<Metric, Long> windows = new HashMap<>(); // the one that each was last recorded in
    private long runStop;
    private boolean isCollecting = true;

    /** True if it starts a report, which should be paid for now. Between runs it is only held. */
    synchronized boolean add(Gathered fresh, boolean isInRun) {
        Metric metric = fresh.metric;
        if (!isCollecting || fresh.at >= metric.expiry) return false;
        if (metric.collect.equals("first")) held.putIfAbsent(metric, fresh);
        if (metric.collect.equals("last")) held.put(metric, fresh);
        if (!isInRun) return false;
        Long window = Windows.start(metric.window, fresh.at);
        List<Object> key = Arrays.asList(metric, window, runStop == 0 || fresh.at < runStop, fresh.labels);
        values.put(key, fresh.after(values.get(key)));
        return !metric.alwaysAnswers && !window.equals(windows.put(metric, window));
    }

    synchronized void moveTo(Event event) {
        event.values.addAll(values.values());
        event.held.putAll(held);
        values.clear();
        if (event.kind.equals("end")) held.clear();
    }

    /** Without consent, it forgets all that it has and takes no more. */
    synchronized void follow(boolean hasConsent, long stop) {
        isCollecting = hasConsent;
        runStop = stop;
        if (!hasConsent) for (Map<?, ?> each : Arrays.asList(values, held, windows)) each.clear();
    }
}
