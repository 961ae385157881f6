package deniable.upload;

import com.grack.nanojson.JsonObject;
import deniable.core.Entropy;
import deniable.core.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What to do with the outbox in one round: send, wait or done. The host does the HTTP.
 *
 * <p>There is one backoff, kept on the batch that failed. Its `binds` says who must wait it out:
 * the timer, exits too, or even a flush. With `holds_all`, every batch for that server waits too.
 */
public final class Upload {
    public static final String SEALED = "sealed ";
    public static final String MIXED = "mixed ";

    private static final List<String> URGENCIES = Arrays.asList("timer", "exit", "flush");
    private static final double FIRST_BACKOFF = 2;
    private static final double LONGEST_BACKOFF = 3600;
    /** The least after a server held up an exit, since a person waited for that. */
    private static final double STALL_BACKOFF = 600;
    /** So that one bad header cannot silence a device. */
    private static final double LONGEST_RETRY_AFTER = 86_400;
    /** One can be the batch's fault, but these are the server's. */
    private static final int MOST_FAILURES_IN_A_ROW = 3;

    private static final int MOST_QUEUED = 1000;
    private static final int MOST_REMEMBERED = 100;
    /** A proxy or a sign-in page can give the same statuses, but not these codes. */
    private static final List<String> NEVER_STORABLE = Arrays.asList(
            "400 bad_msgpack",
            "400 trailing_bytes",
            "400 too_deep",
            "400 too_many_items",
            "400 bad_version",
            "400 bad_field",
            "400 bad_window",
            "413 too_large",
            "413 too_many_reports",
            "422 window_too_old",
            "422 future_window");

    private enum Outcome {
        DELIVERED,
        REFUSED,
        NOT_YET,
        FAILED
    }

    private final String to;
    private final String urgency;
    private final Set<Object> tried = new HashSet<>();
    private int failures;

    public Upload(String to, String urgency) {
        this.to = to;
        this.urgency = urgency;
    }

    /** The batch to send now, or null. Its retry is set already, in case this process dies. */
    public JsonObject decide(JsonObject state, long now) {
        Json.keepLast(state.getArray("outbox"), MOST_QUEUED);
        Json.objects(state, "outbox").removeIf(batch -> now >= batch.getLong("expires"));
        List<JsonObject> queue = queue(state);
        if (failures >= MOST_FAILURES_IN_A_ROW
                || queue.stream().anyMatch(batch -> batch.getBoolean("holds_all") && waits(batch, now))) return null;
        queue.sort(Comparator.comparingInt(batch -> batch.getInt("tries"))); // so none blocks the rest
        for (JsonObject batch : queue) {
            if (!waits(batch, now) && tried.add(batch.get("id"))) {
                int tries = batch.getInt("tries") + 1;
                return Json.set(
                        batch,
                        "tries",
                        tries,
                        "due",
                        now + backoff(tries, FIRST_BACKOFF),
                        "binds",
                        "timer",
                        "holds_all",
                        false);
            }
        }
        return null;
    }

    public boolean isDone(JsonObject state) {
        return queue(state).isEmpty();
    }

    /** {@code reply} is null if there was none. */
    public void settle(JsonObject state, JsonObject sent, Reply reply, long now) {
        Outcome outcome = judge(reply, sent);
        failures = reply == null ? MOST_FAILURES_IN_A_ROW : outcome == Outcome.FAILED ? failures + 1 : 0;
        List<JsonObject> queue = queue(state);
        for (JsonObject batch : queue) {
            if (outcome == Outcome.DELIVERED && !batch.get("binds").equals("flush")) batch.put("holds_all", false);
            if (!batch.get("id").equals(sent.get("id"))) continue;
            if (outcome == Outcome.DELIVERED) {
                state.getArray("history")
                        .add(Json.set(Json.pick(batch, "to", "start", "labels", "reports"), "at", now));
                Json.keepLast(state.getArray("history"), MOST_REMEMBERED);
            }
            double asked = reply == null ? 0 : Math.min(reply.retryAfter(now), LONGEST_RETRY_AFTER);
            if (outcome == Outcome.DELIVERED || outcome == Outcome.REFUSED) {
                state.getArray("outbox").remove(batch);
            } else if (asked > 0) {
                // An exact or shared wait would let a gateway mark a device.
                boolean isSealed = to.startsWith(SEALED);
                double wait = isSealed ? jittered(Math.min(2 * asked, LONGEST_RETRY_AFTER)) : asked;
                Json.set(
                        batch,
                        "due",
                        now + (long) Math.ceil(wait),
                        "binds",
                        "flush",
                        "holds_all",
                        outcome == Outcome.FAILED && !isSealed);
            } else if (outcome != Outcome.NOT_YET && batch.get("binds").equals("timer")) {
                int tries =
                        queue.stream().mapToInt(each -> each.getInt("tries")).sum();
                Json.set(batch, "due", now + backoff(tries, FIRST_BACKOFF), "holds_all", true);
            }
        }
    }

    /** After a server held up an exit, later exits only save for a while. */
    public void noteStall(JsonObject state, long now) {
        for (JsonObject batch : queue(state)) {
            if (batch.getInt("tries") > 0 && !batch.get("binds").equals("flush")) {
                Json.set(
                        batch,
                        "due",
                        now + backoff(batch.getInt("tries"), STALL_BACKOFF),
                        "binds",
                        "exit",
                        "holds_all",
                        true);
            }
        }
    }

    private List<JsonObject> queue(JsonObject state) {
        List<JsonObject> queue = new ArrayList<>(Json.objects(state, "outbox"));
        queue.removeIf(batch -> !to.equals(batch.get("to")));
        return queue;
    }

    private boolean waits(JsonObject batch, long now) {
        long left = batch.getLong("due") - now;
        // No wait is ever set for longer, so the clock has gone back since.
        return URGENCIES.indexOf(batch.getString("binds")) >= URGENCIES.indexOf(urgency)
                && 0 < left
                && left <= (long) LONGEST_RETRY_AFTER;
    }

    private static Outcome judge(Reply reply, JsonObject batch) {
        if (reply == null) return Outcome.FAILED;
        JsonObject content = reply.content();
        // A captive portal says 200 too, but does not know the id.
        if (reply.status == 200 && batch.get("id").equals(content.get("id"))) return Outcome.DELIVERED;
        if (NEVER_STORABLE.contains(reply.status + " "
                + content.getObject("error", new JsonObject()).get("code"))) return Outcome.REFUSED;
        return reply.status / 100 == 4 && reply.status != 408 && reply.status != 429 ? Outcome.NOT_YET : Outcome.FAILED;
    }

    private static long backoff(int tries, double first) {
        return Math.round(jittered(Math.min(first * Math.pow(2, tries - 1), LONGEST_BACKOFF)));
    }

    /** From half of it to all, so that a fleet does not come back at once. */
    private static double jittered(double longest) {
        return longest / 2 * (1 + (double) Entropy.below(1L << 32) / 0x1p32);
    }
}
