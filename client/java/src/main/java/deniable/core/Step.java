package deniable.core;

import com.grack.nanojson.*;
import java.util.*;

// The device's rules. No class of the core opens a file or a socket, or reads a clock. The host stores a step's state
// before it acts, so a run can be killed at any point without a report going unpaid or going twice.
public final class Step {
    private static final long GRACE = 30; // lets other processes save their last values of a closed window
    private static final long CLOCK_SLACK = 60; // a clock that is put back by less does not end a run
    private static final long START_OF_2024 = 1_704_067_200;

    private final Manifest manifest;
    private final JsonObject state;
    private final List<JsonObject> open;
    private final Run run;
    private final Event event;
    private final long now, window;

    public Step(Manifest manifest, JsonObject state, Run run, Event event) {
        this.manifest = manifest;
        this.state = state;
        this.run = run;
        this.event = event;
        open = Json.objects(state, "open");
        now = event.now;
        window = Windows.start(manifest.window, now);
    }

    /** Changes the state and the run, and sets the event's urgency. */
    public void take() {
        if (!followConsent() || event.isAnswer()) return;
        boolean isLaunch = run.stop == 0;
        boolean isEnd = event.kind.equals("end");
        boolean hasEnded = !isLaunch && (now < run.start - CLOCK_SLACK || now >= run.stop);
        List<JsonObject> ended = Json.where(open, each -> hasEnded && isOwn(each) && each.getLong("due") <= run.stop);
        if (isLaunch || hasEnded) beginRun(isLaunch);
        openPresence();
        openWindow();
        event.values.sort(Comparator.comparingLong(each -> each.at));
        for (Gathered values : event.values) save(values, Windows.start(manifest.window, values.at));
        event.urgency = isEnd ? "exit" : contact(hasEnded);
        run.isQuiet &= !"flush".equals(event.urgency); // it has spoken, so its retries tell nothing more
        if (isEnd) ended.addAll(Json.where(open, report -> run.isRehearsal || isOwn(report)));
        if (isEnd || hasEnded) state.getObject("runs").put("unended", 0);
        long grace = isLaunch || isEnd || event.kind.equals("flush") ? 0 : GRACE;
        Reports.finish(state, Json.where(open, each -> ended.contains(each) || isDone(each, grace)), now);
        if (isEnd) run.stop = 0;
    }

    /** Stores any answer, which replaces the host's, and erases what may not be kept. */
    private boolean followConsent() {
        if (event.isAnswer()) {
            boolean isYes = event.kind.equals("enable");
            Json.set(state, "answer", isYes, "opt_outs", state.getLong("opt_outs") + (isYes ? 0 : 1));
            run.answer = null;
        }
        if (Boolean.FALSE.equals(state.get("answer")) || Boolean.FALSE.equals(run.answer)) {
            open.clear();
            state.getArray("outbox").clear();
        }
        if (run.hasConsent(state)) return true;
        open.removeIf(report -> report.get("cells") == null && isDue(report, now));
        run.stop = 0;
        return false;
    }

    private void beginRun(boolean isLaunch) {
        JsonObject runs = state.getObject("runs");
        List<Metric> asked = Json.where(unasked(now), metric -> metric.isOfRun);
        long gap = Draws.arrive(runs, now);
        long stop = Math.min(now + Windows.DAY, Windows.end(manifest.window, now));
        if (!asked.isEmpty() && !run.isRehearsal) {
            long moment = Draws.moment(manifest, state.getString("secret"), window);
            boolean hasTurn = Draws.hasTurn(state, window, now + gap >= moment);
            if (!hasTurn && (isLaunch || moment <= run.start || now < moment)) asked.clear();
            if (asked.isEmpty() && now < moment) stop = Math.min(stop, moment);
        }
        if (isLaunch) run.id = "";
        run.start = now;
        run.stop = stop;
        for (Metric metric : asked) {
            if (!metric.alwaysAnswers || pay(metric, window)) own(openReport(metric, window), stop);
            if (event.held.containsKey(metric)) save(event.held.get(metric), window);
        }
        List<Metric> atOnce = Json.where(unasked(now), metric -> metric.isFinalAtOnce && !metric.isOfRun);
        boolean collects = isLaunch && !(run.id.isEmpty() && atOnce.isEmpty());
        // A device whose runs all die would never be heard from, so the third speaks at launch.
        run.isQuiet = collects && runs.getLong("unended") < 2;
        if (collects) runs.put("unended", runs.getLong("unended") + 1);
    }

