package deniable.core;

import com.grack.nanojson.*;
import deniable.BudgetStatus;
import java.util.*;
import java.util.stream.LongStream;

// What a device has spent, as it bears on one window. Nothing is forgotten because of what the clock says, since a
// clock can be wrong. Old entries are merged instead, which can only refuse more.
public final class Budget {
    private static final int MOST_SPANS = 32, MOST_RECENT_PERIODS = 40, MOST_RECENT_DRAWS = 256;

    private final Manifest manifest;
    private final JsonObject state;
    private final JsonArray window, period;
    private final List<JsonArray> limiting; // all that overlaps the period, so that editing the period renews nothing
    private final List<JsonArray> own; // the part of it that one Renyi filter saw together, and so may have paid ahead

    public Budget(Manifest manifest, JsonObject state, long moment) {
        this.manifest = manifest;
        this.state = state;
        window = span(manifest.window, moment);
        period = span(manifest.period, window.getLong(0));
        List<JsonArray> drawn = overlapping(state.get("drawn"), period);
        limiting = manifest.draws > 0 ? drawn : overlapping(state.get("spent"), period);
        own = Json.where(limiting, entry -> isSame(entry, period) && (manifest.draws > 0 || drawn.isEmpty()));
    }

    static boolean wasAsked(JsonObject state, Entry entry, long moment) {
        JsonArray spans = state.getObject("asked").getArray(entry.name, new JsonArray());
        return !overlapping(spans, span(entry.window, moment)).isEmpty();
    }

    static void noteAsked(JsonObject state, String name, long start, long end) {
        List<JsonArray> spans = Json.cast(state.getObject("asked").computeIfAbsent(name, any -> new JsonArray()));
        spans.add(JsonArray.from(start, end));
        spans.sort(Comparator.comparingLong(span -> span.getLong(0)));
        for (int at = spans.size() - 2; at >= 0; at--) if (gap(spans, at) == 0) closeGap(spans, at);
        int least = 0; // the shortest old gap is given up: a clock that jumped ahead comes back to a long or new one
        for (int at = 1; at < spans.size() / 2; at++) if (gap(spans, at) < gap(spans, least)) least = at;
        if (spans.size() > MOST_SPANS) closeGap(spans, least);
    }

    boolean pay(Metric metric) {
        long charge = metric.json.getLong("charge");
        if (manifest.mixerLimit > 0) return payMixer(state.getObject("mixed"), window, charge, manifest.mixerLimit);
        List<JsonArray> draws = Json.arrays(state, "draws");
        if (manifest.draws > 0 && !overlapping(draws, window).isEmpty()) return false;
        for (Accounting reports : limits()) if (!reports.add(metric.cost, 1).isAffordable()) return false;
        Fraction share = metric.epsilon;
        if (manifest.renyiOrder > 0) share = accounting(own).add(metric.cost, 1).lifetimeShare(shareOf(own));
        if (manifest.cap != null && lifetime().plus(share, 1).exceeds(manifest.cap)) return false;
        if (manifest.draws > 0) {
            enter("drawn", period, share, metric);
            Json.keepLast(draws, Math.max(MOST_RECENT_DRAWS, 2 * manifest.draws));
            draws.add(JsonArray.from(window.get(0), window.get(1), metric.cost));
        }
        // A draw counts over its window alone, so that a budget with none is not silenced for a year.
        enter("spent", manifest.draws > 0 ? window : period, share, metric);
        return true;
    }

    /** Any twelve months stay within the limit. Later ones count too: a clock can be put back. */
    static boolean payMixer(JsonObject paid, JsonArray window, long charge, long limit) {
        long first = Windows.index("month", window.getLong(0));
        long last = Windows.index("month", window.getLong(1) - 1);
        JsonObject after = new JsonObject(paid);
        for (long month = first; month <= last; month++) after.put("" + month, paid.getLong("" + month) + charge);
        for (long end = first; end <= last + 11; end++) if (yearUntil(after, end) > limit) return false;
        paid.putAll(after);
        return true;
    }

