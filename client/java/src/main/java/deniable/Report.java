package deniable;

import com.grack.nanojson.*;
import deniable.core.*;
import java.time.Instant;
import java.util.*;
import org.jspecify.annotations.Nullable;

/** One report that was sent or will be. */
public final class Report {
    public final String metric;
    public final Instant window;
    public final Map<String, String> labels;
    public final String url;
    /** The randomized answer. It is empty while the report is gathering. */
    public final List<Integer> cells;
    /** Null until the server has acknowledged it. */
    public final @Nullable Instant sentAt;
    /** What it says, in words for the user. */
    public final String summary;

    /** {@code holder} is an open report of the ledger, or a batch. */
    private Report(JsonObject entry, JsonObject holder, JsonArray cells) {
        String to = holder.getString("to");
        metric = entry.getString("name");
        window = Instant.ofEpochSecond(holder.getLong("start"));
        labels = Json.cast(holder.get("labels"));
        url = to.substring(to.indexOf(' ') + 1);
        this.cells = Json.map(cells, cell -> ((Number) cell).intValue());
        sentAt = holder.has("at") ? Instant.ofEpochSecond(holder.getLong("at")) : null;
        summary = Summary.of(entry, this.cells);
    }

    /** Those in the ledger's history; or else those in its outbox, and the open ones that are paid for. */
    static List<Report> in(JsonObject state, boolean isSent) {
        JsonObject entries = state.getObject("definitions");
        List<Report> reports = new ArrayList<>();
        for (JsonObject batch : Json.objects(state, isSent ? "history" : "outbox")) {
            for (JsonArray each : Json.arrays(batch, "reports")) {
                reports.add(new Report(entries.getObject(each.getString(1)), batch, each.getArray(2)));
            }
        }
        for (JsonObject open : Json.objects(state, "open")) {
            JsonObject entry = entries.getObject(open.getString("id"));
            boolean isPaid = open.has("cells") || open.has("gathered") || entry.get("unrecorded") != null;
            if (isPaid && !isSent) reports.add(new Report(entry, open, open.getArray("cells", new JsonArray())));
        }
        reports.sort(Comparator.comparing(report -> report.cells.isEmpty()));
        return reports;
    }
}
