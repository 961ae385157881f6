package deniable.host;

import com.grack.nanojson.JsonObject;
import deniable.*;
import deniable.core.*;
import deniable.ledger.Ledger;
import deniable.upload.*;
import java.time.Clock;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

// A running client. Its caller's thread only fills memory and posts events. One thread takes the core's steps in the
// ledger, and another sends, so a silent server never delays a save.
@SuppressWarnings("FutureReturnValueIgnored") // each job reports its own errors
public final class Device implements Runnable {
    private static final long LINGER_MILLIS = 500; // lets the app set its labels before presence leaves
    private static final long SAVE_MILLIS = 10_000, LEDGER_WAIT_MILLIS = 5_000;

    private final Manifest manifest;
    private final Log log;
    private final Clock clock;
    private final long exitMillis;
    private final Route route;
    private final Ledger ledger;
    private final Memory memory = new Memory();
    private final Worker stepper = new Worker(), sender = new Worker();
    private volatile Map<String, String> labels = Collections.emptyMap();
    private volatile boolean isInRun, isNoWaiting;
    private volatile Run run; // only the stepper's thread changes this and the next
    private Long optOuts;

    public Device(Options options, Log log) {
        this.log = log;
        clock = options.clock;
        exitMillis = options.exitTimeoutMillis;
        manifest = Manifest.parse(options.manifest);
        route = new Route(manifest, options);
        ledger = new Ledger(options.run.isRehearsal ? null : options.folder(), manifest.app);
        run = options.run.copy();
        run.to = route.to;
        run.isBlocked = options.isBlocked();
        setLabels(options.labels);
        if (!options.hasManualRuns) setInRun(true);
        stepper.scheduleWithFixedDelay(this, LINGER_MILLIS, SAVE_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** The timer. Its pace follows the clock alone. While a round is under way, another would only queue up. */
    @Override
    public void run() {
        post(sender.getActiveCount() == 0 ? "timer" : "save");
    }

    public void record(String name, Object value) {
        if (memory.add(manifest.metric(name, value).gather(value, now(), labels), isInRun)) post("save");
    }

    public synchronized Object setLabels(Map<String, ?> changes) {
        Map<String, String> changed = labels;
        for (Map.Entry<String, ?> change : changes.entrySet()) {
            try {
                changed = manifest.withLabel(changed, change.getKey(), change.getValue());
            } catch (DeniableException error) {
                log.report(error);
            }
        }
        if (changed.equals(labels)) return true;
        post("save"); // a run that has begun since did so under the old labels
        labels = changed;
        return post("save");
    }

    /** Starts or ends a run. It returns at once, with a job that tells whether all was sent. */
    public synchronized Object setInRun(boolean isStart) {
        isInRun |= isStart;
        Object job = post(isStart ? "save" : "end");
        isInRun = isStart;
        return job;
    }

    public boolean flush(long millis) {
        return await(post("flush"), millis);
    }

    public boolean storeAnswer(boolean isYes) {
        if (!isYes) isNoWaiting = true; // no request starts while a busy ledger holds the stepper up
        if (isYes) post("save"); // so that what was recorded before a yes is judged without it
        Object job = post(isYes ? "enable" : "disable");
        post("save");
        return await(job, LEDGER_WAIT_MILLIS);
    }

    public Boolean answer() {
        JsonObject state = look();
        return run.answer(state);
    }

    public BudgetStatus budget() {
        return new Budget(manifest, look(), now()).status(now());
    }

    /** The state, once all that was recorded is in it. */
    public JsonObject look() {
        Worker.succeeds(post("save"), LEDGER_WAIT_MILLIS);
        return ledger.read();
    }

    public boolean close() {
        long began = System.nanoTime();
        Object sent = setInRun(false);
        Worker.succeeds(post("save"), LEDGER_WAIT_MILLIS); // values are saved even with no time left to send
        boolean isDone = Worker.succeeds(sent, exitMillis - (System.nanoTime() - began) / 1_000_000);
        if (!isDone && exitMillis > 0 && (System.nanoTime() - began) / 1_000_000 > exitMillis / 2) {
            Consumer<JsonObject> note = state -> new Upload(route.to, "exit").noteStall(state, now());
            Worker.succeeds(stepper.submit(() -> ledger.transaction(note)), LEDGER_WAIT_MILLIS);
        }
        stepper.shutdown();
        sender.shutdown();
        return await(isDone, 0);
    }

    private long now() {
        return (clock == null ? System.currentTimeMillis() : clock.millis()) / 1000;
    }

    private boolean await(Object job, long millis) {
        boolean hasSucceeded = Worker.succeeds(job, millis);
        log.throwFromBackground();
        return hasSucceeded;
    }

    /** The event holds the time, labels and values of now, whenever the stepper gets to it. */
    private synchronized Object post(String kind) {
        Event event = new Event(kind, now(), labels);
        boolean isStep = isInRun || event.isAnswer();
        if (isInRun && !event.isAnswer()) memory.moveTo(event);
        // Not a lambda, since a JVM's first would slow the app's start.
        return stepper.submit(new Callable<Object>() {
            @Override
            public Object call() {
                try {
                    if (isStep) step(event);
                    return event.urgency == null ? true : sender.submit(() -> send(event.urgency));
                } catch (Exception | LinkageError error) {
                    for (Gathered values : event.values) memory.add(values, true); // they wait for the ledger
                    log.reportLater(error);
                    return false;
                }
            }
        });
    }

    private void step(Event event) throws Exception {
        if (event.kind.equals("disable")) {
            run.answer = false; // it holds here even if it cannot be stored
            isNoWaiting = false;
            memory.follow(false, 0);
        }
        Run next = run.copy();
        JsonObject state = new JsonObject();
        // No file is made for a user who has not agreed.
        if (ledger.exists() || next.hasConsent(state) || event.isAnswer()) {
            state = ledger.transaction(stored -> {
                // What was recorded before another process was told no is dropped.
                if (optOuts != null && optOuts != stored.getLong("opt_outs")) {
                    for (Collection<?> each : Arrays.asList(event.values, event.held.values())) each.clear();
                    memory.follow(false, 0);
                }
                new Step(manifest, stored, next, event).take();
            });
        }
        run = next;
        optOuts = state.getLong("opt_outs");
        memory.follow(next.hasConsent(state), next.stop);
    }

    /** One round. True if nothing is left. */
    private boolean send(String urgency) {
        Upload upload = new Upload(route.to, urgency);
        try {
            while (!upload.queue(ledger.read()).isEmpty() && !sender.isShutdown()) {
                JsonObject state = ledger.transaction(stored -> upload.decide(stored, now()));
                if (upload.next == null || isNoWaiting || !run.hasConsent(state)) break;
                Reply reply = route.post(upload.next, stepper, log);
                ledger.transaction(stored -> upload.settle(stored, reply, now()));
            }
            return upload.queue(ledger.read()).isEmpty();
        } catch (Exception | LinkageError error) {
            log.reportLater(error);
            return false;
        }
    }
}