    public BudgetStatus status(long now) {
        double epsilon = manifest.epsilon.toDouble();
        double lifetime = lifetime().toDouble();
        if (manifest.mixerLimit > 0) {
            JsonObject paid = state.getObject("mixed");
            double rate = epsilon / (double) manifest.mixerLimit;
            double used = rate * (double) yearUntil(paid, Windows.index("month", now));
            for (String month : paid.keySet()) lifetime += rate * paid.getDouble(month);
            return new BudgetStatus(used, Math.max(epsilon - used, 0), lifetime);
        }
        List<Double> limits = Json.map(limits(), Accounting::spent);
        double spent = Math.max(limits.get(0), manifest.draws > 0 ? limits.get(1) : 0);
        double paidAhead = Math.max(shareOf(own).toDouble() - spent, 0);
        double ofLifetime = manifest.cap == null ? epsilon : manifest.cap.toDouble() - lifetime + paidAhead;
        return new BudgetStatus(spent, Math.max(Math.min(epsilon - spent, ofLifetime), 0), lifetime);
    }

    Fraction lifetime() {
        return shareOf(Json.arrays(state, "spent"));
    }

    /** The period's reports. Then the draws of each fullest stretch of its length that holds the window. */
    private List<Accounting> limits() {
        List<Accounting> limits = new ArrayList<>(Collections.singleton(accounting(limiting)));
        long length = Windows.stretch(manifest.window, manifest.period);
        List<JsonArray> draws = Json.arrays(state, "draws");
        long start = window.getLong(0);
        SortedSet<Long> ends = new TreeSet<>(Json.map(draws, draw -> draw.getLong(0)));
        ends.add(start);
        for (long end : ends.subSet(start, manifest.draws > 0 ? start + length : start)) {
            Accounting reports = new Accounting(manifest);
            for (JsonArray draw : draws) {
                if (end - length < draw.getLong(0) && draw.getLong(0) <= end) reports.add(draw.getString(2), 1);
            }
            limits.add(reports);
        }
        return limits;
    }

    private void enter(String name, JsonArray span, Fraction share, Metric metric) {
        List<JsonArray> book = Json.arrays(state, name);
        List<JsonArray> same = Json.where(book, entry -> isSame(entry, span));
        book.removeAll(same);
        same.add(JsonArray.from(span.get(0), span.get(1), share.toString(), Json.object(metric.cost, 1)));
        book.add(joined(same));
        List<JsonArray> old = book.subList(0, Math.max(book.size() - MOST_RECENT_PERIODS, 0));
        Map<Long, JsonArray> months = new LinkedHashMap<>();
        for (JsonArray entry : old) {
            months.merge(Windows.index("month", entry.getLong(0)), entry, (a, b) -> joined(Arrays.asList(a, b)));
        }
        old.clear();
        old.addAll(months.values());
    }

    private JsonArray joined(List<JsonArray> book) {
        long start = Collections.min(Json.map(book, entry -> entry.getLong(0)));
        long end = Collections.max(Json.map(book, entry -> entry.getLong(1)));
        return JsonArray.from(start, end, shareOf(book).toString(), accounting(book).counts);
    }

    private Accounting accounting(List<JsonArray> book) {
        Accounting all = new Accounting(manifest);
        for (JsonArray entry : book) entry.getObject(3).forEach((cost, n) -> all.add(cost, ((Number) n).longValue()));
        return all;
    }

    private static Fraction shareOf(List<JsonArray> book) {
        Fraction total = Fraction.ZERO;
        for (JsonArray entry : book) total = total.plus(Fraction.parse(entry.getString(2)), 1);
        return total;
    }

    private static JsonArray span(String name, long moment) {
        return JsonArray.from(Windows.start(name, moment), Windows.end(name, moment));
    }

    private static List<JsonArray> overlapping(Object entries, JsonArray span) {
        List<JsonArray> all = Json.cast(entries);
        return Json.where(all, each -> each.getLong(0) < span.getLong(1) && span.getLong(0) < each.getLong(1));
    }

    private static boolean isSame(JsonArray entry, JsonArray span) {
        return entry.getLong(0) == span.getLong(0) && entry.getLong(1) == span.getLong(1);
    }

    private static long gap(List<JsonArray> spans, int at) {
        return spans.get(at + 1).getLong(0) - spans.get(at).getLong(1);
    }

    private static void closeGap(List<JsonArray> spans, int at) {
        spans.get(at).set(1, spans.remove(at + 1).get(1));
    }

    private static long yearUntil(JsonObject paid, long last) {
        LongStream months = LongStream.rangeClosed(last - 11, last);
        return months.map(month -> paid.getLong("" + month)).sum();
    }
}
