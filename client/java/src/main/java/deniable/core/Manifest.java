package deniable.core;

import com.grack.nanojson.*;
import deniable.DeniableException;
import java.util.*;

/** A schema as a device needs it, with every default and mechanism worked out. */
public final class Manifest {
    private static final int FORMAT = 3;
    private static final String REMEDY = "; make it with `deniable manifest SCHEMA`";

    public final String app, window;
    public final long mixerLimit; // 0 without a mixer
    final String period;
    final int draws; // 0 if every metric answers in every window
    final double renyiOrder; // 0 under basic accounting
    final Fraction epsilon, delta;
    final Fraction cap; // null without a lifetime_epsilon
    final Map<String, Metric> metrics = new TreeMap<>();
    final Map<String, Entry> presence = new TreeMap<>();
    private final JsonObject labels;

    public static Manifest parse(String text) {
        try {
            return new Manifest(JsonParser.object().from(text));
        } catch (JsonParserException | RuntimeException error) {
            if (error instanceof DeniableException) throw (DeniableException) error;
            throw new DeniableException("the manifest cannot be read" + REMEDY);
        }
    }

    /** An edit by hand must fail here, and not months later at a charge. */
    private Manifest(JsonObject json) {
        int format = json.getInt("format");
        String remedy = format > FORMAT ? "; upgrade this SDK" : REMEDY;
        if (format != FORMAT) throw new DeniableException("the manifest has format " + format + remedy);
        JsonObject budget = json.getObject("budget");
        app = json.getString("app");
        window = json.getString("window");
        mixerLimit = json.getObject("mixer", new JsonObject()).getLong("limit");
        period = budget.getString("period");
        draws = budget.getInt("draws");
        renyiOrder = budget.getDouble("renyi_order");
        epsilon = Fraction.parse(budget.getString("epsilon"));
        delta = Fraction.parse(budget.getString("delta"));
        cap = budget.get("lifetime_epsilon") == null ? null : Fraction.parse(budget.getString("lifetime_epsilon"));
        labels = json.getObject("labels");
        boolean isPath = app.isEmpty() || app.contains("/") || app.contains("\\");
        if (isPath || draws > Windows.fewest(window, period)) throw new IllegalArgumentException();
        for (Object rule : labels.values()) LabelRule.allows((JsonObject) rule, "a");
        for (JsonObject entry : Json.objects(json, "metrics")) metrics.put(entry.getString("name"), new Metric(entry));
        for (JsonObject entry : Json.objects(json, "presence")) presence.put(entry.getString("name"), new Entry(entry));
    }

    /** The metric that {@code record} names. The value is only looked at to keep it out of errors. */
    public Metric metric(String name, Object value) {
        Metric metric = name == null ? null : metrics.get(name);
        if (metric != null) return metric;
        boolean isSwapped = name == null || (value instanceof String && metrics.containsKey(value));
        if (isSwapped) throw new DeniableException("record takes a metric's name first, and then the value");
        if (presence.containsKey(name)) throw new DeniableException("'" + name + "' is presence, and needs no record");
        throw new DeniableException("app '" + app + "' has no metric '" + name + "'; it has " + metrics.keySet());
    }

    /** A new map, since gathered values hold on to the old one. A null value removes the label. */
    public Map<String, String> withLabel(Map<String, String> current, String name, Object value) {
        JsonObject rule = labels.getObject(name);
        if (rule == null) throw new DeniableException("there is no label '" + name + "'; there are " + labels.keySet());
        Map<String, String> changed = new TreeMap<>(current);
        if (value == null) changed.remove(name);
        else changed.put(name, LabelRule.allows(rule, value.toString()) ? value.toString() : "(other)");
        return Collections.unmodifiableMap(changed);
    }
}
