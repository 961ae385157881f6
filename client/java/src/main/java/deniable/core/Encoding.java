package deniable.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import java.math.BigDecimal;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * For each type of metric: which values it takes, and the integers that stand for them. A cleaned
 * value is plain, not yet clipped, and fit for JSON. An encoded one is a mechanism's input.
 */
public final class Encoding {
    private static final List<String> TYPES = Arrays.asList(
            "boolean", "category", "distribution", "funnel", "crosstab", "set", "string", "number", "vector");

    private final String type;
    private final JsonObject keys;
    private final Map<Object, Long> indexes = new HashMap<>();
    private final List<Encoding> sides = new ArrayList<>();

    Encoding(String type, JsonObject keys) {
        if (!TYPES.contains(type)) throw new DeniableException("the metric type '" + type + "' needs a newer SDK");
        this.type = type;
        this.keys = keys;
        for (Object value : keys.getArray("values", keys.getArray("steps", new JsonArray())))
            indexes.put(value, (long) indexes.size());
        for (String name : new String[] {"rows", "columns"}) {
            JsonObject side = keys.getObject(name);
            if (side != null) sides.add(new Encoding(side.has("edges") ? "distribution" : "category", side));
        }
    }

    /** No error holds the value. */
    public Object check(String metric, Object value) {
        try {
            return clean(value);
        } catch (RuntimeException error) {
            // The value's own methods ran, and their message may quote it.
            String reason = error instanceof DeniableException
                    ? error.getMessage()
                    : "reading the value threw " + error.getClass().getName();
            throw new DeniableException("metric '" + metric + "' was not recorded: " + reason);
        }
    }

    private Object clean(Object value) {
        switch (type) {
            case "boolean":
                double number = Values.number(value);
                require(number == 0 || number == 1, "true or false");
                return number == 1;
            case "category":
            case "funnel":
                String text = Values.text(value);
                require(indexes.containsKey(text) || keys.get("other") != null, "listed in the schema");
                return indexes.containsKey(text) ? text : keys.get("other");
            case "crosstab":
                return cleanPair(value);
            case "set":
                return cleanSet(Values.items(value));
            case "string":
                return cleanString(Normalizer.normalize(Values.text(value), Normalizer.Form.NFC));
            case "vector":
                List<Object> numbers = Values.items(Values.numbers(value));
                require(numbers.size() == keys.getInt("size"), "a sequence of `size` numbers");
                return numbers;
            default:
                return keys.get("norm") == null ? Values.number(value) : Values.norm(Values.numbers(value), power());
        }
    }

    private List<Object> cleanPair(Object value) {
        List<Object> pair = new ArrayList<>();
        if (value instanceof Map) {
            for (Encoding side : sides) pair.add(((Map<?, ?>) value).get(side.keys.get("name")));
        } else if (!(value instanceof Set)) {
            pair = Values.items(value);
        }
        require(pair.size() == 2, "a pair");
        return Arrays.asList(sides.get(0).clean(pair.get(0)), sides.get(1).clean(pair.get(1)));
    }

    private List<String> cleanSet(List<Object> items) {
        Set<String> listed = new TreeSet<>();
        for (Object item : items) listed.add(Values.text(item));
        listed.removeIf(text -> !indexes.containsKey(text));
        require(items.isEmpty() || !listed.isEmpty(), "listed in the schema");
        return new ArrayList<>(listed);
    }

    /** Cut at once, unlike other types, so that a device keeps no more than it could send. */
    private String cleanString(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        require(new String(bytes, UTF_8).equals(text), "valid Unicode");
        int length = Math.min(bytes.length, keys.getInt("max_length"));
        while (length < bytes.length && (bytes[length] & 0xC0) == 0x80) length--;
        String kept = new String(bytes, 0, length, UTF_8);
        require(!symbols(kept).contains(-1L), "within the `alphabet`");
        return kept;
    }

    /** Two cleaned values as one, for a set or a funnel. */
    Object combine(Object earlier, Object later) {
        if (type.equals("funnel")) return indexes.get(later) > indexes.get(earlier) ? later : earlier;
        Set<String> union = new TreeSet<>(Json.<String>list(earlier));
        union.addAll(Json.list(later));
        return new ArrayList<>(union);
    }

