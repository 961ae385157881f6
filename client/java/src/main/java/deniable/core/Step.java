package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * The device's rules. The host holds the ledger, takes a step, stores the state, and only then
 * acts. So a run can be killed at any point without a report going unpaid or going twice.
 */
public final class Step {
    /** Lets other processes save their last values of a closed window. */
    private static final long GRACE = 30;
    /** A clock that is put back by less does not end a run. */
    private static final long CLOCK_SLACK = 60;

    private static final long START_OF_2024 = 1_704_067_200;

    private final Manifest manifest;
    private final JsonObject state;
    private final Run run;
    private final Event event;
    private final long now;
    private final long window;

    public Step(Manifest manifest, JsonObject state, Run run, Event event) {
        this.manifest = manifest;
        this.state = state;
        this.run = run;
        this.event = event;
        now = event.now;
        window = Windows.start(manifest.window, now);
    }

    /** Changes the state and the run. Returns how urgently to send: timer, exit, flush or null. */
    public String take() {
        run.eraseAfterNo(state);
        if (!run.hasConsent(state)) {
            open().removeIf(report -> report.get("cells") == null && isDue(report, now));
            run.reset();
            return null;
        }
        boolean isLaunch = run.start == Long.MAX_VALUE;
        boolean hasEnded = !isLaunch && (now < run.start - CLOCK_SLACK || now >= run.stop);
        List<JsonObject> ended = where(report -> hasEnded && isOwn(report) && report.getLong("due") <= run.stop);
        List<Unsaved> values = new ArrayList<>(event.values);
        if (isLaunch || hasEnded) values.addAll(beginRun(isLaunch));
        openPresence();
        openWindow();
        values.sort(Comparator.comparingLong(each -> each.gathered.at));
        values.forEach(this::save);
        String urgency = contact(hasEnded);
        run.isQuiet &= !"flush".equals(urgency); // it has spoken, so its retries tell nothing more
        if (event.kind == Event.Kind.END) ended.addAll(where(report -> run.isRehearsal || isOwn(report)));
        if (event.kind == Event.Kind.END || hasEnded) state.getObject("runs").put("unended", 0);
        boolean isUnhurried = !isLaunch && (event.kind == Event.Kind.SAVE || event.kind == Event.Kind.TIMER);
        Reports.finish(state, where(report -> ended.contains(report) || isDone(report, urgency, isUnhurried)), now);
        return urgency;
    }

    /** Returns the held values that the run takes with it. */
    private List<Unsaved> beginRun(boolean isLaunch) {
        JsonObject runs = state.getObject("runs");
        String secret = state.getString("secret");
        List<Metric> unasked = unasked(now);
        long gap = Draws.arrive(runs, now);
        long stop = Math.min(now + Windows.DAY, Windows.end(manifest.window, now));
        boolean isAnswering = run.isRehearsal;
        if (unasked.stream().anyMatch(metric -> metric.isOfRun)) {
            long moment = Draws.moment(manifest, secret, window);
            isAnswering |= Draws.hasTurn(runs, window, moment, Draws.ticket(secret, window), now + gap);
            isAnswering |= run.start < moment && moment <= now;
            stop = !isAnswering && now < moment ? Math.min(stop, moment) : stop;
        }
        List<Unsaved> carried = new ArrayList<>();
        boolean collects = false;
        for (Metric metric : unasked) {
            collects |= metric.isFinalAtOnce() && !metric.isOfRun;
            if (metric.isOfRun && isAnswering && (!metric.alwaysAnswers || pay(metric, window))) {
                Json.set(openReport(metric, window), "run", run.id, "due", stop);
                if (event.held.containsKey(metric)) carried.add(new Unsaved(metric, window, event.held.get(metric)));
            }
        }
        collects = isLaunch && (collects || !where(this::isOwn).isEmpty());
        // A device whose runs all die would never be heard from, so the third speaks at launch.
        run.isQuiet = collects && runs.getLong("unended") < 2;
        runs.put("unended", runs.getLong("unended") + (collects ? 1 : 0));
        run.start = now;
        run.stop = stop;
        return carried;
    }

