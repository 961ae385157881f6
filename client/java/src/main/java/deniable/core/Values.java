package deniable.core;

import deniable.DeniableException;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;

/** Turns whatever an app records into numbers, text and lists. */
final class Values {
    /** Far outside any allowed range, yet sums and squares of it stay finite. */
    private static final double HUGE = 1e150;

    private Values() {}

    static double number(Object value) {
        if (value instanceof Boolean) return (Boolean) value ? 1 : 0;
        if (!(value instanceof Number) || Double.isNaN(((Number) value).doubleValue()))
            throw new DeniableException("the value is not a number");
        return Math.max(-HUGE, Math.min(((Number) value).doubleValue(), HUGE));
    }

    static String text(Object value) {
        if (value instanceof CharSequence
                || value instanceof Character
                || value instanceof Boolean
                || value instanceof Enum
                || value instanceof Long) {
            return value.toString();
        }
        double number = value instanceof Number ? ((Number) value).doubleValue() : Double.NaN;
        if (number != Math.rint(number) || Math.abs(number) >= 0x1p63)
            throw new DeniableException("the value is neither text nor a whole number");
        return Long.toString(((Number) value).longValue());
    }

    /** A lone value is a sequence of one. */
    static List<Object> items(Object value) {
        List<Object> items = new ArrayList<>();
        if (value instanceof Iterable) {
            for (Object item : (Iterable<?>) value) items.add(item);
        } else if (value != null && value.getClass().isArray()) {
            for (int at = 0; at < Array.getLength(value); at++) items.add(Array.get(value, at));
        } else {
            items.add(value);
        }
        return items;
    }

    static double[] numbers(Object value) {
        List<Object> items = items(value);
        double[] numbers = new double[items.size()];
        for (int at = 0; at < numbers.length; at++) numbers[at] = number(items.get(at));
        return numbers;
    }

    static double norm(double[] numbers, double power) {
        double largest = 0;
        for (double number : numbers) largest = Math.max(largest, Math.abs(number));
        if (Double.isInfinite(power) || largest == 0) return largest;
        double total = 0; // of a shrunken copy, so that no power overflows
        for (double number : numbers) total += Math.pow(Math.abs(number) / largest, power);
        return Math.min(largest * Math.pow(total, 1 / power), HUGE);
    }
}
