package deniable.core;

import com.grack.nanojson.JsonArray;
import java.util.List;
import java.util.Map;

/**
 * Some true values as one. The time and labels are the first's, or for `last` the last's. They
 * never follow the value that `max` or `random` picked, since that would tell which it was.
 */
public final class Gathered {
    public final Object value;
    public final long at;
    public final Map<String, String> labels;
    private final long records;

    public Gathered(Object value, long at, Map<String, String> labels, long records) {
        this.value = value;
        this.at = at;
        this.labels = labels;
        this.records = records;
    }

    static Gathered fromJson(JsonArray json) {
        return json == null
                ? null
                : new Gathered(json.get(0), json.getLong(1), Json.labels(json.get(2)), json.getLong(3));
    }

    JsonArray toJson() {
        return JsonArray.from(value, at, labels, records);
    }

    /** {@code one} may be null. */
    public static Gathered merge(Metric metric, Gathered one, Gathered other) {
        if (one == null) return other;
        Gathered first = other.at < one.at ? other : one;
        Gathered last = other.at < one.at ? one : other;
        long records = one.records + other.records;
        Object value = first.value;
        switch (metric.collect) {
            case "last":
                return new Gathered(last.value, last.at, last.labels, records);
            case "first":
                break;
            case "random":
                value = Entropy.below(records) < last.records ? last.value : value;
                break;
            case "any":
                value = (Boolean) value || (Boolean) last.value;
                break;
            case "":
                value = metric.encoding.combine(value, last.value);
                break;
            default:
                value = combine(metric.collect, value, last.value);
        }
        return new Gathered(value, first.at, first.labels, records);
    }

    public Object result(Metric metric) {
        return metric.collect.equals("mean") ? mean(value) : value;
    }

    private Object mean(Object total) {
        if (!(total instanceof List)) return ((Number) total).doubleValue() / (double) records;
        List<Object> means = Values.items(total);
        means.replaceAll(this::mean);
        return means;
    }

    private static Object combine(String collect, Object one, Object other) {
        if (one instanceof List) {
            List<Object> each = Values.items(one);
            for (int at = 0; at < each.size(); at++)
                each.set(at, combine(collect, each.get(at), Json.list(other).get(at)));
            return each;
        }
        double first = ((Number) one).doubleValue();
        double second = ((Number) other).doubleValue();
        return collect.equals("max") ? Math.max(first, second) : first + second;
    }
}
