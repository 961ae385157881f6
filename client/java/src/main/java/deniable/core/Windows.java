package deniable.core;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;

/** Hours, days, weeks from Monday, months and years, in UTC and Unix seconds. */
public final class Windows {
    public static final long DAY = 86_400;

    private Windows() {}

    public static long start(String span, long moment) {
        long length = seconds(span);
        if (length > 0) return moment - Math.floorMod(moment - (span.equals("week") ? 4 * DAY : 0), length);
        LocalDate date = date(moment);
        return (span.equals("month") ? date.withDayOfMonth(1) : date.withDayOfYear(1)).toEpochDay() * DAY;
    }

    public static long end(String span, long moment) {
        long start = start(span, moment);
        return seconds(span) > 0
                ? start + seconds(span)
                : date(start).plusMonths(span.equals("month") ? 1 : 12).toEpochDay() * DAY;
    }

    /** Each window's is one more than that of the window before. */
    public static long index(String window, long moment) {
        long start = start(window, moment);
        return seconds(window) > 0
                ? Math.floorDiv(start, seconds(window))
                : (date(start).getYear() - 1970) * 12L + date(start).getMonthValue() - 1;
    }

    /** Of the windows that start in the period which holds the moment. */
    static List<Long> starts(String window, String period, long moment) {
        List<Long> starts = new ArrayList<>();
        long end = end(period, moment);
        for (long at = end(window, start(period, moment) - 1); at < end; at = end(window, at)) starts.add(at);
        return starts;
    }

    /** The fewest windows that can start in one period. */
    static int fewest(String window, String period) {
        return window.equals("month") ? (period.equals("year") ? 12 : 1) : (int) (shortest(period) / seconds(window));
    }

    /** Windows whose starts are fewer seconds apart than this lie within one period's length. */
    public static long stretch(String window, String period) {
        return shortest(period) - shortest(period) % Math.max(seconds(window), 1);
    }

    private static long shortest(String period) {
        return seconds(period) > 0 ? seconds(period) : (period.equals("month") ? 28 : 365) * DAY;
    }

    /** Zero for those whose length varies. */
    private static long seconds(String span) {
        switch (span) {
            case "hour":
                return 3600;
            case "day":
                return DAY;
            case "week":
                return 7 * DAY;
            case "month":
            case "year":
                return 0;
            default:
                throw new IllegalArgumentException(span);
        }
    }

    private static LocalDate date(long second) {
        return LocalDate.ofEpochDay(Math.floorDiv(second, DAY));
    }
}
