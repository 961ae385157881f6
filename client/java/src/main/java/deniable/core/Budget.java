package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.BudgetStatus;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a device has spent, and on which windows. Nothing is forgotten because of what the clock
 * says, since a clock can be wrong. Old entries are merged instead, which can only refuse more.
 */
public final class Budget {
    private static final int MOST_SPANS = 32;
    private static final int MOST_RECENT_PERIODS = 40;
    private static final int MOST_RECENT_DRAWS = 256;

    private final Manifest manifest;
    private final JsonObject limits;
    private final JsonObject state;
    private final String period;
    private final int draws;

    public Budget(Manifest manifest, JsonObject state) {
        this.manifest = manifest;
        this.state = state;
        limits = manifest.budget;
        period = limits.getString("period");
        draws = limits.getInt("draws");
    }

    static boolean wasAsked(JsonObject state, Entry entry, long moment) {
        List<JsonArray> spans = Json.list(state.getObject("asked").getArray(entry.name, new JsonArray()));
        return !overlapping(spans, Windows.start(entry.window, moment), Windows.end(entry.window, moment))
                .isEmpty();
    }

    static void noteAsked(JsonObject state, String name, long start, long end) {
        List<JsonArray> spans = Json.list(state.getObject("asked").computeIfAbsent(name, any -> new JsonArray()));
        spans.add(JsonArray.from(start, end));
        spans.sort(Comparator.comparingLong(span -> span.getLong(0)));
        for (int at = spans.size() - 2; at >= 0; at--) {
            if (gap(spans, at) == 0) spans.get(at).set(1, spans.remove(at + 1).get(1));
        }
        if (spans.size() > MOST_SPANS) {
            // Give up the shortest old gap. A clock that jumped ahead comes back to a long or new one.
            int shortest = 0;
            for (int at = 1; at < spans.size() / 2; at++)
                shortest = gap(spans, at) < gap(spans, shortest) ? at : shortest;
            spans.get(shortest).set(1, spans.remove(shortest + 1).get(1));
        }
    }

    /** Pays for one report, if the budget can. */
    boolean pay(Metric metric, long window) {
        long stop = Windows.end(metric.window, window);
        if (manifest.mixer != null)
            return payMixer(
                    state.getObject("mixed"),
                    window,
                    stop,
                    metric.json.getLong("charge"),
                    manifest.mixer.getLong("limit"));
        List<JsonArray> drawn = Json.arrays(state, "draws");
        List<Accounting> tests = new ArrayList<>(Collections.singleton(Accounting.of(limiting(window))));
        if (draws > 0) {
            if (!overlapping(drawn, window, stop).isEmpty()) return false;
            tests.add(drawsUntil(window));
            for (JsonArray later : drawn) {
                if (window < later.getLong(0) && later.getLong(0) < window + stretch())
                    tests.add(drawsUntil(later.getLong(0)));
            }
        }
        for (Accounting reports : tests) {
            if (!reports.add(metric.cost(), 1).isAffordable(limits) || (draws > 0 && reports.reports() > draws))
                return false;
        }
        Fraction share = lifetimeShare(metric, window);
        String cap = limits.getString("lifetime_epsilon");
        if (cap != null && lifetime().plus(share).exceeds(Fraction.parse(cap))) return false;
        long start = Windows.start(period, window);
        long end = Windows.end(period, window);
        JsonObject one = Json.object(metric.cost(), 1);
        if (draws > 0) {
            enter("drawn", JsonArray.from(start, end, share.toString(), one));
            Json.keepLast(drawn, Math.max(MOST_RECENT_DRAWS, 2 * draws));
            drawn.add(JsonArray.from(window, stop, metric.cost()));
        }
        // A draw counts over its window alone, so that a budget with none is not silenced for a year.
        enter("spent", JsonArray.from(draws > 0 ? window : start, draws > 0 ? stop : end, share.toString(), one));
        return true;
    }

    /** Any twelve months stay within the limit. Later ones count too: a clock can be put back. */
    static boolean payMixer(JsonObject paid, long start, long stop, long charge, long limit) {
        long first = Windows.index("month", start);
        long last = Windows.index("month", stop - 1);
        JsonObject after = new JsonObject(paid);
        for (long month = first; month <= last; month++)
            after.put(Long.toString(month), paid.getLong(Long.toString(month)) + charge);
        for (long end = first; end <= last + 11; end++) {
            if (yearUntil(after, end) > limit) return false;
        }
        paid.putAll(after);
        return true;
    }

