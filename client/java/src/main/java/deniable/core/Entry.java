package deniable.core;

import com.grack.nanojson.JsonObject;
import java.time.LocalDate;
import java.util.Objects;

/** What a metric and presence have in common. {@code json} is the manifest's own entry. */
public class Entry {
    public final JsonObject json;
    public final long expiry; // the first second at which it is no longer collected
    public final String window;
    final String id, name;

    Entry(JsonObject json) {
        this.json = json;
        id = Objects.requireNonNull(json.getString("id"));
        name = Objects.requireNonNull(json.getString("name"));
        window = Objects.requireNonNull(json.getString("window"));
        String expires = json.getString("expires");
        expiry = expires == null ? Long.MAX_VALUE : (LocalDate.parse(expires).toEpochDay() + 1) * Windows.DAY;
    }

    /** For presence. An age of null is "earlier": the device ran before it counted its age. */
    long ageCell(Long age) {
        return age == null ? json.getLong("max_age") + 1 : Math.min(Math.max(age, 0), json.getLong("max_age"));
    }
}
