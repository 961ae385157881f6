package deniable.core;

import com.grack.nanojson.*;
import deniable.DeniableException;
import java.math.BigDecimal;
import java.text.Normalizer;
import java.util.*;

// For each type of metric: which values it takes, and the integers that stand for them. A cleaned value is plain, not
// yet clipped, and fit for JSON. An encoded one is a mechanism's input.
final class Encoding {
    private static final String TYPES = "boolean category distribution funnel crosstab set string number vector";

    private final String type;
    private final JsonObject keys;
    private final List<String> listed;
    private final List<Number> edges;
    private final Map<Object, Long> indexes = new HashMap<>();
    private final List<Encoding> sides = new ArrayList<>();

    Encoding(String type, JsonObject keys) {
        requireKnown(type, TYPES);
        this.type = type;
        this.keys = keys;
        listed = Json.cast(keys.getArray("values", keys.getArray("steps", new JsonArray())));
        edges = Json.cast(keys.getArray("edges", new JsonArray()));
        for (String value : listed) indexes.put(value, (long) indexes.size());
        for (JsonObject side : Arrays.asList(keys.getObject("rows"), keys.getObject("columns"))) {
            if (side != null) sides.add(new Encoding(side.has("edges") ? "distribution" : "category", side));
        }
    }

    static void requireKnown(String name, String known) {
        if (!Arrays.asList(known.split(" ")).contains(name)) throw new DeniableException(name + " needs a newer SDK");
    }

    Object clean(Object value) {
        switch (type) {
            case "boolean":
                Values.require(Values.number(value) == 0 || Values.number(value) == 1, "true or false");
                return Values.number(value) == 1;
            case "category":
            case "funnel":
                String text = Values.text(value);
                Values.require(indexes.containsKey(text) || keys.get("other") != null, "listed in the schema");
                return indexes.containsKey(text) ? text : keys.get("other");
            case "crosstab":
                Map<?, ?> map = value instanceof Map ? (Map<?, ?>) value : null;
                List<?> pair = map == null ? Values.items(value) : Json.map(sides, it -> map.get(it.keys.get("name")));
                Values.require(pair.size() == 2 && !(value instanceof Set), "a pair");
                return Json.map(Arrays.asList(0, 1), at -> sides.get(at).clean(pair.get(at)));
            case "set":
                Set<String> texts = new TreeSet<>(Json.map(Values.items(value), Values::text));
                List<String> kept = Json.where(texts, indexes::containsKey);
                Values.require(texts.isEmpty() || !kept.isEmpty(), "listed in the schema");
                return kept;
            case "string":
                return cut(Normalizer.normalize(Values.text(value), Normalizer.Form.NFC));
            case "vector":
                List<Double> numbers = Values.numbers(value);
                Values.require(numbers.size() == keys.getInt("size"), "a sequence of `size` numbers");
                return numbers;
            default:
                return keys.get("norm") == null ? Values.number(value) : norm(Values.numbers(value));
        }
    }

    /** Two cleaned values as one, for a set or a funnel. */
    Object combine(Object earlier, Object later) {
        if (type.equals("funnel")) return indexes.get(later) > indexes.get(earlier) ? later : earlier;
        Set<Object> union = new TreeSet<>(Values.items(earlier));
        union.addAll(Values.items(later));
        return new ArrayList<>(union);
    }

    /** A whole number, or a list of them. */
    Object encode(Object cleaned) {
        if (type.equals("boolean")) return (Boolean) cleaned ? 0L : 1L;
        if (type.equals("number")) return position(Values.number(cleaned));
        List<Number> passed = Json.where(edges, edge -> edge.doubleValue() <= Values.number(cleaned));
        if (type.equals("distribution")) return (long) passed.size();
        if (type.equals("vector")) return Json.map(intoBall(Values.numbers(cleaned)), this::position);
        if (type.equals("set")) return padded(Json.map(Values.items(cleaned), indexes::get));
        if (type.equals("string")) return symbols((String) cleaned);
        if (!type.equals("crosstab")) return indexes.get(cleaned);
        long row = (Long) sides.get(0).encode(((List<?>) cleaned).get(0));
        return row * sides.get(1).names().size() + (Long) sides.get(1).encode(((List<?>) cleaned).get(1));
    }

    /** Of a type that is encoded as one index: what each stands for. */
    List<String> names() {
        List<String> names = new ArrayList<>(type.equals("boolean") ? Arrays.asList("true", "false") : listed);
        for (String row :
                sides.isEmpty() ? new ArrayList<String>() : sides.get(0).names()) {
            for (String column : sides.get(1).names()) names.add(row + "|" + column);
        }
        String low = "(-inf";
        for (double edge : Values.numbers(edges)) {
            String text = BigDecimal.valueOf(edge).stripTrailingZeros().toPlainString();
            names.add(low + "," + text + ")");
            low = "[" + text;
        }
        if (type.equals("distribution")) names.add(low + ",inf)");
        return names;
    }

    /** Exactly `max_items` indexes: a random few of too many, or padded past the values. */
    private List<Long> padded(List<Long> all) {
        Collections.sort(all);
        int most = keys.getInt("max_items");
        for (long pad = indexes.size(); all.size() < most; pad++) all.add(pad);
        return all.size() == most ? all : Json.map(Entropy.sample(all.size(), most), at -> all.get(at.intValue()));
    }

    /** At once, unlike other types, so that a device keeps no more than it could send. */
    private String cut(String text) {
        byte[] bytes = Bytes.of(text);
        Values.require(Bytes.toText(bytes).equals(text), "valid Unicode");
        int length = Math.min(bytes.length, keys.getInt("max_length"));
        while (length < bytes.length && (bytes[length] & 0xC0) == 0x80) length--;
        String kept = Bytes.toText(Arrays.copyOf(bytes, length));
        Values.require(!symbols(kept).contains(-1L), "within the `alphabet`");
        return kept;
    }

    private List<Long> symbols(String text) {
        String alphabet = keys.getString("alphabet");
        if (alphabet == null) return Json.map(Values.items(Bytes.of(text)), each -> (Byte) each & 255L);
        List<Object> letters = Values.items(Values.codePoints(alphabet));
        return Json.map(Values.items(Values.codePoints(text)), point -> (long) letters.indexOf(point));
    }

    private long position(double number) {
        JsonArray range = keys.getArray("range", JsonArray.from(-keys.getDouble("bound"), keys.getDouble("bound")));
        double low = range.getDouble(0);
        double high = range.getDouble(1);
        return (long) ((Math.min(Math.max(number, low), high) - low) / (high - low) * Mechanisms.FULL_SCALE);
    }

    private List<Double> intoBall(List<Double> numbers) {
        double largest = Values.norm(numbers, Double.POSITIVE_INFINITY);
        if (keys.get("norm") == null || largest == 0) return numbers;
        double length = norm(Json.map(numbers, number -> number / largest));
        double bound = keys.getDouble("bound");
        return length * largest <= bound ? numbers : Json.map(numbers, number -> number / largest / length * bound);
    }

    private double norm(List<Double> numbers) {
        return Values.norm(numbers, keys.getDouble("norm", Double.POSITIVE_INFINITY));
    }
}