    public BudgetStatus status(long now) {
        long window = Windows.start(manifest.window, now);
        double epsilon = Fraction.parse(limits.getString("epsilon")).toDouble();
        double lifetime = lifetime().toDouble();
        if (manifest.mixer != null) {
            JsonObject paid = state.getObject("mixed");
            double each = epsilon / manifest.mixer.getDouble("limit");
            double used = each * (double) yearUntil(paid, Windows.index("month", now));
            return new BudgetStatus(
                    used,
                    epsilon - used,
                    lifetime
                            + each
                                    * paid.keySet().stream()
                                            .mapToDouble(paid::getDouble)
                                            .sum());
        }
        double spent = Math.max(
                Accounting.of(limiting(window)).spent(limits),
                draws > 0 ? drawsUntil(window).spent(limits) : 0);
        double remaining = epsilon - spent;
        if (limits.get("lifetime_epsilon") != null) {
            double paidAhead = limits.get("renyi_order") == null
                    ? 0
                    : Math.max(shareOf(own(window)).toDouble() - spent, 0);
            remaining = Math.min(
                    remaining,
                    Fraction.parse(limits.getString("lifetime_epsilon")).toDouble() - lifetime + paidAhead);
        }
        return new BudgetStatus(spent, Math.max(remaining, 0), lifetime);
    }

    Fraction lifetime() {
        return shareOf(Json.arrays(state, "spent"));
    }

    private Fraction lifetimeShare(Metric metric, long window) {
        if (limits.get("renyi_order") == null) return Fraction.parse(metric.json.getString("epsilon"));
        Fraction whole = Accounting.of(own(window)).add(metric.cost(), 1).lifetimeShare(limits);
        Fraction paid = shareOf(own(window));
        return whole.exceeds(paid) ? whole.plus(paid.times(-1)) : Fraction.ZERO;
    }

    /** All spending that overlaps the window's period, so that editing the period renews nothing. */
    private List<JsonArray> limiting(long window) {
        return inPeriod(draws > 0 ? "drawn" : "spent", window);
    }

    /** The spending that one Renyi filter saw together, and so may have paid ahead. */
    private List<JsonArray> own(long window) {
        boolean isMixed = draws == 0 && !inPeriod("drawn", window).isEmpty();
        List<JsonArray> own = limiting(window);
        own.removeIf(entry -> isMixed
                || entry.getLong(0) != Windows.start(period, window)
                || entry.getLong(1) != Windows.end(period, window));
        return own;
    }

    private List<JsonArray> inPeriod(String book, long window) {
        return overlapping(Json.arrays(state, book), Windows.start(period, window), Windows.end(period, window));
    }

    /** Those in the stretch of a period's length whose last window starts then. */
    private Accounting drawsUntil(long end) {
        Accounting reports = new Accounting();
        for (JsonArray draw : Json.arrays(state, "draws")) {
            if (end - stretch() < draw.getLong(0) && draw.getLong(0) <= end) reports.add(draw.getString(2), 1);
        }
        return reports;
    }

    private long stretch() {
        return Windows.stretch(manifest.window, period);
    }

    private void enter(String name, JsonArray fresh) {
        List<JsonArray> book = Json.arrays(state, name);
        List<JsonArray> same = new ArrayList<>(book);
        same.removeIf(entry -> entry.getLong(0) != fresh.getLong(0) || entry.getLong(1) != fresh.getLong(1));
        book.removeAll(same);
        same.add(fresh);
        book.add(joined(same));
        List<JsonArray> old = book.subList(0, Math.max(book.size() - MOST_RECENT_PERIODS, 0));
        Map<Long, List<JsonArray>> months = new LinkedHashMap<>();
        for (JsonArray entry : old)
            months.computeIfAbsent(Windows.start("month", entry.getLong(0)), any -> new ArrayList<>())
                    .add(entry);
        old.clear();
        months.values().forEach(entries -> old.add(joined(entries)));
    }

    private static JsonArray joined(List<JsonArray> book) {
        long start = book.stream().mapToLong(entry -> entry.getLong(0)).min().getAsLong();
        long end = book.stream().mapToLong(entry -> entry.getLong(1)).max().getAsLong();
        return JsonArray.from(start, end, shareOf(book).toString(), Accounting.of(book).counts);
    }

    private static Fraction shareOf(List<JsonArray> book) {
        return book.stream().map(entry -> Fraction.parse(entry.getString(2))).reduce(Fraction.ZERO, Fraction::plus);
    }

    private static List<JsonArray> overlapping(List<JsonArray> spans, long start, long end) {
        List<JsonArray> found = new ArrayList<>(spans);
        found.removeIf(span -> span.getLong(0) >= end || start >= span.getLong(1));
        return found;
    }

    private static long gap(List<JsonArray> spans, int at) {
        return spans.get(at + 1).getLong(0) - spans.get(at).getLong(1);
    }

    private static long yearUntil(JsonObject paid, long lastMonth) {
        long total = 0;
        for (long month = lastMonth - 11; month <= lastMonth; month++) total += paid.getLong(Long.toString(month));
        return total;
    }
}
