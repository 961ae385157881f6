package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.Map;

/** A private metric: how its values are cleaned, merged, paid for and randomized. */
public final class Metric extends Entry {
    public final Encoding encoding;
    /** Empty for a type that has its own way to merge values. */
    public final String collect;

    public final boolean isOfRun;
    public final boolean alwaysAnswers;
    public final boolean takesAnyLabels;

    Metric(JsonObject json) {
        super(json);
        encoding = new Encoding(json.getString("type"), json.getObject("keys"));
        collect = json.getString("collect", "");
        isOfRun = json.getString("scope").equals("run");
        alwaysAnswers = json.get("unrecorded") != null;
        takesAnyLabels = json.getBoolean("any_labels");
    }

    /** Its first value is its report, so no true value need be stored. */
    boolean isFinalAtOnce() {
        return collect.equals("first") && !alwaysAnswers;
    }

    /** Epsilon, delta and, for Gaussian noise, rho. */
    String cost() {
        String rho = json.getString("rho");
        return json.getString("epsilon") + " " + json.getString("delta") + (rho == null ? "" : " " + rho);
    }

    /** The cells of one report, of a cleaned value or, for null, of nothing recorded. */
    JsonArray randomize(Object cleaned) {
        Object input = cleaned == null ? json.get("unrecorded") : encoding.encode(cleaned);
        return new JsonArray(Mechanisms.sample(json, input));
    }

    /** Whether a value recorded under these labels goes into a report with those. */
    public boolean belongs(Map<String, String> report, Map<String, String> recorded) {
        if (takesAnyLabels || !alwaysAnswers) return takesAnyLabels || report.equals(recorded);
        for (Map.Entry<String, String> label : recorded.entrySet()) {
            if (!label.getValue().equals(report.getOrDefault(label.getKey(), label.getValue()))) return false;
        }
        return true;
    }
}
