package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A report's life in the ledger: opened, given values, then randomized and queued. Finishing one
 * erases its true values in the transaction that queues its cells, so a charge gives one report.
 */
final class Reports {
    private static final String[] MEANING = {"type", "window", "keys", "unit", "collect", "scope", "unrecorded"};
    /** Apps that run all the time would all send at a window's edge, so they spread over this long. */
    private static final long SPREAD = 600;

    private Reports() {}

    /** Due when its window ends and open to every run, unless the caller says otherwise. */
    static JsonObject open(JsonObject state, Entry entry, long moment, String to, Map<String, String> labels) {
        long start = Windows.start(entry.window, moment);
        long stop = Windows.end(entry.window, moment);
        Budget.noteAsked(state, entry.name, start, stop);
        state.getObject("definitions").put(entry.id, entry.json);
        JsonObject report = Json.object("metric", entry.name, "id", entry.id, "start", start, "stop", stop);
        Json.set(report, "to", to, "labels", labels, "due", stop, "pool", entry.pool());
        state.getArray("open").add(Json.set(report, "run", null, "gathered", null, "cells", null));
        return report;
    }

    /** The definition that was paid for, which a later version of the app may no longer have. */
    static JsonObject definition(JsonObject state, JsonObject report) {
        return state.getObject("definitions").getObject(report.getString("id"));
    }

    static boolean hidesOccurrence(JsonObject state, JsonObject report) {
        return definition(state, report).get("unrecorded") != null;
    }

    static boolean isOpenTo(JsonObject report, Run run) {
        return run.to.equals(report.get("to")) && (report.get("run") == null || run.id.equals(report.get("run")));
    }

    static boolean takes(JsonObject state, JsonObject report, Run run, Unsaved values) {
        Metric metric = values.metric;
        boolean hasLabels = metric.alwaysAnswers || report.get("gathered") != null;
        return report.get("cells") == null
                && isOpenTo(report, run)
                && values.gathered.at < report.getLong("due")
                && Json.pick(definition(state, report), MEANING).equals(Json.pick(metric.json, MEANING))
                && (!hasLabels || metric.belongs(Json.labels(report.get("labels")), values.gathered.labels));
    }

    static void addValues(JsonObject state, JsonObject report, Unsaved values) {
        Gathered all = Gathered.merge(values.metric, Gathered.fromJson(report.getArray("gathered")), values.gathered);
        if (!values.metric.alwaysAnswers) report.put("labels", all.labels);
        if (values.metric.isFinalAtOnce()) {
            report.put("cells", new Metric(definition(state, report)).randomize(all.value));
        } else {
            report.put("gathered", all.toJson());
        }
    }

    /** Randomizes and queues them. Neither the batches nor their order follow what was recorded. */
    static void finish(JsonObject state, List<JsonObject> reports, long now) {
        reports.sort(Comparator.<JsonObject>comparingLong(each -> each.getLong("start"))
                .thenComparing(each -> hidesOccurrence(state, each))
                .thenComparing(each -> each.getString("metric")));
        Map<List<Object>, JsonObject> batches = new LinkedHashMap<>();
        for (JsonObject report : reports) {
            state.getArray("open").remove(report);
            JsonObject entry = definition(state, report);
            Gathered gathered = Gathered.fromJson(report.getArray("gathered"));
            if (report.get("cells") == null) {
                Metric metric = new Metric(entry);
                if (gathered == null && !metric.alwaysAnswers) continue;
                report.put("cells", metric.randomize(gathered == null ? null : gathered.result(metric)));
            }
            // Presence travels alone, and a report that tells of an event never with one that hides it.
            Object kind = entry.has("max_age") ? report.get("metric") : hidesOccurrence(state, report);
            List<Object> key = Arrays.asList(
                    kind, report.get("to"), report.getLong("start"), report.getLong("stop"), report.get("labels"));
            JsonObject batch = batches.computeIfAbsent(key, any -> newBatch(report, now));
            batch.getArray("reports")
                    .add(new JsonArray(
                            Json.pick(report, "metric", "id", "cells", "pool").values()));
            batch.put("expires", report.getLong("stop") + entry.getLong("wait_days") * Windows.DAY);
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
