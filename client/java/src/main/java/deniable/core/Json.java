package deniable.core;

import com.grack.nanojson.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.Collectors;

/** The manifest and the ledger are JSON, and the core works on their objects and lists as they are. */
public final class Json {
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

    /** The list itself, so changes reach the JSON. */
    public static List<JsonObject> objects(JsonObject owner, String key) {
        return cast(owner.get(key));
    }

    public static List<JsonArray> arrays(JsonObject owner, String key) {
        return cast(owner.get(key));
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // the specification gives each key's type
    public static <T> T cast(Object node) {
        return (T) node;
    }

    public static <T> List<T> where(Collection<T> items, Predicate<T> holds) {
        List<T> found = new ArrayList<>(items);
        found.removeIf(holds.negate());
        return found;
    }

    public static <T, R> List<R> map(Collection<T> items, Function<T, R> change) {
        return items.stream().map(change).collect(Collectors.toCollection(ArrayList::new));
    }

    public static void keepLast(List<?> items, int most) {
        items.subList(0, Math.max(items.size() - most, 0)).clear();
    }
}
