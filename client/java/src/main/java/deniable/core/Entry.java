package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.time.LocalDate;
import java.util.Objects;

/** What a metric and presence have in common. {@code json} is the manifest's own entry. */
public class Entry {
    public final JsonObject json;
    public final String id;
    public final String name;
    public final String window;
    /** The first second at which it is no longer collected. */
    public final long expiry;

    Entry(JsonObject json) {
        this.json = json;
        id = Objects.requireNonNull(json.getString("id"));
        name = Objects.requireNonNull(json.getString("name"));
        window = Objects.requireNonNull(json.getString("window"));
        String expires = json.getString("expires");
        expiry = expires == null ? Long.MAX_VALUE : (LocalDate.parse(expires).toEpochDay() + 1) * Windows.DAY;
    }

    /** What a mixer must be told, or null without one. */
    JsonArray pool() {
        return json.has("dummies")
                ? JsonArray.from(window, json.get("cells"), json.get("dummies"), json.get("by"))
                : null;
    }

    /** For presence. An age of null is "earlier": the device ran before it counted its age. */
    long ageCell(Long age) {
        long oldest = json.getLong("max_age");
        return age == null ? oldest + 1 : Math.min(Math.max(age, 0), oldest);
    }
}
