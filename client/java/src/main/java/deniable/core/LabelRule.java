package deniable.core;

import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import java.util.BitSet;

// Which values a label takes. A backtracking engine can take years over a pattern, and Android's reads classes
// otherwise. So each part of a pattern is read into a table over the one text: for each position at which the part may
// start, those at which it may end.
final class LabelRule {
    private static final int LONGEST = 64;
    private static final String[] CLASSES = {"09", "09AZ__az", "\t\r  "}; // the ranges of \d, \w and \s

    private final String pattern;
    private final int[] text;
    private int at;

    private LabelRule(String pattern, int[] text) {
        this.pattern = pattern;
        this.text = text;
    }

    static boolean allows(JsonObject rule, String value) {
        if (!rule.has("pattern")) return rule.getArray("values").contains(value);
        int[] text = Values.codePoints(value);
        for (int point : text) {
            int type = Character.getType(point); // Unicode's categories C and Z are 0 and 12 to 19
            if (point != ' ' && (type == 0 || (type >= 12 && type <= 19))) return false;
        }
        if (text.length == 0 || text.length > LONGEST) return false;
        return new LabelRule(rule.getString("pattern"), text).alternatives()[0].get(text.length);
    }

    /** Reads up to the end of the group or of the pattern. */
    private BitSet[] alternatives() {
        BitSet[] ends = table(true);
        while (at < pattern.length() && "|)".indexOf(pattern.charAt(at)) < 0) ends = then(ends, counted(single()));
        BitSet[] others = takes("|") ? alternatives() : table(false);
        for (int start = 0; start <= text.length; start++) ends[start].or(others[start]);
        return ends;
    }

    private BitSet[] single() {
        if (takes("(?:") || takes("(")) {
            BitSet[] group = alternatives();
            require(takes(")"));
            return group;
        }
        BitSet[] ends = table(false);
        if (takes("^")) ends[0].set(0);
        else if (takes("$")) ends[text.length].set(text.length);
        else {
            require("*+?{".indexOf(pattern.charAt(at)) < 0);
            boolean isNegated = takes("[^");
            boolean isClass = isNegated || takes("[");
            BitSet fits = new BitSet();
            if (!isClass && takes(".")) isNegated = true;
            else do fits.or(characters(isClass)); while (isClass && !takes("]"));
            for (int start = 0; start < text.length; start++) ends[start].set(start + 1, fits.get(start) != isNegated);
        }
        return ends;
    }

    /** Where the text has one character, one of a range, or one of a class such as the digits. */
    private BitSet characters(boolean mayBeRange) {
        boolean isNamed = pattern.charAt(at) == '\\' && Character.isLetterOrDigit(pattern.charAt(at + 1));
        int low = character();
        boolean isRange = mayBeRange && !isNamed && !pattern.startsWith("-]", at) && takes("-");
        int kind = "dwsDWS".indexOf(low);
        require(!isNamed || kind >= 0);
        int[] edges = isNamed ? Values.codePoints(CLASSES[kind % 3]) : new int[] {low, isRange ? character() : low};
        BitSet fits = new BitSet();
        for (int place = 0; place < text.length; place++) {
            for (int pair = 0; pair < edges.length; pair += 2) {
                if (edges[pair] <= text[place] && text[place] <= edges[pair + 1]) fits.set(place);
            }
        }
        if (isNamed && kind >= 3) fits.flip(0, text.length);
        return fits;
    }

    private int character() {
        takes("\\");
        int point = pattern.codePointAt(at);
        at += Character.charCount(point);
        return point;
    }

    private BitSet[] counted(BitSet[] part) {
        String count = takes("*") ? "0," : takes("+") ? "1," : takes("?") ? "0,1" : null;
        if (takes("{")) count = pattern.substring(at, (at = pattern.indexOf('}', at) + 1) - 1);
        if (count == null) return part;
        takes("?"); // laziness does not change whether the whole matches
        long least = Long.parseLong(count.split(",", -1)[0]);
        long most = count.endsWith(",") ? Long.MAX_VALUE : Long.parseLong(count.substring(count.indexOf(',') + 1));
        // Past one round for each character, a round matches nothing and so changes nothing.
        BitSet[] ends = table(true);
        for (int round = 0; round < least && round <= text.length; round++) ends = then(ends, part);
        for (int start = 0; start <= text.length; start++) part[start].set(start);
        for (int round = 0; round < most - least && round < text.length; round++) ends = then(ends, part);
        return ends;
    }

    private BitSet[] then(BitSet[] first, BitSet[] second) {
        BitSet[] ends = table(false);
        for (int start = 0; start <= text.length; start++) {
            for (int via = start; via <= text.length; via++) if (first[start].get(via)) ends[start].or(second[via]);
        }
        return ends;
    }

    /** Of a part that matches nothing, or only the empty text. */
    private BitSet[] table(boolean matchesEmpty) {
        BitSet[] ends = new BitSet[text.length + 1];
        for (int start = 0; start <= text.length; start++) ends[start] = new BitSet();
        for (int start = 0; matchesEmpty && start <= text.length; start++) ends[start].set(start);
        return ends;
    }

    private boolean takes(String wanted) {
        boolean isNext = pattern.startsWith(wanted, at);
        if (isNext) at += wanted.length();
        return isNext;
    }

    private static void require(boolean isPortable) {
        if (!isPortable) throw new DeniableException("a label's pattern is not portable; run `deniable upgrade`");
    }
}
