package deniable.core;

/** What one client gathered for a metric in a window, on its way to the ledger. */
public final class Unsaved {
    public final Metric metric;
    public final long window;
    public final Gathered gathered;

    public Unsaved(Metric metric, long window, Gathered gathered) {
        this.metric = metric;
        this.window = window;
        this.gathered = gathered;
    }
}
