package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** What a report says, in words that the device's user can read. */
public final class Summary {
    private static final String NOTHING = "(nothing recorded)";
    private static final int MOST_NAMED = 3;

    private Summary() {}

    public static String of(JsonObject entry, JsonArray cells) {
        return entry.getString("name") + ": " + words(entry, cells);
    }

    private static String words(JsonObject entry, JsonArray cells) {
        int cell = cells.getInt(0);
        if (entry.has("max_age")) {
            int oldest = entry.getInt("max_age");
            return "the app ran, age " + (cell > oldest ? "earlier" : cell + (cell < oldest ? "" : "+"))
                    + "; sent as it is";
        }
        String mechanism = entry.getString("mechanism");
        JsonObject given = entry.getObject("parameters");
        List<String> names = new Encoding(entry.getString("type"), entry.getObject("keys")).names();
        if (!entry.getString("type").equals("set")) names.add(NOTHING);
        switch (mechanism) {
            case "rr":
                return "perhaps " + names.get(cell) + "; true " + howOftenTrue(given);
            case "projective":
                return "a code that fits about 1 value in " + given.get("prime") + "; it fits the true one "
                        + howOftenTrue(given);
            case "sketch":
                return "a code for a hash of the text; it fits "
                        + howOftenTrue(given.getObject("oracle").getObject("parameters"));
            case "subset":
                return subset(given, names, cells);
            case "levels":
                return number(cell / given.getDouble("steps"));
            default:
                if (mechanism.endsWith("_vector"))
                    return cells.size() + " of " + given.get("size") + " numbers, with noise added";
                double last = (double) Mechanisms.cells(mechanism, given) - 1;
                // A hybrid's first two cells are the ends of the range, and the rest span it again.
                return number(!mechanism.equals("hybrid") ? cell / last : cell < 2 ? cell : (cell - 2) / (last - 2));
        }
    }

    /** {@code place} is 0 at the low end of the range, and 1 at the high. */
    private static String number(double place) {
        String guess = place > 1 ? NOTHING : place < 1.0 / 3 ? "low" : place < 2.0 / 3 ? "middling" : "high";
        return "perhaps " + guess + "; a number with noise added";
    }

    private static String subset(JsonObject given, List<String> names, JsonArray cells) {
        List<String> named = new ArrayList<>();
        for (int at = 0; at < cells.size() && cells.getInt(at) < names.size(); at++)
            named.add(names.get(cells.getInt(at)));
        String shown =
                named.isEmpty() ? "nothing" : String.join(", ", named.subList(0, Math.min(named.size(), MOST_NAMED)));
        String more = named.size() > MOST_NAMED ? " or " + (named.size() - MOST_NAMED) + " more" : "";
        double size = given.getDouble("size");
        double odds = given.getDouble("odds") / Mechanisms.EVEN_ODDS;
        double missing = 1;
        for (int at = 0; at < given.getInt("items"); at++) missing *= (size - cells.size() - at) / (size - at);
        return "perhaps " + shown + more + "; a true value is named "
                + howOften(cells.size() / size * odds / ((1 - missing) * odds + missing));
    }

    private static String howOftenTrue(JsonObject given) {
        long prime = given.getLong("prime");
        long dimension = given.getLong("dimension");
        double part = prime == 0
                ? 1 / given.getDouble("size")
                : (double) Mechanisms.points(prime, dimension - 1) / (double) Mechanisms.points(prime, dimension);
        double weight = part * given.getDouble("odds") / Mechanisms.EVEN_ODDS;
        return howOften(weight / (weight + 1 - part));
    }

    /** The plainest ratio that is within a tenth of both the chance and its complement. */
    private static String howOften(double chance) {
        for (int tries : new int[] {2, 3, 4, 5, 10, 20, 50, 100, 1000}) {
            long times = Math.round(chance * tries);
            if (Math.abs((double) times / tries - chance) <= Math.min(chance, 1 - chance) / 10) {
                return "about " + times + (times == 1 ? " time in " : " times in ") + tries;
            }
        }
        return chance > 0.5 ? "almost always" : "almost never";
    }
}
