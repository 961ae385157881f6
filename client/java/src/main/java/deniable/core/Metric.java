package deniable.core;

import com.grack.nanojson.*;
import deniable.DeniableException;
import java.util.*;

/** A private metric: how its values are cleaned, merged, paid for and randomized. */
public final class Metric extends Entry {
    public final String collect; // empty for a type that has its own way to merge values
    public final boolean alwaysAnswers;
    final boolean isOfRun;
    final boolean isFinalAtOnce; // its first value is its report, so no true value need be stored
    final Encoding encoding;
    final Fraction epsilon;
    final String cost; // epsilon, delta and, for Gaussian noise, rho

    Metric(JsonObject json) {
        super(json);
        collect = json.getString("collect", "");
        alwaysAnswers = json.get("unrecorded") != null;
        isOfRun = json.getString("scope").equals("run");
        isFinalAtOnce = collect.equals("first") && !alwaysAnswers;
        encoding = new Encoding(json.getString("type"), json.getObject("keys"));
        epsilon = Fraction.parse(json.getString("epsilon"));
        cost = (epsilon + " " + json.getString("delta") + " " + json.getString("rho", "")).trim();
        Encoding.requireKnown(json.getString("mechanism"), Mechanisms.NAMES);
    }

    /** Checks what an app recorded. No error holds the value. */
    public Gathered gather(Object value, long now, Map<String, String> labels) {
        try {
            return new Gathered(this, encoding.clean(value), now, labels, 1);
        } catch (RuntimeException error) {
            // The value's own methods ran, and their message may quote it.
            String reason = error instanceof DeniableException ? error.getMessage() : "reading the value threw";
            throw new DeniableException("metric '" + name + "' was not recorded: " + reason);
        }
    }

    /** The cells of one report, of a cleaned value or, for null, of nothing recorded. */
    JsonArray randomize(Object cleaned) {
        Object input = cleaned == null ? json.get("unrecorded") : encoding.encode(cleaned);
        return new JsonArray(new Mechanisms(json).sample(input));
    }

    /** Whether a value recorded under these labels goes into a report with those. */
    public boolean belongs(Map<String, String> report, Map<String, String> recorded) {
        if (json.getBoolean("any_labels")) return true;
        Map<String, String> both = new HashMap<>(recorded);
        both.putAll(report);
        return alwaysAnswers ? both.entrySet().containsAll(recorded.entrySet()) : report.equals(recorded);
    }
}
