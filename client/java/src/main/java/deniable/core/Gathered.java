package deniable.core;

import com.grack.nanojson.*;
import java.util.*;

// Some true values of a metric, as one. The time and labels are the first's, or for `last` the last's. They never
// follow the value that `max` or `random` picked, since that would tell which it was.
public final class Gathered {
    public final Metric metric;
    public final Object value;
    public final long at;
    public final Map<String, String> labels;
    final long count;

    public Gathered(Metric metric, Object value, long at, Map<String, String> labels, long count) {
        this.metric = metric;
        this.value = value;
        this.at = at;
        this.labels = labels;
        this.count = count;
    }

    static Gathered of(Metric metric, JsonObject report) {
        JsonArray kept = report.getArray("gathered");
        if (kept == null) return null;
        return new Gathered(metric, kept.get(0), kept.getLong(1), Json.cast(kept.get(2)), kept.getLong(3));
    }

    /** {@code other} may be null. Within one second, this is the later of the two. */
    public Gathered after(Gathered other) {
        if (other == null) return this;
        if (at < other.at) return other.after(this);
        long all = count + other.count;
        if (metric.collect.equals("last")) return new Gathered(metric, value, at, labels, all);
        boolean isPicked = metric.collect.equals("random") && Entropy.below(all) < count;
        return new Gathered(metric, isPicked ? value : combine(other.value, value), other.at, other.labels, all);
    }

    public Object result() {
        if (!metric.collect.equals("mean")) return value;
        List<Double> means = Json.map(Values.items(value), total -> Values.number(total) / (double) count);
        return value instanceof List ? means : means.get(0);
    }

    private Object combine(Object first, Object last) {
        String collect = metric.collect;
        if (collect.equals("first") || collect.equals("random")) return first;
        if (collect.equals("any")) return (Boolean) first || (Boolean) last;
        if (collect.isEmpty()) return metric.encoding.combine(first, last);
        if (first instanceof List) {
            List<Object> each = Values.items(first);
            for (int at = 0; at < each.size(); at++) each.set(at, combine(each.get(at), ((List<?>) last).get(at)));
            return each;
        }
        double one = Values.number(first);
        return collect.equals("max") ? Math.max(one, Values.number(last)) : one + Values.number(last);
    }
}
