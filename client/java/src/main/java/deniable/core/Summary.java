package deniable.core;

import com.grack.nanojson.JsonObject;
import java.util.List;

/** What a report says, in words that the device's user can read. */
public final class Summary {
    private static final String NOTHING = "(nothing recorded)";
    private static final int MOST_NAMED = 3;

    public static String of(JsonObject entry, List<Integer> cells) {
        String words = cells.isEmpty() ? "still gathering; it is randomized before it leaves" : words(entry, cells);
        return entry.getString("name") + ": " + words;
    }

    private static String words(JsonObject entry, List<Integer> cells) {
        int cell = cells.get(0);
        int oldest = entry.getInt("max_age");
        String age = cell > oldest ? "earlier" : cell + (cell < oldest ? "" : "+");
        if (entry.has("max_age")) return "the app ran, age " + age + "; sent as it is";
        String name = entry.getString("mechanism");
        JsonObject given = entry.getObject("parameters");
        List<String> names = new Encoding(entry.getString("type"), entry.getObject("keys")).names();
        if (!entry.getString("type").equals("set")) names.add(NOTHING); // a set's other cells are its pads
        if (name.equals("rr")) return "perhaps " + names.get(cell) + "; true " + howOftenTrue(entry);
        String code = "a code that fits about 1 value in " + given.get("prime");
        if (name.equals("projective")) return code + "; it fits the true one " + howOftenTrue(entry);
        JsonObject oracle = given.getObject("oracle");
        if (name.equals("sketch")) return "a code for a hash of the text; it fits " + howOftenTrue(oracle);
        if (name.equals("subset")) return subset(given, Json.map(Json.where(cells, c -> c < names.size()), names::get));
        if (name.endsWith("_vector")) return cells.size() + " of " + given.get("size") + " numbers, with noise added";
        double last = name.equals("levels") ? given.getDouble("steps") : (double) new Mechanisms(entry).cells() - 1;
        // A hybrid's first two cells are the ends of the range, and the rest span it again.
        double place = !name.equals("hybrid") ? cell / last : cell < 2 ? cell : (cell - 2) / (last - 2);
        String guess = place > 1 ? NOTHING : place < 1.0 / 3 ? "low" : place < 2.0 / 3 ? "middling" : "high";
        return "perhaps " + guess + "; a number with noise added";
    }

    private static String subset(JsonObject given, List<String> named) {
        String shown = String.join(", ", named.subList(0, Math.min(named.size(), MOST_NAMED)));
        if (named.size() > MOST_NAMED) shown += " or " + (named.size() - MOST_NAMED) + " more";
        double size = given.getDouble("size");
        double odds = given.getDouble("odds") / Mechanisms.EVEN_ODDS;
        double missing = 1;
        for (int at = 0; at < given.getInt("items"); at++) missing *= 1 - given.getDouble("length") / (size - at);
        double chance = given.getDouble("length") / size * odds / ((1 - missing) * odds + missing);
        return "perhaps " + (named.isEmpty() ? "nothing" : shown) + "; a true value is named " + howOften(chance);
    }

    /** For `rr`, where one cell fits a value, and `projective`, where about one in `prime` does. */
    private static String howOftenTrue(JsonObject channel) {
        JsonObject given = channel.getObject("parameters");
        double all = (double) new Mechanisms(channel).cells();
        double fitting = given.has("prime") ? (all - 1) / given.getDouble("prime") : 1;
        double weight = fitting * given.getDouble("odds") / Mechanisms.EVEN_ODDS;
        return howOften(weight / (weight + all - fitting));
    }

    /** The plainest ratio that is within a tenth of both the chance and its complement. */
    private static String howOften(double chance) {
        for (int tries : new int[] {2, 3, 4, 5, 10, 20, 50, 100, 1000}) {
            long times = Math.round(chance * tries);
            boolean isClose = Math.abs((double) times / tries - chance) <= Math.min(chance, 1 - chance) / 10;
            if (isClose) return "about " + times + (times == 1 ? " time in " : " times in ") + tries;
        }
        return chance > 0.5 ? "almost always" : "almost never";
    }
}