    private void openPresence() {
        state.putIfAbsent("first_run", JsonArray.from(now, new JsonArray(manifest.presence.keySet())));
        JsonArray first = state.getArray("first_run");
        if (now >= START_OF_2024 && (first.getLong(0) < START_OF_2024 || first.getLong(0) > now)) first.set(0, now);
        for (Entry presence : manifest.presence.values()) {
            if (now < presence.expiry && !Budget.wasAsked(state, presence, now)) {
                long age = Windows.index(presence.window, now) - Windows.index(presence.window, first.getLong(0));
                long cell = presence.ageCell(first.getArray(1).contains(presence.name) ? age : null);
                Json.set(
                        openReport(presence, now),
                        "cells",
                        JsonArray.from(cell),
                        "run",
                        run.id,
                        "due",
                        run.isQuiet ? run.stop : now);
            }
        }
    }

    /** Opens what answers for a whole window, and gives open reports the labels that they lack. */
    private void openWindow() {
        for (Metric metric : unasked(now)) {
            if (metric.alwaysAnswers && !metric.isOfRun && pay(metric, window)) openReport(metric, window);
        }
        for (JsonObject report : where(each -> Reports.isOpenTo(each, run))) {
            if (isPresence(report)) {
                report.put("labels", event.labels);
            } else if (report.get("cells") == null
                    && report.getLong("start") == window
                    && Reports.hidesOccurrence(state, report)) {
                Map<String, String> labels = new TreeMap<>(event.labels);
                labels.putAll(Json.labels(report.get("labels")));
                report.put("labels", labels);
            }
        }
    }

    private void save(Unsaved values) {
        Metric metric = values.metric;
        List<JsonObject> found =
                where(each -> metric.name.equals(each.get("metric")) && each.getLong("start") == values.window);
        // Never opened here if it always answers: that must not depend on its being recorded.
        boolean mayOpen = found.isEmpty() && !metric.isOfRun && !metric.alwaysAnswers;
        if (mayOpen && unasked(values.window).contains(metric) && pay(metric, values.window)) {
            found.add(openReport(metric, values.window));
        } else if (found.isEmpty() || !Reports.takes(state, found.get(0), run, values)) {
            return;
        }
        JsonObject report = found.get(0);
        boolean isUnpaid = metric.isOfRun && !metric.alwaysAnswers && report.get("gathered") == null;
        if (!isUnpaid || pay(new Metric(Reports.definition(state, report)), values.window)) {
            Reports.addValues(state, report, values);
            if (report.get("cells") != null && !metric.isOfRun)
                report.put("due", Math.min(report.getLong("due"), run.stop));
        }
    }

    /** A flush in an error handler would tell of the error, so it only saves in a run that answers. */
    private String contact(boolean hasEnded) {
        switch (event.kind) {
            case END:
                return "exit";
            case FLUSH:
                return hasEnded
                                || where(report -> isOwn(report) && !isPresence(report))
                                        .isEmpty()
                        ? "flush"
                        : null;
            case TIMER:
                return run.isQuiet ? null : "timer";
            default:
                return null;
        }
    }

    private boolean isDone(JsonObject report, String urgency, boolean isUnhurried) {
        if (report.get("cells") == null) return isDue(report, isUnhurried ? now - GRACE : now);
        boolean isFree = report.get("run") == null || (isPresence(report) && isOwn(report));
        return urgency != null && (isDue(report, now) || (isFree && !urgency.equals("timer")));
    }

    /** Windows far ahead count too: a clock that jumped must not leave values here for years. */
    private static boolean isDue(JsonObject report, long now) {
        return report.getLong("due") <= now || report.getLong("start") > now + 30 * Windows.DAY;
    }

    /** The metrics that are drawn in the moment's window, and have no report in it yet. */
    private List<Metric> unasked(long moment) {
        long start = Windows.start(manifest.window, moment);
        List<Metric> metrics = new ArrayList<>(
                run.isRehearsal
                        ? manifest.metrics.values()
                        : Draws.metrics(manifest, state.getString("secret"), start));
        metrics.removeIf(metric -> moment >= metric.expiry || Budget.wasAsked(state, metric, moment));
        return metrics;
    }

    private boolean pay(Metric metric, long start) {
        return run.isRehearsal || new Budget(manifest, state).pay(metric, start);
    }

    private JsonObject openReport(Entry entry, long moment) {
        return Reports.open(state, entry, moment, run.to, event.labels);
    }

    private List<JsonObject> open() {
        return Json.objects(state, "open");
    }

    private List<JsonObject> where(Predicate<JsonObject> holds) {
        List<JsonObject> found = new ArrayList<>(open());
        found.removeIf(holds.negate());
        return found;
    }

    private boolean isOwn(JsonObject report) {
        return run.id.equals(report.get("run"));
    }

    private boolean isPresence(JsonObject report) {
        return manifest.presence.containsKey(report.getString("metric"));
    }
}
