package deniable.core;

import com.grack.nanojson.*;
import java.util.*;

// A report's life in the ledger: opened, given values, then randomized and queued. Finishing one erases its true values
// in the transaction that queues its cells, so a charge gives one report.
final class Reports {
    private static final String[] MEANING = "name type keys unit collect scope unrecorded window".split(" ");
    private static final long SPREAD = 600; // or apps that run all the time would all send at a window's edge

    /** Due when its window ends and open to every run, unless the caller says otherwise. */
    static JsonObject open(JsonObject state, Entry entry, long moment) {
        long start = Windows.start(entry.window, moment);
        long stop = Windows.end(entry.window, moment);
        Budget.noteAsked(state, entry.name, start, stop);
        state.getObject("definitions").put(entry.id, entry.json);
        JsonObject report = Json.object("metric", entry.name, "id", entry.id, "start", start, "stop", stop);
        JsonObject pool = Json.pick(entry.json, "window", "cells", "dummies", "by");
        state.getArray("open").add(report);
        return Json.set(report, "due", stop, "pool", entry.json.has("dummies") ? new JsonArray(pool.values()) : null);
    }

    /** The definition that was paid for, which a later version of the app may no longer have. */
    static JsonObject definition(JsonObject state, JsonObject report) {
        return state.getObject("definitions").getObject(report.getString("id"));
    }

    static boolean hidesOccurrence(JsonObject state, JsonObject report) {
        return definition(state, report).get("unrecorded") != null;
    }

    static boolean takes(JsonObject state, JsonObject report, Gathered values) {
        boolean hasLabels = values.metric.alwaysAnswers || report.get("gathered") != null;
        return report.get("cells") == null
                && values.at < report.getLong("due")
                && Json.pick(definition(state, report), MEANING).equals(Json.pick(values.metric.json, MEANING))
                && (!hasLabels || values.metric.belongs(Json.cast(report.get("labels")), values.labels));
    }

    static void addValues(JsonObject state, JsonObject report, Gathered values) {
        Gathered all = values.after(Gathered.of(values.metric, report));
        if (!values.metric.alwaysAnswers) report.put("labels", all.labels);
        if (!all.metric.isFinalAtOnce) report.put("gathered", JsonArray.from(all.value, all.at, all.labels, all.count));
        else report.put("cells", new Metric(definition(state, report)).randomize(all.value));
    }

    /** Randomizes and queues them. Neither the batches nor their order follow what was recorded. */
    static void finish(JsonObject state, List<JsonObject> reports, long now) {
        state.getArray("open").removeAll(reports);
        reports.sort(Comparator.<JsonObject>comparingLong(each -> each.getLong("start"))
                .thenComparing(each -> hidesOccurrence(state, each))
                .thenComparing(each -> each.getString("metric")));
        Map<List<Object>, JsonObject> batches = new LinkedHashMap<>();
        for (JsonObject report : reports) {
            JsonObject entry = definition(state, report);
            if (report.get("cells") == null) {
                Metric metric = new Metric(entry);
                Gathered gathered = Gathered.of(metric, report);
                if (gathered == null && !metric.alwaysAnswers) continue;
                report.put("cells", metric.randomize(gathered == null ? null : gathered.result()));
            }
            // Presence travels alone, and a report that tells of an event never with one that hides it.
            Object kind = entry.has("max_age") ? report.get("metric") : hidesOccurrence(state, report);
            long stop = report.getLong("stop");
            List<Object> key = Arrays.asList(kind, report.getLong("start"), stop, Json.pick(report, "to", "labels"));
            JsonObject batch = batches.computeIfAbsent(key, any -> newBatch(report, now));
            JsonObject sent = Json.pick(report, "metric", "id", "cells", "pool");
            batch.getArray("reports").add(new JsonArray(sent.values()));
            batch.put("expires", stop + entry.getLong("wait_days") * Windows.DAY);
        }
        state.getArray("outbox").addAll(batches.values());
    }

    private static JsonObject newBatch(JsonObject report, long now) {
        long edge = report.getLong("stop") <= now ? report.getLong("stop") : Math.min(report.getLong("start"), now);
        JsonObject batch = Json.pick(report, "to", "start", "stop", "labels");
        Json.set(batch, "id", Bytes.toHex(Entropy.token(16)), "reports", new JsonArray(), "tries", 0);
        return Json.set(batch, "due", edge + Entropy.below(SPREAD), "binds", "timer", "holds_all", false);
    }
}
