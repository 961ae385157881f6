package deniable.host;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.Report;
import deniable.core.Json;
import deniable.core.Summary;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Reads a ledger for its user: what was sent, and what waits. */
public final class Inspection {
    private Inspection() {}

    public static List<Report> history(JsonObject state) {
        return inBatches(state, "history", Report.State.SENT);
    }

    /** First the queued, then those that are paid for and still gathering. */
    public static List<Report> pending(JsonObject state) {
        List<Report> reports = inBatches(state, "outbox", Report.State.QUEUED);
        for (JsonObject open : Json.objects(state, "open")) {
            JsonObject entry = state.getObject("definitions").getObject(open.getString("id"));
            JsonArray cells = open.getArray("cells");
            if (cells != null || open.get("gathered") != null || entry.get("unrecorded") != null) {
                reports.add(report(entry, open, cells, cells == null ? Report.State.GATHERING : Report.State.QUEUED));
            }
        }
        reports.sort(Comparator.comparing(Report::getState));
        return reports;
    }

    private static List<Report> inBatches(JsonObject state, String list, Report.State stage) {
        List<Report> reports = new ArrayList<>();
        for (JsonObject batch : Json.objects(state, list)) {
            for (JsonArray each : Json.arrays(batch, "reports")) {
                reports.add(report(
                        state.getObject("definitions").getObject(each.getString(1)), batch, each.getArray(2), stage));
            }
        }
        return reports;
    }

    private static Report report(JsonObject entry, JsonObject holder, JsonArray cells, Report.State stage) {
        String name = entry.getString("name");
        String to = holder.getString("to");
        List<Integer> numbers = new ArrayList<>();
        for (int at = 0; cells != null && at < cells.size(); at++) numbers.add(cells.getInt(at));
        String summary = cells == null
                ? name + ": still gathering; it is randomized before it leaves"
                : Summary.of(entry, cells);
        Instant window = Instant.ofEpochSecond(holder.getLong("start"));
        return new Report(
                name,
                window,
                Json.labels(holder.get("labels")),
                numbers,
                to.substring(to.indexOf(' ') + 1),
                stage,
                summary);
    }
}