    /** A whole number, or a list of them. */
    Object encode(Object cleaned) {
        switch (type) {
            case "boolean":
                return (Boolean) cleaned ? 0L : 1L;
            case "category":
            case "funnel":
                return indexes.get(cleaned);
            case "distribution":
                return keys.getArray("edges").stream()
                        .filter(edge -> Values.number(edge) <= Values.number(cleaned))
                        .count();
            case "crosstab":
                List<Object> pair = Json.list(cleaned);
                return (Long) sides.get(0).encode(pair.get(0))
                                * sides.get(1).names().size()
                        + (Long) sides.get(1).encode(pair.get(1));
            case "set":
                return padded(Json.list(cleaned));
            case "string":
                return symbols((String) cleaned);
            case "number":
                return position(Values.number(cleaned));
            default:
                List<Long> positions = new ArrayList<>();
                for (double number : intoBall(Values.numbers(cleaned))) positions.add(position(number));
                return positions;
        }
    }

    /** Of a type that is encoded as one index: what each stands for. */
    List<String> names() {
        List<String> names = new ArrayList<>();
        if (type.equals("boolean")) {
            Collections.addAll(names, "true", "false");
        } else if (type.equals("crosstab")) {
            for (String row : sides.get(0).names()) {
                for (String column : sides.get(1).names()) names.add(row + "|" + column);
            }
        } else if (type.equals("distribution")) {
            String low = "(-inf";
            for (double edge : Values.numbers(keys.get("edges"))) {
                String text = BigDecimal.valueOf(edge).stripTrailingZeros().toPlainString();
                names.add(low + "," + text + ")");
                low = "[" + text;
            }
            names.add(low + ",inf)");
        } else {
            names.addAll(Json.list(keys.getArray("values", keys.getArray("steps", new JsonArray()))));
        }
        return names;
    }

    /** Exactly `max_items` indexes: a random few of too many, or padded past the values. */
    private List<Long> padded(List<String> items) {
        List<Long> all = new ArrayList<>();
        items.forEach(item -> all.add(indexes.get(item)));
        Collections.sort(all);
        int most = keys.getInt("max_items");
        if (all.size() > most) {
            List<Long> kept = Entropy.sample(all.size(), most);
            kept.replaceAll(place -> all.get(place.intValue()));
            return kept;
        }
        for (long pad = indexes.size(); all.size() < most; pad++) all.add(pad);
        return all;
    }

    private List<Long> symbols(String text) {
        List<Long> symbols = new ArrayList<>();
        String alphabet = keys.getString("alphabet");
        if (alphabet == null) {
            for (byte each : text.getBytes(UTF_8)) symbols.add(each & 255L);
        } else {
            for (int point : LabelRule.codePoints(text)) {
                int at = alphabet.indexOf(point);
                symbols.add(at < 0 ? -1L : alphabet.codePointCount(0, at));
            }
        }
        return symbols;
    }

    private long position(double number) {
        double bound = keys.getDouble("bound");
        JsonArray range = keys.getArray("range", JsonArray.from(-bound, bound));
        double low = range.getDouble(0);
        double high = range.getDouble(1);
        return (long) ((Math.min(Math.max(number, low), high) - low) / (high - low) * Mechanisms.FULL_SCALE);
    }

    private double[] intoBall(double[] numbers) {
        double largest = Values.norm(numbers, Double.POSITIVE_INFINITY);
        if (keys.get("norm") == null || largest == 0) return numbers;
        double[] shrunken =
                Arrays.stream(numbers).map(number -> number / largest).toArray();
        double length = Values.norm(shrunken, power());
        double bound = keys.getDouble("bound");
        return length * largest <= bound
                ? numbers
                : Arrays.stream(shrunken).map(number -> number / length * bound).toArray();
    }

    private double power() {
        return keys.getDouble("norm", Double.POSITIVE_INFINITY);
    }

    private static void require(boolean holds, String expected) {
        if (!holds) throw new DeniableException("the value is not " + expected);
    }
}
