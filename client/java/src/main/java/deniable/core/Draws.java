package deniable.core;

import com.grack.nanojson.JsonObject;
import java.nio.ByteBuffer;
import java.util.*;

// Which windows a device reports in, which metric in each, and which run answers. All follow from the ledger's secret
// and the times of runs, so nothing recorded can move them.
final class Draws {
    /** Those of the period in which this window starts: the first steps of a Fisher-Yates shuffle. */
    static List<Long> windows(Manifest manifest, String secret, long window) {
        List<Long> starts = Windows.starts(manifest.window, manifest.period, window);
        long places = Windows.fewest(manifest.window, manifest.period);
        long offset = scaled(word(secret, 1, 0), starts.size());
        Map<Long, Long> moved = new HashMap<>();
        List<Long> picks = new ArrayList<>();
        for (long step = 0; step < manifest.draws; step++) {
            long place = step + Long.remainderUnsigned(word(secret, 1, step + 1), places - step);
            picks.add(starts.get((int) ((moved.getOrDefault(place, place) * starts.size() + offset) / places)));
            moved.put(place, moved.getOrDefault(step, step));
        }
        return picks;
    }

    /** Those that may report in the moment's window: all of them, unless the budget has draws. */
    static List<Metric> metrics(Manifest manifest, String secret, long moment) {
        long window = Windows.start(manifest.window, moment);
        List<Metric> all = new ArrayList<>(manifest.metrics.values());
        if (manifest.draws == 0 || all.isEmpty()) return all;
        if (!windows(manifest, secret, window).contains(window)) return new ArrayList<>();
        long total = all.stream().mapToLong(it -> it.json.getLong("weight")).sum();
        long rest = scaled(word(secret, window, 0), total);
        while ((rest -= all.get(0).json.getLong("weight")) >= 0) all.remove(0);
        return all.subList(0, 1);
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
        if (last / Windows.DAY != now / Windows.DAY) Json.set(runs, "before", runs.getLong("today"), "today", 0);
        Json.set(runs, "last", now, "today", runs.getLong("today") + 1);
        return Math.max(now - last, 0);
    }

    /** Whether this run answers. A device is ready once it would not expect to be back by the moment. */
    static boolean hasTurn(JsonObject state, long window, boolean isReady) {
        JsonObject runs = state.getObject("runs");
        long skip = (ticket(state.getString("secret"), window) * runs.getLong("before")) >>> 32;
        if (runs.getLong("ready_in") == window) runs.put("skip", runs.getLong("skip") - 1);
        else if (isReady) Json.set(runs, "ready_in", window, "skip", skip);
        return runs.getLong("ready_in") == window && runs.getLong("skip") <= 0;
    }

    private static long word(String secret, long moment, long counter) {
        ByteBuffer halves = ByteBuffer.wrap(Bytes.fromHex(secret));
        return Bytes.mix(Bytes.mix(Bytes.mix(halves.getLong(0) ^ moment) ^ counter) ^ halves.getLong(8));
    }

    /** An unsigned word times a count below 2^31, over 2^64. */
    private static long scaled(long word, long count) {
        return ((word >>> 32) * count + (((word & 0xFFFF_FFFFL) * count) >>> 32)) >>> 32;
    }
}
