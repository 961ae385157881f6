package deniable.core;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import deniable.DeniableException;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** A schema as a device needs it, with every default and mechanism worked out. */
public final class Manifest {
    private static final int FORMAT = 3;
    private static final String REMEDY = "; make it with `deniable manifest SCHEMA`";

    public final String app;
    public final String window;
    public final JsonObject budget;
    /** Null on the direct route. */
    public final JsonObject mixer;
    /** In name order. */
    public final Map<String, Metric> metrics = new TreeMap<>();

    public final Map<String, Entry> presence = new TreeMap<>();
    private final Map<String, LabelRule> labels = new TreeMap<>();

    public static Manifest parse(String text) {
        try {
            JsonObject json = JsonParser.object().from(text);
            int format = json.getInt("format");
            if (format != FORMAT) {
                throw new DeniableException(
                        "the manifest has format " + format + (format > FORMAT ? "; upgrade this SDK" : REMEDY));
            }
            return new Manifest(json);
        } catch (DeniableException error) {
            throw error;
        } catch (JsonParserException | RuntimeException error) {
            throw new DeniableException("the manifest cannot be read" + REMEDY);
        }
    }

    private Manifest(JsonObject json) {
        app = json.getString("app");
        window = json.getString("window");
        budget = json.getObject("budget");
        mixer = json.getObject("mixer");
        // An edit by hand must fail now, and not months later at a charge.
        Fraction.parse(budget.getString("epsilon"));
        Windows.stretch(window, budget.getString("period"));
        if (app.isEmpty() || app.contains("/") || app.contains("\\")) throw new IllegalArgumentException();
        for (Map.Entry<String, Object> label : json.getObject("labels").entrySet()) {
            labels.put(label.getKey(), new LabelRule((JsonObject) label.getValue()));
        }
        for (JsonObject entry : Json.objects(json, "metrics")) {
            Fraction.parse(entry.getString("epsilon"));
            Mechanisms.check(entry.getString("mechanism"));
            metrics.put(entry.getString("name"), new Metric(entry));
        }
        for (JsonObject entry : Json.objects(json, "presence")) presence.put(entry.getString("name"), new Entry(entry));
    }

    /** The metric that {@code record} names. The value is only looked at to keep it out of errors. */
    public Metric metric(String name, Object value) {
        Metric metric = name == null ? null : metrics.get(name);
        if (metric != null) return metric;
        if (name == null || (value instanceof String && metrics.containsKey(value))) {
            throw new DeniableException("record takes a metric's name first, and then the value");
        }
        if (presence.containsKey(name))
            throw new DeniableException("'" + name + "' is presence, which is sent without being recorded");
        throw new DeniableException("app '" + app + "' has no metric '" + name + "'; it has " + metrics.keySet());
    }

    /** A new map, since gathered values hold on to the old one. A null value removes the label. */
    public Map<String, String> withLabel(Map<String, String> current, String name, Object value) {
        if (!labels.containsKey(name)) {
            throw new DeniableException("app '" + app + "' has no label '" + name + "'; it has " + labels.keySet());
        }
        Map<String, String> changed = new TreeMap<>(current);
        if (value == null) {
            changed.remove(name);
        } else {
            changed.put(name, labels.get(name).allows(value.toString()) ? value.toString() : "(other)");
        }
        return Collections.unmodifiableMap(changed);
    }
}
