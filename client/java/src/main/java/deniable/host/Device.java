package deniable.host;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import deniable.core.Event;
import deniable.core.Gathered;
import deniable.core.Manifest;
import deniable.core.Metric;
import deniable.core.Run;
import deniable.core.Step;
import deniable.ledger.Ledger;
import deniable.upload.Reply;
import deniable.upload.Upload;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/**
 * A running client. Its caller's thread only fills memory and posts events. One thread takes the
 * core's steps in the ledger, and another sends, so a silent server never delays a save.
 */
@SuppressWarnings("FutureReturnValueIgnored") // each job reports its own errors
public final class Device {
    /** Lets the app set its labels before presence leaves. */
    private static final long LINGER_MILLIS = 500;

    private static final long SAVE_MILLIS = 10_000;
    private static final long LEDGER_WAIT_MILLIS = 5_000;

    public final Manifest manifest;
    private final Options options;
    private final Log log;
    private final Route route;
    private final Ledger ledger;
    private final Memory memory;
    private final Worker stepper = new Worker();
    private final Worker sender = new Worker();
    private final boolean isBlocked;
    private volatile Map<String, String> labels = Collections.emptyMap();
    private volatile boolean isInRun;
    private volatile boolean isClosed;
    private volatile Boolean hostAnswer;
    private volatile boolean hasConsent;
    /** A no holds for this client at once, even if it cannot be stored. */
    private volatile boolean hasWithdrawn;
    // Only the stepper's thread touches these two.
    private Run run;
    private long optOuts = -1;

    public Device(Options options, Log log) {
        this.options = options;
        this.log = log;
        manifest = Manifest.parse(options.manifest);
        route = new Route(manifest, options);
        ledger = new Ledger(options.isRehearsal ? null : options.folder(), manifest.app);
        memory = new Memory(manifest.window);
        isBlocked = options.isBlocked();
        hostAnswer = options.answer;
        setLabels(options.labels);
        if (!options.hasManualRuns) startRun();
        stepper.after(LINGER_MILLIS, new Tick());
    }

    public void record(String name, Object value) {
        Metric metric = manifest.metric(name, value);
        Gathered fresh = new Gathered(metric.encoding.check(name, value), now(), labels, 1);
        if (memory.add(metric, fresh, isInRun)) post(Event.Kind.SAVE);
    }

    public synchronized void setLabels(Map<String, ?> changes) {
        Map<String, String> changed = labels;
        for (Map.Entry<String, ?> change : changes.entrySet()) {
            try {
                changed = manifest.withLabel(changed, change.getKey(), change.getValue());
            } catch (DeniableException error) {
                log.report(error);
            }
        }
        if (!changed.equals(labels)) {
            post(Event.Kind.SAVE); // a run that has begun since did so under the old labels
            labels = changed;
            post(Event.Kind.SAVE);
        }
    }

    public synchronized void startRun() {
        if (!isInRun && !isClosed) {
            isInRun = true;
            post(Event.Kind.SAVE);
        }
    }

    /** Returns at once, with a job that tells whether all was sent. */
    public synchronized Future<Boolean> endRun() {
        Future<Boolean> sent = post(Event.Kind.END);
        isInRun = false;
        return sent;
    }

    public boolean flush(long millis) {
        Boolean isDone = Worker.await(post(Event.Kind.FLUSH), deadline(millis));
        log.throwFromBackground();
        return Boolean.TRUE.equals(isDone);
    }

    public void close() {
        long began = System.nanoTime();
        long deadline = deadline(options.exitTimeoutMillis);
        Future<Boolean> sent = endRun();
        // Even with no time left to send, the values are saved.
        Worker.await(stepper.after(0, () -> null), deadline(LEDGER_WAIT_MILLIS));
        boolean isDone = Boolean.TRUE.equals(Worker.await(sent, deadline));
        if (!isDone && options.exitTimeoutMillis > 0 && System.nanoTime() - began > (deadline - began) / 2) {
            onStepper(() -> ledger.transaction(state -> {
                new Upload(route.to, "exit").noteStall(state, now());
                return true;
            }));
        }
        isClosed = true;
        stepper.stop();
        sender.stop();
        log.throwFromBackground();
    }

    /** Null if the user was never asked. */
    public Boolean answer() {
        JsonObject state = look();
        return hasWithdrawn ? Boolean.FALSE : newRun().answer(state);
    }

    /** False if it could not be stored. */
    public boolean storeAnswer(boolean isYes) {
        if (isYes) {
            post(Event.Kind.SAVE);
        } // so that nothing recorded before the yes is kept
        else {
            withdraw();
        }
        Boolean isStored = onStepper(() -> {
            Run next = currentRun().copy();
            ledger.transaction(state -> {
                next.storeAnswer(state, isYes);
                return true;
            });
            run = next;
            hostAnswer = null;
            hasWithdrawn = false;
            follow(ledger.read());
            return true;
        });
        post(Event.Kind.SAVE);
        log.throwFromBackground();
        return isStored != null;
    }

