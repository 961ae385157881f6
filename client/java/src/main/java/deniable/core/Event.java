package deniable.core;

import java.util.*;

/** What a host tells the core. */
public final class Event {
    public final String kind; // save, timer, flush, end, enable or disable
    final long now;
    final Map<String, String> labels;
    public final List<Gathered> values = new ArrayList<>();
    public final Map<Metric, Gathered> held = new HashMap<>(); // the `first` and `last` values, for a run that begins
    public String urgency; // how the core says to send: timer, exit, flush, or null for not at all

    public Event(String kind, long now, Map<String, String> labels) {
        this.kind = kind;
        this.now = now;
        this.labels = labels;
    }

    public boolean isAnswer() {
        return kind.equals("enable") || kind.equals("disable");
    }
}
