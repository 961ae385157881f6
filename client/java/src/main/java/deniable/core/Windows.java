package deniable.core;

import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.*;

/** Hours, days, weeks from Monday, months and years, in UTC and Unix seconds. */
public final class Windows {
    static final long DAY = 86_400;
    private static final List<String> SPANS = Arrays.asList("hour", "day", "week", "month", "year");
    private static final long[] SHORTEST = {3600, DAY, 7 * DAY, 28 * DAY, 365 * DAY};

    public static long start(String span, long moment) {
        if (isEven(span)) return moment - Math.floorMod(moment - 4 * DAY, shortest(span)); // that day was a Monday
        LocalDate date = LocalDate.ofEpochDay(Math.floorDiv(moment, DAY));
        return (span.equals("month") ? date.withDayOfMonth(1) : date.withDayOfYear(1)).toEpochDay() * DAY;
    }

    public static long end(String span, long moment) {
        return start(span, start(span, moment) + shortest(span) * 3 / 2);
    }

    /** Each window's is one more than that of the window before. Months count from January 1970. */
    static long index(String window, long moment) {
        if (isEven(window)) return Math.floorDiv(start(window, moment), shortest(window));
        return LocalDate.ofEpochDay(0).until(LocalDate.ofEpochDay(start("month", moment) / DAY), ChronoUnit.MONTHS);
    }

    /** Of the windows that start in the period which holds the moment. */
    static List<Long> starts(String window, String period, long moment) {
        List<Long> starts = new ArrayList<>();
        long end = end(period, moment);
        for (long at = end(window, start(period, moment) - 1); at < end; at = end(window, at)) starts.add(at);
        return starts;
    }

    /** The fewest windows that can start in one period. */
    static long fewest(String window, String period) {
        return Math.min(shortest(period) / shortest(window), isEven(window) ? Long.MAX_VALUE : 12);
    }

    /** Windows whose starts are fewer seconds apart than this lie within one period's length. */
    static long stretch(String window, String period) {
        return isEven(window) ? fewest(window, period) * shortest(window) : shortest(period);
    }

    private static boolean isEven(String span) {
        return shortest(span) <= 7 * DAY;
    }

    private static long shortest(String span) {
        return SHORTEST[SPANS.indexOf(span)];
    }
}
