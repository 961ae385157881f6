package deniable.core;

import deniable.DeniableException;
import java.lang.reflect.Array;
import java.util.*;

/** Turns whatever an app records into numbers, text and lists. */
final class Values {
    private static final double HUGE = 1e150; // far outside any allowed range, yet its sums and squares stay finite

    static double number(Object value) {
        if (value instanceof Boolean) return (Boolean) value ? 1 : 0;
        require(value instanceof Number && !Double.isNaN(((Number) value).doubleValue()), "a number");
        return Math.max(-HUGE, Math.min(((Number) value).doubleValue(), HUGE));
    }

    static String text(Object value) {
        boolean isWord = value instanceof CharSequence || value instanceof Character || value instanceof Enum;
        if (isWord || value instanceof Boolean || value instanceof Long) return value.toString();
        double number = value instanceof Number ? ((Number) value).doubleValue() : Double.NaN;
        require(number == Math.rint(number) && Math.abs(number) < 0x1p63, "text or a whole number");
        return Long.toString(((Number) value).longValue());
    }

    /** A lone value is a sequence of one. */
    static List<Object> items(Object value) {
        List<Object> items = new ArrayList<>();
        if (value instanceof Iterable) for (Object item : (Iterable<?>) value) items.add(item);
        else if (value == null || !value.getClass().isArray()) items.add(value);
        else for (int at = 0; at < Array.getLength(value); at++) items.add(Array.get(value, at));
        return items;
    }

    static List<Double> numbers(Object value) {
        return Json.map(items(value), Values::number);
    }

    static double norm(List<Double> numbers, double power) {
        double largest = 0;
        for (double number : numbers) largest = Math.max(largest, Math.abs(number));
        if (Double.isInfinite(power) || largest == 0) return largest;
        double total = 0; // of a shrunken copy, so that no power overflows
        for (double number : numbers) total += Math.pow(Math.abs(number) / largest, power);
        return Math.min(largest * Math.pow(total, 1 / power), HUGE);
    }

    /** Without a stream, whose first use would slow the app's start. */
    static int[] codePoints(String text) {
        int[] all = new int[text.codePointCount(0, text.length())];
        for (int n = 0, at = 0; n < all.length; at += Character.charCount(all[n++])) all[n] = text.codePointAt(at);
        return all;
    }

    static void require(boolean holds, String expected) {
        if (!holds) throw new DeniableException("the value is not " + expected);
    }
}
