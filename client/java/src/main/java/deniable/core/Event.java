package deniable.core;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a host tells the core. */
public final class Event {
    /** Why the core is called. */
    public enum Kind {
        SAVE,
        TIMER,
        FLUSH,
        END
    }

    public final Kind kind;
    public final long now;
    public final Map<String, String> labels;
    public final List<Unsaved> values = new ArrayList<>();
    /** The `first` and `last` values that a run which begins now takes with it. */
    public final Map<Metric, Gathered> held = new HashMap<>();

    public Event(Kind kind, long now, Map<String, String> labels) {
        this.kind = kind;
        this.now = now;
        this.labels = labels;
    }
}
