package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.List;
import java.util.Map;

/** The manifest and the ledger are JSON, and the core works on them as they are. */
public final class Json {
    private Json() {}

    /** From keys and values in turn. */
    public static JsonObject object(Object... pairs) {
        return set(new JsonObject(), pairs);
    }

    public static JsonObject set(JsonObject object, Object... pairs) {
        for (int at = 0; at < pairs.length; at += 2) object.put((String) pairs[at], pairs[at + 1]);
        return object;
    }

    public static JsonObject pick(JsonObject object, String... keys) {
        JsonObject picked = new JsonObject();
        for (String key : keys) picked.put(key, object.get(key));
        return picked;
    }

    /** A view, so changes reach the JSON. */
    @SuppressWarnings("unchecked")
    public static <T> List<T> list(Object array) {
        return (List<T>) array;
    }

    public static List<JsonObject> objects(JsonObject owner, String key) {
        return list(owner.get(key));
    }

    public static List<JsonArray> arrays(JsonObject owner, String key) {
        return list(owner.get(key));
    }

    @SuppressWarnings("unchecked")
    public static Map<String, String> labels(Object object) {
        return (Map<String, String>) object;
    }

    public static void keepLast(List<?> items, int most) {
        items.subList(0, Math.max(items.size() - most, 0)).clear();
    }
}
