package deniable.core;

import com.grack.nanojson.JsonObject;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Which windows a device reports in, which metric in each, and which run answers. All follow from
 * the ledger's secret and the times of runs, so nothing recorded can move them.
 */
final class Draws {
    private Draws() {}

    /** Those of the period in which this window starts. */
    static List<Long> windows(Manifest manifest, String secret, long window) {
        String period = manifest.budget.getString("period");
        List<Long> starts = Windows.starts(manifest.window, period, window);
        long places = Windows.fewest(manifest.window, period);
        long offset = scaled(word(secret, 1, 0), starts.size());
        Map<Long, Long> moved = new HashMap<>();
        List<Long> picks = new ArrayList<>();
        for (long step = 0; step < manifest.budget.getInt("draws"); step++) {
            long place = step + Long.remainderUnsigned(word(secret, 1, step + 1), places - step);
            picks.add(starts.get((int) ((moved.getOrDefault(place, place) * starts.size() + offset) / places)));
            moved.put(place, moved.getOrDefault(step, step));
        }
        return picks;
    }

    /** Those that may report in the window: all of them, unless the budget has draws. */
    static List<Metric> metrics(Manifest manifest, String secret, long window) {
        List<Metric> all = new ArrayList<>(manifest.metrics.values());
        if (manifest.budget.getInt("draws") == 0) return all;
        if (windows(manifest, secret, window).contains(window)) {
            long rest = scaled(
                    word(secret, window, 0),
                    all.stream().mapToLong(each -> each.json.getLong("weight")).sum());
            for (Metric metric : all) {
                rest -= metric.json.getLong("weight");
                if (rest < 0) return new ArrayList<>(Collections.singleton(metric));
            }
        }
        return new ArrayList<>();
    }

    static long moment(Manifest manifest, String secret, long window) {
        return window + scaled(word(secret, window, 1), Windows.end(manifest.window, window) - window);
    }

    static long ticket(String secret, long window) {
        return word(secret, window, 2) >>> 32;
    }

    /** Counts a run that begins now, and returns the seconds since the one before. */
    static long arrive(JsonObject runs, long now) {
        long last = runs.getLong("last");
        if (Math.floorDiv(last, Windows.DAY) != Math.floorDiv(now, Windows.DAY))
            Json.set(runs, "before", runs.getLong("today"), "today", 0);
        Json.set(runs, "last", now, "today", runs.getLong("today") + 1);
        return Math.max(now - last, 0);
    }

    /** Whether it is this run that answers. {@code nextExpected} is now plus the last gap. */
    static boolean hasTurn(JsonObject runs, long window, long moment, long ticket, long nextExpected) {
        if (runs.getLong("ready_in") == window) {
            runs.put("skip", runs.getLong("skip") - 1);
        } else if (nextExpected >= moment) {
            Json.set(runs, "ready_in", window, "skip", (ticket * runs.getLong("before")) >>> 32);
        }
        return runs.getLong("ready_in") == window && runs.getLong("skip") <= 0;
    }

    private static long word(String secret, long moment, long counter) {
        ByteBuffer halves = ByteBuffer.wrap(Bytes.fromHex(secret));
        return Mechanisms.mix(Mechanisms.mix(Mechanisms.mix(halves.getLong(0) ^ moment) ^ counter) ^ halves.getLong(8));
    }

    /** An unsigned word times a count, over 2^64. */
    private static long scaled(long word, long count) {
        return new BigInteger(Long.toUnsignedString(word))
                .multiply(BigInteger.valueOf(count))
                .shiftRight(64)
                .longValue();
    }
}
