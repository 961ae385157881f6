package deniable.upload;

import com.grack.nanojson.JsonObject;
import deniable.core.*;
import java.util.*;

// What to do with the outbox in one round: send, wait or done. The host does the HTTP. There is one backoff, kept on
// the batch that failed. Its `binds` says who must wait it out: the timer, exits too, or even a flush. With
// `holds_all`, every batch for that server waits too.
public final class Upload {
    private static final List<String> URGENCIES = Arrays.asList("timer", "exit", "flush");
    private static final long FIRST_BACKOFF = 2, LONGEST_BACKOFF = 3600;
    private static final long STALL_BACKOFF = 600; // the least after a server held up an exit, since a person waited
    private static final long LONGEST_RETRY_AFTER = 86_400; // so that one bad header cannot silence a device
    private static final int MOST_FAILURES_IN_A_ROW = 3; // one can be the batch's fault, but these are the server's
    private static final int MOST_QUEUED = 1000, MOST_REMEMBERED = 100;
    /** A proxy or a sign-in page can give the same statuses, but not these codes. */
    private static final String NEVER_STORABLE = "400 (bad_(msgpack|version|field|window)|too_(deep|many_items))"
            + "|400 trailing_bytes|413 too_(large|many_reports)|422 (window_too_old|future_window)";

    public JsonObject next; // the batch to send now, or null
    private final String to;
    private final int urgency;
    private final Set<Object> tried = new HashSet<>();
    private int failures;

    public Upload(String to, String urgency) {
        this.to = to;
        this.urgency = URGENCIES.indexOf(urgency);
    }

    public List<JsonObject> queue(JsonObject state) {
        return Json.where(Json.objects(state, "outbox"), batch -> to.equals(batch.get("to")));
    }

    /** Picks the batch that was tried least, so none blocks the rest. Its retry is set now, in case we die. */
    public void decide(JsonObject state, long now) {
        Json.keepLast(state.getArray("outbox"), MOST_QUEUED);
        Json.objects(state, "outbox").removeIf(batch -> now >= batch.getLong("expires"));
        boolean isHeld = queue(state).stream().anyMatch(batch -> batch.getBoolean("holds_all") && waits(batch, now));
        List<JsonObject> due = Json.where(queue(state), each -> !waits(each, now) && !tried.contains(each.get("id")));
        next = null;
        if (isHeld || due.isEmpty() || failures >= MOST_FAILURES_IN_A_ROW) return;
        next = Collections.min(due, Comparator.comparingInt(each -> each.getInt("tries")));
        tried.add(next.get("id"));
        next.put("tries", next.getInt("tries") + 1);
        hold(next, now + backoff(next.getInt("tries"), FIRST_BACKOFF), "timer", false);
    }

    public void settle(JsonObject state, Reply reply, long now) {
        Object id = next.get("id");
        // A captive portal says 200 too, but does not know the id.
        boolean isDelivered = reply.status == 200 && id.equals(reply.content().get("id"));
        Object code = reply.content().getObject("error", new JsonObject()).get("code");
        boolean isOver = isDelivered || (reply.status + " " + code).matches(NEVER_STORABLE);
        boolean hasFailed = !isOver && (reply.status / 100 != 4 || reply.status == 408 || reply.status == 429);
        failures = reply.status == 0 ? MOST_FAILURES_IN_A_ROW : hasFailed ? failures + 1 : 0;
        List<JsonObject> queue = queue(state);
        int tries = queue.stream().mapToInt(each -> each.getInt("tries")).sum();
        long asked = (long) Math.ceil(Math.min(reply.retryAfter(now), LONGEST_RETRY_AFTER));
        // An exact or shared wait would let a gateway mark a device.
        boolean isSealed = to.startsWith("sealed ");
        if (isSealed && asked > 0) asked = jittered(Math.min(2 * asked, LONGEST_RETRY_AFTER));
        for (JsonObject batch : queue) {
            if (isDelivered && !batch.get("binds").equals("flush")) batch.put("holds_all", false);
            if (!batch.get("id").equals(id)) continue;
            JsonObject remembered = Json.pick(batch, "to", "start", "labels", "reports");
            if (isDelivered) state.getArray("history").add(Json.set(remembered, "at", now));
            boolean backsOff = hasFailed && batch.get("binds").equals("timer");
            if (isOver) state.getArray("outbox").remove(batch);
            else if (asked > 0) hold(batch, now + asked, "flush", hasFailed && !isSealed);
            else if (backsOff) hold(batch, now + backoff(tries, FIRST_BACKOFF), "timer", true);
        }
        Json.keepLast(state.getArray("history"), MOST_REMEMBERED);
    }

    /** After a server held up an exit, later exits only save for a while. */
    public void noteStall(JsonObject state, long now) {
        for (JsonObject batch : queue(state)) {
            long due = now + backoff(batch.getInt("tries"), STALL_BACKOFF);
            if (batch.getInt("tries") > 0 && !batch.get("binds").equals("flush")) hold(batch, due, "exit", true);
        }
    }

    private boolean waits(JsonObject batch, long now) {
        long left = batch.getLong("due") - now;
        // No wait is ever set for longer, so the clock has gone back since.
        return URGENCIES.indexOf(batch.getString("binds")) >= urgency && 0 < left && left <= LONGEST_RETRY_AFTER;
    }

    private static void hold(JsonObject batch, long due, String binds, boolean holdsAll) {
        Json.set(batch, "due", due, "binds", binds, "holds_all", holdsAll);
    }

    private static long backoff(int tries, long first) {
        return jittered((long) Math.min((double) first * Math.pow(2, tries - 1), LONGEST_BACKOFF));
    }

    /** From half of it to all, so that a fleet does not come back at once. */
    private static long jittered(long longest) {
        return longest - Entropy.below(longest / 2 + 1);
    }
}