    private void openPresence() {
        state.putIfAbsent("first_run", JsonArray.from(now, new JsonArray(manifest.presence.keySet())));
        JsonArray first = state.getArray("first_run");
        if (now >= START_OF_2024 && (first.getLong(0) < START_OF_2024 || first.getLong(0) > now)) first.set(0, now);
        for (Entry presence : manifest.presence.values()) {
            if (now >= presence.expiry || Budget.wasAsked(state, presence, now)) continue;
            long age = Windows.index(presence.window, now) - Windows.index(presence.window, first.getLong(0));
            long cell = presence.ageCell(first.getArray(1).contains(presence.name) ? age : null);
            own(Json.set(openReport(presence, now), "cells", JsonArray.from(cell)), run.isQuiet ? run.stop : now);
        }
    }

    /** Opens what answers for a whole window, and gives open reports the labels that they lack. */
    private void openWindow() {
        for (Metric metric : unasked(now)) {
            if (metric.alwaysAnswers && !metric.isOfRun && pay(metric, window)) openReport(metric, window);
        }
        for (JsonObject report : Json.where(open, this::isOpenToRun)) {
            Map<String, Object> labels = new TreeMap<>(event.labels);
            if (!isPresence(report)) labels.putAll(Json.cast(report.get("labels")));
            boolean isGathering = report.getLong("start") == window && Reports.hidesOccurrence(state, report);
            if (isPresence(report) || isGathering) report.put("labels", labels);
        }
    }

    private void save(Gathered values, long start) {
        Metric metric = values.metric;
        // Never opened here if it always answers: that must not depend on its being recorded.
        boolean mayOpen = !metric.isOfRun && !metric.alwaysAnswers;
        if (mayOpen && unasked(start).contains(metric) && pay(metric, start)) openReport(metric, start);
        for (JsonObject report : Json.where(open, each -> each.getLong("start") == start && isOpenToRun(each))) {
            if (!Reports.takes(state, report, values)) continue;
            boolean isUnpaid = metric.isOfRun && !metric.alwaysAnswers && report.get("gathered") == null;
            if (isUnpaid && !pay(new Metric(Reports.definition(state, report)), start)) continue;
            Reports.addValues(state, report, values);
            if (metric.isFinalAtOnce && !metric.isOfRun) report.put("due", Math.min(report.getLong("due"), run.stop));
        }
    }

    /** A flush in an error handler would tell of the error, so it only saves in a run that answers. */
    private String contact(boolean hasEnded) {
        if (event.kind.equals("timer")) return run.isQuiet ? null : "timer";
        List<JsonObject> answers = Json.where(open, report -> isOwn(report) && !isPresence(report));
        return event.kind.equals("flush") && (hasEnded || answers.isEmpty()) ? "flush" : null;
    }

    private boolean isDone(JsonObject report, long grace) {
        if (report.get("cells") == null) return isDue(report, now - grace);
        boolean isFree = report.get("run") == null || (isPresence(report) && isOwn(report));
        return event.urgency != null && (isDue(report, now) || (isFree && !event.urgency.equals("timer")));
    }

    /** Windows far ahead count too: a clock that jumped must not leave values here for years. */
    private static boolean isDue(JsonObject report, long now) {
        return report.getLong("due") <= now || report.getLong("start") > now + 30 * Windows.DAY;
    }

    /** The metrics that are drawn in the moment's window, and have no report in it yet. */
    private List<Metric> unasked(long moment) {
        Collection<Metric> drawn = manifest.metrics.values();
        if (!run.isRehearsal) drawn = Draws.metrics(manifest, state.getString("secret"), moment);
        return Json.where(drawn, metric -> moment < metric.expiry && !Budget.wasAsked(state, metric, moment));
    }

    private boolean pay(Metric metric, long start) {
        return run.isRehearsal || new Budget(manifest, state, start).pay(metric);
    }

    private JsonObject openReport(Entry entry, long moment) {
        return Json.set(Reports.open(state, entry, moment), "to", run.to, "labels", event.labels);
    }

    private void own(JsonObject report, long due) {
        if (run.id.isEmpty()) run.id = Bytes.toHex(Entropy.token(8));
        Json.set(report, "run", run.id, "due", due);
    }

    private boolean isOwn(JsonObject report) {
        return run.id.equals(report.get("run"));
    }

    private boolean isOpenToRun(JsonObject report) {
        return run.to.equals(report.get("to")) && (report.get("run") == null || isOwn(report));
    }

    private boolean isPresence(JsonObject report) {
        return Reports.definition(state, report).has("max_age");
    }
}