    /** The state, once all that was recorded is in it. */
    public JsonObject look() {
        Worker.await(post(Event.Kind.SAVE), deadline(LEDGER_WAIT_MILLIS));
        return ledger.read();
    }

    public long now() {
        return Math.floorDiv(options.clock == null ? System.currentTimeMillis() : options.clock.millis(), 1000L);
    }

    private void withdraw() {
        hasWithdrawn = true;
        hasConsent = false;
        memory.follow(false, 0);
    }

    /** The event holds the time, labels and values of now, whenever the stepper gets to it. */
    private synchronized Future<Boolean> post(Event.Kind kind) {
        StepJob job = new StepJob(isInRun ? memory.moveTo(new Event(kind, now(), labels)) : null);
        stepper.after(0, job);
        return isClosed ? CompletableFuture.completedFuture(false) : job.result;
    }

    private String step(Event event) {
        Run next = currentRun().copy();
        if (hasWithdrawn) next.answer = false;
        if (!ledger.exists() && !next.hasConsent(new JsonObject())) {
            follow(new JsonObject());
            return null; // and no file is made
        }
        JsonObject[] stored = new JsonObject[1];
        String urgency = ledger.transaction(state -> {
            if (optOuts >= 0 && optOuts != state.getLong("opt_outs")) {
                event.values.clear(); // another process was told no since these were recorded
                event.held.clear();
                memory.follow(false, 0);
            }
            stored[0] = state;
            return new Step(manifest, state, next, event).take();
        });
        run = next;
        follow(stored[0]);
        return urgency;
    }

    private void follow(JsonObject state) {
        optOuts = state.getLong("opt_outs");
        hasConsent = !hasWithdrawn && run.hasConsent(state);
        memory.follow(hasConsent, run.stop);
    }

    private Run currentRun() {
        if (run == null) run = newRun();
        return run;
    }

    private Run newRun() {
        Run fresh = new Run();
        fresh.to = route.to;
        fresh.isOptIn = options.isOptIn;
        fresh.isBlocked = isBlocked;
        fresh.isRehearsal = options.isRehearsal;
        fresh.answer = hostAnswer;
        return fresh;
    }

    /** One round. True if nothing is left. */
    private boolean send(String urgency) {
        Upload upload = new Upload(route.to, urgency);
        while (!upload.isDone(ledger.read())) {
            JsonObject batch =
                    ledger.transaction(state -> hasConsent && !isClosed && !Boolean.FALSE.equals(state.get("answer"))
                            ? upload.decide(state, now())
                            : null);
            if (batch == null) return upload.isDone(ledger.read());
            Reply reply = route.post(batch, stepper, log);
            ledger.transaction(state -> {
                upload.settle(state, batch, reply, now());
                return true;
            });
        }
        return true;
    }

    /** Waits for the job. Null if it failed. */
    private <T> T onStepper(Callable<T> job) {
        return Worker.await(stepper.after(0, () -> quietly(job)), deadline(LEDGER_WAIT_MILLIS));
    }

    private <T> T quietly(Callable<T> job) {
        try {
            return job.call();
        } catch (Exception | LinkageError error) {
            log.reportLater(error);
            return null;
        }
    }

    private static long deadline(long millis) {
        return System.nanoTime() + MILLISECONDS.toNanos(Math.min(millis, Integer.MAX_VALUE));
    }

    // These two are classes, since a JVM's first lambda would cost the app's start tens of milliseconds.

    private final class StepJob implements Callable<Void> {
        final CompletableFuture<Boolean> result = new CompletableFuture<>();
        /** Null between runs. */
        private final Event event;

        StepJob(Event event) {
            this.event = event;
        }

        @Override
        public Void call() {
            try {
                String urgency = event == null ? null : step(event);
                if (urgency == null) {
                    result.complete(true);
                } else {
                    sender.after(0, () -> result.complete(quietly(() -> send(urgency))));
                }
            } catch (RuntimeException error) {
                if (!hasWithdrawn) {
                    event.values.forEach(memory::put);
                } // they wait for the ledger
                log.reportLater(error);
                result.complete(false);
            }
            if (event != null && event.kind == Event.Kind.END) run = null;
            return null;
        }
    }

    /** Its pace follows the clock alone, and never what was gathered. */
    private final class Tick implements Callable<Void> {
        private Future<Boolean> last;

        @Override
        public Void call() {
            stepper.after(SAVE_MILLIS, this);
            // While a round is under way, another would only queue up behind it.
            if (last == null || last.isDone()) {
                last = post(Event.Kind.TIMER);
            } else {
                post(Event.Kind.SAVE);
            }
            return null;
        }
    }
}
