package deniable.core;

import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Which values a label takes. A backtracking engine can take years over a pattern, and Android's
 * reads classes otherwise. So this follows all the positions that a match can have reached.
 */
final class LabelRule {
    private static final int LONGEST = 64;

    private final JsonObject rule;

    LabelRule(JsonObject rule) {
        this.rule = rule;
        allows("a"); // an unreadable pattern fails now
    }

    boolean allows(String value) {
        if (!rule.has("pattern")) return rule.getArray("values").contains(value);
        int[] text = codePoints(value);
        for (int point : text) {
            // Unicode's categories C and Z are Java's types 0 and 12 to 19.
            int type = Character.getType(point);
            if (point != ' ' && (type == 0 || (type >= 12 && type <= 19))) return false;
        }
        Part whole = new Reader(codePoints(rule.getString("pattern"))).alternatives();
        return text.length > 0 && text.length <= LONGEST && whole.from(text, 0).get(text.length);
    }

    static int[] codePoints(String text) {
        int[] points = new int[text.codePointCount(0, text.length())];
        for (int at = 0, offset = 0; at < points.length; offset += Character.charCount(points[at++]))
            points[at] = text.codePointAt(offset);
        return points;
    }

    /** A group, a set of characters or an anchor, and how often it repeats. */
    private static final class Part {
        final List<List<Part>> branches = new ArrayList<>();
        final List<int[]> ranges = new ArrayList<>();
        final BitSet[] endsByStart = new BitSet[LONGEST + 1];
        boolean isNegated;
        int anchor;
        long least = 1;
        long most = 1;

        /** Where one round can end. It is worked out once for each start, so time is polynomial. */
        BitSet from(int[] text, int start) {
            if (endsByStart[start] != null) return endsByStart[start];
            BitSet ends = new BitSet();
            for (List<Part> branch : branches) {
                BitSet reached = new BitSet();
                reached.set(start);
                for (Part part : branch) reached = part.repeated(text, reached);
                ends.or(reached);
            }
            if (anchor != 0) {
                ends.set(start, start == (anchor == '^' ? 0 : text.length));
            } else if (branches.isEmpty() && start < text.length) {
                boolean isListed = false;
                for (int[] range : ranges) isListed |= range[0] <= text[start] && text[start] <= range[1];
                ends.set(start + 1, isListed != isNegated);
            }
            endsByStart[start] = ends;
            return ends;
        }

        BitSet repeated(int[] text, BitSet starts) {
            BitSet all = new BitSet();
            BitSet reached = starts;
            // Past one round for each character, a round matches nothing and so changes nothing.
            long needed = Math.min(least, text.length + 1);
            for (long round = 0; ; round++) {
                if (round >= needed) all.or(reached);
                if (reached.isEmpty() || round - needed >= Math.min(most - least, text.length)) return all;
                BitSet next = new BitSet();
                for (int at = reached.nextSetBit(0); at >= 0; at = reached.nextSetBit(at + 1)) next.or(from(text, at));
                reached = next;
            }
        }
    }

    private static final class Reader {
        private final int[] pattern;
        private int at;

        Reader(int[] pattern) {
            this.pattern = pattern;
        }

        Part alternatives() {
            Part group = new Part();
            do {
                List<Part> branch = new ArrayList<>();
                while (at < pattern.length && pattern[at] != '|' && pattern[at] != ')') branch.add(counted(single()));
                group.branches.add(branch);
            } while (takes('|'));
            takes(')');
            return group;
        }

        private Part single() {
            Part part = new Part();
            if (takes('(')) {
                require(!takes('?') || takes(':'));
                return alternatives();
            } else if (takes('^') || takes('$')) {
                part.anchor = pattern[at - 1];
            } else if (takes('.')) {
                part.isNegated = true;
            } else if (takes('[')) {
                part.isNegated = takes('^');
                while (!takes(']')) {
                    int low = character(part);
                    if (low >= 0 && pattern[at] == '-' && pattern[at + 1] != ']') {
                        at++;
                        part.ranges.add(new int[] {low, character(part)});
                    }
                }
            } else {
                require("*+?{".indexOf(pattern[at]) < 0);
                character(part);
            }
            return part;
        }

        /** Adds a character, and returns it; or adds a class such as the digits, and returns -1. */
        private int character(Part part) {
            boolean isEscaped = takes('\\');
            int point = pattern[at++];
            if (!isEscaped || !Character.isLetterOrDigit(point)) {
                part.ranges.add(new int[] {point, point});
                return point;
            }
            int kind = "dws".indexOf(Character.toLowerCase(point));
            require(kind >= 0);
            String edges = new String[] {"09", "09AZ__az", "\t\r  "}[kind];
            int next = 0;
            for (int pair = 0; pair < edges.length(); pair += 2) {
                int[] inside = {edges.charAt(pair), edges.charAt(pair + 1)};
                part.ranges.add(Character.isLowerCase(point) ? inside : new int[] {next, inside[0] - 1});
                next = inside[1] + 1;
            }
            if (Character.isUpperCase(point)) {
                part.ranges.add(new int[] {next, Character.MAX_CODE_POINT});
            }
            return -1;
        }

        private Part counted(Part part) {
            if (takes('{')) {
                part.least = number(0);
                part.most = takes(',') ? number(Long.MAX_VALUE) : part.least;
                require(takes('}'));
            } else if (takes('*') || takes('+') || takes('?')) {
                part.least = pattern[at - 1] == '+' ? 1 : 0;
                part.most = pattern[at - 1] == '?' ? 1 : Long.MAX_VALUE;
            } else {
                return part;
            }
            takes('?'); // laziness does not change whether the whole matches
            return part;
        }

        private long number(long fallback) {
            int start = at;
            while (Character.isDigit(pattern[at])) at++;
            return at == start ? fallback : Long.parseLong(new String(pattern, start, at - start));
        }

        private boolean takes(char wanted) {
            boolean isNext = at < pattern.length && pattern[at] == wanted;
            at += isNext ? 1 : 0;
            return isNext;
        }

        private static void require(boolean isPortable) {
            if (!isPortable) {
                throw new DeniableException("a label's pattern is not portable; run `deniable upgrade`");
            }
        }
    }
}
