package deniable.host;

import static java.util.concurrent.TimeUnit.*;

import java.util.concurrent.*;

/** A daemon thread that does jobs in order. It starts with its first, and cancels those that come after shutdown. */
final class Worker extends ScheduledThreadPoolExecutor implements ThreadFactory, RejectedExecutionHandler {
    Worker() {
        super(1);
        setThreadFactory(this);
        setRejectedExecutionHandler(this);
        setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @Override
    public Thread newThread(Runnable work) {
        Thread thread = new Thread(work, "deniable");
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public void rejectedExecution(Runnable job, ThreadPoolExecutor worker) {
        ((Future<?>) job).cancel(false);
    }

    /** Whether a job gives true in time. One that gives another job passes the question on. */
    static boolean succeeds(Object job, long millis) {
        long deadline = System.nanoTime() + MILLISECONDS.toNanos(Math.min(millis, Integer.MAX_VALUE));
        try {
            while (job instanceof Future) job = ((Future<?>) job).get(deadline - System.nanoTime(), NANOSECONDS);
        } catch (InterruptedException | ExecutionException | TimeoutException | CancellationException error) {
            if (error instanceof InterruptedException) Thread.currentThread().interrupt();
        }
        return Boolean.TRUE.equals(job);
    }
}
